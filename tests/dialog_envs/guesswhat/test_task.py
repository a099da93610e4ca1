"""Options, reset options and metrics."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import dialog_envs
from tests.support.scene_fixtures import (
    ID,
    NON_COOP,
    PARK,
    compute_tolerance,
    scale_count,
)


def test_seeded_scenes_and_targets_are_independent_of_options():
    def collect_goals(**options):
        envs = gym.make_vec(ID, 10, **options)
        envs.reset(seed=3)
        return [(envs.goal(index)["scene"], envs.goal(index)["target"]) for index in range(10)]

    assert collect_goals() == collect_goals(p_nc=0.7, deceivers="spam", rounds=2, answer_noise=0, seat="answerer")


def test_reset_options_accept_a_goal_and_apply_to_one_game():
    env = gym.make(NON_COOP, p_nc=0)
    first, _ = env.reset(seed=1, options={"answerer": "alternate"})
    goal = env.goal()
    second, _ = env.reset(options=goal)
    np.testing.assert_equal(second, first)
    assert (env.goal()["target"], env.goal()["answerer"]) == (goal["target"], "alternate")
    env.reset()
    assert env.goal()["scene"] != goal["scene"]
    assert env.goal()["answerer"] == "cooperative"


def test_metrics_split_errors_by_answerer():
    result = dialog_envs.evaluate(dialog_envs.expert(NON_COOP), NON_COOP, count := scale_count(8000), p_nc=0.3)
    share = result["non_cooperative_share"]
    deceptive_term, cooperative_term = (
        share * result["object_error_non_cooperative"],
        (1 - share) * result["object_error_cooperative"],
    )
    assert share == pytest.approx(0.3, abs=compute_tolerance(count))
    assert result["cooperation_gap"] == pytest.approx(deceptive_term - cooperative_term)
    assert (
        result["object_error"]
        == pytest.approx(deceptive_term + cooperative_term)
        == pytest.approx(1 - result.success_rate)
    )
    assert result["object_error_spam"] == pytest.approx(1 - result["chance_rate"], abs=compute_tolerance(count * 0.057))
    assert result["object_error_alternate"] > 0.8 > 0.25 > result["object_error_cooperative"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p_nc": 1.5}, "p_nc must be from 0 to 1"),
        ({"rounds": 21}, "rounds must be from 1 to 20"),
        ({"answer_noise": 0.6}, "answer_noise"),
        ({"objective": "mix"}, "Did you mean 'mixed'"),
        ({"deceivers": "spamm"}, "Did you mean 'spam'"),
        ({"deceivers": {"spam": 0}}, "weight above 0"),
        ({"deceivers": {"spam": -1, "alternate": 2}}, r"deceivers\['spam'\] must be"),
        ({"deceivers": [1, 1, 1]}, "deceivers must be"),
        ({"detector": "bayes"}, "detector must be"),
        ({"split": "test"}, "needs scenes"),
        ({"scenes": 3}, "Expected the path"),
        ({"partner_plays": "all"}, "needs a partner"),
        ({"seat": 1}, "Unknown seat"),
        ({"partner": dialog_envs.expert(ID, seat="answerer")}, "p_nc is 0"),
        ({"partner": "expert", "p_nc": 0.5}, "predict"),
    ],
)
def test_invalid_option_error_names_the_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gym.make(ID, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": 0}, "needs the option 'scene'"),
        ({"scene": PARK, "target": 4}, "target must be from 0 to 3"),
        ({"scene": PARK | {"objects": PARK["objects"][:2]}}, "3 to 20 objects, not 2"),
        ({"scene": PARK | {"objects": PARK["objects"] * 6}}, "3 to 20 objects, not 24"),
        ({"scene": PARK | {"width": 100}}, "outside its image"),
        ({"scene": PARK | {"objects": 5}}, "Invalid reset option 'scene'"),
        ({"scene": "park"}, "Invalid reset option 'scene'"),
        ({"answerer": "liar"}, "Unknown answerer"),
    ],
)
def test_invalid_reset_option_error_names_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make(ID).reset(options=options)


def test_deceivers_without_deceptive_games_warn():
    with pytest.warns(UserWarning, match="deceivers has no effect with p_nc=0"):
        gym.make(ID, deceivers="spam")


def test_env_does_not_import_torch():
    code = f"import sys, gymnasium; gymnasium.make('dialog_envs:{NON_COOP}').reset(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
