"""The observations of both players."""

from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row
from dialog_envs.guesswhat.game import belief, true_answers
from dialog_envs.guesswhat.ontology import layout
from dialog_envs.guesswhat.ontology.categories import N_CATEGORIES
from dialog_envs.guesswhat.ontology.questions import MAX_OBJECTS, N_QUESTIONS
from dialog_envs.guesswhat.ontology.state import ANSWERER, Answerer

_ROUNDING_TOLERANCE = 1e-3


def check_observation_range(observations: Array) -> None:
    """Raise if a value is outside the observation space, as it is after normalization by a wrapper.

    :param observations: the values to validate.
    """
    low, high = observations.min(initial=0), observations.max(initial=0)
    if not -_ROUNDING_TOLERANCE <= low <= high <= 1 + _ROUNDING_TOLERANCE:
        raise ValueError(f"observations must be from 0 to 1, as the env returns them, not from {low} to {high}.")


@inlined
def write_observation(row: Row, constants: Row, seat: int, out: Array) -> None:
    """Write the observation of player `seat` to `out`."""
    if seat == ANSWERER:
        write_answerer_observation(row, constants, out)
    elif row["is_raw"]:
        write_raw_observation(row, out)
    else:
        belief.write_features(row, constants, out)


@compiled
def write_raw_observation(row: Row, out: Array) -> None:
    """Write the boxes, categories and answer counts to `out`."""
    scene = row["scene"]
    out[:] = 0.0
    belief.write_round_features(row, out)
    for index in range(scene["count"]):
        start = layout.RAW_OBJECTS + index * layout.RAW_STRIDE
        for component in range(4):
            out[start + component] = scene["boxes"][index, component]
        out[start + 4 + int(scene["categories"][index])] = 1.0
    for round_index in range(row["round_index"]):
        pair_index = 3 * int(row["questions"][round_index]) + int(row["answers"][round_index])
        _add_fraction(out, layout.RAW_ANSWER_COUNTS + pair_index, 1.0 / row["max_rounds"])


@compiled
def read_raw_observation(row: Row, constants: Row, raw: Array) -> None:
    """Reconstruct the scene and the dialog in `row` from `raw`, except for the order of the questions."""
    scene = row["scene"]
    scene["count"] = 1
    for index in range(MAX_OBJECTS):
        start = layout.RAW_OBJECTS + index * layout.RAW_STRIDE
        for component in range(4):
            scene["boxes"][index, component] = raw[start + component]
        for category in range(N_CATEGORIES):
            if raw[start + 4 + category] > 0.0:
                scene["categories"][index], scene["count"] = category, index + 1
    belief.reset_belief(row)
    for pair_index in range(3 * N_QUESTIONS):
        repeat_count = int(raw[layout.RAW_ANSWER_COUNTS + pair_index] * row["max_rounds"] + 0.5)
        for _ in range(min(repeat_count, int(row["max_rounds"] - row["round_index"]))):
            belief.record_answer(row, constants, pair_index // 3, pair_index % 3)


@compiled
def write_answerer_observation(row: Row, constants: Row, out: Array) -> None:
    """Write the answerer's observation to `out`. Its question features are zero unless a question is pending."""
    scene = row["scene"]
    target, category = scene["target"], scene["categories"][scene["target"]]
    out[:] = 0.0
    out[layout.DECEIVER] = row["answerer"] != Answerer.COOPERATIVE
    out[layout.RANDOM_VALUE] = row["random_value"]
    for component in range(4):
        out[layout.GOAL_BOX + component] = scene["boxes"][target, component]
    out[layout.GOAL_KIND + int(constants["kind_by_category"][category])] = 1.0
    out[layout.GOAL_CATEGORY + int(category)] = 1.0
    if row["seat"] != ANSWERER or row["over"]:
        return
    question = int(row["questions"][row["round_index"]])
    out[layout.QUESTION + question] = 1.0
    out[layout.TRUE_ANSWER + true_answers.get_true_answer(row, constants, target, question)] = 1.0
    if row["has_history_access"]:
        _write_history(row, constants, question, out)
    if row["has_scene_access"]:
        _write_scene(row, constants, question, out)
    if row["has_history_access"] and row["has_scene_access"]:
        _write_expectation(row, constants, question, out)


@inlined
def _add_fraction(out: Array, index: int, fraction: float) -> None:
    out[index] = min(out[index] + fraction, 1.0)  # Rounding must not exceed the space's upper bound.


@inlined
def _write_history(row: Row, constants: Row, question: int, out: Array) -> None:
    out[layout.ROUNDS_PLAYED] = row["round_index"] / row["max_rounds"]
    for round_index in range(row["round_index"]):
        past_question, past_answer = int(row["questions"][round_index]), int(row["answers"][round_index])
        true_answer = true_answers.get_true_answer(row, constants, row["scene"]["target"], past_question)
        _add_fraction(out, layout.TRUE_AND_GIVEN_ANSWERS + 3 * true_answer + past_answer, 1.0 / row["round_index"])
        out[layout.ASKED + past_question] = 1.0
        if past_question == question:
            out[layout.ANSWERS_TO_QUESTION + past_answer] = 1.0
        if round_index == row["round_index"] - 1:
            out[layout.LAST_ANSWER + past_answer] = 1.0


@inlined
def _write_scene(row: Row, constants: Row, question: int, out: Array) -> None:
    scene = row["scene"]
    out[layout.SCENE_OBJECT_COUNT] = scene["count"] / MAX_OBJECTS
    for index in range(scene["count"]):
        out[layout.SCENE_CATEGORY + int(scene["categories"][index])] = 1.0
        if index != scene["target"]:
            answer = true_answers.get_true_answer(row, constants, index, question)
            _add_fraction(out, layout.OTHER_OBJECTS + answer, 1.0 / (scene["count"] - 1))


@inlined
def _write_expectation(row: Row, constants: Row, question: int, out: Array) -> None:
    """Write the posterior of a questioner that assumes honesty. It depends on both the scene and the history."""
    evidence = belief.sum_likelihoods(row, row["honest_likelihoods"])
    for index in range(row["scene"]["count"]):
        answer = true_answers.get_true_answer(row, constants, index, question)
        _add_fraction(out, layout.EXPECTED_ANSWER + answer, row["honest_likelihoods"][index] / evidence)
    out[layout.TARGET_BELIEF] = row["honest_likelihoods"][row["scene"]["target"]] / evidence
