"""Matching free-text questions to the question list. Only exact paraphrases match, so most questions do not."""

import functools
import re

from dialog_envs.guesswhat.ontology.categories import CATEGORIES
from dialog_envs.guesswhat.ontology.questions import QUESTION_NAMES, QUESTIONS
from dialog_envs.guesswhat.ontology.state import NO_INDEX

_PREFIX = re.compile(r"^(?:(?:is|are) (?:it|this|that|they|he|she|the (?:object|item|thing))|it is|its|is) ")
_SUFFIX = re.compile(r" (?:of|in) the (?:image|picture|pic|photo|frame|screen)$")
_STOP_WORDS = frozenset(["a", "an", "the", "one", "located", "some", "any"])

_PARAPHRASES = {
    "category:person": "people, human being",
    "category:bicycle": "bike",
    "category:motorcycle": "motorbike",
    "category:airplane": "plane, aeroplane",
    "category:traffic light": "stop light, traffic signal",
    "category:fire hydrant": "hydrant",
    "category:handbag": "purse",
    "category:skis": "ski",
    "category:sports ball": "ball",
    "category:baseball bat": "bat",
    "category:baseball glove": "glove, mitt",
    "category:tennis racket": "racket, racquet, tennis racquet",
    "category:cup": "mug",
    "category:donut": "doughnut",
    "category:hot dog": "hotdog",
    "category:couch": "sofa",
    "category:potted plant": "plant",
    "category:dining table": "table",
    "category:tv": "television, monitor",
    "category:remote": "remote control",
    "category:cell phone": "phone, cellphone, mobile phone",
    "category:oven": "stove",
    "category:refrigerator": "fridge",
    "category:hair drier": "hair dryer",
    "kind:sports": "sport equipment, piece of sport equipment, piece of sports equipment",
    "kind:food": "edible, food item, something to eat, something you eat, can you eat it",
    "kind:furniture": "piece of furniture",
    "kind:electronic": "electronic, electronics",
    "kind:appliance": "kitchen appliance",
    "size:large": "big",
    "size:small": "tiny, little",
    "column:centre": "in middle, in center, in centre",
    "rank:leftmost": "leftmost, left most, furthest left, farthest left, first from left",
    "rank:rightmost": "rightmost, right most, furthest right, farthest right, first from right",
    "rank:second": "second from left, 2nd from left",
    "rank:third": "third from left, 3rd from left",
    "rank:fourth": "fourth from left, 4th from left",
    "rank:top": "topmost, highest",
    "rank:bottom": "lowest",
    "rank:largest": "largest, biggest",
    "rank:smallest": "smallest",
}


def _normalize_question(text: str) -> str:
    words = " ".join(re.findall(r"[^\W_]+", re.sub("['’]", "", text.lower())))
    return " ".join(word for word in _SUFFIX.sub("", _PREFIX.sub("", words)).split() if word not in _STOP_WORDS)


@functools.cache
def _build_question_index() -> dict[str, int]:
    names = {_normalize_question(question.text): question.name for question in QUESTIONS}
    names |= {category: f"category:{category}" for category in CATEGORIES}
    names |= {paraphrase: name for name, paraphrases in _PARAPHRASES.items() for paraphrase in paraphrases.split(", ")}
    for question in QUESTIONS:
        if question.form in ("half", "quadrant"):
            for prefix in ("", "on ", "in ", "at ", "to "):
                for suffix in ("", " side", " half", " corner"):
                    names[f"{prefix}{question.value}{suffix}"] = question.name
    return {normalized: QUESTION_NAMES.index(name) for normalized, name in names.items()}


def match_question(text: str) -> int:
    """Return the index of the equivalent question in the question list, or -1.

    :param text: a question in English.
    """
    normalized = _normalize_question(text)
    if normalized == "orange" and not re.search(r"\b(?:an?|the)\s+orange", text.lower()):
        return NO_INDEX  # Without an article, "orange" is the colour.
    return _build_question_index().get(normalized, NO_INDEX)
