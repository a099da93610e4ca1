"""Models that were trained inside observation or action wrappers."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import dialog_envs
from dialog_envs import ExportedPolicy

ENV_ID = "GuessWhat-v0"


class NormalizingPolicy:
    """Applies the model's VecNormalize statistics before each prediction."""

    def __init__(self, model):
        self._model = model

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        normalized = self._model.get_vec_normalize_env().normalize_obs(observation)
        return self._model.predict(normalized, deterministic=deterministic)


def train_normalized_model(env_id, **options):
    envs = VecNormalize(dialog_envs.make_sb3_vec(env_id, 16, **options), norm_obs=True)
    return PPO("MlpPolicy", envs, n_steps=32, batch_size=512, n_epochs=1, seed=0, device="cpu").learn(512)


@pytest.fixture(scope="module")
def normalized_model():
    return train_normalized_model(ENV_ID)


def test_evaluate_applies_observation_normalization(normalized_model):
    expected = dialog_envs.evaluate(NormalizingPolicy(normalized_model), ENV_ID, 300)
    assert dialog_envs.evaluate(normalized_model, ENV_ID, 300) == expected
    assert dialog_envs.evaluate(normalized_model.policy, ENV_ID, 300) != expected


def test_export_applies_observation_normalization(normalized_model, tmp_path):
    observations, _ = gym.make_vec(ENV_ID, 200).reset(seed=0)
    expected_actions, _ = NormalizingPolicy(normalized_model).predict(observations)
    ExportedPolicy.from_model(normalized_model).save(tmp_path / "policy.safetensors")
    actions, _ = ExportedPolicy.load(tmp_path / "policy.safetensors").predict(observations)
    assert np.mean(actions == expected_actions) >= 0.99


def test_partner_receives_normalized_observations():
    model = train_normalized_model("DesignWorld-v0", float_observations=True, seat=1)

    def evaluate_with_partner(partner):
        return dialog_envs.evaluate(dialog_envs.expert("DesignWorld-v0"), "DesignWorld-v0", 20, partner=partner)

    assert (
        evaluate_with_partner(model)
        == evaluate_with_partner(NormalizingPolicy(model))
        != evaluate_with_partner(model.policy)
    )


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_loaded_model_without_its_statistics_is_rejected(algorithm, tmp_path):
    envs = VecNormalize(dialog_envs.make_sb3_vec(ENV_ID, 4))
    options = {"n_steps": 16, "n_epochs": 1} if algorithm is PPO else {"buffer_size": 100}
    model = algorithm("MlpPolicy", envs, seed=0, **options).learn(64)
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="norm_obs"):
        dialog_envs.evaluate(algorithm.load(tmp_path / "model.zip"), ENV_ID)
    with pytest.raises(ValueError, match="norm_obs"):
        ExportedPolicy.from_model(algorithm.load(tmp_path / "model.zip"))
    restored = algorithm.load(tmp_path / "model.zip", env=envs)
    assert dialog_envs.evaluate(restored, ENV_ID, 50) == dialog_envs.evaluate(model, ENV_ID, 50)


@pytest.mark.parametrize(
    ("wrap", "name"),
    [
        (gym.wrappers.NormalizeObservation, "NormalizeObservation"),
        (lambda env: gym.wrappers.TransformObservation(env, lambda values: 1 - values, None), "TransformObservation"),
        (lambda env: gym.wrappers.TransformAction(env, lambda action: 159 - action, None), "TransformAction"),
    ],
)
def test_model_trained_inside_other_transformation_is_rejected(wrap, name):
    model = PPO("MlpPolicy", wrap(gym.make(ENV_ID)))
    with pytest.raises(ValueError, match=name):
        dialog_envs.evaluate(model, ENV_ID)
    with pytest.raises(ValueError, match=name):
        ExportedPolicy.from_model(model)


def test_loaded_model_with_other_observation_bounds_is_rejected(tmp_path):
    PPO("MlpPolicy", gym.wrappers.NormalizeObservation(gym.make(ENV_ID))).save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="a wrapper transformed"):
        dialog_envs.evaluate(PPO.load(tmp_path / "model.zip"), ENV_ID)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_wrappers_in_workers_are_found_and_closed_workers_are_not_queried():
    gym.make(ENV_ID)  # Loads the compiled rules before the fork.
    transformed = SubprocVecEnv([lambda: gym.wrappers.TransformAction(gym.make(ENV_ID), abs, None)], "fork")
    untransformed = SubprocVecEnv([lambda: gym.make(ENV_ID, max_episode_steps=9)], "fork")
    with pytest.raises(ValueError, match="TransformAction"):
        dialog_envs.evaluate(PPO("MlpPolicy", transformed), ENV_ID)
    model = PPO("MlpPolicy", untransformed)
    expected = dialog_envs.evaluate(model, ENV_ID, 10)
    transformed.close()
    untransformed.close()
    assert dialog_envs.evaluate(model, ENV_ID, 10) == expected
    assert ExportedPolicy.from_model(model).env_id is None
