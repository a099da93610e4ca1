"""The user's agenda: a stack of pending acts (Schatzmann et al. 2007)."""

from dialog_envs.core.bitset import cast_to_int64, has_bit, make_bit_mask
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Row, record_dtype
from dialog_envs.multiwoz.ontology.schema import (
    GOAL_DOMAINS,
    N_DOMAINS,
    N_USER_INTENTS,
    SCHEMA,
    Domain,
    Intent,
    Slot,
    make_slot_set,
)

# The user informs only slots that either speaker can use, and no item is on the stack twice, so this cannot overflow.
_INFORMS = [{*SCHEMA[name].system, *SCHEMA[name].user, *SCHEMA["booking"].system} for name in GOAL_DOMAINS]
MAX_UTTERANCE_SLOTS = max(map(len, _INFORMS))
CAPACITY = sum(map(len, _INFORMS)) + sum(len(SCHEMA[name].user) for name in GOAL_DOMAINS) + len(["thank", "bye"])

BOOKING_SLOTS = make_slot_set(["people", "day", "stay", "time"])
ITEM = record_dtype(("domain", "u1"), ("intent", "u1"), ("slot", "u1"), ("value", "u2"))
AGENDA = record_dtype(
    ("size", "i2"),
    ("push_count", "i2"),  # in this turn
    ("slots", "i4", (N_DOMAINS * N_USER_INTENTS,)),  # the set of slots on the stack, by domain and intent
    ("items", ITEM, (CAPACITY,)),
)


@inlined
def _get_act_type_index(domain: int, intent: int) -> int:
    return cast_to_int64(domain) * N_USER_INTENTS + cast_to_int64(intent)


@inlined
def get_slots(agenda: Row, domain: int, intent: int) -> int:
    return cast_to_int64(agenda["slots"][_get_act_type_index(domain, intent)])


@compiled
def reset_to_bye(agenda: Row) -> None:
    for act_type in range(N_DOMAINS * N_USER_INTENTS):
        agenda["slots"][act_type] = 0
    agenda["size"] = 0
    push_item(agenda, Domain.GENERAL, Intent.BYE, Slot.NONE, 0)


@inlined
def push_item(agenda: Row, domain: int, intent: int, slot: int, value: int) -> None:
    """Push an item, and remove any other with the same domain, intent and slot."""
    remove_item(agenda, domain, intent, slot)
    item = agenda["items"][agenda["size"]]
    item["domain"], item["intent"], item["slot"], item["value"] = (
        cast_to_int64(domain),
        cast_to_int64(intent),
        cast_to_int64(slot),
        value,
    )
    agenda["slots"][_get_act_type_index(domain, intent)] |= make_bit_mask(slot)
    agenda["size"] += 1
    agenda["push_count"] += 1


@inlined
def remove_item(agenda: Row, domain: int, intent: int, slot: int) -> None:
    if has_bit(get_slots(agenda, domain, intent), slot):
        _delete_item(agenda, cast_to_int64(domain), cast_to_int64(intent), cast_to_int64(slot))


@compiled
def _delete_item(agenda: Row, domain: int, intent: int, slot: int) -> None:
    items, position = agenda["items"], agenda["size"] - 1
    while not (has_act_type(items[position], domain, intent) and items[position]["slot"] == slot):
        position -= 1
    for above in range(position + 1, agenda["size"]):
        items[above - 1] = items[above]
    agenda["slots"][_get_act_type_index(domain, intent)] &= ~make_bit_mask(slot)
    agenda["size"] -= 1


@inlined
def get_top_item(agenda: Row) -> Row:
    return agenda["items"][agenda["size"] - 1]


@inlined
def pop_item(agenda: Row) -> Row:
    """Remove and return the top item, which stays valid until the next push."""
    item = get_top_item(agenda)
    agenda["slots"][_get_act_type_index(item["domain"], item["intent"])] &= ~make_bit_mask(item["slot"])
    agenda["size"] -= 1
    return item


@inlined
def has_act_type(item: Row, domain: int, intent: int) -> bool:
    return item["domain"] == domain and item["intent"] == intent


@inlined
def is_booking_detail(item: Row) -> bool:
    return item["intent"] == Intent.INFORM and has_bit(BOOKING_SLOTS, item["slot"])
