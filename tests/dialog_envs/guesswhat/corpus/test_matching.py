"""Matching free-text questions to the question list."""

import pytest

from dialog_envs.guesswhat.corpus.matching import match_question
from dialog_envs.guesswhat.ontology.questions import QUESTION_NAMES, QUESTIONS


def test_listed_questions_match_regardless_of_case():
    for index, question in enumerate(QUESTIONS):
        assert match_question(question.text) == match_question(question.text.upper().rstrip("?")) == index


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Is the object a sofa ?", "category:couch"),
        ("it's the hot dog", "category:hot dog"),
        ("are they on the right side of the picture", "half:right"),
        ("in the top left corner?", "quadrant:top left"),
        ("is it the 2nd one from the left?", "rank:second"),
        ("is it an orange?", "category:orange"),
        ("is it orange?", None),
        ("is it not a dog?", None),
        ("is it on the left of the dog?", None),
        ("is it on the table?", None),
        ("", None),
    ],
)
def test_only_equivalent_paraphrases_match(text, name):
    assert match_question(text) == (QUESTION_NAMES.index(name) if name else -1)
