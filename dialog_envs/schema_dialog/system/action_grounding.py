"""Grounding: an action becomes a system act with an entity and values."""

from dialog_envs.core import bitset
from dialog_envs.core.bitset import cast_to_int64, has_bit, make_bit_mask
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Row, Tables
from dialog_envs.schema_dialog.ontology import database, layout
from dialog_envs.schema_dialog.ontology.layout import NO_ENTITY, NO_SLOT, UNSET, SystemIntent
from dialog_envs.schema_dialog.system import observation

_HASH_MODULUS = 2**31 - 1


@compiled
def apply_action(act: Row, tracker: Row, tables: Tables, action: int) -> bool:
    """Write the grounded `action` to `act`, record it in the tracker, and return whether it ends the turn."""
    domain = tables[0][tracker["domain"]]
    intent, slot = observation.split_action(action)
    tracker["redundant_count"] += not observation.is_legal(tracker, domain, intent, slot)
    tracker["confirmed_slot"], act["slots"] = NO_SLOT, 0
    is_grounded = _ground_act(act, tracker, tables, domain, intent, slot)
    act["intent"] = tracker["system_intent"] = intent if is_grounded else cast_to_int64(SystemIntent.NONE)
    act["entity"] = tracker["entity"]
    tracker["act_count"] += 1
    continues_turn = intent == SystemIntent.INFORM or intent == SystemIntent.BOOK
    ends_turn = not continues_turn or tracker["act_count"] == layout.MAX_ACTS_PER_TURN
    tracker["turn_count"] += ends_turn
    return ends_turn


@inlined
def _ground_act(act: Row, tracker: Row, tables: Tables, domain: Row, intent: int, slot: int) -> bool:
    """Return False if the act lacks its entity or a value."""
    if intent == SystemIntent.INFORM:
        answerable_slots = domain["requestable"] | (domain["searchable"] if domain["entity_count"] else 0)
        if tracker["entity"] == NO_ENTITY or not has_bit(answerable_slots, slot):
            return False
        act["slots"], act["values"][slot] = make_bit_mask(slot), _get_answer(tracker, tables, domain, slot)
        tracker["pending"] &= ~make_bit_mask(slot)
    elif intent == SystemIntent.REQUEST:
        if not has_bit(domain["searchable"] | domain["details"], slot):
            return False
        act["slots"], act["values"][slot] = make_bit_mask(slot), UNSET
        tracker["beliefs"][slot]["times_asked"] += 1
    elif intent == SystemIntent.CONFIRM:
        if not has_bit(tracker["believed"], slot):
            return False
        _copy_top_values(act, tracker, make_bit_mask(slot))
        tracker["confirmed_slot"] = slot
        tracker["beliefs"][slot]["times_asked"] += 1
    elif intent == SystemIntent.BOOK:
        if tracker["entity"] == NO_ENTITY or not domain["details"] or domain["details"] & ~tracker["believed"]:
            return False
        _copy_top_values(act, tracker, domain["details"])
        tracker["is_booking_requested"] = False
    elif intent == SystemIntent.OFFER:
        if tracker["match_count"] == 0:
            return False
        if domain["entity_count"]:
            tracker["entity"] = database.select_best_match(tracker["query"], tables, domain)
        else:
            tracker["entity"] = 0
            _copy_top_values(act, tracker, tracker["specific"] & domain["searchable"])
    elif intent == SystemIntent.NOOFFER:
        _copy_top_values(act, tracker, tracker["specific"] & domain["searchable"])
        tracker["needs_lookup"] = tracker["query"]["excluded_count"] > 0
        tracker["query"]["excluded_count"] = 0
    return True


@compiled
def _copy_top_values(act: Row, tracker: Row, slots: int) -> None:
    act["slots"] = slots
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        act["values"][slot] = tracker["top_values"][slot]


@compiled
def _get_answer(tracker: Row, tables: Tables, domain: Row, slot: int) -> int:
    """Return the offered entity's value. Without a table, the constraints select one of the slot's values."""
    if domain["entity_count"]:
        return database.get_cell(tables, domain, cast_to_int64(tracker["entity"]), slot)
    slots, digest = tracker["specific"] & domain["searchable"], slot
    if has_bit(slots, slot):
        return cast_to_int64(tracker["top_values"][slot])
    while slots:
        other_slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        digest = (digest * 48271 + cast_to_int64(tracker["top_values"][other_slot])) % _HASH_MODULUS
    samples = domain["slots"][slot]["samples"]
    return database.get_integer(tables, samples["start"] + digest % samples["size"])
