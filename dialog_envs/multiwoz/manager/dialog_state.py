"""The state of one dialog: the policy's tracker, the selected records and the bookings."""

import copy
import dataclasses
import re
from typing import NamedTuple, Self

from dialog_envs.multiwoz.manager.act_formats import DECLINE_FIELD, DialogAct
from dialog_envs.multiwoz.manager.constraint_conflicts import merge_values
from dialog_envs.multiwoz.manager.venue_search import find_records, get_record, is_specific, select_record
from dialog_envs.multiwoz.ontology.normalization import NO_VALUE_TEXTS, normalize_value
from dialog_envs.multiwoz.ontology.schema import BOOKING_DETAILS, GOAL_DOMAINS, SCHEMA
from dialog_envs.multiwoz.system.state_tracker import StateTracker

_SAME_VALUE_PATTERN = re.compile(r"\bsame\b")
_DOMAIN_PATTERN = re.compile(rf"\b({'|'.join(GOAL_DOMAINS)})\b")
_VENUE_PATTERN = re.compile(r"(?:(?:the|my|our|that) )?(restaurant|hotel|attraction)")


class Booking(NamedTuple):
    """What a booking reserves."""

    domain: str
    record_index: int
    details: tuple[str, ...]  # in the order of `BOOKING_DETAILS`


@dataclasses.dataclass
class DomainState:
    """What is known about a domain that the user has mentioned. Its containers are replaced, never mutated."""

    values: dict[str, str] = dataclasses.field(default_factory=dict)  # constraints and booking details
    record_indices: list[int] = dataclasses.field(default_factory=list)  # the records that satisfy the constraints
    record_index: int | None = None  # the record that the system describes and books
    booked_index: int | None = None  # the record of the last booking, until the user selects another
    refused_booking: Booking | None = None
    is_booking_declined: bool = False
    accepts_any_match: bool = False


class DialogState:
    """Tracks real user input. The tracker receives it normalized, in the form that the simulated user produces.

    :param grounded: whether the policy observes as in `MultiWOZ-v0`, or else as in `MultiWOZConvLab-v0`.
    """

    def __init__(self, grounded: bool) -> None:
        self.tracker = StateTracker(grounded)
        self.domains: dict[str, DomainState] = {}  # in order of last mention
        self.references: dict[Booking, str] = {}
        self.user_acts: list[DialogAct] = []  # of the last turn
        self.system_acts: list[DialogAct] = []  # of the last reply
        self.invalid_informs: list[DialogAct] = []  # informs of the last turn whose value could not be interpreted
        self._informed_values: dict[tuple[str, str], str] = {}  # by domain and field, in order of last mention

    @property
    def active_domain(self) -> str | None:
        """The domain that the user mentioned last."""
        return next(reversed(self.domains), None)

    def copy(self) -> Self:
        """Return an independent copy."""
        state = copy.copy(self)
        state.tracker, state.references = self.tracker.copy(), dict(self.references)
        state.domains = {domain: copy.copy(domain_state) for domain, domain_state in self.domains.items()}
        state._informed_values = dict(self._informed_values)
        return state

    def update(self, user_acts: list[DialogAct]) -> None:
        """Apply one user turn."""
        self.invalid_informs = []
        self.user_acts = [self._interpret_act(act) for act in user_acts]
        for domain in self.domains.keys() & {act.domain for act in self.user_acts}:
            self._update_domain(domain, [act for act in self.user_acts if act.domain == domain])
        self.tracker.update_state([self._convert_for_tracker(act) for act in self.user_acts])

    def find_missing_slots(self, domain: str, for_booking: bool = False) -> list[str]:
        """Return the fields that the user must still give before a record of `domain` is described or booked."""
        values, missing_fields = self.domains[domain].values, list[str]()
        if domain in ("train", "taxi"):
            fields = ["departure", "destination", "day"] if domain == "train" else ["departure", "destination"]
            missing_fields = [
                field for field in fields if not (is_specific(values.get(field)) if for_booking else field in values)
            ]
            if "leaveAt" not in values and "arriveBy" not in values:
                missing_fields += ["leaveAt", "arriveBy"]
        elif for_booking and values.keys().isdisjoint(SCHEMA[domain].constraints):
            missing_fields = ["name"]
        if for_booking:
            missing_fields += [field for field in BOOKING_DETAILS[domain] if not is_specific(values.get(field))]
        return missing_fields

    def get_booking(self, domain: str) -> Booking | None:
        """Return the booking that the tracked values describe, or None if they are incomplete or match no record."""
        state = self.domains[domain]
        if domain not in BOOKING_DETAILS or state.record_index is None or self.find_missing_slots(domain, True):
            return None
        return Booking(domain, state.record_index, tuple(state.values[field] for field in BOOKING_DETAILS[domain]))

    def add_booking(self, booking: Booking, reference: str) -> None:
        """Record a completed booking."""
        self.references[booking] = reference
        self.domains[booking.domain].booked_index = booking.record_index
        self.tracker.set_booked(booking.domain, True)

    def _interpret_act(self, act: DialogAct) -> DialogAct:
        """Register the domain of `act`, and return `act` with its canonical value, or with "" if it has none."""
        intent, domain, field, text = act
        if domain == "booking" and self.active_domain:
            domain = self.active_domain
        if domain not in GOAL_DOMAINS or intent not in ("inform", "request"):
            return act
        self.domains[domain] = self.domains.pop(domain, DomainState())
        if field in ("parking", "internet") and text in ("none", ""):  # the annotation of "I need parking"
            text = "yes"
        if intent == "request" or text in NO_VALUE_TEXTS:
            return DialogAct(intent, domain, field)
        if field not in SCHEMA[domain].constraints + SCHEMA[domain].details:
            return DialogAct(intent, domain, field, text)
        resolved_text = self._resolve_coreference(domain, field, text)
        value = resolved_text and normalize_value(domain, field, resolved_text)
        if value is None:
            self.invalid_informs.append(DialogAct(intent, domain, field, text))
        elif is_specific(value):
            self._informed_values.pop((domain, field), None)
            self._informed_values[domain, field] = value
        return DialogAct(intent, domain, field, value or "")

    def _resolve_coreference(self, domain: str, field: str, text: str) -> str | None:
        """Return the value that `text` refers to, `text` if it is no coreference, or None if it has no referent."""
        if domain == "taxi" and (venue_match := _VENUE_PATTERN.fullmatch(text)):
            return self._get_record_field(venue_match[1], "name")
        if not _SAME_VALUE_PATTERN.search(text):
            return text
        if domain_match := _DOMAIN_PATTERN.search(text):
            source_domains = [domain_match[1]]
        else:
            source_domains = [*(other for other in reversed(self.domains) if other != domain), domain]
        for source_domain in source_domains:
            if value := self._informed_values.get((source_domain, field)) or self._get_record_field(
                source_domain, field
            ):
                return value
        return None

    def _get_record_field(self, domain: str, field: str) -> str | None:
        state = self.domains.get(domain)
        if state is None or state.record_index is None or not state.values or self.find_missing_slots(domain):
            return None
        value = get_record(domain, state.record_index).get(field)
        return None if value in NO_VALUE_TEXTS else value

    def _update_domain(self, domain: str, acts: list[DialogAct]) -> None:
        state, details = self.domains[domain], BOOKING_DETAILS.get(domain, [])
        tracked_fields = SCHEMA[domain].constraints + SCHEMA[domain].details
        informs = {act.field: act.value for act in acts if act.intent == "inform"}
        new_values = {field: value for field, value in informs.items() if value and field in tracked_fields}
        invalid_fields = {act.field for act in self.invalid_informs if act.domain == domain}
        retained_values = {field: value for field, value in state.values.items() if field not in invalid_fields}
        values = merge_values(domain, retained_values, new_values)
        indices = find_records(domain, values)

        if state.booked_index is not None and state.booked_index not in indices:
            # This is a new search. The details of the completed booking, and a train's times, belong to that booking.
            obsolete_fields = {*details}
            if any(values.get(field) != state.values.get(field) for field in ("departure", "destination")):
                obsolete_fields |= {"leaveAt", "arriveBy"}
            retained_values = {field: value for field, value in retained_values.items() if field not in obsolete_fields}
            values = merge_values(domain, retained_values, new_values)
            indices, state.booked_index = find_records(domain, values), None
        if changed_values := {
            field: values.get(field) for field in tracked_fields if values.get(field) != state.values.get(field)
        }:
            self.tracker.set_values(domain, changed_values)
        state.values, state.record_indices, state.record_index = values, indices, state.booked_index
        if indices and state.booked_index is None:
            state.record_index = select_record(domain, values, indices)

        if any(is_specific(new_values.get(field)) for field in details):
            state.is_booking_declined, state.refused_booking = False, None
        state.is_booking_declined |= DECLINE_FIELD in informs
        state.accepts_any_match |= "choice" in informs
        if details:
            self.tracker.set_booked(domain, self.get_booking(domain) in self.references)

    def _convert_for_tracker(self, act: DialogAct) -> DialogAct:
        """Return `act` without its slot if that would set a bit that no simulated user sets, or a discarded value."""
        if act.intent != "inform" or act.domain not in self.domains:
            return act
        schema = SCHEMA[act.domain]
        if act.field in schema.constraints + schema.details:
            is_tracked = self.domains[act.domain].values.get(act.field) == act.value
        else:
            is_tracked = act.field in schema.user.values()
        return act if is_tracked else DialogAct(act.intent, act.domain)
