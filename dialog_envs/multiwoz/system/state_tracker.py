"""The env's tracker, for dialog acts from outside the simulator."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from dialog_envs.core import checks
from dialog_envs.core.jit import entry_point
from dialog_envs.core.state import Array, Tables
from dialog_envs.multiwoz.ontology import layout
from dialog_envs.multiwoz.ontology.normalization import NO_VALUE_TEXTS, encode_value, fold_text, normalize_slot
from dialog_envs.multiwoz.ontology.schema import (
    ACTIONS,
    BOOKING_DETAILS,
    DOMAIN_OF,
    GOAL_DOMAINS,
    SCHEMA,
    SLOT_OF,
    Intent,
)
from dialog_envs.multiwoz.ontology.tables import load_ontology, load_tables
from dialog_envs.multiwoz.ontology.values import UNSET
from dialog_envs.multiwoz.system import action_grounding, tracker

_INTENTS = {"inform": Intent.INFORM, "request": Intent.REQUEST}


class StateTracker:
    """Converts user acts, as `[intent, domain, slot, value]`, to the observations that the env would return.

    Input is case-insensitive, and values are otherwise literal. An unknown value is tracked and matches no venue; an
    unknown intent, domain or slot is ignored.

    :param grounded: whether to track as `MultiWOZ-v0` does, or else as `MultiWOZConvLab-v0`.
    """

    def __init__(self, grounded: bool = True) -> None:
        self._trackers = np.zeros(1, tracker.TRACKER)
        self._trackers["grounded"] = checks.check_boolean("grounded", grounded)
        self.reset()

    def reset(self) -> None:
        """Clear the dialog state."""
        _reset(self._trackers, load_tables())
        self._previous_utterance: list[tuple[str, ...]] | None = None

    def copy(self) -> Self:
        """Return an independent copy."""
        duplicate = copy.copy(self)
        duplicate._trackers = self._trackers.copy()
        return duplicate

    def update_state(self, acts: Iterable[Sequence[Any]]) -> None:
        """Track one user utterance.

        :param acts: the utterance.
        """
        utterance = [_fold_act(act) for act in acts]
        items = np.array([item for act in utterance if (item := _encode_act(*act))], np.int64).reshape(-1, 4)
        _update_state(self._trackers, load_tables(), utterance == self._previous_utterance, items)
        self._previous_utterance = utterance

    def set_values(self, domain: str, slot_values: Mapping[str, str | None]) -> None:
        """Overwrite tracked values, without changing the bits of the last utterance.

        :param domain: a lower-case domain name.
        :param slot_values: the new value of each constraint or booking detail. None clears it.
        """
        checks.one_of("domain", domain, GOAL_DOMAINS)
        items = np.empty((len(slot_values), 2), np.int64)
        for index, (field, text) in enumerate(slot_values.items()):
            checks.one_of(f"{domain} slot", field, SCHEMA[domain].constraints + SCHEMA[domain].details)
            items[index] = SLOT_OF[field], UNSET if text is None else _encode_text(domain, field, text)
        _set_values(self._trackers, load_tables(), int(DOMAIN_OF[domain]), items)

    def set_booked(self, domain: str, is_booked: bool) -> None:
        """Set the booking bits. As in the env, only the grounded rules observe them.

        :param domain: "restaurant", "hotel" or "train".
        :param is_booked: whether the domain's booking is made.
        """
        checks.one_of("domain", domain, BOOKING_DETAILS)
        _set_booked(self._trackers, int(DOMAIN_OF[domain]), bool(is_booked))

    def get_observation(self) -> Array:
        """Return the 392 observation bits."""
        observation = np.empty(layout.N_BITS, np.int8)
        _observe(self._trackers, observation)
        return observation

    def action_masks(self) -> Array:
        """Return the action mask, as the env's method of this name does."""
        mask = np.empty(len(ACTIONS), np.bool_)
        _write_action_mask(self._trackers, load_tables(), mask)
        return mask


def _fold_act(act: Sequence[Any]) -> tuple[str, ...]:
    if isinstance(act, str) or not isinstance(act, Sequence) or len(act) != 4:
        raise ValueError(f"A dialog act must be [intent, domain, slot, value], not {act!r:.100}.")
    return tuple(fold_text(str(part)) for part in act)


def _encode_act(intent: str, domain: str, slot: str, text: str) -> tuple[int, int, int, int] | None:
    if intent not in _INTENTS or domain not in GOAL_DOMAINS or (field := normalize_slot(domain, slot)) is None:
        return None
    code = UNSET if intent == "request" or text in NO_VALUE_TEXTS else _encode_text(domain, field, text)
    return DOMAIN_OF[domain], _INTENTS[intent], SLOT_OF[field], code


def _encode_text(domain: str, field: str, text: str) -> int:
    """Return the code of `text`. All unknown values share one code, since the observation does not distinguish them."""
    return encode_value(domain, field, text) or len(load_ontology().vocabulary)


@entry_point
def _reset(trackers: Array, tables: Tables) -> None:
    tracker.reset(trackers[0], tables[0])


@entry_point
def _update_state(trackers: Array, tables: Tables, is_repeat: bool, items: Array) -> None:
    tracker.begin_utterance(trackers[0], is_repeat)
    for index in range(len(items)):
        domain, intent, slot, value = items[index, 0], items[index, 1], items[index, 2], items[index, 3]
        if tracker.update_state(trackers[0], domain, intent, slot, value):
            tracker.update_matches(trackers[0], tables[0], domain)


@entry_point
def _set_values(trackers: Array, tables: Tables, domain: int, items: Array) -> None:
    for index in range(len(items)):
        if items[index, 1] == UNSET:
            tracker.clear_value(trackers[0], domain, items[index, 0])
        else:
            tracker.set_value(trackers[0], domain, items[index, 0], items[index, 1])
    tracker.update_matches(trackers[0], tables[0], domain)


@entry_point
def _set_booked(trackers: Array, domain: int, is_booked: bool) -> None:
    tracker.set_booked(trackers[0], domain, is_booked)


@entry_point
def _observe(trackers: Array, out: Array) -> None:
    tracker.observe(trackers[0], out)


@entry_point
def _write_action_mask(trackers: Array, tables: Tables, out: Array) -> None:
    action_grounding.write_action_mask(trackers[0], tables[0], out)
