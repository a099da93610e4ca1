"""Action grounding: converts an action to acts whose values come from the tracker and the venue tables."""

from dialog_envs.core.bitset import cast_to_int64, has_bit
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row, Tables, record_dtype
from dialog_envs.multiwoz.ontology import database, layout
from dialog_envs.multiwoz.ontology.action_plan import (
    ACT_FIELDS,
    MAX_ACTS,
    N_PRECONDITIONS,
    NO_OP_ACTION,
    Precondition,
    make_precondition_mask,
)
from dialog_envs.multiwoz.ontology.schema import MAX_CONSTRAINTS, Domain, Intent, Slot
from dialog_envs.multiwoz.ontology.values import FIRST_NUMBER, REFERENCE, UNSET
from dialog_envs.multiwoz.system.tracker import get_tracked_value, is_bit_set

GROUNDED_ACTION = record_dtype(
    ("size", "i1"), ("acts", record_dtype(*ACT_FIELDS, ("values", "u2", (MAX_CONSTRAINTS,))), (MAX_ACTS,))
)


@inlined
def _satisfies_precondition(tracker: Row, domain: int, precondition: int) -> bool:
    match_count = tracker["match_count"][domain]
    if precondition == Precondition.NONE:
        return True
    if precondition == Precondition.MATCH:
        return match_count > 0
    if precondition == Precondition.TWO_MATCHES:
        return match_count > 1
    if precondition == Precondition.CONSTRAINT:
        return is_bit_set(tracker, layout.ACTIVE_BIT[domain])
    has_time = (
        get_tracked_value(tracker, domain, Slot.LEAVEAT) != UNSET
        or get_tracked_value(tracker, domain, Slot.ARRIVEBY) != UNSET
    )
    if precondition == Precondition.TIME:
        return has_time
    has_route = (
        get_tracked_value(tracker, domain, Slot.DEPARTURE) != UNSET
        and get_tracked_value(tracker, domain, Slot.DESTINATION) != UNSET
    )
    return has_time and has_route and (precondition == Precondition.ROUTE or match_count > 0)


@inlined
def _append_slot(act: Row, slot: int, value: int) -> None:
    act["slots"][act["size"]], act["values"][act["size"]] = slot, value
    act["size"] += 1


@inlined
def _get_slot_value(tracker: Row, tables: Tables, domain: int, intent: int, slot: int) -> int:
    if intent == Intent.NOOFFER or intent == Intent.OFFERBOOK:
        return get_tracked_value(tracker, domain, slot)
    if slot == Slot.REF:
        return REFERENCE
    if slot == Slot.CHOICE:
        return FIRST_NUMBER + cast_to_int64(tracker["match_count"][domain])
    return database.get_field(tables, domain, cast_to_int64(tracker["first_match"][domain]), slot)


@compiled
def _find_second_match(tracker: Row, tables: Tables, domain: int) -> int:
    second = cast_to_int64(tracker["first_match"][domain]) + 1
    while not database.satisfies_constraints(tables, tracker["grounded"], domain, tracker["values"], second):
        second += 1
    return second


@inlined
def ground_action(grounded_action: Row, tracker: Row, tables: Tables, action: int) -> None:
    """Write the acts of `action` whose preconditions hold to `grounded_action`."""
    grounded_action["size"] = 0
    planned = tables["actions"][action]
    for index in range(planned["size"]):
        plan, act = planned["acts"][index], grounded_action["acts"][grounded_action["size"]]
        domain, intent = cast_to_int64(plan["domain"]), cast_to_int64(plan["intent"])
        if not _satisfies_precondition(tracker, domain, cast_to_int64(plan["precondition"])):
            continue
        grounded_action["size"] += 1
        act["domain"], act["intent"], act["position"], act["size"] = domain, intent, plan["position"], 0
        for position in range(plan["size"]):
            slot = cast_to_int64(plan["slots"][position])
            value = UNSET if intent == Intent.REQUEST else _get_slot_value(tracker, tables, domain, intent, slot)
            if value != UNSET or intent == Intent.REQUEST:
                _append_slot(act, slot, value)
            if intent == Intent.SELECT:
                _append_slot(
                    act, slot, database.get_field(tables, domain, _find_second_match(tracker, tables, domain), slot)
                )


@compiled
def write_action_mask(tracker: Row, tables: Tables, out: Array) -> None:
    """Mask the actions without effect and, under the grounded rules, those of a domain not yet mentioned.

    If such a domain is in the goal it is pending, so the user accepts no act about it. The police domain has no
    constraints and is never pending.
    """
    satisfied_mask = 0
    for domain in range(cast_to_int64(Domain.RESTAURANT), cast_to_int64(Domain.BOOKING) + 1):
        if has_bit(tracker["mentioned_domains"], domain) or domain >= Domain.POLICE or not tracker["grounded"]:
            for precondition in range(N_PRECONDITIONS):
                satisfied_mask |= (
                    make_precondition_mask(domain, precondition)
                    if _satisfies_precondition(tracker, domain, precondition)
                    else 0
                )
    for action in range(len(out)):
        out[action] = tables["precondition_masks"][action] & satisfied_mask != 0
    out[NO_OP_ACTION] = True
