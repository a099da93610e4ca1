"""Seeds and `np_random` in every form of env."""

import contextlib
import copy
import json

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialog_envs

ENV_ID = "DesignWorld-v0"


def serialize_goals(envs):
    return [json.dumps(envs.goal(index), sort_keys=True) for index in range(getattr(envs, "num_envs", 1))]


def collect_goals(constructor, env_id, count, seed):
    if constructor == "make_sb3_vec":
        envs = dialog_envs.make_sb3_vec(env_id, count, seed=seed)
        envs.reset()
    else:
        envs = gym.make_vec(env_id, count)
        envs.reset(seed=seed)
    return serialize_goals(envs)


@pytest.mark.parametrize("env_id", ["MultiWOZ-v0", "MultiWOZConvLab-v0", ENV_ID, "GuessWhat-v0"])
@pytest.mark.parametrize("constructor", ["make_sb3_vec", "make_vec"])
def test_adjacent_seeds_give_independent_goals(constructor, env_id):
    first, second = (set(collect_goals(constructor, env_id, 64, seed)) for seed in (0, 1))
    assert len(first & second) <= 6


@given(st.integers(0, 2**64 - 1))
def test_row_equals_single_env_with_seed_sequence_state(seed):
    env, expected = gym.make(ENV_ID), []
    row_seeds = np.random.SeedSequence(seed).generate_state(3, np.uint64).tolist()
    for row_seed in row_seeds:
        env.reset(seed=row_seed)
        expected += serialize_goals(env)
    for constructor in ("make_sb3_vec", "make_vec"):
        assert collect_goals(constructor, ENV_ID, 3, seed) == expected
        assert collect_goals(constructor, ENV_ID, 3, row_seeds) == expected


@pytest.mark.parametrize("constructor", ["make_sb3_vec", "make_vec"])
def test_none_in_seed_list_draws_a_random_seed(constructor):
    first, second = (collect_goals(constructor, ENV_ID, 3, [5, None, None]) for _ in range(2))
    assert first[0] == second[0]
    assert len({*first[1:], *second[1:]}) == 4


@pytest.mark.parametrize("constructor", ["make_sb3_vec", "make_vec"])
@pytest.mark.parametrize("seed", [[1, 2], [1, 2, -3], -1, 0.5, "1"])
def test_invalid_seed_raises(constructor, seed):
    with pytest.raises((ValueError, TypeError), match="seed"):
        collect_goals(constructor, ENV_ID, 3, seed)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning", "ignore:.*fork.*:RuntimeWarning")
def test_forked_unseeded_envs_draw_different_goals():
    env = gym.make(ENV_ID)
    with contextlib.closing(gym.vector.AsyncVectorEnv([lambda: env] * 2, context="fork")) as envs:
        envs.reset()
        first_goal, second_goal = envs.call("goal")
    assert first_goal != second_goal


@pytest.mark.parametrize(
    "make_env",
    [
        lambda: gym.make(ENV_ID),
        lambda: gym.make_vec(ENV_ID, 2),
        lambda: dialog_envs.make_sb3_vec(ENV_ID, 2),
        lambda: dialog_envs.make_aec(ENV_ID),
    ],
)
def test_copies_of_unseeded_env_draw_different_goals(make_env):
    env = make_env()
    duplicate = copy.deepcopy(env)
    env.reset()
    duplicate.reset()
    assert not set(serialize_goals(env)) & set(serialize_goals(duplicate))


GYMNASIUM_FORMS = pytest.mark.parametrize("make_env", [lambda: gym.make(ENV_ID), lambda: gym.make_vec(ENV_ID, 2)])


@GYMNASIUM_FORMS
def test_assigned_np_random_determines_goals(make_env):
    def collect_two_episodes(generator_seed, is_reset_before):
        env = make_env()
        if is_reset_before:
            env.reset(seed=9)
        env.np_random = np.random.default_rng(generator_seed)
        return [serialize_goals(env) for _ in range(2) if env.reset()]

    expected = collect_two_episodes(1, is_reset_before=False)
    assert expected[0] != expected[1]
    assert collect_two_episodes(1, is_reset_before=True) == expected
    assert collect_two_episodes(2, is_reset_before=False) != expected


@GYMNASIUM_FORMS
def test_np_random_seed_reproduces_unseeded_env(make_env):
    env, replica = make_env(), make_env()
    env.reset()
    replica.reset(seed=env.np_random_seed)
    assert serialize_goals(replica) == serialize_goals(env)


@GYMNASIUM_FORMS
def test_reading_np_random_does_not_change_goals(make_env):
    env, reference = make_env(), make_env()
    for target_env in (env, reference):
        target_env.reset(seed=3)
    env.np_random.random()
    for target_env in (env, reference):
        target_env.reset()
    assert serialize_goals(env) == serialize_goals(reference)
