import numpy as np
import pytest
from stable_baselines3 import DQN, PPO

import dialog_envs
from dialog_bench import warm_start

ENV_ID = "MultiWOZ-v0"


def test_behaviour_cloning_alone_learns_the_task():
    envs = dialog_envs.make_sb3_vec(ENV_ID, 1)
    model = PPO("MlpPolicy", envs, seed=0)
    assert dialog_envs.evaluate(model, ENV_ID, 100).success_rate < 0.2
    warm_start.clone_behaviour(model, warm_start.load_demonstrations(envs), epochs=20)
    assert dialog_envs.evaluate(model, ENV_ID, 100).success_rate > 0.7


def test_buffer_appends_a_demonstration_batch_to_each_sample():
    envs = dialog_envs.make_sb3_vec(ENV_ID, 2, seed=0)
    demonstrations = warm_start.load_demonstrations(envs) | {"rewards": np.full(10**5, 7.0)}
    arguments = {
        "replay_buffer_class": warm_start.DemonstrationBuffer,
        "replay_buffer_kwargs": {"demonstrations": demonstrations},
    }
    model = DQN("MlpPolicy", envs, buffer_size=50, learning_starts=20, seed=0, **arguments).learn(200)
    batch = model.replay_buffer.sample(16)
    assert (batch.rewards[:, 0] == 7).tolist() == [False] * 16 + [True] * 16
    expert_actions, _ = dialog_envs.expert(ENV_ID).predict(batch.observations[16:].numpy())
    assert batch.actions[16:, 0].tolist() == expert_actions.tolist()


def test_saved_dialogs_get_the_rewards_of_successes(demonstrations_path):
    envs = dialog_envs.make_sb3_vec(ENV_ID, 1)
    loaded = warm_start.load_demonstrations(envs, demonstrations_path)
    np.testing.assert_equal(loaded["rewards"], envs.reward_descriptor.record(episodes=10)["rewards"])


def test_buffer_rejects_demonstrations_without_rewards(demonstrations_path):
    envs = dialog_envs.make_sb3_vec(ENV_ID, 1)
    demonstrations = warm_start.load_demonstrations(envs, demonstrations_path)
    del demonstrations["rewards"]
    with pytest.raises(ValueError, match="needs rewards"):
        warm_start.DemonstrationBuffer(10, envs.observation_space, envs.action_space, demonstrations=demonstrations)
