"""The contracts of every registered env, including the example task."""

import copy
import itertools
import pickle
import random
import warnings

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common import env_checker as sb3_checker
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import dialog_envs
import haggling  # noqa: F401

pytestmark = pytest.mark.parametrize("env_id", dialog_envs.env_ids())


def sample_mixed_actions(expert, observations, n_actions, generator):
    """Half expert and half random, so that every kind of termination occurs."""
    expert_actions = expert.predict(observations)[0]
    return np.where(
        generator.random(expert_actions.shape) < 0.5,
        expert_actions,
        generator.integers(n_actions, size=expert_actions.shape),
    )


def step_randomly(env, steps, seed=0):
    generator, trace = np.random.default_rng(seed), []
    for _ in range(steps):
        trace.append(env.step(int(generator.integers(env.action_space.n))))
        if trace[-1][2]:
            trace.append(env.reset())
    return trace


def make_reset_env(env_id, seed=0, **options):
    env = gym.make(env_id, **options)
    env.reset(seed=seed)
    return env


@pytest.mark.parametrize("float_observations", [False, True])
def test_checkers_pass_without_warnings(env_id, float_observations):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id, float_observations=float_observations))
        sb3_checker.check_env(gym.make(env_id, float_observations=float_observations))


@pytest.mark.parametrize("limit", [{}, {"max_episode_steps": 4}], ids=["unlimited", "limited"])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_vector_env_equals_sync_vector_env(env_id, mode, limit):
    native = gym.make_vec(env_id, 5, autoreset_mode=mode, **limit)
    reference = gym.make_vec(env_id, 5, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **limit)
    expert, generator, episode_count = dialog_envs.expert(env_id), np.random.default_rng(0), 0
    actual = native.reset(seed=[7, 8, 9, 10, 11])
    np.testing.assert_equal(actual, reference.reset(seed=7))
    for _ in range(150):
        np.testing.assert_equal(native.action_masks(), np.stack(reference.call("action_masks")))
        actions = sample_mixed_actions(expert, actual[0], native.single_action_space.n, generator)
        actual, expected = native.step(actions), reference.step(actions)
        for infos in (actual[4], expected[4]):
            infos["final_obs"] = list(infos.get("final_obs", []))
        np.testing.assert_equal(actual, expected)
        assert native.observation_space.contains(actual[0])
        episode_count += (actual[2] | actual[3]).sum()
        if mode is AutoresetMode.DISABLED and (done := actual[2] | actual[3]).any():
            with pytest.raises(ResetNeeded, match="has ended"):
                native.step(actions)
            actual = native.reset(options={"reset_mask": done})
            np.testing.assert_equal(actual, reference.reset(options={"reset_mask": done}))
    assert episode_count > 5


@pytest.mark.parametrize("limit", [{}, {"max_episode_steps": 4}], ids=["unlimited", "limited"])
def test_sb3_env_equals_monitored_single_envs(env_id, limit):
    native = dialog_envs.make_sb3_vec(env_id, 5, seed=[3, 4, 5, 6, 7], **limit)
    reference = make_vec_env(env_id, 5, seed=3, env_kwargs=limit)
    expert, generator, episode_count = dialog_envs.expert(env_id), np.random.default_rng(0), 0
    observations = native.reset()
    np.testing.assert_equal(observations, reference.reset())
    assert native.reset_infos == reference.reset_infos
    for _ in range(150):
        np.testing.assert_equal(get_action_masks(native), get_action_masks(reference))
        actions = sample_mixed_actions(expert, observations, native.action_space.n, generator)
        actual, expected = native.step(actions), reference.step(actions)
        for index in np.flatnonzero(actual[2]):
            statistics, monitor_statistics = actual[3][index].pop("episode"), expected[3][index].pop("episode")
            assert (statistics["r"], statistics["l"]) == pytest.approx(
                (monitor_statistics["r"], monitor_statistics["l"]), abs=1e-5
            )
            assert "is_success" in actual[3][index]
            episode_count += 1
        np.testing.assert_equal(actual, expected)
        observations = actual[0]
    assert episode_count > 5
    assert native.env_method("transcript", indices=2) == reference.env_method("transcript", indices=2)
    assert native.env_method("goal") == reference.env_method("goal")


def test_step_returns_new_array_and_flat_info_without_truncation(env_id):
    trace = [step for step in step_randomly(make_reset_env(env_id), 300) if len(step) == 5]
    assert not any(np.shares_memory(first[0], second[0]) for first, second in itertools.pairwise(trace))
    assert not any(truncated for *_, truncated, _ in trace)
    assert any(terminated for _, _, terminated, _, _ in trace)
    for _, reward, terminated, _, info in trace:
        assert type(reward) is float
        assert terminated or info["is_success"] is False
        assert all(type(value) in (bool, int, float) for value in info.values())


def test_observation_and_action_names_are_unique(env_id):
    env = gym.make(env_id)
    assert len(set(env.observation_names)) == env.observation_space.shape[0]
    assert len(set(env.action_names)) == env.action_space.n


def test_float_observations_support_normalization_and_frame_stacking(env_id):
    floats = dialog_envs.make_sb3_vec(env_id, 2, seed=0, float_observations=True)
    first = dialog_envs.make_sb3_vec(env_id, 2, seed=0).reset()
    stacked = VecFrameStack(floats, 2).reset()
    assert stacked.dtype == np.float32
    np.testing.assert_equal(stacked[:, first.shape[1] :], first)
    assert np.isfinite(VecNormalize(floats).reset()).all()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copy_made_mid_episode_continues_identically_and_independently(env_id, clone):
    env = make_reset_env(env_id)
    step_randomly(env, 3)
    duplicate = clone(env)
    assert data_equivalence(step_randomly(env, 60), step_randomly(duplicate, 60), exact=True)

    for envs in (gym.make_vec(env_id, 3), dialog_envs.make_sb3_vec(env_id, 3)):
        envs.reset()
        duplicate = clone(envs)
        for action in range(30):
            actions = np.full(3, action % 3)
            np.testing.assert_equal(envs.step(actions)[:3], duplicate.step(actions)[:3])


def test_goal_sequence_is_independent_of_actions(env_id):
    def collect_goals(action_seed):
        env, generator, goals = make_reset_env(env_id, seed=5), np.random.default_rng(action_seed), []
        for _ in range(8):
            goals.append(env.goal())
            while not env.step(generator.integers(env.action_space.n))[2]:
                pass
            env.reset()
        return goals

    assert collect_goals(0) == collect_goals(1)
    assert len({str(goal) for goal in collect_goals(0)}) > 4


def test_global_generators_and_thread_count_are_unchanged(env_id):
    def get_global_state():
        return pickle.dumps(
            (random.getstate(), np.random.get_state(), torch.get_rng_state().numpy())
        ), torch.get_num_threads()

    before = get_global_state()
    step_randomly(make_reset_env(env_id, seed=None), 30)
    envs = dialog_envs.make_sb3_vec(env_id, 2)
    envs.seed()
    envs.reset()
    dialog_envs.evaluate(dialog_envs.expert(env_id), env_id, episodes=5)
    assert get_global_state() == before


def test_rendering_does_not_change_trajectory(env_id):
    reference = make_reset_env(env_id)
    text, acts = (
        make_reset_env(env_id, render_mode="ansi"),
        make_reset_env(env_id, render_mode="ansi", render_style="acts"),
    )
    image, shapes = make_reset_env(env_id, render_mode="rgb_array"), set()
    for seed in range(6):
        expected = step_randomly(reference, 1, seed)
        for env in (text, acts, image):
            assert data_equivalence(step_randomly(env, 1, seed), expected, exact=True)
        shapes.add(image.render().shape)
        assert all(turn.text in text.render() for turn in reference.transcript())
        assert all(act[0] in acts.render() for turn in reference.transcript() for act in turn.acts)
    assert len(shapes) == 1
    assert image.render().dtype == np.uint8


@pytest.mark.parametrize("action", [-1, 10**6, 2**70, 1.0, np.float32(1), "1", None, True, [0], np.zeros(2, int)])
def test_invalid_action_raises_and_preserves_state(env_id, action):
    env, reference = make_reset_env(env_id), make_reset_env(env_id)
    with pytest.raises((ValueError, TypeError), match=r"[Aa]ction"):
        env.step(action)
    assert data_equivalence(step_randomly(env, 30), step_randomly(reference, 30), exact=True)


@pytest.mark.parametrize("actions", [[0, 0], [[0], [0], [0]], 0, [0, 0, -1], [0, 10**6, 0], [0.0, 1.0, 0.0]])
def test_invalid_action_batch_raises_and_preserves_state(env_id, actions):
    for envs in (gym.make_vec(env_id, 3), dialog_envs.make_sb3_vec(env_id, 3)):
        envs.reset()
        reference = copy.deepcopy(envs)
        with pytest.raises((ValueError, TypeError), match=r"[Aa]ction"):
            envs.step(actions)
        np.testing.assert_equal(envs.step(np.ones(3, int))[:3], reference.step(np.ones(3, int))[:3])


def test_invalid_options_raise_and_preserve_state(env_id):
    with pytest.raises(TypeError, match="Did you mean 'float_observations'"):
        gym.make(env_id, float_observation=True)
    with pytest.raises(ValueError, match="number of envs"):
        dialog_envs.make_sb3_vec(env_id, 0)
    env, reference = make_reset_env(env_id), make_reset_env(env_id)
    with pytest.raises(ValueError, match="Unknown reset option 'colour'"):
        env.reset(seed=9, options={"colour": "red"})
    with pytest.raises(ValueError, match="seed"):
        env.reset(seed=-1)
    assert data_equivalence(step_randomly(env, 30), step_randomly(reference, 30), exact=True)


def test_step_outside_episode_raises_reset_needed(env_id):
    env = gym.make(env_id)
    for call in (lambda: env.step(0), env.action_masks, env.transcript, lambda: gym.make_vec(env_id).step([0])):
        with pytest.raises(ResetNeeded, match="call reset"):
            call()
    observation, _ = env.reset(seed=0)
    expert, done = dialog_envs.expert(env_id), False
    while not done:
        observation, _, done, _, _ = env.step(expert.predict(observation)[0])
    transcript = env.transcript()
    with pytest.raises(ResetNeeded, match="has ended"):
        env.step(0)
    assert env.transcript() == transcript


def test_maskable_ppo_trains_and_logs_episodes(env_id):
    envs = dialog_envs.make_sb3_vec(env_id, 4, seed=0)
    model = MaskablePPO("MlpPolicy", envs, n_steps=64, batch_size=256, n_epochs=1, seed=0).learn(256)
    assert len(model.ep_info_buffer) == len(model.ep_success_buffer) > 0
    assert dialog_envs.evaluate(model, env_id, episodes=3).episodes == 3


def test_expert_return_exceeds_random_policy_return(env_id):
    expert = dialog_envs.evaluate(dialog_envs.expert(env_id), env_id, episodes=100)
    baseline = dialog_envs.evaluate(dialog_envs.random_policy(env_id, seed=0), env_id, episodes=100)
    assert expert.intervals["mean_return"][0] > baseline.intervals["mean_return"][1]


def test_descriptor_records_complete_episodes_in_order(env_id):
    env = gym.make(env_id)
    descriptor = pickle.loads(pickle.dumps(env.reward_descriptor))
    assert descriptor.name == env_id
    assert descriptor.action_levels.shape == (env.action_space.n, 3)
    steps = descriptor.record(episodes=4, seed=2)
    assert steps["dones"].sum() == 4
    observation, _ = env.reset(seed=2)
    for index, action in enumerate(steps["actions"]):
        np.testing.assert_equal(observation, steps["observations"][index])
        observation, reward, done, _, _ = env.step(action)
        np.testing.assert_equal(
            (observation, reward, done),
            tuple(steps[name][index] for name in ("next_observations", "rewards", "dones")),
        )
        if done:
            observation, _ = env.reset()
