"""The scripted experts of both players. They read only observations."""

import numpy as np

from dialog_envs.core.jit import compiled, entry_point
from dialog_envs.core.policies import HandWritten
from dialog_envs.core.state import Array, Row
from dialog_envs.guesswhat.agents import detector
from dialog_envs.guesswhat.game import belief, observations, true_answers
from dialog_envs.guesswhat.game.observations import check_observation_range
from dialog_envs.guesswhat.ontology import layout
from dialog_envs.guesswhat.ontology.categories import N_CATEGORIES
from dialog_envs.guesswhat.ontology.questions import LIKELIEST, N_QUESTIONS
from dialog_envs.guesswhat.ontology.state import Tables

_INVERTED_ANSWERS = np.array([true_answers.invert_answer(answer) for answer in range(3)])


@compiled
def select_questioner_action(options: Row, tables: Tables, features: Array) -> int:
    """Return the question with the most information gain, or the final guess.

    If the verdict is rewarded, the first question is one whose answer is known, which exposes a contradiction.
    """
    has_no_gain = features[layout.BEST_GAIN] == 0.0 and options["p_nc"] == 0.0
    if not options["ask_only"] and (features[layout.MUST_GUESS] > 0.0 or has_no_gain):
        return N_QUESTIONS + 2 * LIKELIEST + int(detector.predict_deception(features, tables.detector))
    is_probing = features[layout.FIRST_ROUND] > 0.0 and options["object_weight"] < 1.0 and options["p_nc"] > 0.0
    sign, best_question = -1.0 if is_probing else 1.0, 0
    for question in range(N_CATEGORIES if is_probing else N_QUESTIONS):
        if sign * features[layout.GAIN + question] > sign * features[layout.GAIN + best_question]:
            best_question = question
    return best_question


@entry_point
def _select_actions(rows: Array, tables: Tables, inputs: Array, actions: Array) -> None:
    row = rows[0]
    for index in range(len(inputs)):
        if row["is_raw"]:
            observations.read_raw_observation(row, tables.constants[0], inputs[index])
            belief.write_features(row, tables.constants[0], row["features"])
            actions[index] = select_questioner_action(row, tables, row["features"])
        else:
            actions[index] = select_questioner_action(row, tables, inputs[index])


class ExpertQuestioner(HandWritten):
    """Asks the question with the most information gain.

    :param blank_row: a row that holds the env options.
    :param tables: the task's shared data.
    """

    def __init__(self, blank_row: Array, tables: Tables) -> None:
        self.observation_size = len(layout.RAW_OBSERVATION if blank_row["is_raw"] else layout.FEATURES)
        self._rows = blank_row.reshape(1)
        self._tables = tables._replace(scenes=tables.scenes[:0].copy())

    def choose(self, observations: Array) -> Array:
        actions = np.empty(len(observations), np.int64)
        inputs = np.require(observations, np.float32, ["C", "W", "A"])
        check_observation_range(inputs)
        _select_actions(self._rows, self._tables, inputs, actions)
        return actions


class ExpertAnswerer(HandWritten):
    """Gives the true answer when it cooperates, and the inverted answer when it deceives."""

    observation_size = len(layout.ANSWERER_OBSERVATION)

    def choose(self, observations: Array) -> Array:
        check_observation_range(observations[:, : layout.GOAL_BOX])
        answers = observations[:, layout.TRUE_ANSWER : layout.TRUE_ANSWER + 3].argmax(axis=1)
        return np.where(observations[:, layout.DECEIVER] > 0.0, _INVERTED_ANSWERS[answers], answers)
