"""The belief tracker of the active domain."""

from dialog_envs.core import bitset
from dialog_envs.core.bitset import cast_to_int64, has_bit, make_bit_mask
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Row, Tables, record_dtype
from dialog_envs.schema_dialog.domains.domain import MAX_SLOTS
from dialog_envs.schema_dialog.ontology import database
from dialog_envs.schema_dialog.ontology.layout import DONT_CARE, NO_ENTITY, NO_SLOT, UNSET, SystemIntent, UserIntent

HYPOTHESIS_COUNT = 3
NO_DOMAIN = -1

BELIEF = record_dtype(
    ("values", "i4", (HYPOTHESIS_COUNT,)),  # in descending order of probability
    ("probabilities", "f4", (HYPOTHESIS_COUNT,)),
    ("split", "f4"),  # the estimated probability that two matches differ in this slot; invalid for `specific`
    ("times_asked", "i4"),
)
TRACKER = record_dtype(
    ("domain", "i4"),
    ("entity", "i4"),  # the offered entity, until the user rejects it; 0 in a domain without a table
    ("match_count", "i4"),  # up to `database.MAX_MATCHES`, without the rejected entities
    ("turn_count", "i4"),  # in this domain
    ("act_count", "i4"),  # in this turn
    ("redundant_count", "i4"),  # in this dialog
    ("system_intent", "i4"),  # of the last act
    ("confirmed_slot", "i4"),  # the slot that the last act asked to confirm
    ("is_booking_requested", "?"),
    ("has_new_constraints", "?"),
    ("needs_lookup", "?"),
    ("user_intents", "i8"),  # a bit set, for the last user turn
    # These are bit sets of slots.
    ("informed", "i8"),  # in the last user turn
    ("believed", "i8"),
    ("specific", "i8"),  # the top belief is a value other than `dontcare`
    ("pending", "i8"),
    ("beliefs", BELIEF, (MAX_SLOTS,)),  # the values are valid for `believed`
    ("top_values", "i4", (MAX_SLOTS,)),
    ("query", database.QUERY),  # its excluded entities are the rejected ones
)


@inlined
def reset(tracker: Row) -> None:
    tracker["domain"], tracker["redundant_count"] = NO_DOMAIN, 0


@compiled
def start_domain(tracker: Row, tables: Tables, domain_index: int) -> None:
    tracker["domain"], tracker["entity"], tracker["confirmed_slot"] = domain_index, NO_ENTITY, NO_SLOT
    tracker["system_intent"] = cast_to_int64(SystemIntent.NONE)
    tracker["turn_count"] = tracker["user_intents"] = tracker["query"]["excluded_count"] = 0
    tracker["informed"] = tracker["believed"] = tracker["specific"] = tracker["pending"] = 0
    tracker["is_booking_requested"], tracker["has_new_constraints"] = False, True
    for slot in range(tables[0][domain_index]["slot_count"]):
        tracker["beliefs"][slot]["times_asked"] = 0


@compiled
def update_state(tracker: Row, tables: Tables, utterance: Row) -> None:
    """Apply one user turn. An act of another domain starts that domain."""
    tracker["user_intents"] = tracker["informed"] = tracker["act_count"] = 0
    for index in range(utterance["size"]):
        act = utterance["acts"][index]
        if act["domain"] != tracker["domain"]:
            start_domain(tracker, tables, cast_to_int64(act["domain"]))
        _apply_act(tracker, tables[0][act["domain"]], act)
    domain, query = tables[0][tracker["domain"]], tracker["query"]
    if tracker["has_new_constraints"] and domain["entity_count"]:
        slots = tracker["specific"] & domain["searchable"]
        database.set_constraints(query, tables, domain, tracker["top_values"], slots)
    entity = cast_to_int64(tracker["entity"])
    if entity != NO_ENTITY and _is_rejection(tracker):
        database.exclude_entity(query, entity)
        tracker["entity"], tracker["needs_lookup"] = NO_ENTITY, True
    elif (
        entity != NO_ENTITY
        and tracker["has_new_constraints"]
        and not (domain["entity_count"] and database.is_match(query, tables, domain, entity, query["size"]))
    ):
        tracker["entity"] = NO_ENTITY
    if tracker["needs_lookup"] or tracker["has_new_constraints"]:
        _update_matches(tracker, tables, domain)
    tracker["has_new_constraints"] = tracker["needs_lookup"] = False


@inlined
def _is_rejection(tracker: Row) -> bool:
    """A no that comes with a request or a booking was a misheard yes."""
    intents = tracker["user_intents"]
    is_refusal = tracker["system_intent"] == SystemIntent.OFFER and has_bit(intents, UserIntent.NEGATE)
    proceeds = has_bit(intents, UserIntent.REQUEST) or has_bit(intents, UserIntent.BOOK)
    return has_bit(intents, UserIntent.REQALTS) or (is_refusal and not proceeds)


@inlined
def _apply_act(tracker: Row, domain: Row, act: Row) -> None:
    intent, slot = act["intent"], cast_to_int64(act["slot"])
    tracker["user_intents"] |= make_bit_mask(intent)
    if intent == UserIntent.INFORM and slot != NO_SLOT:
        tracker["informed"] |= make_bit_mask(slot)
        _add_evidence(tracker, slot, cast_to_int64(act["value"]), float(act["confidence"]))
        _update_top_value(tracker, domain, slot)
    elif intent == UserIntent.REQUEST and slot != NO_SLOT:
        tracker["pending"] |= make_bit_mask(slot)
    elif intent == UserIntent.BOOK:
        tracker["is_booking_requested"] = True
    elif (intent == UserIntent.AFFIRM or intent == UserIntent.NEGATE) and tracker["confirmed_slot"] != NO_SLOT:
        slot, tracker["confirmed_slot"] = cast_to_int64(tracker["confirmed_slot"]), NO_SLOT
        confidence = float(act["confidence"])
        _apply_confirmation(tracker["beliefs"][slot], confidence if intent == UserIntent.AFFIRM else 1.0 - confidence)
        _update_top_value(tracker, domain, slot)


@compiled
def _add_evidence(tracker: Row, slot: int, value: int, confidence: float) -> None:
    """Scale the belief by 1 − `confidence`, and add `confidence` to `value`."""
    belief, value_index = tracker["beliefs"][slot], HYPOTHESIS_COUNT - 1
    is_first = not has_bit(tracker["believed"], slot)
    for index in range(HYPOTHESIS_COUNT):
        if is_first:
            belief["values"][index], belief["probabilities"][index] = UNSET, 0.0
        belief["probabilities"][index] *= 1.0 - confidence
        if belief["values"][index] == value:
            value_index = index
    if belief["values"][value_index] != value:  # It replaces the least probable hypothesis.
        belief["values"][value_index], belief["probabilities"][value_index] = value, 0.0
    belief["probabilities"][value_index] = min(belief["probabilities"][value_index] + confidence, 1.0)
    tracker["believed"] |= make_bit_mask(slot)


@compiled
def _apply_confirmation(belief: Row, likelihood: float) -> None:
    """Apply Bayes' rule. `likelihood` is the probability of the heard answer if the top value is right."""
    top = float(belief["probabilities"][0])
    evidence = top * likelihood + (1.0 - top) * (1.0 - likelihood)
    for index in range(HYPOTHESIS_COUNT):
        joint = belief["probabilities"][index] * (likelihood if index == 0 else 1.0 - likelihood)
        belief["probabilities"][index] = min(joint / evidence, 1.0) if evidence > 0 else 0.0


@compiled
def _update_top_value(tracker: Row, domain: Row, slot: int) -> None:
    """Sort the hypotheses of `slot`, and record a change of the top one."""
    values, probabilities = tracker["beliefs"][slot]["values"], tracker["beliefs"][slot]["probabilities"]
    for index in (1, 2, 1):
        if probabilities[index] > probabilities[index - 1]:
            values[index], values[index - 1] = values[index - 1], values[index]
            probabilities[index], probabilities[index - 1] = probabilities[index - 1], probabilities[index]
    if probabilities[0] == 0:
        clear_belief(tracker, domain, slot)
        return
    was_specific, is_specific = has_bit(tracker["specific"], slot), values[0] != DONT_CARE
    if was_specific != is_specific or (is_specific and values[0] != tracker["top_values"][slot]):
        tracker["has_new_constraints"] |= has_bit(domain["searchable"], slot)
    tracker["top_values"][slot] = values[0]
    tracker["specific"] = tracker["specific"] & ~make_bit_mask(slot) | cast_to_int64(is_specific) << slot


@inlined
def clear_belief(tracker: Row, domain: Row, slot: int) -> None:
    tracker["has_new_constraints"] |= has_bit(tracker["specific"] & domain["searchable"], slot)
    tracker["believed"] &= ~make_bit_mask(slot)
    tracker["specific"] &= ~make_bit_mask(slot)


@compiled
def _update_matches(tracker: Row, tables: Tables, domain: Row) -> None:
    query, has_table = tracker["query"], domain["entity_count"] > 0
    count = database.find_matches(query, tables, domain, cast_to_int64(database.MAX_MATCHES)) if has_table else 0
    tracker["match_count"] = count if has_table else 1
    slots, scale = domain["searchable"] & ~tracker["specific"], 1.0 / max(count - 1, 1)
    while slots:
        slot, slots = bitset.find_lowest_bit(slots), slots & (slots - 1)
        difference_count, previous_code = -1, -1
        for index in range(count):
            code = database.get_cell(tables, domain, query["matches"][index], slot)
            difference_count, previous_code = difference_count + (code != previous_code), code
        tracker["beliefs"][slot]["split"] = max(difference_count, 0) * scale if has_table else 1.0
