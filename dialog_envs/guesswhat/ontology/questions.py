"""The fixed list of questions, and the questioner's actions."""

from typing import NamedTuple

from dialog_envs.guesswhat.ontology.categories import CATEGORIES, KINDS

MIN_OBJECTS, MAX_OBJECTS = 3, 20


class Question(NamedTuple):
    """One entry of the question list.

    :param form: the question type, such as `category` or `rank`.
    :param value: its argument, such as `dog` or `leftmost`.
    :param text: the question in English.
    """

    form: str
    value: str
    text: str

    @property
    def name(self) -> str:
        return f"{self.form}:{self.value}"


_CATEGORY_PHRASES = {"skis": "a pair of skis", "scissors": "a pair of scissors", "broccoli": "broccoli", "tv": "a TV"}
_KIND_PHRASES = {
    "person": "human",
    "outdoor": "a street fixture",
    "sports": "sports equipment",
    "kitchen": "kitchenware",
    "food": "food",
    "furniture": "furniture",
    "electronic": "an electronic device",
    "indoor": "a household item",
}
_RANK_PHRASES = {
    "leftmost": "the leftmost",
    "second": "the second from the left",
    "third": "the third from the left",
    "fourth": "the fourth from the left",
    "rightmost": "the rightmost",
    "top": "the highest",
    "bottom": "the lowest",
    "largest": "the largest",
    "smallest": "the smallest",
    "left half": "among the left half",
}


def _add_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


QUESTIONS = (
    *(Question("category", name, f"Is it {_CATEGORY_PHRASES.get(name, _add_article(name))}?") for name in CATEGORIES),
    *(Question("kind", name, f"Is it {_KIND_PHRASES.get(name, _add_article(name))}?") for name in KINDS),
    *(Question("half", side, f"Is it in the {side} half?") for side in ("left", "right", "top", "bottom")),
    *(Question("column", side, f"Is it in the {side} third?") for side in ("left", "centre", "right")),
    Question("row", "top", "Is it in the top third?"),
    Question("row", "middle", "Is it in the middle third, from top to bottom?"),
    Question("row", "bottom", "Is it in the bottom third?"),
    *(
        Question("quadrant", corner, f"Is it in the {corner} quarter?")
        for corner in ("top left", "top right", "bottom left", "bottom right")
    ),
    *(Question("size", size, f"Is it {size}?") for size in ("large", "small")),
    *(Question("rank", rank, f"Is it {phrase} of its category?") for rank, phrase in _RANK_PHRASES.items()),
)
QUESTION_NAMES = tuple(question.name for question in QUESTIONS)
N_QUESTIONS = len(QUESTIONS)
FIRST_KIND = QUESTION_NAMES.index("kind:person")
FIRST_SPATIAL = QUESTION_NAMES.index("half:left")  # this question and all later ones are answered from the boxes
FIRST_RANK = QUESTION_NAMES.index("rank:leftmost")

# The guess actions follow the questions: one for each combination of object choice and verdict.
LIKELIEST = MAX_OBJECTS  # the object choice that delegates to the fixed guesser
OBJECT_CHOICES = (*map(str, range(MAX_OBJECTS)), "likeliest")
VERDICTS = ("cooperative", "deceptive")
ACTION_NAMES = (*QUESTION_NAMES, *(f"guess:{choice}:{verdict}" for choice in OBJECT_CHOICES for verdict in VERDICTS))

ANSWERS = ("yes", "no", "n/a")
YES, NO, NOT_APPLICABLE = range(3)
