"""The scripted answerers: a cooperative one, and the three deception strategies that the paper observed in people."""

from dialog_envs.core import rng
from dialog_envs.core.jit import compiled
from dialog_envs.core.state import Row
from dialog_envs.guesswhat.game import generator, true_answers
from dialog_envs.guesswhat.ontology.questions import NO, YES
from dialog_envs.guesswhat.ontology.state import ANSWERER, NO_INDEX, Answerer


@compiled
def draw_answerer(row: Row) -> None:
    """Draw the answerer's strategy. Each game consumes the same random numbers, regardless of the options."""
    stream, scene = row["task_stream"], row["scene"]
    is_deceptive = rng.chance(stream, row["p_nc"])
    deceiver = Answerer.SPAM.value + generator.sample_index(stream, row["deceiver_cdf"])
    row["answerer"] = deceiver if is_deceptive else Answerer.COOPERATIVE.value
    row["spam_answer"] = YES if rng.chance(stream, 0.5) else NO
    row["alternate_target"] = (scene["target"] + 1 + rng.below(stream, int(scene["count"]) - 1)) % scene["count"]
    if row["given_answerer"] != NO_INDEX:
        # If no policy controls the answerer, the option "policy" selects a scripted deceiver.
        row["answerer"] = deceiver if row["given_answerer"] == Answerer.POLICY else row["given_answerer"]
    is_policy = row["agent"] == ANSWERER or not row["scripted"]
    if is_policy and row["answerer"] != Answerer.COOPERATIVE:
        row["answerer"] = Answerer.POLICY.value


@compiled
def get_scripted_answer(row: Row, constants: Row) -> int:
    """Return the scripted answerer's answer to the pending question."""
    if row["answerer"] == Answerer.SPAM:
        return int(row["spam_answer"])
    object_index = row["alternate_target"] if row["answerer"] == Answerer.ALTERNATE else row["scene"]["target"]
    answer = true_answers.get_true_answer(row, constants, object_index, row["questions"][row["round_index"]])
    is_contradicting = row["answerer"] == Answerer.CONTRADICTION
    is_noisy = rng.chance(row["chance"], row["answer_noise"])
    return true_answers.invert_answer(answer) if is_contradicting != is_noisy else answer
