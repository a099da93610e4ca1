"""The lookup against a brute-force search, and the tracker against its formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialog_envs.schema_dialog import Domain
from dialog_envs.schema_dialog.manager.system_state import SystemState, UserAct
from dialog_envs.schema_dialog.ontology.layout import SystemIntent, UserIntent, encode_action, list_observation_names
from tests.support.schema_checker import list_entities, satisfies_constraints
from tests.support.sizes import JIT


def create_catalogue(row_count):
    generator = np.random.default_rng(row_count)
    table = {"name": range(row_count)} | {
        slot: [
            None if value == 0 else value for value in generator.integers(1 + (row_count == 1), count, row_count) - 1
        ]
        for slot, count in {"common": 5, "rare": 300, "price": 40, "rating": 5000}.items()
    }
    comparisons = {"price": "at_most", "rating": "at_least"}
    return Domain(name="item", table=table, key="name", constraints=list(table)[1:], comparisons=comparisons)


CATALOGUES = [create_catalogue(row_count) for row_count in (1, 63, 64, 65, 700, 5000 if JIT else 1100)]
CONSTRAINTS = st.fixed_dictionaries(
    {},
    optional={
        "common": st.integers(1, 4).map(str),
        "rare": st.integers(1, 300).map(str),
        "price": st.integers(-2, 90).map(lambda number: str(number / 2)),
        "rating": st.integers(-1, 5100).map(str),
    },
)


def get_features(state, domain):
    return dict(zip(list_observation_names(13), state.observe(domain)[0].tolist(), strict=True))


@pytest.mark.parametrize("domain", CATALOGUES, ids=repr)
@given(constraints=CONSTRAINTS)
def test_offers_enumerate_matches_from_closest_to_farthest(domain, constraints):
    matches = [entity for entity in list_entities(domain) if satisfies_constraints(domain, entity, constraints)]
    state = SystemState((domain,), 13)
    state.update(
        domain,
        [UserAct(UserIntent.INFORM, domain, domain.slots.index(slot), text) for slot, text in constraints.items()],
    )
    for _ in range(min(len(matches), 5) + 1):
        bucket = ["0", "1", "2-3", "2-3", *["4-7"] * 4, "8+"][min(len(matches), 8)]
        assert get_features(state, domain)[f"matches.{bucket}"] == 1
        acts, _ = state.apply_action(domain, encode_action(SystemIntent.OFFER))
        if not matches:
            assert acts == []
            break
        (offered,) = (entity for entity in matches if entity["name"] == acts[0][3])
        if slot := next((slot for slot in domain.comparisons if slot in constraints), None):
            assert int(offered[slot]) == (max if slot == "price" else min)(int(entity[slot]) for entity in matches)
        matches.remove(offered)
        state.update(domain, [UserAct(UserIntent.REQALTS, domain)])


@given(st.lists(st.tuples(st.sampled_from(["north", "south", "dontcare"]), st.floats(0.01, 1)), min_size=1, max_size=8))
def test_belief_scales_old_values_and_adds_confidence(cafe, observations):
    state, expected = SystemState((cafe,), 13), {"": 0.0}
    for value, confidence in observations:
        state.update(cafe, [UserAct(UserIntent.INFORM, cafe, 1, value, confidence)])
        expected = {other: belief * (1 - confidence) for other, belief in expected.items()}
        expected[value] = expected.get(value, 0) + confidence
    features, beliefs = get_features(state, cafe), sorted(expected.values(), reverse=True)
    assert [features["slot1.top_belief"], features["slot1.second_belief"]] == pytest.approx(beliefs[:2], abs=1e-5)
    if beliefs[0] - beliefs[1] > 1e-4:
        assert features["slot1.top_is_dontcare"] == (max(expected, key=expected.get) == "dontcare")


@pytest.mark.parametrize(
    ("intent", "confidence", "expected"),
    [
        (UserIntent.AFFIRM, 0.9, 0.54 / 0.58),
        (UserIntent.NEGATE, 0.9, 0.06 / 0.42),
        (UserIntent.AFFIRM, 1, 1),
        (UserIntent.NEGATE, 1, 0),
    ],
)
def test_confirmation_applies_bayes_rule(cafe, intent, confidence, expected):
    state = SystemState((cafe,), 13)
    state.update(cafe, [UserAct(UserIntent.INFORM, cafe, 1, "south", 0.6)])
    assert state.apply_action(cafe, encode_action(SystemIntent.CONFIRM, 1)) == (
        [["confirm", "cafe", "area", "south"]],
        True,
    )
    state.update(cafe, [UserAct(intent, cafe, confidence=confidence)])
    features = get_features(state, cafe)
    assert features["slot1.top_belief"] == pytest.approx(expected)
    assert (features["slot1.no_belief"], features["matches.4-7"]) == (expected == 0, expected == 0)


def test_offer_of_duplicate_key_states_distinguishing_constraints():
    table = {"film": ["Dune", "dune", "Up"], "day": ["monday", "friday", "monday"], "room": ["1", "1", "2"]}
    domain = Domain(name="cinema", table=table, key="film", constraints=["day", "room"])
    state = SystemState((domain,), 13)
    state.update(domain, [UserAct(UserIntent.INFORM, domain, 1, "friday")])
    acts, _ = state.apply_action(domain, encode_action(SystemIntent.OFFER))
    assert acts == [["offer", "cinema", "film", "Dune"], ["offer", "cinema", "day", "friday"]]
