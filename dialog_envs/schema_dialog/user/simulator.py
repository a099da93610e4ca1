"""The user's reactions to grounded system acts."""

from dialog_envs.core import bitset, rng
from dialog_envs.core.bitset import cast_to_int64, has_bit, make_bit_mask
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row, Tables
from dialog_envs.schema_dialog.ontology import database
from dialog_envs.schema_dialog.ontology.layout import LOOKUP_BITS, NO_ENTITY, SystemIntent, UserIntent
from dialog_envs.schema_dialog.user import goal, state
from dialog_envs.schema_dialog.user.goal import sample_slot
from dialog_envs.schema_dialog.user.state import BOOKING_PART, OFFER_PART, inform_slots, say_intent

ALTERNATIVE_PROBABILITY = 0.2
CHANGE_PROBABILITY = 0.15
EARLY_REQUEST_PROBABILITY = 0.15
FURTHER_REQUEST_PROBABILITY = 0.5
_VOLUNTEER_FACTOR = 0.5  # of `initiative`, when the user answers a question about another slot
_MAX_CHANGE_ATTEMPTS = 4


@compiled
def open_domain(user: Row, domain_goal: Row, tables: Tables, stream: Row) -> None:
    """Start the domain of `domain_goal`, and append its first acts to the utterance."""
    domain = tables[0][domain_goal["domain"]]
    user["domain"], user["turn_count"] = domain_goal["domain"], 0
    user["accepted_entity"] = user["declined_entity"] = NO_ENTITY
    user["has_offer"] = user["has_asked_booking"] = user["will_change_constraint"] = False
    user["open_parts"], user["details"] = state.list_parts(domain_goal), domain_goal["book"]
    user["credited_parts"] = user["informed"] = user["requested"] = 0
    user["is_unsatisfiable"] = domain_goal["fail_info"] != 0
    user["constraints"] = domain_goal["fail_info"] or domain_goal["info"]
    for slot in range(domain["slot_count"]):
        is_failing = has_bit(domain_goal["fail_info"], slot)
        user["values"][slot] = domain_goal["fail_values"][slot] if is_failing else domain_goal["values"][slot]
    if not user["is_unsatisfiable"] and rng.chance(stream, CHANGE_PROBABILITY):
        _sample_first_choice(user, tables, domain, stream)
    names_entity = domain["key"] >= 0 and has_bit(domain_goal["info"] | user["constraints"], domain["key"])
    may_decline = domain["entity_count"] > 1 and not names_entity
    user["will_ask_alternative"] = may_decline and rng.chance(stream, ALTERNATIVE_PROBABILITY)

    size = user["utterance"]["size"]
    inform_slots(user, user["constraints"] & ~domain["constraints"])  # the entity's name
    state.volunteer_slots(user, stream, user["constraints"], user["initiative"])
    if user["utterance"]["size"] == size:
        say_intent(user, UserIntent.INFORM)
    if domain_goal["reqt"] and rng.chance(stream, EARLY_REQUEST_PROBABILITY):
        state.request_slot(user, sample_slot(stream, domain_goal["reqt"]))


@compiled
def _sample_first_choice(user: Row, tables: Tables, domain: Row, stream: Row) -> None:
    """Start with another satisfiable value for one constraint, which the user changes after a fitting offer."""
    candidates = user["constraints"] & domain["constraints"] & ~(domain["at_most"] | domain["at_least"])
    for _ in range(_MAX_CHANGE_ATTEMPTS if candidates else 0):
        slot = sample_slot(stream, candidates)
        value, final_value = goal.sample_value(tables, domain, stream, slot), user["values"][slot]
        if goal.repeats_text(tables, domain, user["values"], user["constraints"], slot, value):
            continue
        user["values"][slot] = value
        if not domain["entity_count"] or goal.has_match(
            user["query"], tables, domain, user["values"], user["constraints"]
        ):
            user["will_change_constraint"] = True
            return
        user["values"][slot] = final_value


@compiled
def judge_statement(user: Row, tables: Tables, act: Row) -> None:
    """Judge an answer or a booking. Neither ends the system's turn."""
    domain = tables[0][user["domain"]]
    if act["intent"] == SystemIntent.INFORM:
        slot = bitset.find_lowest_bit(act["slots"])
        if has_bit(user["requested"], slot) and _is_true_answer(user, tables, domain, slot, act["values"]):
            state.complete_part(user, slot)
    elif act["intent"] == SystemIntent.BOOK:
        is_right = user["details"] != 0 and state.has_accepted(user) and act["entity"] == user["accepted_entity"]
        if not is_right or user["details"] & (~act["slots"] | _find_misstated_slots(user, act)):
            user["has_wrong_booking"] = True
        elif user["has_asked_booking"]:
            state.complete_part(user, BOOKING_PART)


@inlined
def _is_true_answer(user: Row, tables: Tables, domain: Row, slot: int, values: Array) -> bool:
    if not state.has_accepted(user):
        return False
    if domain["entity_count"]:
        return values[slot] == database.get_cell(tables, domain, cast_to_int64(user["accepted_entity"]), slot)
    if has_bit(user["constraints"], slot):
        return values[slot] == user["values"][slot]
    return values[slot] <= LOOKUP_BITS  # Without a table, each of the slot's values is true.


@compiled
def _find_misstated_slots(user: Row, act: Row) -> int:
    """Return the slots whose value in `act` is not the user's."""
    misstated_slots, slots = 0, act["slots"]
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        misstated_slots |= cast_to_int64(act["values"][slot] != state.get_goal_value(user, slot)) << slot
    return misstated_slots


@compiled
def respond(user: Row, domain_goal: Row, tables: Tables, stream: Row, act: Row) -> None:
    """Append the response to `act`, the last of a system turn, to the utterance."""
    intent = act["intent"]
    if intent == SystemIntent.OFFER:
        _respond_to_offer(user, domain_goal, tables, stream, act)
    elif intent == SystemIntent.NOOFFER:
        _respond_to_no_offer(user, domain_goal, tables, stream, act)
    elif intent == SystemIntent.REQUEST:
        inform_slots(user, act["slots"])
        is_booking = user["has_asked_booking"] and state.has_accepted(user)
        slots = user["details"] if is_booking else 0 if state.has_accepted(user) else user["constraints"]
        state.volunteer_slots(user, stream, slots, _VOLUNTEER_FACTOR * user["initiative"])
    elif intent == SystemIntent.CONFIRM:
        if _find_misstated_slots(user, act):
            _refuse(user, stream, act["slots"])
        else:
            say_intent(user, UserIntent.AFFIRM)
    elif state.has_accepted(user):
        _ask_open_parts(user, stream)
    else:
        if user["has_offer"]:
            say_intent(user, UserIntent.REQALTS)
        slots = user["constraints"] & ~user["informed"]
        if slots:
            inform_slots(user, make_bit_mask(sample_slot(stream, slots)))
        elif not user["has_offer"]:
            say_intent(user, UserIntent.INFORM)


@compiled
def _refuse(user: Row, stream: Row, violated_slots: int) -> None:
    say_intent(user, UserIntent.NEGATE)
    if rng.chance(stream, user["correction_rate"]):
        inform_slots(user, make_bit_mask(sample_slot(stream, violated_slots)))


@compiled
def _ask_open_parts(user: Row, stream: Row) -> None:
    slots = user["open_parts"] & (make_bit_mask(OFFER_PART) - 1)
    if not slots and has_bit(user["open_parts"], BOOKING_PART):
        user["has_asked_booking"] = True
        say_intent(user, UserIntent.BOOK)
        state.volunteer_slots(user, stream, user["details"], user["initiative"])
    selected_slots = slots & user["requested"]  # It repeats unanswered requests, or else makes at least one new one.
    if slots and not selected_slots:
        selected_slots = make_bit_mask(sample_slot(stream, slots))
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        if has_bit(selected_slots, slot) or rng.chance(stream, FURTHER_REQUEST_PROBABILITY):
            state.request_slot(user, slot)


@inlined
def _find_violated_slots(user: Row, tables: Tables, domain: Row, act: Row) -> int:
    if not domain["entity_count"]:
        return _find_misstated_slots(user, act) | user["constraints"] & ~act["slots"]
    violated_slots, slots, entity = 0, user["constraints"], cast_to_int64(act["entity"])
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        is_satisfied = database.satisfies_constraint(tables, domain, entity, slot, cast_to_int64(user["values"][slot]))
        violated_slots |= cast_to_int64(not is_satisfied) << slot
    return violated_slots


@inlined
def _respond_to_offer(user: Row, domain_goal: Row, tables: Tables, stream: Row, act: Row) -> None:
    domain = tables[0][user["domain"]]
    # Answers and bookings apply to one offer, so a new offer reopens them.
    user["has_offer"], user["accepted_entity"] = True, NO_ENTITY
    user["open_parts"] = state.list_parts(domain_goal)
    violated_slots = _find_violated_slots(user, tables, domain, act)
    if violated_slots:
        _refuse(user, stream, violated_slots)
    elif user["will_change_constraint"]:
        user["will_change_constraint"] = False
        say_intent(user, UserIntent.REQALTS)
        inform_slots(user, _switch_to_final_constraints(user, domain_goal))
    elif user["will_ask_alternative"] or (
        act["entity"] == user["declined_entity"]
        and goal.count_matches(user["query"], tables, domain, user["values"], user["constraints"], cast_to_int64(2)) > 1
    ):
        user["will_ask_alternative"], user["declined_entity"] = False, act["entity"]
        say_intent(user, UserIntent.REQALTS)
    else:
        user["accepted_entity"] = act["entity"]
        state.complete_part(user, OFFER_PART)
        say_intent(user, UserIntent.AFFIRM)
        _ask_open_parts(user, stream)


@inlined
def _respond_to_no_offer(user: Row, domain_goal: Row, tables: Tables, stream: Row, act: Row) -> None:
    domain = tables[0][user["domain"]]
    misstated_slots, omitted_slots = _find_misstated_slots(user, act), user["constraints"] & ~act["slots"]
    if misstated_slots:
        inform_slots(user, make_bit_mask(sample_slot(stream, misstated_slots)))
    elif user["is_unsatisfiable"] and not goal.has_match(user["query"], tables, domain, act["values"], act["slots"]):
        user["is_unsatisfiable"] = False
        inform_slots(user, _switch_to_final_constraints(user, domain_goal) & (user["informed"] | act["slots"]))
    elif omitted_slots:
        inform_slots(user, make_bit_mask(sample_slot(stream, omitted_slots)))
    else:  # The constraints match only entities that the user has declined.
        say_intent(user, UserIntent.AFFIRM)


@compiled
def _switch_to_final_constraints(user: Row, domain_goal: Row) -> int:
    """Make the goal's `info` current, and return the slots whose values change."""
    changed_slots, slots = user["constraints"] ^ domain_goal["info"], domain_goal["info"]
    user["constraints"] = slots
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        changed_slots |= cast_to_int64(user["values"][slot] != domain_goal["values"][slot]) << slot
        user["values"][slot] = domain_goal["values"][slot]
    return changed_slots
