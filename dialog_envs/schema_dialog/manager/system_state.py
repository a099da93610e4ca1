"""The env's system side, for dialog acts from outside the simulator."""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from dialog_envs.core.jit import entry_point
from dialog_envs.core.state import Array, Row, Tables
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.language import acts
from dialog_envs.schema_dialog.ontology import layout
from dialog_envs.schema_dialog.ontology.acts import SYSTEM_ACT, UTTERANCE
from dialog_envs.schema_dialog.ontology.layout import DONT_CARE, NO_ENTITY, NO_SLOT, UNSET, SystemIntent, UserIntent
from dialog_envs.schema_dialog.ontology.tables import build_tables
from dialog_envs.schema_dialog.ontology.vocabulary import get_vocabularies, list_slot_indices
from dialog_envs.schema_dialog.system import action_grounding, observation, tracker


class UserAct(NamedTuple):
    """A user act with a valid domain and slot. An `inform` whose text is None retracts the slot's value."""

    intent: UserIntent
    domain: Domain
    slot: int = NO_SLOT
    text: str | None = None
    confidence: float = 1.0


class SystemState:
    """One tracker for each domain that the user has mentioned, since a real user can return to a domain."""

    def __init__(self, domains: tuple[Domain, ...], slot_count: int) -> None:
        self._domains, self._tables = domains, build_tables(domains)
        self._observation_size, self._action_count = layout.get_space_sizes(slot_count)
        self._trackers: dict[Domain, Array] = {}  # in order of last mention
        self._requested_slots: dict[Domain, int] = {}  # the question of each domain's last system turn
        self._custom_texts: list[str] = []
        self._redundant_count = 0

    @property
    def active_domain(self) -> Domain | None:
        """The domain that the user mentioned last."""
        return next(reversed(self._trackers), None)

    def copy(self) -> Self:
        """Return an independent copy."""
        state = copy.copy(self)
        state._trackers = {
            domain: trackers.view(np.uint8).copy().view(tracker.TRACKER) for domain, trackers in self._trackers.items()
        }
        state._requested_slots, state._custom_texts = dict(self._requested_slots), list(self._custom_texts)
        return state

    def get_tracker(self, domain: Domain) -> Row:
        return self._trackers[domain][0]

    def get_accepted_row(self, domain: Domain) -> int | None:
        """Return the table row of the offered entity, unless there is none or the user has rejected it."""
        if domain not in self._trackers or domain.table is None or self.get_tracker(domain)["entity"] == NO_ENTITY:
            return None
        return acts.get_row_index(domain, self.get_tracker(domain)["entity"])

    def get_constraints(self, domain: Domain) -> dict[str, str]:
        """Return the top belief of each constraint, unless it is `dontcare`."""
        state, vocabularies = self.get_tracker(domain), get_vocabularies(domain)
        return {
            domain.slots[slot]: vocabularies[slot].decode(int(state["top_values"][slot]), self._custom_texts)
            for slot in list_slot_indices(state["specific"])
            if domain.slots[slot] not in domain.booking
        }

    def decline_booking(self, domain: Domain) -> None:
        if domain in self._trackers:
            self._trackers[domain]["is_booking_requested"] = False

    def update(self, domain: Domain, user_acts: Sequence[UserAct]) -> None:
        """Apply the acts of one user turn that concern `domain`."""
        index, is_new = self._domains.index(domain), domain not in self._trackers
        trackers = self._trackers[domain] = np.zeros(1, tracker.TRACKER) if is_new else self._trackers.pop(domain)
        state, vocabularies, retracted_slots = trackers[0], get_vocabularies(domain), 0
        state["turn_count"] = min(state["turn_count"], layout.MAX_TURNS - 1)  # No policy has acted in a later turn.
        records = {}  # A turn's last act for an intent and a slot replaces the earlier ones.
        for intent, _, slot, text, confidence in user_acts:
            if intent == UserIntent.INFORM and slot != NO_SLOT and text is None:
                retracted_slots |= 1 << slot
                continue
            value = UNSET if text is None else vocabularies[slot].encode(text, self._custom_texts)
            if intent == UserIntent.INFORM and slot != NO_SLOT and domain.slots[slot] in domain.booking:
                if value == DONT_CARE:
                    continue
                if not state["is_booking_requested"]:  # A detail implies a request to book.
                    records[UserIntent.BOOK, NO_SLOT] = index, UserIntent.BOOK, NO_SLOT, UNSET, 1.0
            records[intent, slot] = index, intent, slot, value, confidence
        # The simulated user answers every question, so a policy would repeat one that a real user ignores.
        slot = self._requested_slots.pop(domain, NO_SLOT)
        if slot != NO_SLOT and domain.slots[slot] not in domain.booking and not state["believed"] >> slot & 1:
            records.setdefault((UserIntent.INFORM, slot), (index, UserIntent.INFORM, slot, DONT_CARE, 1.0))
        utterances = np.zeros(1, UTTERANCE)
        if len(records) > utterances["acts"].shape[1]:
            raise ValueError(
                f"A turn has {len(records)} acts of one domain; the limit is {utterances['acts'].shape[1]}."
            )
        utterances["size"], utterances["acts"][0, : len(records)] = len(records), list(records.values())
        _update_state(trackers, self._tables, index if is_new else tracker.NO_DOMAIN, retracted_slots, utterances)

    def observe(self, domain: Domain) -> tuple[Array, Array]:
        """Return the observation and the action mask."""
        features, mask = np.empty(self._observation_size, np.float32), np.empty(self._action_count, np.bool_)
        self._trackers[domain]["redundant_count"] = self._redundant_count
        _observe(self._trackers[domain], self._tables, features, mask)
        return features, mask

    def apply_action(self, domain: Domain, action: int) -> tuple[list[acts.Act], bool]:
        """Return the grounded acts of `action`, and whether it ends the turn."""
        trackers, system_acts = self._trackers[domain], np.zeros(1, SYSTEM_ACT)
        ends_turn = _apply_action(system_acts, trackers, self._tables, action)
        self._redundant_count = int(trackers[0]["redundant_count"])
        if system_acts[0]["intent"] == SystemIntent.REQUEST:
            self._requested_slots[domain] = observation.split_action(action)[1]
        return acts.decode_system_act(system_acts[0], domain, self._custom_texts), bool(ends_turn)


@entry_point
def _update_state(trackers: Array, tables: Tables, new_domain: int, retracted_slots: int, utterances: Array) -> None:
    if new_domain != tracker.NO_DOMAIN:
        tracker.start_domain(trackers[0], tables, new_domain)
    domain = tables[0][trackers[0]["domain"]]
    for slot in range(domain["slot_count"]):
        if retracted_slots >> slot & 1:
            tracker.clear_belief(trackers[0], domain, slot)
    tracker.update_state(trackers[0], tables, utterances[0])


@entry_point
def _observe(trackers: Array, tables: Tables, features: Array, mask: Array) -> None:
    domain = tables[0][trackers[0]["domain"]]
    observation.write_observation(trackers[0], domain, features)
    observation.write_action_mask(trackers[0], domain, mask)


@entry_point
def _apply_action(system_acts: Array, trackers: Array, tables: Tables, action: int) -> bool:
    return action_grounding.apply_action(system_acts[0], trackers[0], tables, action)
