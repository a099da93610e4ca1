"""Conversion of human dialogs to observations and actions."""

import collections
import functools
import logging
import os
from collections.abc import Iterable

import numpy as np

from dialog_common.atomic_files import expand_path
from dialog_envs.core.state import Array
from dialog_envs.multiwoz.corpus.formats import SystemAct, read_dialogs
from dialog_envs.multiwoz.ontology.normalization import normalize_slot
from dialog_envs.multiwoz.ontology.schema import ACTIONS, BOOKING_DETAILS
from dialog_envs.multiwoz.system.state_tracker import StateTracker

ActFeatures = frozenset[tuple[str, ...]]
_log = logging.getLogger(__name__)


def read_corpus(path: str | os.PathLike[str], grounded: bool = True, split: str | None = None) -> dict[str, Array]:
    """Track the user acts of each dialog, and reduce each system turn to the nearest action.

    Returns `observations`, `actions`, `next_observations` and `dones`, in dialog order. System turns without acts
    are omitted.

    :param path: ConvLab's `.json` or `.json.zip`, or ConvLab-3's `dialogues.json` or `data.zip`.
    :param grounded: whether to observe as `MultiWOZ-v0` does, or else as `MultiWOZConvLab-v0`.
    :param split: the split of a ConvLab-3 file. If it has several splits, the default is `train`.
    """
    path, tracker = expand_path(path), StateTracker(grounded)
    observations, actions, last_steps, has_user_acts = [], [], [], False
    unknown_slots: collections.Counter[str] = collections.Counter()
    for dialog in read_dialogs(path, split):
        tracker.reset()
        for exchange in dialog:
            for domain in BOOKING_DETAILS.keys() & exchange.booked:
                tracker.set_booked(domain, True)
            tracker.update_state(exchange.user_acts)
            unknown_slots.update(
                slot for _, domain, slot, _ in exchange.user_acts if slot and not normalize_slot(domain, slot)
            )
            has_user_acts |= bool(exchange.user_acts)
            if exchange.system_acts:
                observations.append(tracker.get_observation())
                actions.append(find_nearest_action(exchange.system_acts))
        if actions:
            last_steps.append(len(actions) - 1)
    if not last_steps and not has_user_acts:
        raise ValueError(f"{path} has no dialogs with user acts or system acts; use ConvLab's annotated files.")
    if not has_user_acts:
        raise ValueError(f"{path} has no user acts, from which states are tracked; use ConvLab's annotated files.")
    if not actions:
        raise ValueError(f"{path} has no system acts, so it demonstrates no action.")
    if unknown_slots:
        slots = ", ".join(f"{slot!r:.40}" for slot, _ in unknown_slots.most_common(5))
        _log.warning(
            "%s: %d user acts are not tracked, since MultiWOZ has no such slot: %s.", path, unknown_slots.total(), slots
        )
    return stack_transitions(np.array(observations), np.array(actions), last_steps)


def stack_transitions(observations: Array, actions: Array, last_steps: list[int]) -> dict[str, Array]:
    """Return the arrays of `read_corpus`. `last_steps` has the index of each dialog's last step."""
    dones = np.zeros(len(actions), np.bool_)
    dones[last_steps] = True
    next_observations = observations[np.arange(len(actions)) + ~dones]  # A terminal step repeats its observation.
    return {"observations": observations, "actions": actions, "next_observations": next_observations, "dones": dones}


def find_nearest_action(acts: Iterable[SystemAct]) -> int:
    """Return the equal action, else the largest one contained in the turn, else the one with the fewest differences.

    The lowest index wins a tie.

    :param acts: a system turn, as `(domain, intent, slot)` triples.
    """
    return _find_nearest(_extract_features(acts))


def _extract_features(acts: Iterable[SystemAct]) -> ActFeatures:
    # An act is a feature of its own, so that Recommend(Area) is nearer to Recommend(Name) than to a greeting.
    features: set[tuple[str, ...]] = set()
    for domain, intent, slot in (map(str.lower, act) for act in acts):
        without_slots = slot == "none" or intent in ("nooffer", "offerbook")
        if not without_slots and not (intent == "select" and (domain, intent) in features):
            features.add((domain, intent, slot))
        features.add((domain, intent))
    return frozenset(features)


_ACTION_FEATURES = [
    _extract_features((act["domain"], act["intent"], slot) for act in action for slot in act["slots"])
    for action in ACTIONS
]
_SIZES = np.array([len(features) for features in _ACTION_FEATURES])
_HAS_FEATURE = {
    feature: np.array([feature in features for features in _ACTION_FEATURES])
    for feature in frozenset().union(*_ACTION_FEATURES)
}


@functools.lru_cache(maxsize=2**14)
def _find_nearest(turn: ActFeatures) -> int:
    common_count = sum(_HAS_FEATURE.get(feature, 0) for feature in turn)
    return int(
        np.lexsort((_SIZES - 2 * common_count, common_count < _SIZES))[0]
    )  # Differences, less the turn's own size.
