"""The learned rewards on DesignWorld."""

import gymnasium as gym
import numba
import numpy as np
import pytest

import dialog_envs
from reward_wrappers import REWARDS, OffGAN, OnlineReward, SeqAvg, SeqPrd
from tests.support.designworld_oracle import ID


@pytest.mark.parametrize("reward", [OffGAN, SeqAvg, SeqPrd])
@pytest.mark.parametrize("partner", ["unrestricted", "restricted"])
def test_shipped_models_score_the_experts_action_highest(reward, partner):
    env = gym.make(ID, seat="random", partner=partner)
    steps, wrapped_env = env.reward_descriptor.record(episodes=10, seed=77), reward(env)
    step_count = len(steps["actions"])
    scores = [
        wrapped_env.level_scores(steps["observations"], np.full(step_count, action))["score"] for action in range(5)
    ]
    assert (np.argmax(scores, axis=0) == steps["actions"]).mean() > 0.95


@pytest.mark.parametrize("reward", [OffGAN, SeqAvg, SeqPrd])
@pytest.mark.parametrize("w2", [0.01, 0.3])
def test_default_learned_reward_is_below_the_action_cost(reward, w2):
    envs, generator = reward(gym.make_vec(ID, 20, w2=w2)), np.random.default_rng(0)
    envs.reset(seed=0)
    bonuses = np.array([envs.step(generator.integers(5, size=20))[4]["learned_reward"] for _ in range(20)])
    assert bonuses.any()
    assert bonuses.max() < w2


@pytest.mark.parametrize("name", REWARDS)
def test_every_wrapper_reports_the_task_reward(name):
    if issubclass(REWARDS[name], OnlineReward) and numba.config.DISABLE_JIT:
        pytest.skip("records many expert dialogs")
    env = REWARDS[name](gym.make(ID))
    observation, terminated, total = env.reset(seed=0)[0], False, 0.0
    while not terminated:
        observation, _, terminated, _, info = env.step(dialog_envs.expert(ID).predict(observation)[0])
        total += info["task_reward"]
    assert total == pytest.approx(info["score"] - 0.3 * info["length"])
