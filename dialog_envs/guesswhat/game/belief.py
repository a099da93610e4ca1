"""The questioner's inference from the scene and the dialog. It reads neither the target nor the answerer's role."""

import numpy as np

from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row
from dialog_envs.guesswhat.game import true_answers
from dialog_envs.guesswhat.ontology import layout
from dialog_envs.guesswhat.ontology.questions import (
    FIRST_KIND,
    FIRST_RANK,
    FIRST_SPATIAL,
    MAX_OBJECTS,
    N_QUESTIONS,
    NO,
    NOT_APPLICABLE,
    YES,
)
from dialog_envs.guesswhat.ontology.state import N_SPATIAL, PROBABILITY_STEPS

_MIN_LIKELIHOOD = 1e-6  # above zero, so that the posterior is defined when the answers match no object
_MIN_GAIN = np.float32(1e-4)  # in bits; a smaller gain is rounding error
_MIN_BELIEF = 1e-12  # Smaller beliefs are set to zero, because subnormal float32 values are slow.
_TIE_FACTOR = 1.0 + 1e-9  # Likelihoods within this factor differ only by rounding error.


@compiled
def reset_belief(row: Row) -> None:
    """Start an empty dialog about `row["scene"]`."""
    true_answers.compute_spatial_answers(row)
    row["round_index"] = 0
    row["answer_counts"][:] = 0
    row["honest_likelihoods"][:] = 1.0
    row["contradiction_likelihoods"][:] = 1.0


@compiled
def record_answer(row: Row, constants: Row, question: int, answer: int) -> None:
    """Append a round to the dialog, and update each object's likelihoods."""
    row["questions"][row["round_index"]] = question
    row["answers"][row["round_index"]] = answer
    row["round_index"] += 1
    row["answer_counts"][answer] += 1
    for index in range(row["scene"]["count"]):
        true_answer = true_answers.get_true_answer(row, constants, index, question)
        row["honest_likelihoods"][index] *= _compute_likelihood(answer, true_answer, row["answer_noise"])
        inverted_answer = true_answers.invert_answer(true_answer)
        row["contradiction_likelihoods"][index] *= _compute_likelihood(answer, inverted_answer, row["answer_noise"])


@inlined
def _compute_likelihood(answer: int, noiseless_answer: int, noise: float) -> float:
    if answer == NOT_APPLICABLE or noiseless_answer == NOT_APPLICABLE:
        return 1.0 if answer == noiseless_answer else _MIN_LIKELIHOOD
    return 1.0 - noise if answer == noiseless_answer else max(noise, _MIN_LIKELIHOOD)


@inlined
def sum_likelihoods(row: Row, likelihoods: Array) -> float:
    """Return the sum of `likelihoods` over the scene's objects."""
    total = 0.0
    for index in range(row["scene"]["count"]):
        total += likelihoods[index]
    return total


@inlined
def find_likeliest_object(row: Row) -> int:
    """Return the fixed guesser's choice: the likeliest object if the answerer is honest; on ties, the first."""
    best_index = 0
    for index in range(1, row["scene"]["count"]):
        if row["honest_likelihoods"][index] > row["honest_likelihoods"][best_index] * _TIE_FACTOR:
            best_index = index
    return best_index


@inlined
def write_round_features(row: Row, out: Array) -> None:
    """Write the three features that describe the current round to `out`."""
    out[layout.ROUNDS_LEFT] = 1.0 - row["round_index"] / row["max_rounds"]
    out[layout.FIRST_ROUND] = row["round_index"] == 0
    out[layout.MUST_GUESS] = row["round_index"] == row["max_rounds"]


@compiled
def write_features(row: Row, constants: Row, out: Array) -> None:
    """Write the questioner's default observation to `out`."""
    write_summary(row, out)
    evidence = sum_likelihoods(row, row["honest_likelihoods"])
    out[layout.BELIEF :] = 0.0
    for index in range(row["scene"]["count"]):
        belief = row["honest_likelihoods"][index] / evidence
        out[layout.BELIEF + index] = belief if belief > _MIN_BELIEF else 0.0
    out[layout.BEST_GAIN] = 0.0
    if row["round_index"] < row["max_rounds"]:
        out[layout.BEST_GAIN] = _write_gains(row, constants, out[layout.BELIEF :], out[layout.GAIN :])


@inlined
def write_summary(row: Row, out: Array) -> None:
    """Write the first `layout.N_SUMMARY` features, which are a detector's input, to `out`."""
    object_count, evidence = row["scene"]["count"], sum_likelihoods(row, row["honest_likelihoods"])
    write_round_features(row, out)
    out[layout.OBJECT_COUNT] = object_count / MAX_OBJECTS
    out[layout.TOP_BELIEF] = row["honest_likelihoods"][find_likeliest_object(row)] / evidence
    for answer in range(3):
        out[layout.ANSWER_COUNTS + answer] = row["answer_counts"][answer] / row["max_rounds"]
    contradiction_evidence = sum_likelihoods(row, row["contradiction_likelihoods"])
    _write_hypothesis_likelihoods(row, evidence / object_count, contradiction_evidence / object_count, out)


@inlined
def _write_hypothesis_likelihoods(row: Row, honest: float, contradiction: float, out: Array) -> None:
    """Write the likelihood of the answers under four answerer models, normalized to sum to 1."""
    round_count = row["round_index"]
    spam = (int(row["answer_counts"][YES] == round_count) + int(row["answer_counts"][NO] == round_count)) / 2
    random = 1.0
    for _ in range(round_count):
        random /= 3
    scale = 1.0 / (honest + contradiction + spam + random)
    out[layout.FIT_HONEST], out[layout.FIT_CONTRADICTION] = honest * scale, contradiction * scale
    out[layout.FIT_SPAM], out[layout.FIT_RANDOM] = spam * scale, random * scale


@inlined
def _write_gains(row: Row, constants: Row, beliefs: Array, gains: Array) -> float:
    """Write (information gain / maximum gain)⁴ to `gains`. Return the maximum gain divided by log₂ 3."""
    unique_probability = _write_yes_probabilities(row, constants, beliefs)
    yes_probabilities, one = row["yes_probabilities"], np.float32(1.0)
    for question in range(FIRST_RANK):
        gains[question] = _look_up_entropy(constants["gain"], yes_probabilities[question])
    # A rank question reveals whether the target is unique in its category; if not, it also gets a noisy yes or no.
    uniqueness_gain = _look_up_entropy(constants["entropy"], unique_probability)
    rank_probability = max(one - unique_probability, np.float32(1e-6))
    for question in range(FIRST_RANK, N_QUESTIONS):
        rank_gain = _look_up_entropy(constants["gain"], yes_probabilities[question] / rank_probability)
        gains[question] = uniqueness_gain + rank_probability * rank_gain
    best_gain = np.float32(0.0)
    for question in range(N_QUESTIONS):
        best_gain = max(best_gain, gains[question])
    if best_gain < _MIN_GAIN:
        gains[:] = 0.0
        return 0.0
    for question in range(N_QUESTIONS):
        ratio = gains[question] / best_gain if gains[question] >= _MIN_GAIN else np.float32(0.0)
        gains[question] = (ratio * ratio) * (ratio * ratio)  # A high contrast speeds up learning.
    return min(float(best_gain) / np.log2(3.0), 1.0)


@inlined
def _write_yes_probabilities(row: Row, constants: Row, beliefs: Array) -> np.float32:
    """Write P(true answer is yes) for each question. Return P(the target is unique in its category)."""
    yes_probabilities, unique_probability, zero = row["yes_probabilities"], np.float32(0.0), np.float32(0.0)
    yes_probabilities[:] = 0.0
    for index in range(row["scene"]["count"]):
        belief, category = beliefs[index], row["scene"]["categories"][index]
        yes_probabilities[category] += belief
        yes_probabilities[FIRST_KIND + constants["kind_by_category"][category]] += belief
        for column in range(N_SPATIAL):
            is_yes = row["spatial_answers"][index, column] == YES
            yes_probabilities[FIRST_SPATIAL + column] += belief if is_yes else zero
        unique_probability += belief if true_answers.is_unique_in_category(row, index) else zero
    return unique_probability


@inlined
def _look_up_entropy(table: Array, probability: np.float32) -> np.float32:
    return table[np.uint32(min(probability, np.float32(1.0)) * np.float32(PROBABILITY_STEPS) + np.float32(0.5))]
