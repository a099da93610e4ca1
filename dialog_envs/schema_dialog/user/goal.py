"""A user's goal, and its sampling."""

from dialog_envs.core import bitset, rng
from dialog_envs.core.bitset import cast_to_int64, has_bit, make_bit_mask
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row, Tables, record_dtype
from dialog_envs.schema_dialog.domains.domain import MAX_SLOTS
from dialog_envs.schema_dialog.ontology import database
from dialog_envs.schema_dialog.ontology.layout import FIRST_VALUE, LOOKUP_BITS, MAX_GOAL_DOMAINS, MISSING
from dialog_envs.schema_dialog.ontology.tables import ANY_DOMAIN, END_OF_ORDER, ORDER_COUNT, ORDER_LENGTH

FAIL_INFO_PROBABILITY = 0.3
_MAX_ATTEMPTS = 16

DOMAIN_GOAL = record_dtype(
    ("domain", "i8"),
    # These are bit sets of slots.
    ("info", "i8"),
    ("fail_info", "i8"),
    ("reqt", "i8"),
    ("book", "i8"),
    ("values", "i4", (MAX_SLOTS,)),  # valid for `info` and `book`
    ("fail_values", "i4", (MAX_SLOTS,)),  # valid for `fail_info`
)
GOAL = record_dtype(("size", "i8"), ("domain_goals", DOMAIN_GOAL, (MAX_GOAL_DOMAINS,)))


@compiled
def sample_goal(goal: Row, query: Row, tables: Tables, stream: Row) -> None:
    """Sample a goal whose `info` matches an entity in each domain. `query` is working memory."""
    order = ORDER_LENGTH * rng.below(stream, ORDER_COUNT)
    goal["size"] = 0
    while goal["size"] < ORDER_LENGTH and tables[1][order + goal["size"]] != END_OF_ORDER:
        domain_index = cast_to_int64(tables[1][order + goal["size"]])
        while domain_index == ANY_DOMAIN or _has_domain(goal, domain_index):
            domain_index = rng.below(stream, len(tables[0]))
        domain_goal, domain = goal["domain_goals"][goal["size"]], tables[0][domain_index]
        domain_goal["domain"], domain_goal["fail_info"] = domain_index, 0
        goal["size"] += 1
        _sample_slots(domain_goal, domain, stream)
        _sample_values(domain_goal, query, tables, domain, stream)
        if domain["entity_count"] and rng.chance(stream, FAIL_INFO_PROBABILITY):
            _sample_fail_info(domain_goal, query, tables, domain, stream)


@inlined
def _has_domain(goal: Row, domain_index: int) -> bool:
    for position in range(goal["size"]):  # noqa: SIM110 - compiled code has no generators
        if goal["domain_goals"][position]["domain"] == domain_index:
            return True
    return False


@inlined
def sample_slot(stream: Row, slots: int) -> int:
    """Sample uniformly from the non-empty bit set `slots`."""
    for _ in range(rng.below(stream, bitset.count_bits(slots))):
        slots &= slots - 1
    return bitset.find_lowest_bit(slots)


@inlined
def _sample_integer(tables: Tables, stream: Row, span: Row) -> int:
    return database.get_integer(tables, span["start"] + rng.below(stream, cast_to_int64(span["size"])))


@inlined
def sample_value(tables: Tables, domain: Row, stream: Row, slot: int) -> int:
    """Sample a value of `slot` by its frequency."""
    return _sample_integer(tables, stream, domain["slots"][slot]["samples"])


@inlined
def count_matches(query: Row, tables: Tables, domain: Row, values: Array, slots: int, limit: int) -> int:
    """Return the number of entities, up to `limit`, that satisfy `values` in `slots`."""
    database.set_constraints(query, tables, domain, values, slots)
    return database.find_matches(query, tables, domain, limit)


@inlined
def has_match(query: Row, tables: Tables, domain: Row, values: Array, slots: int) -> bool:
    return count_matches(query, tables, domain, values, slots, cast_to_int64(1)) > 0


@inlined
def _sample_constraint_slots(domain: Row, stream: Row) -> int:
    if rng.chance(stream, domain["name_probability"]):
        return make_bit_mask(domain["key"]) | domain["required"]
    sampled_slots, total_probability, exclusive_slot = domain["required"], 0.0, 0
    while domain["constraints"]:
        slots = domain["constraints"] & ~domain["required"]
        while slots:
            slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
            probability = domain["slots"][slot]["constraint_probability"]
            if not has_bit(domain["exclusive"], slot):
                sampled_slots |= cast_to_int64(rng.chance(stream, probability)) << slot
                continue
            total_probability += probability  # reservoir sampling of one slot
            if rng.chance(stream, probability / total_probability):
                exclusive_slot = make_bit_mask(slot)
        if sampled_slots | exclusive_slot:
            break
    return sampled_slots | exclusive_slot


@inlined
def _sample_slots(domain_goal: Row, domain: Row, stream: Row) -> None:
    """Sample until the goal has a request or a booking. In a domain that allows neither, it needs only an offer."""
    for attempts_left in range(_MAX_ATTEMPTS, 0, -1):
        requests, slots = 0, domain["requestable"]
        while slots:
            slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
            requests |= cast_to_int64(rng.chance(stream, domain["slots"][slot]["request_probability"])) << slot
        domain_goal["book"] = domain["details"] if rng.chance(stream, domain["booking_probability"]) else 0
        if requests or domain_goal["book"] or attempts_left == 1:
            domain_goal["info"] = _sample_constraint_slots(domain, stream)
            domain_goal["reqt"] = requests & ~domain_goal["info"]
            if domain_goal["reqt"] or domain_goal["book"]:
                return


@inlined
def repeats_text(tables: Tables, domain: Row, values: Array, slots: int, slot: int, value: int) -> bool:
    """Return whether one of the constraints `slots` has the text of `value`, as a journey to its own origin would."""
    text_hash, is_repeated = database.get_integer(tables, domain["slots"][slot]["text_hashes"] + value), False
    slots &= domain["constraints"]
    while slots:
        other_slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        offset = domain["slots"][other_slot]["text_hashes"] + (cast_to_int64(values[other_slot]) & LOOKUP_BITS)
        is_repeated |= database.get_integer(tables, offset) == text_hash
    return is_repeated


@inlined
def _sample_values(domain_goal: Row, query: Row, tables: Tables, domain: Row, stream: Row) -> None:
    values, slots = domain_goal["values"], domain_goal["book"]
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        values[slot] = sample_value(tables, domain, stream, slot)
    if domain["entity_count"]:
        _sample_entity_values(domain_goal, query, tables, domain, stream)
        return
    slots = domain_goal["info"]
    while slots:
        slot, earlier_slots = bitset.find_lowest_bit(slots), domain_goal["info"] & ~slots
        slots &= slots - 1
        for _ in range(_MAX_ATTEMPTS):
            values[slot] = sample_value(tables, domain, stream, slot)
            if not repeats_text(tables, domain, values, earlier_slots, slot, cast_to_int64(values[slot])):
                break


@inlined
def _sample_entity_values(domain_goal: Row, query: Row, tables: Tables, domain: Row, stream: Row) -> None:
    """Copy the constraints from one entity. Then replace each bound by a sampled one that keeps a match."""
    entity, values = _sample_integer(tables, stream, domain["entity_samples"]), domain_goal["values"]
    slots = domain_goal["info"]
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        values[slot] = database.get_cell(tables, domain, entity, slot)
        if values[slot] == MISSING:
            domain_goal["info"] &= ~make_bit_mask(slot)
    slots = domain_goal["info"] & (domain["at_most"] | domain["at_least"])
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        entity_value = values[slot]
        for _ in range(_MAX_ATTEMPTS):
            values[slot] = sample_value(tables, domain, stream, slot)
            if has_match(query, tables, domain, values, domain_goal["info"]):
                break
            values[slot] = entity_value


@compiled
def _sample_fail_info(domain_goal: Row, query: Row, tables: Tables, domain: Row, stream: Row) -> None:
    """Change or add one constraint at a time until nothing matches. Some tables match every combination."""
    values, slots = domain_goal["fail_values"], domain_goal["info"]
    candidates = domain["constraints"] & ~(domain["exclusive"] & ~slots)
    for slot in range(domain["slot_count"]):
        values[slot] = domain_goal["values"][slot]
    for _ in range(_MAX_ATTEMPTS if candidates and domain["searchable"] & (domain["searchable"] - 1) else 0):
        slot = sample_slot(stream, candidates)
        value = FIRST_VALUE + rng.below(stream, cast_to_int64(domain["slots"][slot]["code_count"]) - FIRST_VALUE)
        if not repeats_text(tables, domain, values, slots, slot, value):
            values[slot], slots = value, slots | make_bit_mask(slot)
            if not has_match(query, tables, domain, values, slots):
                domain_goal["fail_info"] = slots
                return
