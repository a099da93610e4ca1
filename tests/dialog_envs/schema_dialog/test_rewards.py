"""The six rewards on the schema-driven tasks."""

import gymnasium as gym
import numpy as np
import pytest

from dialog_envs.schema_dialog import generate_domain
from reward_wrappers import REWARDS, Demonstrations, OffGAN, OnlineReward, SeqAvg, SeqPrd
from tests.support.schema_checker import LAPTOP_FILE
from tests.support.sizes import JIT


@pytest.mark.parametrize("reward", [OffGAN, SeqAvg, SeqPrd])
@pytest.mark.parametrize("domains", [None, LAPTOP_FILE, [generate_domain(seed) for seed in range(5000, 5005)]])
@pytest.mark.parametrize("redundant_fraction", [0, 1])
def test_shipped_model_prefers_expert_on_new_domains_and_after_redundant_acts(reward, domains, redundant_fraction):
    env = reward(gym.make("MultiWOZSchema-v0", domains=domains))
    steps = Demonstrations.record(env.unwrapped, episodes=30)
    steps.observations[:, env.unwrapped.observation_names.index("redundant_acts_used")] = redundant_fraction
    random_actions = np.random.default_rng(0).integers(43, size=len(steps))
    assert env.level_scores(steps.observations, steps.actions)["score"].mean() > 0.8
    assert env.level_scores(steps.observations, random_actions)["score"].mean() < 0.35


def test_fitted_model_ignores_features_that_demonstrations_lack():
    env = gym.make("SchemaDialog-v0", domains=LAPTOP_FILE)
    steps = Demonstrations.record(env, episodes=10)
    reward = SeqPrd(env, model=SeqPrd.fit(env, steps, updates=3))
    expected = reward.level_scores(steps.observations, steps.actions)["score"]
    steps.observations[:, env.observation_names.index("redundant_acts_used")] = 1
    np.testing.assert_allclose(reward.level_scores(steps.observations, steps.actions)["score"], expected)
    assert expected.min() > 0


def select_stalling_action(env, observation):
    """Ask every legal question, and otherwise act as the expert does."""
    mask, expert_action = env.action_masks(), int(env.task.expert().predict(observation)[0])
    questions = [action for action in range(5, 43, 3) if mask[action]]
    return questions[0] if questions else expert_action


POLICIES = {
    "expert": lambda env, observation: int(env.task.expert().predict(observation)[0]),
    "stalling": select_stalling_action,
    "quitting": lambda env, observation: 42,
}


@pytest.mark.parametrize("reward", REWARDS.values())
def test_default_form_pays_neither_for_stalling_nor_for_quitting(reward):
    options = {"pretrain": 100 if JIT else 2} if issubclass(reward, OnlineReward) else {}
    env, returns = reward(gym.make("MultiWOZSchema-v0", reward="sparse"), **options), dict.fromkeys(POLICIES, 0.0)
    if options:
        env.freeze()
    for name, select_action in POLICIES.items():
        for seed in range(20):
            (observation, _), is_terminated = env.reset(seed=seed), False
            while not is_terminated:
                observation, step_reward, is_terminated, _, info = env.step(select_action(env.unwrapped, observation))
                assert abs(info["learned_reward"]) <= 0.02  # the cost of a turn
                returns[name] += step_reward / 20
    assert returns["expert"] > returns["stalling"] > returns["quitting"]
    assert returns["quitting"] < -0.4
