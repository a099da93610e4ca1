"""Reading goals from corpora and JSON lists."""

import json
import logging

import pytest

import dialog_envs
from dialog_envs.multiwoz.corpus import read_goals
from tests.support.multiwoz_dialogs import (
    ENV_ID,
    EXPERT,
    HOTEL_GOAL,
)

GOAL = {"hotel": HOTEL_GOAL}
OTHER_GOAL = {"police": {"reqt": ["phone"]}}
INVALID_GOAL = {"hotel": HOTEL_GOAL | {"info": {"area": "atlantis"}}}


@pytest.fixture
def write_json(tmp_path):
    def write_json(content):
        (tmp_path / "goals.json").write_text(json.dumps(content))
        return tmp_path / "goals.json"

    return write_json


@pytest.mark.parametrize(
    "content",
    [
        [GOAL],
        {"first": {"goal": GOAL, "log": []}},
        [{"goal": GOAL, "turns": [], "data_split": "validation"}],
        [{"goal": OTHER_GOAL, "data_split": "train"}, {"goal": GOAL, "data_split": "test"}],
    ],
)
def test_each_file_format_gives_its_goals(write_json, content, caplog):
    assert read_goals(write_json(content)) == [GOAL]
    assert not caplog.text


def test_invalid_goals_are_omitted_with_count_and_cause(write_json, caplog):
    assert read_goals(write_json([GOAL, INVALID_GOAL, OTHER_GOAL, INVALID_GOAL])) == [GOAL, OTHER_GOAL]
    assert [record.levelno for record in caplog.records] == [logging.WARNING]
    assert "2 of 4 goals" in caplog.text
    assert "2 from entry 1: No hotel matches" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([], "no valid goal"),
        ([INVALID_GOAL], "no valid goal.*atlantis"),
        ([{"inform": [], "request": {}}], "no valid goal.*'inform' must map"),
        (GOAL, "JSON list of goals"),
        ({"first": {"log": []}}, "each dialog has a 'goal'"),
        (3, "JSON list of goals"),
    ],
)
def test_file_without_valid_goals_raises(write_json, content, message):
    with pytest.raises(ValueError, match=message):
        read_goals(write_json(content))


@pytest.mark.parametrize(("file_name", "goal_count"), [("test.json.zip", 1000), ("unified_sample.json", 10)])
def test_expert_succeeds_on_corpus_goals(shared_data, file_name, goal_count):
    result = dialog_envs.evaluate(EXPERT, ENV_ID, goals=shared_data / "multiwoz" / file_name)
    assert result.episodes == goal_count
    assert result.success_rate >= 0.98
