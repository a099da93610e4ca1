"""The name and index of each observation value."""

from dialog_envs.guesswhat.ontology.categories import CATEGORIES, KINDS
from dialog_envs.guesswhat.ontology.questions import ANSWERS, MAX_OBJECTS, QUESTION_NAMES

_BOX_FEATURES = ("x", "y", "width", "height")
_ROUND_FEATURES = ("rounds left", "first round", "must guess")
ROUNDS_LEFT, FIRST_ROUND, MUST_GUESS = range(3)

# The questioner's default observation.
FEATURES = (
    *_ROUND_FEATURES,
    "objects",
    "top belief",
    *(f"fit:{hypothesis}" for hypothesis in ("honest", "contradiction", "spam", "random")),
    *(f"heard:{answer}" for answer in ANSWERS),
    "best gain",
    *(f"belief:{index}" for index in range(MAX_OBJECTS)),
    *(f"gain:{name}" for name in QUESTION_NAMES),
)
N_FEATURES = len(FEATURES)
OBJECT_COUNT, TOP_BELIEF, FIT_HONEST, FIT_CONTRADICTION, FIT_SPAM, FIT_RANDOM, ANSWER_COUNTS = range(3, 10)
BEST_GAIN = FEATURES.index("best gain")
BELIEF = FEATURES.index("belief:0")
GAIN = BELIEF + MAX_OBJECTS
N_SUMMARY = BEST_GAIN  # the number of leading features that a detector reads

# The questioner's raw observation.
_OBJECT_FEATURES = (*_BOX_FEATURES, *CATEGORIES)
RAW_OBSERVATION = (
    *_ROUND_FEATURES,
    *(f"object {index}:{name}" for index in range(MAX_OBJECTS) for name in _OBJECT_FEATURES),
    *(f"heard:{name}:{answer}" for name in QUESTION_NAMES for answer in ANSWERS),
)
RAW_OBJECTS, RAW_STRIDE = len(_ROUND_FEATURES), len(_OBJECT_FEATURES)
RAW_ANSWER_COUNTS = RAW_OBJECTS + MAX_OBJECTS * RAW_STRIDE

# The answerer's observation. A name's prefix is its group in `ACCESS`.
ANSWERER_OBSERVATION = (
    "role:deceiver",
    "role:dice",
    *(f"goal:truth:{answer}" for answer in ANSWERS),
    *(f"goal:{name}" for name in _BOX_FEATURES),
    *(f"goal:kind:{name}" for name in KINDS),
    *(f"goal:category:{name}" for name in CATEGORIES),
    *(f"question:{name}" for name in QUESTION_NAMES),
    "history:rounds played",
    *(f"history:truth {true_answer}, said {answer}" for true_answer in ANSWERS for answer in ANSWERS),
    *(f"history:last said:{answer}" for answer in ANSWERS),
    *(f"history:said to this question:{answer}" for answer in ANSWERS),
    *(f"history:asked:{name}" for name in QUESTION_NAMES),
    "scene:objects",
    *(f"scene:other objects:{answer}" for answer in ANSWERS),
    *(f"scene:category:{name}" for name in CATEGORIES),
    *(f"both:questioner expects:{answer}" for answer in ANSWERS),
    "both:belief in the target",
)
DECEIVER, RANDOM_VALUE, TRUE_ANSWER = range(3)
GOAL_BOX = ANSWERER_OBSERVATION.index("goal:x")
GOAL_KIND = ANSWERER_OBSERVATION.index("goal:kind:person")
GOAL_CATEGORY = ANSWERER_OBSERVATION.index("goal:category:person")
QUESTION = ANSWERER_OBSERVATION.index("question:category:person")
ROUNDS_PLAYED = ANSWERER_OBSERVATION.index("history:rounds played")
TRUE_AND_GIVEN_ANSWERS = ANSWERER_OBSERVATION.index("history:truth yes, said yes")
LAST_ANSWER = ANSWERER_OBSERVATION.index("history:last said:yes")
ANSWERS_TO_QUESTION = ANSWERER_OBSERVATION.index("history:said to this question:yes")
ASKED = ANSWERER_OBSERVATION.index("history:asked:category:person")
SCENE_OBJECT_COUNT = ANSWERER_OBSERVATION.index("scene:objects")
OTHER_OBJECTS = ANSWERER_OBSERVATION.index("scene:other objects:yes")
SCENE_CATEGORY = ANSWERER_OBSERVATION.index("scene:category:person")
EXPECTED_ANSWER = ANSWERER_OBSERVATION.index("both:questioner expects:yes")
TARGET_BELIEF = ANSWERER_OBSERVATION.index("both:belief in the target")

# The groups that each of the paper's four access levels includes, in the paper's order.
ACCESS = {
    "goal": ("goal", "question"),
    "history": ("goal", "question", "history"),
    "scene": ("goal", "question", "scene"),
    "both": ("goal", "question", "history", "scene", "both"),
}
