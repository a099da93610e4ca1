import numpy as np
import pytest

import dialog_envs
from reward_wrappers import GAIL, Demonstrations, SeqPrd
from tests.support import toy_env


def test_recorded_demonstrations_are_complete_episodes_and_round_trip(demonstrations, tmp_path):
    assert demonstrations.dones.tolist() == [False, False, True] * 100
    assert (demonstrations.actions == demonstrations.observations[:, :6].argmax(axis=1)).all()
    assert (demonstrations.next_observations[:-1] == demonstrations.observations[1:])[~demonstrations.dones[:-1]].all()
    demonstrations.save(tmp_path / "demonstrations.safetensors")
    np.testing.assert_equal(
        Demonstrations.read(toy_env.Cue(), tmp_path / "demonstrations.safetensors").get_arrays(),
        demonstrations.get_arrays(),
    )


def test_dialog_env_records_expert_or_given_policy():
    env, expert = dialog_envs.make_sb3_vec("MultiWOZ-v0", 2), dialog_envs.expert("MultiWOZ-v0")
    default_recording = Demonstrations.record(env, episodes=3)
    assert default_recording.dones.sum() == 3
    for policy in (expert, lambda observation: expert.predict(observation)[0]):
        np.testing.assert_equal(
            Demonstrations.record(env, policy, episodes=3).get_arrays(), default_recording.get_arrays()
        )


def test_sb3_model_is_recorded_on_third_party_env():
    from stable_baselines3 import PPO

    model = PPO("MlpPolicy", toy_env.Cue("multi"), seed=0, device="cpu")
    recorded = Demonstrations.record(toy_env.Cue("multi"), model, episodes=3)
    assert (recorded.actions == model.predict(recorded.observations, deterministic=True)[0]).all()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"observations": np.zeros((0, 8)), "actions": []}, "empty"),
        ({"observations": np.zeros((2, 8)), "actions": [0]}, r"actions of shape \(2,\)"),
        ({"observations": np.zeros((2, 7)), "actions": [0, 1]}, r"shape \(7,\)"),
        ({"observations": np.zeros((2, 8)), "actions": [0, 6]}, "from 0 to 6"),
        ({"observations": np.zeros((2, 8)), "actions": [0.5, 1]}, "integers"),
        ({"observations": np.full((2, 8), np.nan), "actions": [0, 1]}, "NaN"),
        ({"observations": ["a", "b"], "actions": [0, 1]}, "numbers"),
        ({"obs": np.zeros((2, 8)), "actions": [0, 1]}, "keys"),
        ([1, 2], "not list"),
        ("corpus.json", "no corpus reader"),
    ],
)
@pytest.mark.parametrize("reward", [SeqPrd, GAIL])
def test_invalid_demonstrations_raise(reward, source, message):
    with pytest.raises((ValueError, TypeError), match=message):
        reward(toy_env.Cue(), demonstrations=source)
