"""The user's state in the current domain, and the acts that it can say."""

from dialog_envs.core import bitset, rng
from dialog_envs.core.bitset import cast_to_int64, has_bit, make_bit_mask
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Row, record_dtype
from dialog_envs.schema_dialog.domains.domain import MAX_SLOTS
from dialog_envs.schema_dialog.ontology import database
from dialog_envs.schema_dialog.ontology.acts import UTTERANCE
from dialog_envs.schema_dialog.ontology.layout import DONT_CARE, NO_ENTITY, NO_SLOT, UNSET, UserIntent

OFFER_PART, BOOKING_PART = MAX_SLOTS, MAX_SLOTS + 1  # The other parts of a domain's goal are its requested slots.

USER = record_dtype(
    ("initiative", "f8"),
    ("correction_rate", "f8"),
    ("domain", "i4"),
    ("turn_count", "i4"),
    ("accepted_entity", "i4"),
    ("declined_entity", "i4"),  # the one to which it asked for an alternative
    ("completed_part_count", "i4"),  # in this dialog; a part that is completed again counts once
    ("has_offer", "?"),
    ("is_unsatisfiable", "?"),  # the current constraints are `fail_info`
    ("will_change_constraint", "?"),
    ("will_ask_alternative", "?"),
    ("has_asked_booking", "?"),
    ("has_wrong_booking", "?"),
    ("open_parts", "i8"),  # a bit set
    ("credited_parts", "i8"),
    # These are bit sets of slots.
    ("constraints", "i8"),
    ("details", "i8"),
    ("informed", "i8"),
    ("requested", "i8"),
    ("values", "i4", (MAX_SLOTS,)),  # valid for `constraints` and `details`
    ("utterance", UTTERANCE),
    ("query", database.QUERY),  # working memory
)


@inlined
def get_goal_value(user: Row, slot: int) -> int:
    """Return the current value of a constraint or a detail, which is `dontcare` if the goal lacks it."""
    is_specific = has_bit(user["constraints"] | user["details"], slot)
    return cast_to_int64(user["values"][slot]) if is_specific else cast_to_int64(DONT_CARE)


@inlined
def list_parts(domain_goal: Row) -> int:
    """Return the bit set of what the system must provide: an offer, each answer, and any booking."""
    return domain_goal["reqt"] | make_bit_mask(OFFER_PART) | cast_to_int64(domain_goal["book"] != 0) << BOOKING_PART


@inlined
def complete_part(user: Row, part: int) -> None:
    user["completed_part_count"] += not has_bit(user["credited_parts"], part)
    user["credited_parts"] |= make_bit_mask(part)
    user["open_parts"] &= ~make_bit_mask(part)


@inlined
def has_accepted(user: Row) -> bool:
    return user["accepted_entity"] != NO_ENTITY


@inlined
def _append_act(user: Row, intent: int, slot: int, value: int) -> None:
    act = user["utterance"]["acts"][user["utterance"]["size"]]
    act["domain"], act["intent"], act["slot"], act["value"] = user["domain"], cast_to_int64(intent), slot, value
    act["confidence"] = 1.0
    user["utterance"]["size"] += 1


@inlined
def say_intent(user: Row, intent: int) -> None:
    """Append an act without a slot."""
    _append_act(user, intent, NO_SLOT, UNSET)


@compiled
def inform_slots(user: Row, slots: int) -> None:
    user["informed"] |= slots
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        _append_act(user, UserIntent.INFORM, slot, get_goal_value(user, slot))


@inlined
def request_slot(user: Row, slot: int) -> None:
    user["requested"] |= make_bit_mask(slot)
    _append_act(user, UserIntent.REQUEST, slot, UNSET)


@compiled
def volunteer_slots(user: Row, stream: Row, slots: int, probability: float) -> None:
    """Inform each of `slots` that has not been informed, with `probability`."""
    selected_slots, slots = 0, slots & ~user["informed"]
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        selected_slots |= cast_to_int64(rng.chance(stream, probability)) << slot
    inform_slots(user, selected_slots)
