"""Grounding of the policy's action for a real user: each act is completed, replaced by its cause, or dropped."""

from collections.abc import Callable
from typing import Any

from dialog_envs.multiwoz.language.acts import generate_placeholder
from dialog_envs.multiwoz.manager.act_formats import DialogAct
from dialog_envs.multiwoz.manager.dialog_state import Booking, DialogState
from dialog_envs.multiwoz.manager.venue_search import IDENTIFIER_FIELDS, get_record, is_specific
from dialog_envs.multiwoz.ontology import values
from dialog_envs.multiwoz.ontology.schema import ACTIONS, BOOKING_DETAILS, SCHEMA, get_field_name

type Reserve = Callable[[str, dict[str, str], dict[str, str]], str | None]

_OPENING_FIELDS = {"restaurant": ["food"], "hotel": ["area"], "attraction": ["type"], "hospital": ["department"]}


def generate_reply(state: DialogState, action: int, reserve: Reserve | None) -> list[DialogAct]:
    """Return the system acts for `action`, which are never empty, and record any booking in `state`."""
    action_domains = [act["domain"].lower() for act in ACTIONS[action] if act["domain"] not in ("general", "Booking")]
    reply = [act for planned in ACTIONS[action] for act in _ground_act(state, planned, action_domains, reserve)]
    reply += [DialogAct("request", act.domain, act.field) for act in state.invalid_informs]
    return list(dict.fromkeys(reply)) or _generate_fallback(state)


def _ground_act(
    state: DialogState, planned: dict[str, Any], action_domains: list[str], reserve: Reserve | None
) -> list[DialogAct]:
    intent, domain = planned["intent"].lower(), planned["domain"].lower()
    if domain == "general":
        return [DialogAct(intent, domain)]
    if domain == "booking":
        domain = action_domains[0] if action_domains else _select_booking_domain(state)
        intent = "offerbook" if intent == "inform" else intent
        if domain not in BOOKING_DETAILS:
            return []
    if domain not in state.domains:
        return []
    fields = [get_field_name(domain, slot) for slot in planned["slots"] if slot != "none"]
    match intent:
        case "request":
            return _request_slots(state, domain, fields)
        case "nooffer":
            return [] if state.domains[domain].record_indices else _report_no_match(state, domain)
        case "offerbook":
            return _offer_booking(state, domain)
        case "nobook":
            booking = state.get_booking(domain)
            return [DialogAct(intent, domain)] if booking and booking == state.domains[domain].refused_booking else []
        case _ if intent in ("book", "offerbooked") or "ref" in fields:
            return _make_booking(state, domain, [field for field in fields if field != "ref"], reserve)
    return _describe_record(state, intent, domain, fields)


def _select_booking_domain(state: DialogState) -> str:
    """Return the domain that a Booking act applies to: that of the turn's details, else the most recent open one."""

    def compute_priority(domain: str) -> tuple[bool, ...]:
        booking, domain_state = state.get_booking(domain), state.domains[domain]
        is_open = booking not in state.references and not domain_state.is_booking_declined
        is_ready = is_open and booking is not None and booking != domain_state.refused_booking
        is_requested = _is_booking_requested(state, domain)
        return is_requested and is_ready, is_requested and is_open, is_requested, is_ready

    return max(reversed(state.domains), key=compute_priority, default="")


def _is_booking_requested(state: DialogState, domain: str) -> bool:
    fields = ["ref", *BOOKING_DETAILS[domain]] if domain in BOOKING_DETAILS else []
    return any(act.domain == domain and act.field in fields for act in state.user_acts)


def _request_slots(state: DialogState, domain: str, fields: list[str]) -> list[DialogAct]:
    schema = SCHEMA[domain]
    valid_fields = schema.constraints + (
        [] if state.domains[domain].is_booking_declined and domain != "taxi" else schema.details
    )
    return [DialogAct("request", domain, field) for field in fields if field in valid_fields]


def _report_no_match(state: DialogState, domain: str) -> list[DialogAct]:
    slot_values = state.domains[domain].values
    fields = [field for field in [*SCHEMA[domain].constraints, "trainID"] if is_specific(slot_values.get(field))]
    return [DialogAct("nooffer", domain, field, slot_values[field]) for field in fields]


def _explain_missing_record(state: DialogState, domain: str) -> list[DialogAct]:
    """Return the acts that say why no record of `domain` can be described, or an empty list if one can."""
    if state.domains[domain].record_index is None:
        return _report_no_match(state, domain)
    fields = state.find_missing_slots(domain)
    is_unanswered = any(DialogAct("request", domain, field) in state.system_acts for field in fields)
    if is_unanswered and any(act[:2] == ("request", domain) for act in state.user_acts):
        # The user insists on an answer instead of replying. Repeating the question would loop, so restart the query.
        fields += ["departure", "destination"]
    return _request_slots(state, domain, fields)


def _describe_record(state: DialogState, intent: str, domain: str, fields: list[str]) -> list[DialogAct]:
    domain_state = state.domains[domain]
    if (explanation := _explain_missing_record(state, domain)) or domain_state.record_index is None:
        return explanation
    if intent == "select":
        options = list(dict.fromkeys(get_record(domain, index)[fields[0]] for index in domain_state.record_indices))
        return [DialogAct(intent, domain, fields[0], option) for option in options[:2] if len(options) > 1]
    if domain == "taxi":
        key = repr(sorted(domain_state.values.items()))
        placeholders = {"car type": values.TAXI_CAR, "phone": values.TAXI_PHONE}
        return [
            DialogAct(intent, domain, field, generate_placeholder(code, key)) for field, code in placeholders.items()
        ]
    if domain_state.accepts_any_match:
        fields = [IDENTIFIER_FIELDS[domain] if field == "choice" else field for field in fields]
    known_values = _get_known_values(state, domain, domain_state.record_index)
    requested_fields = [
        act.field for act in state.user_acts if act[:2] == ("request", domain) and act.field not in fields
    ]
    return [
        DialogAct(act_intent, domain, field, known_values[field])
        for act_intent, act_fields in ((intent, fields), ("inform", requested_fields if fields else []))
        for field in act_fields
        if field in known_values
    ]


def _get_known_values(state: DialogState, domain: str, record_index: int) -> dict[str, str]:
    domain_state = state.domains[domain]
    specific_values = {field: value for field, value in domain_state.values.items() if is_specific(value)}
    return specific_values | get_record(domain, record_index) | {"choice": str(len(domain_state.record_indices))}


def _offer_booking(state: DialogState, domain: str) -> list[DialogAct]:
    if state.domains[domain].is_booking_declined or state.get_booking(domain) in state.references:
        return []
    return _explain_missing_record(state, domain) or [DialogAct("offerbook", domain)]


def _make_booking(state: DialogState, domain: str, fields: list[str], reserve: Reserve | None) -> list[DialogAct]:
    """Book, and confirm the reference and `fields`. Without a booking, inform `fields` and request missing slots."""
    domain_state, booking = state.domains[domain], state.get_booking(domain)
    is_requested = _is_booking_requested(state, domain)
    if booking and booking not in state.references and not domain_state.is_booking_declined:
        if booking == domain_state.refused_booking:
            return [DialogAct("nobook", domain)] if is_requested else []
        if (reference := _reserve_booking(booking, reserve)) is None:
            domain_state.refused_booking = booking
            return [DialogAct("nobook", domain)]
        state.add_booking(booking, str(reference))
        is_requested = True
    if booking in state.references and is_requested:
        known_values = _get_known_values(state, domain, booking.record_index) | {"ref": state.references[booking]}
        return [
            DialogAct("book", domain, field, known_values[field]) for field in [*fields, "ref"] if field in known_values
        ]
    reply = _describe_record(
        state, "inform", domain, [field for field in fields if field not in BOOKING_DETAILS[domain]]
    )
    has_details = any(is_specific(domain_state.values.get(field)) for field in BOOKING_DETAILS[domain])
    if (has_details or is_requested) and domain_state.record_indices and not domain_state.is_booking_declined:
        reply += _request_slots(state, domain, state.find_missing_slots(domain, for_booking=True))
    return reply


def _reserve_booking(booking: Booking, reserve: Reserve | None) -> str | None:
    if reserve is None:
        return f"{booking.record_index:08}"  # the form that ConvLab's evaluators parse
    details = dict(zip(BOOKING_DETAILS[booking.domain], booking.details, strict=True))
    return reserve(booking.domain, get_record(booking.domain, booking.record_index), details)


def _generate_fallback(state: DialogState) -> list[DialogAct]:
    """Return the reply for an action of which nothing can be grounded. It contains no answer and no booking."""
    if any(act.intent == "bye" for act in state.user_acts):
        return [DialogAct("bye", "general")]
    domain = state.active_domain
    if domain and not state.domains[domain].values and any(act[:2] == ("inform", domain) for act in state.user_acts):
        fields = _OPENING_FIELDS.get(domain) or state.find_missing_slots(domain)
        return _request_slots(state, domain, fields) or [DialogAct("reqmore", "general")]
    return [DialogAct("reqmore", "general")]
