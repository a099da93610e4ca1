import gymnasium as gym
import numpy as np
import pytest

from reward_wrappers import GAIL, Reward, SeqPrd, Vanilla
from tests.support import toy_env


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"weight": float("nan")}, ValueError, "weight must be finite"),
        ({"task_weight": -1}, ValueError, "task_weight"),
        ({"scale": 0}, ValueError, "scale"),
        ({"weight": "1"}, TypeError, "weight must be a number"),
        ({"form": "product"}, ValueError, "Unknown form"),
        ({"wieght": 1}, TypeError, "wieght"),
    ],
)
def test_invalid_options_raise(make_reward, options, error, message):
    with pytest.raises(error, match=message):
        make_reward(toy_env.Cue(), **options)


def test_unsupported_envs_raise(make_reward):
    with pytest.raises(TypeError, match="Discrete actions"):
        make_reward(gym.make("Pendulum-v1"))
    with pytest.raises(TypeError, match="not Tuple"):
        make_reward(gym.make("Blackjack-v1"))
    with pytest.raises(TypeError, match="must be a gymnasium"):
        make_reward("MultiWOZ-v0")
    with pytest.raises(gym.error.ResetNeeded):
        make_reward(toy_env.Cue()).step(0)


@pytest.mark.parametrize(("scores", "message"), [([np.nan], "NaN"), ([1, 2], "one number for each step")])
def test_invalid_scores_of_custom_reward_raise(scores, message):
    class InvalidReward(Reward):
        def score(self, steps):
            return scores

    with pytest.raises(ValueError, match=message):
        toy_env.step_randomly(InvalidReward(toy_env.Cue()), 1)


def test_option_names_include_inherited_options():
    assert set(Vanilla.list_option_names()) == {"weight", "task_weight", "form", "scale"}
    assert set(SeqPrd.list_option_names()) - set(Vanilla.list_option_names()) == {"model", "demonstrations"}
    assert {"pay", "center", "seed", "weight"} <= set(GAIL.list_option_names())
