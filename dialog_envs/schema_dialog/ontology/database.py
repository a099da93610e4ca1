"""Lookup of entities. For equality constraints, its cost is at most proportional to the words of a posting."""

import numpy as np

from dialog_envs.core import bitset
from dialog_envs.core.bitset import cast_to_int64, has_bit
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row, Tables, record_dtype
from dialog_envs.schema_dialog.domains.domain import MAX_SLOTS
from dialog_envs.schema_dialog.ontology.layout import FIRST_VALUE, LOOKUP_BITS, UNMATCHED
from dialog_envs.schema_dialog.ontology.tables import WORD_BITS

MAX_MATCHES = 8
MAX_EXCLUDED = 16
_ENTITIES_PER_PROBE = 1024

# Each constraint is a closed range of codes.
_CONSTRAINT = record_dtype(("slot", "u4"), ("low", "u4"), ("high", "u4"), ("posting", "u4"))
QUERY = record_dtype(
    ("size", "u4"),
    ("comparison_count", "u4"),  # The comparisons precede the equalities.
    ("match_count", "i4"),
    ("excluded_count", "i4"),  # Over `MAX_EXCLUDED`, the oldest entries are overwritten.
    ("candidates_start", "i4"),  # the span of the integers that lists the entities of the most selective constraint
    ("candidates_end", "i4"),
    ("matches", "u4", (MAX_MATCHES,)),
    ("excluded", "i4", (MAX_EXCLUDED,)),
    ("constraints", _CONSTRAINT, (MAX_SLOTS,)),
)


@inlined
def get_integer(tables: Tables, offset: int) -> int:
    return cast_to_int64(tables[1][np.uint64(offset)])  # An unsigned index needs no test for a negative value.


@inlined
def _get_word(tables: Tables, offset: int) -> np.uint64:
    return tables[2][np.uint64(offset)]


@inlined
def get_cell(tables: Tables, domain: Row, entity: int, slot: int) -> int:
    return get_integer(tables, domain["cells"] + cast_to_int64(entity) * domain["slot_count"] + cast_to_int64(slot))


@inlined
def _get_code_range(domain: Row, slot: int, value: int) -> tuple[int, int]:
    code = value & LOOKUP_BITS
    low = FIRST_VALUE if has_bit(domain["at_most"], slot) else code
    is_open = has_bit(domain["at_least"], slot) and code != UNMATCHED
    return low, cast_to_int64(domain["slots"][slot]["code_count"]) - 1 if is_open else code


@inlined
def satisfies_constraint(tables: Tables, domain: Row, entity: int, slot: int, value: int) -> bool:
    low, high = _get_code_range(domain, slot, value)
    code = get_cell(tables, domain, entity, slot)
    return (low <= code) & (code <= high)


@inlined
def _get_entity_span(tables: Tables, slot: Row, low: int, high: int) -> tuple[int, int]:
    """Return the span of the integers that lists the entities whose codes are from `low` to `high`, in that order."""
    start, end = get_integer(tables, slot["boundaries"] + low), get_integer(tables, slot["boundaries"] + high + 1)
    return slot["sorted_entities"] + start, slot["sorted_entities"] + end


@compiled
def set_constraints(query: Row, tables: Tables, domain: Row, values: Array, slots: int) -> None:
    """Constrain each slot in the bit set `slots` by its entry in `values`. `domain` must have a table."""
    comparisons = slots & (domain["at_most"] | domain["at_least"])
    query["size"], query["comparison_count"] = bitset.count_bits(slots), bitset.count_bits(comparisons)
    slots, start, end = comparisons | (slots ^ comparisons) << MAX_SLOTS, 0, domain["entity_count"]
    for index in range(query["size"]):
        slot_index, slots = bitset.find_lowest_bit(slots) % MAX_SLOTS, slots & (slots - 1)
        constraint, slot = query["constraints"][index], domain["slots"][slot_index]
        low, high = _get_code_range(domain, slot_index, cast_to_int64(values[slot_index]))
        constraint["slot"], constraint["low"], constraint["high"] = slot_index, low, high
        constraint["posting"] = get_integer(tables, slot["postings"] + low)
        first, last = _get_entity_span(tables, slot, low, high)
        is_shorter = last - first < end - start
        start, end = first if is_shorter else start, last if is_shorter else end
    query["candidates_start"], query["candidates_end"] = start, end


@inlined
def exclude_entity(query: Row, entity: int) -> None:
    query["excluded"][query["excluded_count"] % MAX_EXCLUDED] = entity
    query["excluded_count"] += 1


@inlined
def is_match(query: Row, tables: Tables, domain: Row, entity: int, constraint_count: int) -> bool:
    """Return whether `entity` is not excluded, and satisfies the first `constraint_count` constraints."""
    result = True
    for index in range(constraint_count):
        constraint = query["constraints"][index]
        code = get_cell(tables, domain, entity, constraint["slot"])
        result &= (constraint["low"] <= code) & (code <= constraint["high"])
    for index in range(min(cast_to_int64(query["excluded_count"]), MAX_EXCLUDED)):
        result &= query["excluded"][index] != entity
    return result


@inlined
def _collect_entity(query: Row, tables: Tables, domain: Row, entity: int, constraint_count: int, ranks: bool) -> None:
    """Append `entity` if it matches. If `ranks`, keep only the match closest to the bound of the first constraint."""
    matches, is_matching = query["matches"], is_match(query, tables, domain, entity, constraint_count)
    if not ranks:
        matches[np.uint64(query["match_count"])] = entity
        query["match_count"] += is_matching
    elif is_matching:
        slot = query["constraints"][0]["slot"]
        difference = get_cell(tables, domain, entity, slot) - get_cell(tables, domain, matches[0], slot)
        if difference < 0 if has_bit(domain["at_least"], slot) else difference > 0:
            matches[0] = entity


@inlined
def _scan_entities(query: Row, tables: Tables, domain: Row, limit: int, ranks: bool) -> None:
    start, end = cast_to_int64(query["candidates_start"]), cast_to_int64(query["candidates_end"])
    if (end - start) * WORD_BITS < domain["entity_count"]:  # The list is shorter than a posting.
        while start < end and query["match_count"] < limit:
            _collect_entity(query, tables, domain, get_integer(tables, start), query["size"], ranks)
            start += 1
        return
    for word in range((domain["entity_count"] + WORD_BITS - 1) // WORD_BITS):
        bits = _get_word(tables, domain["all_entities"] + word)
        for index in range(query["comparison_count"], query["size"]):
            bits &= _get_word(tables, cast_to_int64(query["constraints"][index]["posting"]) + word)
        while bits:
            entity = word * WORD_BITS + bitset.find_lowest_bit(bits)
            _collect_entity(query, tables, domain, entity, query["comparison_count"], ranks)
            if query["match_count"] == limit:
                return
            bits &= bits - np.uint64(1)


@compiled
def find_matches(query: Row, tables: Tables, domain: Row, limit: int) -> int:
    """Write up to `limit` matches, at most `MAX_MATCHES`, to `query["matches"]`, and return their number."""
    query["match_count"] = 0
    _scan_entities(query, tables, domain, limit, False)
    return cast_to_int64(query["match_count"])


@compiled
def select_best_match(query: Row, tables: Tables, domain: Row) -> int:
    """Return the match closest to the bound of the first comparison, or else the first. `find_matches` found one."""
    if query["comparison_count"] and query["match_count"] > 1:
        # If matches are frequent, one is near the bound. If they are rare, a scan of all of them is short.
        bound = query["constraints"][0]
        start, end = _get_entity_span(tables, domain["slots"][bound["slot"]], bound["low"], bound["high"])
        for offset in range(min(end - start, domain["entity_count"] // _ENTITIES_PER_PROBE)):
            entity = get_integer(
                tables, start + offset if has_bit(domain["at_least"], bound["slot"]) else end - 1 - offset
            )
            if is_match(query, tables, domain, entity, query["size"]):
                return entity
        _scan_entities(query, tables, domain, MAX_MATCHES + 1, True)
    return cast_to_int64(query["matches"][0])
