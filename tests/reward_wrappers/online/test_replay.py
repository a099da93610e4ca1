import copy

import numpy as np
import pytest
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from reward_wrappers import Demonstrations
from tests.support import toy_env


def make_dqn(env, **options):
    return DQN("MlpPolicy", env, learning_starts=10**6, buffer_size=200, seed=0, device="cpu", **options)


@pytest.mark.parametrize("kind", ["bits", "discrete"])
def test_replay_buffer_returns_current_learned_rewards(make_online_reward, kind):
    env = make_online_reward(
        DummyVecEnv([lambda: toy_env.Cue(kind)] * 2), demonstrations=toy_env.record_demonstrations(kind), scale=0.5
    )
    buffer = make_dqn(env, **env.rescoring()).learn(96).replay_buffer
    samples = buffer.sample(50)
    observations, actions, next_observations, terminated, rewards = (field.numpy().squeeze() for field in samples[:5])
    steps = toy_env.to_transitions(Demonstrations(observations, actions, next_observations, terminated))
    task = np.where(actions == [toy_env.get_correct_action(row) for row in observations], 0.1, -0.3)
    learned = env.freeze().compute_learned_reward(steps)
    assert learned.std() > 1e-3
    np.testing.assert_allclose(rewards, 0.5 * (task + learned), atol=1e-6)


def test_replay_buffer_supports_vec_normalize(make_online_reward):
    env = make_online_reward(DummyVecEnv([toy_env.Cue]))
    normalizer = VecNormalize(env, norm_obs=False)
    buffer = make_dqn(normalizer, **env.rescoring()).learn(40).replay_buffer
    raw, normalized = (buffer._get_samples(np.arange(9), env).rewards.numpy() for env in (None, normalizer))
    np.testing.assert_allclose(normalized, raw / np.sqrt(normalizer.ret_rms.var), rtol=1e-4)


def test_replay_buffer_raises_if_rescorer_is_stale(make_online_reward, tmp_path):
    from gymnasium.wrappers import TransformReward

    env = make_online_reward()
    make_dqn(env, **env.rescoring()).learn(8).save(tmp_path / "model")
    with pytest.raises(ValueError, match="with a copy"):
        DQN.load(tmp_path / "model", env).learn(8)
    assert DQN.load(tmp_path / "model", env, **env.rescoring()).learn(8).replay_buffer.size() == 8
    with pytest.raises(ValueError, match="another reward"):
        make_dqn(env, **copy.deepcopy(env).rescoring()).learn(8)
    with pytest.raises(ValueError, match="scale="):
        make_dqn(TransformReward(env, lambda reward: reward / 20), **env.rescoring()).learn(8)


def test_rescoring_rejects_multi_step_returns_that_sb3_would_ignore(make_online_reward):
    env = make_online_reward()
    with pytest.raises(TypeError, match="n_steps"):
        DQN("MlpPolicy", env, n_steps=3, **env.rescoring())
