"""Training a `Detector`, and the envs that its updates reach."""

import contextlib
import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import ARS
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import dialog_envs
from dialog_envs.guesswhat import Detector
from tests.support.scene_fixtures import (
    NON_COOP,
    compute_tolerance,
    evaluate_expert,
    scale_count,
)

ALL_DECEIVERS = {"p_nc": 1.0, "ask_only": True}  # Every label is true, so a trained detector is always correct.


def train_with_callback(envs, detector):
    PPO("MlpPolicy", envs, n_steps=20, batch_size=20, n_epochs=1, seed=0, device="cpu").learn(20, detector.callback)


def is_verdict_correct(env):
    env.reset(seed=0)
    return [env.step(0) for _ in range(5)][-1][4]["cooperation_right"]


def test_callback_rejects_a_detector_copy_in_a_subprocess_env(capfd):
    detector, options = Detector(), ALL_DECEIVERS
    envs = SubprocVecEnv(
        [lambda: gym.make("dialog_envs:GuessWhatNonCoop-v0", detector=detector, **options)], start_method="spawn"
    )
    with contextlib.closing(envs), pytest.raises(ValueError, match="copy of detector, from a worker process"):
        train_with_callback(envs, detector)
    assert "detector is a copy in a worker process" in capfd.readouterr().err


def test_callback_rejects_a_pickled_detector_copy():
    detector = Detector()
    env = pickle.loads(pickle.dumps(gym.make(NON_COOP, detector=detector, **ALL_DECEIVERS)))
    with pytest.raises(ValueError, match="copy of detector"):
        train_with_callback(env, detector)


def test_env_and_detector_pickled_together_stay_linked():
    detector = Detector()
    env, detector = pickle.loads(pickle.dumps((gym.make(NON_COOP, detector=detector, **ALL_DECEIVERS), detector)))
    train_with_callback(env, detector)
    assert is_verdict_correct(env)


@pytest.mark.parametrize(
    "duplicate",
    [copy.deepcopy, lambda env: gym.make(env.spec), lambda env: gym.make_vec(env.spec, 1, "sync").envs[0]],
    ids=["deepcopy", "make", "make_vec"],
)
def test_detector_updates_reach_deep_copied_envs(duplicate):
    detector = Detector()
    env = gym.make(NON_COOP, detector=detector, **ALL_DECEIVERS)
    env_copy = duplicate(env)
    assert not is_verdict_correct(env_copy)
    train_with_callback(env, detector)
    assert is_verdict_correct(env_copy)


def test_deep_copy_of_a_detector_is_independent():
    detector = Detector()
    env = gym.make(NON_COOP, detector=copy.deepcopy(detector), **ALL_DECEIVERS)
    train_with_callback(env, detector)
    assert detector.weights.any()
    assert not is_verdict_correct(env)
    np.testing.assert_array_equal(copy.deepcopy(detector).weights, detector.weights)


def test_assigned_weights_reach_the_env():
    detector = Detector()
    env = gym.make(NON_COOP, detector=detector, **ALL_DECEIVERS)
    detector.weights = np.ones(13)
    assert is_verdict_correct(env)
    with pytest.raises(ValueError, match="weights must be 13 finite numbers"):
        detector.weights = np.ones(12)


def test_callback_ignores_truncated_episodes():
    detector = Detector()
    train_with_callback(gym.make(NON_COOP, max_episode_steps=2, detector=detector, **ALL_DECEIVERS), detector)
    assert not detector.weights.any()


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: gym.wrappers.TransformObservation(env, lambda values: 1 - values, None), "TransformObservation"),
        (lambda env: VecNormalize(DummyVecEnv([lambda: env]), clip_obs=1.0), r"clip_obs=1\.0"),
    ],
)
def test_callback_rejects_transformed_observations(wrap, message):
    detector = Detector()
    with pytest.raises(ValueError, match=message):
        train_with_callback(wrap(gym.make(NON_COOP, detector=detector, **ALL_DECEIVERS)), detector)


def test_callback_rejects_an_algorithm_without_infos():
    with pytest.raises(TypeError, match="ARS passes no infos"):
        ARS("LinearPolicy", dialog_envs.make_sb3_vec(NON_COOP, 1), device="cpu").learn(1, Detector().callback)


def test_trained_detector_approaches_the_bayes_error():
    detector, options, count = Detector(), {"ask_only": True, "objective": "mixed"}, scale_count(8000)
    untrained = evaluate_expert(count, NON_COOP, **options, detector=detector)
    assert untrained["cooperation_error"] == untrained["non_cooperative_share"]
    envs, expert = gym.make_vec(NON_COOP, count // 20, **options), dialog_envs.expert(NON_COOP, **options)
    for batch in range(20):
        observations, _ = envs.reset(seed=batch * count)
        for _ in range(5):
            observations, *_, info = envs.step(expert.predict(observations)[0])
        detector.learn(observations, info["non_cooperative"])
    trained, bayes = (evaluate_expert(count, NON_COOP, **options, detector=candidate) for candidate in (detector, None))
    assert trained["cooperation_error"] == pytest.approx(bayes["cooperation_error"], abs=compute_tolerance(count))
    with pytest.raises(ValueError, match="must have shapes"):
        detector.learn(observations[:, :5], info["non_cooperative"])


def test_callback_updates_determine_the_env_reward():
    detector = Detector()
    options = {"ask_only": True, "objective": "cooperation", "deceivers": "contradiction", "detector": detector}
    envs = VecNormalize(dialog_envs.make_sb3_vec(NON_COOP, 16, **options))
    model = PPO("MlpPolicy", envs, n_steps=100, batch_size=1600, n_epochs=1, seed=0).learn(1600, detector.callback)
    assert np.mean([episode["r"] for episode in model.ep_info_buffer]) > 0.85
