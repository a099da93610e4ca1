"""The scripted policy. It reads only observations, and weighs each belief against the turns that remain."""

from typing import NamedTuple

import numpy as np

from dialog_envs.core.policies import HandWritten
from dialog_envs.core.state import Array
from dialog_envs.schema_dialog.ontology import layout
from dialog_envs.schema_dialog.ontology.layout import Feature, SlotFeature, SystemIntent, UserIntent, encode_action


class Thresholds(NamedTuple):
    """The expert's parameters."""

    detail_belief: float  # below it, a detail is asked again before a booking
    confirm_belief: float  # from it on, asking again is a confirmation and not a request
    # These apply before an offer. The second value of each applies after a rejection without a correction.
    constraint_belief: tuple[float, float]  # below it, a constraint is asked again
    split: tuple[float, float]  # above it, an unknown constraint is requested; a required one counts 2 more
    max_question_turn: tuple[int, int]  # from this turn on, there are only offers


# Selected by coordinate ascent on the evaluation seed 100, over both IDs and error rates of 0, 0.15 and 0.3.
THRESHOLDS = {
    "standard": Thresholds(0.99, 0.3, (0.0, 0.85), (1.0, 4.0), (4, 4)),
    "unfriendly": Thresholds(0.98, 0.5, (0.5, 0.5), (0.6, 0.3), (6, 8)),
}


class Expert(HandWritten):
    """Answers pending requests, verifies uncertain details before it books, and otherwise narrows the search."""

    def __init__(self, slot_count: int, thresholds: Thresholds) -> None:
        self.observation_size = layout.get_space_sizes(slot_count)[0]
        self._thresholds = thresholds

    def choose(self, observations: Array) -> Array:
        features = observations[:, : layout.GLOBAL_FEATURE_COUNT].T
        slots = observations[:, layout.GLOBAL_FEATURE_COUNT :].reshape(len(observations), -1, len(SlotFeature))
        slots = slots.transpose(2, 0, 1)
        turns = np.rint(features[Feature.TURNS_USED] * layout.MAX_TURNS)
        return np.select(
            [
                features[Feature.MATCHES] > 0,  # the bucket of no match
                features[Feature.ENTITY_ACCEPTED] == 0,
                features[Feature.REQUESTS_PENDING] > 0,
                features[Feature.BOOKING_REQUESTED] > 0,
            ],
            [
                encode_action(SystemIntent.NOOFFER),
                self._choose_search_action(features, slots, turns),
                _encode_actions(SystemIntent.INFORM, slots[SlotFeature.REQUEST_PENDING].argmax(axis=1)),
                self._choose_booking_action(slots, turns),
            ],
            encode_action(SystemIntent.REQMORE),
        )

    def _choose_search_action(self, features: Array, slots: Array, turns: Array) -> Array:
        intents = features[Feature.USER_INTENT :] > 0
        is_bare_rejection = (features[Feature.REJECTIONS] > 0) & ~intents[UserIntent.INFORM]
        pairs = self._thresholds.constraint_belief, self._thresholds.split, self._thresholds.max_question_turn
        min_belief, min_split, max_turn = np.array(pairs)[:, is_bare_rejection.astype(int)]
        splits = slots[SlotFeature.SPLIT] * slots[SlotFeature.NO_BELIEF] * slots[SlotFeature.IS_CONSTRAINT]
        priorities = np.where(splits > 0, splits + 2 * slots[SlotFeature.IS_REQUIRED], 0)
        has_belief = (slots[SlotFeature.IS_CONSTRAINT] + slots[SlotFeature.IS_KEY] > 0) & (
            slots[SlotFeature.NO_BELIEF] == 0
        )
        belief, question = self._choose_question(slots, has_belief)
        can_ask = turns < max_turn
        return np.select(
            [can_ask & (belief < min_belief), can_ask & (priorities.max(axis=1) > min_split)],
            [question, _encode_actions(SystemIntent.REQUEST, priorities.argmax(axis=1))],
            encode_action(SystemIntent.OFFER),
        )

    def _choose_booking_action(self, slots: Array, turns: Array) -> Array:
        belief, question = self._choose_question(slots, slots[SlotFeature.IS_DETAIL] > 0)
        is_last_turn = turns >= layout.MAX_TURNS - 1
        can_book = (belief >= self._thresholds.detail_belief) | (is_last_turn & (belief > 0))
        return np.where(can_book, encode_action(SystemIntent.BOOK), question)

    def _choose_question(self, slots: Array, is_candidate: Array) -> tuple[Array, Array]:
        """Return the lowest top belief among the candidate slots, and the action that asks about its slot."""
        beliefs = np.where(is_candidate, slots[SlotFeature.TOP_BELIEF], 1)
        slot, belief = beliefs.argmin(axis=1), beliefs.min(axis=1)
        intent = np.where(belief < self._thresholds.confirm_belief, SystemIntent.REQUEST, SystemIntent.CONFIRM)
        return belief, _encode_actions(intent, slot)


def _encode_actions(intents: Array | int, slots: Array) -> Array:
    return intents + layout.SLOT_ACTION_COUNT * slots
