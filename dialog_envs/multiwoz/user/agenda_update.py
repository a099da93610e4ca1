"""Updates of the user's agenda and goal in response to system acts."""

from enum import IntEnum

from dialog_envs.core import bitset, rng
from dialog_envs.core.bitset import cast_to_int64, has_bit, make_bit_mask
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Row, Tables
from dialog_envs.multiwoz.ontology import database
from dialog_envs.multiwoz.ontology.schema import CELL, Domain, Intent, Slot
from dialog_envs.multiwoz.ontology.values import DONT_CARE, NOT_AVAILABLE, UNSET
from dialog_envs.multiwoz.system import tracker
from dialog_envs.multiwoz.system.tracker import get_tracked_value
from dialog_envs.multiwoz.user import agenda, goal, service
from dialog_envs.multiwoz.user.act_generation import is_pending, push_goal_values, push_inform


class BookingResult(IntEnum):
    """The result of this turn's booking attempt."""

    NONE = 0
    MADE = 1
    REFUSED = 2


@inlined
def update_agenda(row: Row, tables: Tables) -> bool:
    """Apply the acts in `row["system_turn"]`. Return False if the user ends the dialog."""
    system_turn = row["system_turn"]
    for index in range(system_turn["size"]):
        domain = cast_to_int64(system_turn["acts"][index]["domain"])
        if goal.has_domain(row["goal"], domain):
            row["active_domain"] = domain
            if system_turn["acts"][index]["intent"] == Intent.NOOFFER and not _handle_no_offer(row, domain):
                return False
    for index in range(system_turn["size"]):
        act = system_turn["acts"][index]
        domain = cast_to_int64(row["active_domain"] if act["domain"] == Domain.BOOKING else act["domain"])
        if not goal.has_domain(row["goal"], domain) or act["intent"] == Intent.NOOFFER:
            continue
        if act["intent"] == Intent.REQUEST:
            for position in range(act["size"]):
                _handle_request(row, domain, cast_to_int64(act["slots"][position]))
        elif act["intent"] == Intent.SELECT:
            _handle_select(row, tables, domain, act)
        else:
            _handle_statement(row, tables, domain, act)
        service.record_name(row, domain, act, row["booking"] == BookingResult.MADE)
    return True


@compiled
def _switch_to_final_values(row: Row, domain: int, initial_slots: int, final_slots: int) -> None:
    """Replace the `fail_info` or `fail_book` values by the final ones, and push those that changed."""
    current_values, final_values, changed = row["goal"]["current"], row["goal"]["final"], 0
    slots = final_slots
    while slots:
        slot, slots = bitset.get_last_item(slots), bitset.drop_last_item(slots)
        changed |= make_bit_mask(slot) if current_values[CELL[domain, slot]] != final_values[CELL[domain, slot]] else 0
        current_values[CELL[domain, slot]] = final_values[CELL[domain, slot]]
    while initial_slots:  # The initial values can have slots that the final ones lack.
        cell, initial_slots = CELL[domain, bitset.get_last_item(initial_slots)], bitset.drop_last_item(initial_slots)
        current_values[cell] = final_values[cell]
    push_goal_values(row, domain, final_slots, changed)


@compiled
def _handle_no_offer(row: Row, domain: int) -> bool:
    domain_goal = row["goal"]["domain_goals"][domain]
    if domain_goal["uses_fail_info"]:
        domain_goal["uses_fail_info"] = False
        _switch_to_final_values(row, domain, domain_goal["fail_info"], domain_goal["info"])
        return True
    return domain_goal["requests"] == 0


@compiled
def _handle_request(row: Row, domain: int, slot: int) -> None:
    if slot == Slot.TIME and domain != Domain.RESTAURANT:  # Booking-Request(Time)
        if domain != Domain.TRAIN:
            return
        slot = cast_to_int64(Slot.DURATION)
    if has_bit(row["goal"]["domain_goals"][domain]["requests"], slot):
        return
    value = goal.get_goal_value(row["goal"], domain, slot)
    linked_domain = goal.find_linked_domain(row["goal"], slot) if domain == Domain.TAXI else cast_to_int64(Domain.NONE)
    if linked_domain:
        value = cast_to_int64(row["goal"]["domain_goals"][linked_domain]["informed_address"])
        if value == UNSET and row["tracker"]["grounded"]:
            return
    if value != UNSET:
        push_inform(row, domain, slot, value)
    elif rng.chance(row["chance"], 0.5):
        push_inform(row, domain, slot, DONT_CARE)


@compiled
def _handle_select(row: Row, tables: Tables, domain: int, act: Row) -> None:
    slot = cast_to_int64(act["slots"][0])
    goal_value = goal.get_goal_value(row["goal"], domain, slot)
    if goal_value:
        push_inform(row, domain, slot, goal_value)
    elif is_pending(row, domain):
        return
    elif row["tracker"]["grounded"]:
        push_inform(row, domain, slot, DONT_CARE)  # A specific value could change the venue mid-dialog.
    else:
        push_inform(row, domain, slot, cast_to_int64(act["values"][rng.below(row["chance"], 2)]))
        _close_request(row, domain, slot, _is_valid_venue(row, tables, domain))


@inlined
def _close_request(row: Row, domain: int, slot: int, is_truthful: bool) -> None:
    domain_goal = row["goal"]["domain_goals"][domain]
    if has_bit(domain_goal["open_requests"], slot):
        domain_goal["open_requests"] &= ~make_bit_mask(slot)
        row["outcome"]["is_truthful"] &= is_truthful
        service.record_answer(row, domain, slot)
        agenda.remove_item(row["agenda"], domain, Intent.REQUEST, slot)


@compiled
def _handle_statement(row: Row, tables: Tables, domain: int, act: Row) -> None:
    domain_goal, grounded = row["goal"]["domain_goals"][domain], row["tracker"]["grounded"]
    is_valid_venue, corrected = _is_valid_venue(row, tables, domain), False
    for position in range(act["size"]):
        slot, value = cast_to_int64(act["slots"][position]), cast_to_int64(act["values"][position])
        goal_value = goal.get_goal_value(row["goal"], domain, slot)
        if has_bit(domain_goal["requests"], slot):
            is_truthful = is_valid_venue and act["intent"] != Intent.OFFERBOOK  # OfferBook only repeats constraints.
            if (is_truthful or not grounded) and not is_pending(row, domain):
                _close_request(row, domain, slot, is_truthful)
                if slot == Slot.ADDRESS:
                    domain_goal["informed_address"] = value
        elif goal_value and goal_value != value:
            is_valid_time = is_valid_venue and (slot == Slot.LEAVEAT or slot == Slot.ARRIVEBY)
            if not (grounded and (value == NOT_AVAILABLE or is_valid_time)):
                push_inform(row, domain, slot, goal_value)
                corrected = True
    if (act["intent"] == Intent.BOOK or act["intent"] == Intent.OFFERBOOKED) and not corrected:
        _attempt_booking(row, domain, is_valid_venue)


@compiled
def _attempt_booking(row: Row, domain: int, is_valid_venue: bool) -> None:
    domain_goal = row["goal"]["domain_goals"][domain]
    is_valid_booking = is_valid_venue and _are_goal_values_tracked(row, domain, goal.get_current_details(domain_goal))
    if row["tracker"]["grounded"]:
        if not (domain_goal["unbooked"] and is_valid_booking) or is_pending(row, domain):
            return
        if domain_goal["uses_fail_book"]:
            domain_goal["uses_fail_book"] = False
            row["booking"] = cast_to_int64(BookingResult.REFUSED)
            _switch_to_final_values(row, domain, domain_goal["fail_book"], domain_goal["book"])
            return
    if domain_goal["unbooked"]:
        domain_goal["unbooked"] = False
        row["outcome"]["is_truthful"] &= is_valid_booking
        tracker.set_booked(row["tracker"], domain, True)
    row["booking"] = cast_to_int64(BookingResult.MADE)
    agenda.push_item(row["agenda"], Domain.GENERAL, Intent.THANK, Slot.NONE, UNSET)


@compiled
def _are_goal_values_tracked(row: Row, domain: int, slots: int) -> bool:
    while slots:
        slot, slots = bitset.get_last_item(slots), bitset.drop_last_item(slots)
        if get_tracked_value(row["tracker"], domain, slot) != goal.get_goal_value(row["goal"], domain, slot):
            return False
    return True


@compiled
def _is_valid_venue(row: Row, tables: Tables, domain: int) -> bool:
    """Return whether the first match of the tracked constraints satisfies the goal of `domain`."""
    constraints = row["goal"]["domain_goals"][domain]["info"]
    if domain == Domain.TAXI:
        for endpoint in (cast_to_int64(Slot.DESTINATION), cast_to_int64(Slot.DEPARTURE)):
            linked_domain = goal.find_linked_domain(row["goal"], endpoint)
            if linked_domain:
                address = row["goal"]["domain_goals"][linked_domain]["informed_address"]
                if address == UNSET or get_tracked_value(row["tracker"], domain, endpoint) != address:
                    return False
        return _are_goal_values_tracked(row, domain, constraints)
    # A wrongly tracked time can still match a valid train, which would change when the user corrects the time.
    if row["error_rate"] > 0 and not _are_goal_values_tracked(row, domain, constraints):
        return False
    venue = cast_to_int64(row["tracker"]["first_match"][domain])
    return venue != database.NO_RECORD and database.satisfies_constraints(
        tables, True, domain, row["goal"]["final"], venue
    )
