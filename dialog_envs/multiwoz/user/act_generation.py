"""Generation of the user's utterance from the agenda, and its delivery to the tracker."""

from dialog_envs.core import bitset, rng
from dialog_envs.core.bitset import cast_to_int64, has_bit, make_bit_mask
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Row, Tables, record_dtype
from dialog_envs.multiwoz.ontology.schema import CELL, USER_SLOTS, Domain, Intent, Slot
from dialog_envs.multiwoz.ontology.values import DONT_CARE, UNSET
from dialog_envs.multiwoz.system import tracker
from dialog_envs.multiwoz.user import agenda, goal, goal_generator

UTTERANCE = record_dtype(
    ("domain", "u1"),
    ("intent", "u1"),
    ("size", "i1"),
    ("slots", "u1", (agenda.MAX_UTTERANCE_SLOTS,)),
    ("values", "u2", (agenda.MAX_UTTERANCE_SLOTS,)),
)
ALL_SLOTS = -1
_DEFAULT_SLOT_LIMIT, _DETAIL_SLOT_LIMIT = 4, 10


@compiled
def push_inform(row: Row, domain: int, slot: int, value: int) -> None:
    agenda.push_item(row["agenda"], domain, Intent.INFORM, slot, value)


@inlined
def push_goal_values(row: Row, domain: int, slots: int, slot_mask: int) -> None:
    """Push an inform for each of `slots` that is in `slot_mask`, so that they pop in the order of `slots`."""
    while slots:
        slot, slots = bitset.get_last_item(slots), bitset.drop_last_item(slots)
        if has_bit(slot_mask, slot):
            push_inform(row, domain, slot, goal.get_goal_value(row["goal"], domain, slot))


@inlined
def is_pending(row: Row, domain: int) -> bool:
    """Return whether the agenda still holds a constraint of `domain`."""
    details = agenda.BOOKING_SLOTS
    if domain == Domain.TRAIN and row["tracker"]["grounded"]:
        details &= ~make_bit_mask(Slot.DAY)
    return agenda.get_slots(row["agenda"], domain, Intent.INFORM) & ~details != 0


@inlined
def build_agenda(row: Row) -> None:
    agenda.reset_to_bye(row["agenda"])
    for position in range(row["goal"]["size"] - 1, -1, -1):
        domain = cast_to_int64(row["goal"]["domains"][position])
        push_goal_values(row, domain, goal.get_current_constraints(row["goal"]["domain_goals"][domain]), ALL_SLOTS)


@compiled
def refill_agenda(row: Row, domain: int) -> None:
    """Push the open requests or booking details of `domain`, the first incomplete one, unless it is pending."""
    domain_goal, stack = row["goal"]["domain_goals"][domain], row["agenda"]
    if domain == Domain.TAXI and row["tracker"]["grounded"] and not is_pending(row, domain):
        for endpoint in (cast_to_int64(Slot.DESTINATION), cast_to_int64(Slot.DEPARTURE)):
            linked_domain = goal.find_linked_domain(row["goal"], endpoint)
            if linked_domain:
                address = cast_to_int64(row["goal"]["domain_goals"][linked_domain]["informed_address"])
                if tracker.get_tracked_value(row["tracker"], domain, endpoint) != address:
                    push_inform(row, domain, endpoint, address)
    if is_pending(row, domain):
        return
    if domain_goal["open_requests"]:
        slots = 0 if agenda.get_slots(stack, domain, Intent.REQUEST) else domain_goal["reqt"]
        while slots:
            slot, slots = bitset.get_last_item(slots), bitset.drop_last_item(slots)
            if has_bit(domain_goal["open_requests"], slot):
                agenda.push_item(stack, domain, Intent.REQUEST, slot, UNSET)
    elif not agenda.get_slots(stack, domain, Intent.INFORM) & agenda.BOOKING_SLOTS:
        push_goal_values(row, domain, goal.get_current_details(domain_goal), ALL_SLOTS)


@compiled
def generate_utterance(row: Row, tables: Tables) -> None:
    """Pop consecutive items with the same domain and intent into `row["utterance"]`, and track them."""
    stack, utterance = row["agenda"], row["utterance"]
    domain, intent = (
        cast_to_int64(agenda.get_top_item(stack)["domain"]),
        cast_to_int64(agenda.get_top_item(stack)["intent"]),
    )
    details_only = agenda.is_booking_detail(agenda.get_top_item(stack))
    slot_limit = cast_to_int64(stack["push_count"]) or (_DETAIL_SLOT_LIMIT if details_only else _DEFAULT_SLOT_LIMIT)

    is_repeat, size = agenda.has_act_type(utterance, domain, intent), 0
    for _ in range(min(slot_limit, cast_to_int64(row["max_slots"]))):
        item = agenda.pop_item(stack)
        if has_bit(USER_SLOTS[domain], item["slot"]):
            is_repeat &= utterance["slots"][size] == item["slot"] and utterance["values"][size] == item["value"]
            utterance["slots"][size], utterance["values"][size] = item["slot"], item["value"]
            size += 1
        if stack["size"] == 0 or not agenda.has_act_type(agenda.get_top_item(stack), domain, intent):
            break
        if details_only and not agenda.is_booking_detail(agenda.get_top_item(stack)):
            break
    tracker.begin_utterance(row["tracker"], is_repeat and utterance["size"] == size)
    utterance["domain"], utterance["intent"], utterance["size"] = domain, intent, size

    if domain != Domain.GENERAL and size:
        _track_utterance(row, tables, domain, intent)
        if row["tracker"]["grounded"]:
            row["active_domain"] = domain


@inlined
def _track_utterance(row: Row, tables: Tables, domain: int, intent: int) -> None:
    utterance, changed = row["utterance"], False
    for position in range(utterance["size"]):
        slot, value = cast_to_int64(utterance["slots"][position]), cast_to_int64(utterance["values"][position])
        if row["error_rate"] > 0 and intent == Intent.INFORM and value != DONT_CARE:
            value = _apply_tracking_error(row, tables, cast_to_int64(CELL[domain, slot]), value)
        changed |= tracker.update_state(row["tracker"], domain, intent, slot, value)
    if changed:
        tracker.update_matches(row["tracker"], tables, domain)


@compiled
def _apply_tracking_error(row: Row, tables: Tables, cell: int, value: int) -> int:
    tracked_value = value
    if tables["value_distributions"][cell]["size"] > 1 and rng.chance(row["chance"], row["error_rate"]):
        while tracked_value == value:
            tracked_value = goal_generator.sample_uniform_value(tables, row["chance"], cell)
    return tracked_value
