import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dialog_envs.multiwoz.manager.venue_search import find_records
from dialog_envs.multiwoz.ontology import database
from dialog_envs.multiwoz.ontology.normalization import encode_value
from dialog_envs.multiwoz.ontology.schema import CELLS, DOMAIN_OF, N_CELLS
from dialog_envs.multiwoz.ontology.tables import load_tables
from tests.support import multiwoz_oracle as oracle

TIMES = st.builds("{}:{:02}".format, st.integers(0, 24), st.integers(0, 59))


@st.composite
def draw_query(draw):
    domain = draw(st.sampled_from(["hotel", "restaurant", "attraction", "train", "hospital"]))
    record, other_record = (draw(st.sampled_from(oracle.TABLES[domain])) for _ in range(2))
    values = {
        field: TIMES
        if field in ("leaveAt", "arriveBy")
        else st.sampled_from([record[field], other_record[field], "dontcare"])
        for field in oracle.SLOTS[domain]["constraints"]
    }
    return domain, draw(st.fixed_dictionaries({}, optional=values))


@given(st.lists(draw_query(), min_size=5, max_size=5), st.booleans())
def test_lookups_equal_a_scan_of_the_table(cases, grounded):
    for domain, constraints in cases:
        expected = oracle.find_matches(domain, constraints, grounded)
        codes = np.zeros(N_CELLS, np.uint16)
        for field, value in constraints.items():
            codes[CELLS.index((domain, field))] = encode_value(domain, field, value)
        count, first_index = database.find_matches(load_tables()[0], grounded, DOMAIN_OF[domain], codes)
        assert count == len(expected)
        assert oracle.TABLES[domain][first_index] is expected[0] if expected else first_index == database.NO_RECORD
        if grounded:
            assert [oracle.TABLES[domain][index] for index in find_records(domain, constraints)] == expected
