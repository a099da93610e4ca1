"""The observation and the action mask, which are both functions of the tracker."""

from dialog_envs.core import bitset
from dialog_envs.core.bitset import cast_to_int64, has_bit
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row
from dialog_envs.schema_dialog.ontology import layout
from dialog_envs.schema_dialog.ontology.layout import NO_ENTITY, Feature, SlotFeature, SystemIntent

CERTAIN_BELIEF = 1 - 2**-10  # From this probability on, a question about the slot is redundant.


@inlined
def split_action(action: int) -> tuple[int, int]:
    """Return the intent of `action`, and its slot if it has one."""
    if action < layout.GLOBAL_ACTION_COUNT:
        return action, cast_to_int64(layout.NO_SLOT)
    slot, offset = divmod(action - layout.GLOBAL_ACTION_COUNT, layout.SLOT_ACTION_COUNT)
    return layout.GLOBAL_ACTION_COUNT + offset, slot


@inlined
def _get_active_slots(tracker: Row, domain: Row) -> int:
    """Return the slots that the system can ask about in the current phase: the search, or the booking."""
    if tracker["entity"] == NO_ENTITY:
        return domain["searchable"]
    return domain["details"] if tracker["is_booking_requested"] else 0


@inlined
def is_legal(tracker: Row, domain: Row, intent: int, slot: int) -> bool:
    """Return whether an act is not redundant."""
    is_accepted = tracker["entity"] != NO_ENTITY
    if intent == SystemIntent.INFORM:
        return is_accepted and has_bit(tracker["pending"], slot)
    if intent == SystemIntent.REQUEST or intent == SystemIntent.CONFIRM:
        if not has_bit(_get_active_slots(tracker, domain), slot):
            return False
        if not has_bit(tracker["believed"], slot):
            return intent == SystemIntent.REQUEST
        return tracker["beliefs"][slot]["probabilities"][0] < CERTAIN_BELIEF
    if intent == SystemIntent.BOOK:
        return is_accepted and tracker["is_booking_requested"] and not domain["details"] & ~tracker["believed"]
    if intent == SystemIntent.REQMORE:
        is_idle = is_accepted and not tracker["pending"] and not tracker["is_booking_requested"]
        return tracker["act_count"] > 0 or is_idle
    return not is_accepted and (tracker["match_count"] > 0) == (intent == SystemIntent.OFFER)


@compiled
def write_action_mask(tracker: Row, domain: Row, out: Array) -> None:
    for action in range(len(out)):
        intent, slot = split_action(action)
        out[action] = is_legal(tracker, domain, intent, slot)


@inlined
def _write_feature(out: Array, index: int, value: float) -> None:
    out[cast_to_int64(index)] = value


@inlined
def _scale_count(count: int, scale: int) -> float:
    return min(cast_to_int64(count), scale) * (1.0 / scale)


@compiled
def write_observation(tracker: Row, domain: Row, out: Array) -> None:
    for index in range(len(out)):
        out[index] = 0.0
    is_accepted, is_booking = tracker["entity"] != NO_ENTITY, tracker["is_booking_requested"]
    if not is_accepted:
        count = tracker["match_count"]
        _write_feature(out, Feature.MATCHES + (count > 0) + (count > 1) + (count > 3) + (count > 7), 1.0)
        _write_feature(out, Feature.REJECTIONS, _scale_count(tracker["query"]["excluded_count"], layout.COUNT_SCALE))
    _write_feature(out, Feature.ENTITY_ACCEPTED, is_accepted)
    _write_feature(out, Feature.BOOKING_REQUESTED, is_booking)
    _write_feature(out, Feature.DETAILS_COMPLETE, is_booking and not domain["details"] & ~tracker["believed"])
    _write_feature(out, Feature.REQUESTS_PENDING, tracker["pending"] != 0)
    _write_feature(out, Feature.TURN_STARTED, tracker["act_count"] > 0)
    _write_feature(out, Feature.ACTS_IN_TURN, _scale_count(tracker["act_count"], layout.MAX_ACTS_PER_TURN))
    _write_feature(out, Feature.TURNS_USED, _scale_count(tracker["turn_count"], layout.MAX_TURNS))
    _write_feature(
        out, Feature.REDUNDANT_ACTS_USED, _scale_count(tracker["redundant_count"], layout.MAX_REDUNDANT_ACTS)
    )
    for intent in range(layout.USER_INTENT_COUNT):
        _write_feature(out, Feature.USER_INTENT + intent, has_bit(tracker["user_intents"], intent))
    slots = tracker["pending"]
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        _write_feature(out, _get_slot_offset(slot) + SlotFeature.REQUEST_PENDING, 1.0)
    slots = _get_active_slots(tracker, domain)
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        _write_slot_features(tracker, domain, slot, out)


@inlined
def _get_slot_offset(slot: int) -> int:
    return layout.GLOBAL_FEATURE_COUNT + layout.SLOT_FEATURE_COUNT * slot


@inlined
def _write_slot_features(tracker: Row, domain: Row, slot: int, out: Array) -> None:
    offset, belief = _get_slot_offset(slot), tracker["beliefs"][slot]
    if has_bit(domain["details"], slot):
        _write_feature(out, offset + SlotFeature.IS_DETAIL, 1.0)
    else:
        _write_feature(out, offset + SlotFeature.IS_CONSTRAINT, has_bit(domain["constraints"], slot))
        _write_feature(out, offset + SlotFeature.IS_KEY, slot == domain["key"])
        _write_feature(out, offset + SlotFeature.IS_REQUIRED, has_bit(domain["required"], slot))
        _write_feature(out, offset + SlotFeature.SPLIT, 0.0 if has_bit(tracker["specific"], slot) else belief["split"])
    _write_feature(out, offset + SlotFeature.TIMES_ASKED, _scale_count(belief["times_asked"], layout.COUNT_SCALE))
    if has_bit(tracker["believed"], slot):
        _write_feature(out, offset + SlotFeature.TOP_BELIEF, belief["probabilities"][0])
        _write_feature(out, offset + SlotFeature.SECOND_BELIEF, belief["probabilities"][1])
        _write_feature(out, offset + SlotFeature.TOP_IS_DONTCARE, not has_bit(tracker["specific"], slot))
        _write_feature(out, offset + SlotFeature.JUST_INFORMED, has_bit(tracker["informed"], slot))
    else:
        _write_feature(out, offset + SlotFeature.NO_BELIEF, 1.0)
