"""The record types of a scene, a game and the shared constants."""

from enum import IntEnum
from typing import NamedTuple

from dialog_envs.core.state import Array, record_dtype, state_dtype
from dialog_envs.guesswhat.ontology.categories import N_CATEGORIES
from dialog_envs.guesswhat.ontology.layout import N_FEATURES
from dialog_envs.guesswhat.ontology.questions import MAX_OBJECTS, N_QUESTIONS

DEFAULT_ROUNDS, MAX_ROUNDS = 5, 20
DEFAULT_ANSWER_NOISE = 0.1
NO_INDEX = -1
QUESTIONER, ANSWERER = range(2)
X, Y, WIDTH, HEIGHT = range(4)
N_SPATIAL = 32  # the 26 questions about boxes, padded so that loops over them vectorize
N_QUANTILES = 1024  # of the normal distribution
PROBABILITY_STEPS = 2048  # the resolution of the entropy tables


class Answerer(IntEnum):
    """The answerer's strategy."""

    COOPERATIVE = 0
    SPAM = 1
    CONTRADICTION = 2
    ALTERNATE = 3
    POLICY = 4  # a deceiver that is not scripted


SCENE = record_dtype(
    ("boxes", "f4", (MAX_OBJECTS, 4)),  # centre and size, as fractions of the image, from its top left corner
    ("image_size", "f4", (2,)),  # in pixels
    ("categories", "u1", (MAX_OBJECTS,)),
    ("count", "i1"),
    ("target", "i1"),  # NO_INDEX if the target is drawn at reset
)

CONSTANTS = record_dtype(
    ("kind_by_category", "u1", (N_CATEGORIES,)),
    ("gain", "f4", (PROBABILITY_STEPS + 1,)),  # bits of information in a noisy answer, by P(true answer is yes)
    ("entropy", "f4", (PROBABILITY_STEPS + 1,)),  # the same without noise
    # The scene generator. Distributions are cumulative.
    ("count", "f4", (MAX_OBJECTS + 1,)),
    ("category_count", "f4", (MAX_OBJECTS + 1, MAX_OBJECTS + 1)),  # by the number of objects
    ("primary_category", "f4", (N_CATEGORIES,)),  # a scene's most frequent category
    ("secondary_category", "f4", (N_CATEGORIES, N_CATEGORIES)),  # by the primary category
    ("primary_share", "f4"),  # its fraction of the objects that repeat a category
    ("box_mean", "f4", (N_CATEGORIES, 4)),  # of x, y, log side and log aspect
    ("box_std", "f4", (N_CATEGORIES, 4)),
    ("box_count_offset", "f4", (MAX_OBJECTS + 1, 4)),  # added to the mean, by the number of objects
    ("box_shared_weight", "f4", (4,)),  # the weight of the noise that a category's objects share
    ("box_own_weight", "f4", (4,)),  # the weight of each object's independent noise
    ("normal_quantiles", "f4", (N_QUANTILES,)),
)


class Tables(NamedTuple):
    """The data that all rows share."""

    constants: Array  # one record
    scenes: Array  # empty if scenes are generated
    detector: Array  # see `detector.predict_deception`


STATE = state_dtype(
    # Options.
    ("p_nc", "f8"),
    ("answer_noise", "f8"),
    ("object_weight", "f8"),  # the rest of the reward is for the verdict
    ("deceiver_cdf", "f4", (3,)),  # over spam, contradiction and alternate
    ("max_rounds", "i1"),
    ("ask_only", "?"),
    ("is_raw", "?"),
    ("has_history_access", "?"),
    ("has_scene_access", "?"),
    ("partner_only_deceives", "?"),
    # Reset options.
    ("given_scene", SCENE),  # also the generator's output buffer
    ("has_given_scene", "?"),
    ("given_answerer", "i1"),
    # Known to both players.
    ("scene", SCENE),  # Its target is hidden from the questioner.
    ("spatial_answers", "u1", (MAX_OBJECTS, N_SPATIAL)),
    ("round_index", "i1"),
    ("questions", "u1", (MAX_ROUNDS,)),
    ("answers", "u1", (MAX_ROUNDS,)),
    ("answer_counts", "u1", (3,)),  # how often each answer was given
    ("guessed_object", "i1"),
    ("guessed_deceptive", "?"),
    ("honest_likelihoods", "f8", (MAX_OBJECTS,)),  # P(answers so far | target)
    ("contradiction_likelihoods", "f8", (MAX_OBJECTS,)),
    # Hidden from the questioner.
    ("answerer", "i1"),
    ("alternate_target", "i1"),
    ("spam_answer", "i1"),
    ("random_value", "f4"),  # uniform on [0, 1), for a stochastic answerer
    # Work buffers.
    ("permutation", "u1", (MAX_OBJECTS,)),
    ("group_noise", "f4", (4,)),
    ("yes_probabilities", "f4", (N_QUESTIONS + 6,)),
    ("features", "f4", (N_FEATURES,)),
    outcome=[
        ("object_right", "?"),
        ("cooperation_right", "?"),
        ("detector_right", "?"),
        ("non_cooperative", "?"),
        ("answerer", "i1"),
        ("objects", "i1"),
    ],
)
