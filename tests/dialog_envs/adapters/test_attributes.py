"""The `info` keys, attributes and specs that Gymnasium, SB3 and Minari rely on."""

import dataclasses
import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec

import dialog_envs
import haggling  # noqa: F401
from dialog_envs.guesswhat import simulate_games

EVERY_ENV = pytest.mark.parametrize("env_id", dialog_envs.env_ids())
MINARI_SCRIPT = """
import gymnasium as gym, minari, dialog_envs
from reward_wrappers import SeqPrd
for env_id in ("MultiWOZ-v0", "DesignWorld-v0", "GuessWhat-v0"):
    env, expert = minari.DataCollector(SeqPrd(gym.make(env_id)), record_infos=True), dialog_envs.expert(env_id)
    (observation, _), terminated = env.reset(seed=0), False
    while not terminated:
        observation, _, terminated, _, info = env.step(int(expert.predict(observation)[0]))
    dataset = env.create_dataset("dialog/" + env_id.lower())
    assert dataset[0].infos["is_success"].tolist() == [False] * len(dataset[0]) + [info["is_success"]]
    assert isinstance(dataset.recover_environment(), SeqPrd)
"""


@EVERY_ENV
def test_truncated_episode_reports_is_success(env_id):
    env = gym.make(env_id, max_episode_steps=1)
    env.reset(seed=0)
    _, _, terminated, truncated, info = env.step(1)
    assert truncated and not terminated
    assert info["is_success"] is False


def test_make_vec_applies_max_episode_steps():
    envs = gym.make_vec("GuessWhat-v0", 4, max_episode_steps=2)
    envs.reset(seed=0)
    truncations = [envs.step(np.zeros(4, np.int64))[3].tolist() for _ in range(2)]
    assert truncations == [[False] * 4, [True] * 4]


@EVERY_ENV
def test_info_keys_and_types_are_constant_and_final_values_do_not_persist(env_id):
    env, expert, layouts = gym.make(env_id), dialog_envs.expert(env_id), set()
    for seed in range(3):
        (observation, info), terminated = env.reset(seed=seed), False
        while not terminated:
            assert not any(info[key] for key in env.task.final_info)
            layouts.add(frozenset((key, type(value)) for key, value in info.items()))
            observation, _, terminated, _, info = env.step(expert.predict(observation)[0])
        layouts.add(frozenset((key, type(value)) for key, value in info.items()))
    assert len(layouts) == 1


def test_minari_records_infos_and_recovers_env(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    # Minari loads JAX, whose threads are unsafe in a test process that forks.
    result = subprocess.run([sys.executable, "-c", MINARI_SCRIPT], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@EVERY_ENV
def test_assigning_any_option_raises(env_id):
    env = gym.make(env_id)
    targets = [env.task, env, gym.make_vec(env_id, 2), dialog_envs.make_sb3_vec(env_id, 2)]
    for field in dataclasses.fields(env.task):
        for target in targets:
            with pytest.raises(AttributeError, match=f"option {field.name} is read-only"):
                setattr(target, field.name, 2)
        with pytest.raises(AttributeError, match=f"option {field.name} is read-only"):
            gym.Wrapper(env).set_wrapper_attr(field.name, 2)


def test_other_ineffective_assignments_raise():
    envs, sb3_envs = gym.make_vec("MultiWOZ-v0", 2), dialog_envs.make_sb3_vec("MultiWOZ-v0", 2)
    for vector_env in (envs, sb3_envs):
        with pytest.raises(AttributeError, match="patience"):
            vector_env.set_attr("patience", 2)
        with pytest.raises(ValueError, match="render_style"):
            vector_env.render_style = "french"
    with pytest.raises(AttributeError, match="autoreset_mode"):
        envs.autoreset_mode = gym.vector.AutoresetMode.DISABLED


@pytest.mark.parametrize("name", ["goal", "transcript", "heading", "action_masks", "render"])
def test_methods_are_bound_to_each_env(name):
    options, seeds = {"id": "MultiWOZ-v0", "render_mode": "ansi"}, [0, 1, 2]
    reference = gym.make_vec(num_envs=3, vectorization_mode="sync", **options)
    envs, sb3_envs = gym.make_vec(num_envs=3, **options), dialog_envs.make_sb3_vec(n_envs=3, seed=seeds, **options)
    reference.reset(seed=seeds), envs.reset(seed=seeds), sb3_envs.reset()
    expected = list(reference.call(name))
    np.testing.assert_equal(list(envs.call(name)), expected)
    np.testing.assert_equal([method() for method in sb3_envs.get_attr(name)], expected)
    np.testing.assert_equal(sb3_envs.env_method(name, indices=[-1, 0]), [expected[2], expected[0]])


@pytest.mark.parametrize("name", ["action_names", "observation_space", "action_space", "render_mode"])
def test_get_attr_returns_values_of_single_envs(name):
    expected = [getattr(gym.make("GuessWhat-v0"), name)] * 2
    assert list(gym.make_vec("GuessWhat-v0", 2).get_attr(name)) == expected
    assert dialog_envs.make_sb3_vec("GuessWhat-v0", 2).get_attr(name) == expected


def test_method_of_whole_vector_env_cannot_be_called_by_index():
    with pytest.raises(AttributeError, match="whole vector env"):
        dialog_envs.make_sb3_vec("MultiWOZ-v0", 2).env_method("reset", indices=0)


def test_get_attr_spec_includes_env_options():
    spec = dialog_envs.make_sb3_vec("MultiWOZ-v0", 2, error_rate=0.25, max_episode_steps=7).get_attr("spec")[0]
    env = gym.make(spec)
    assert (env.unwrapped.task.error_rate, env.spec.max_episode_steps) == (0.25, 7)
    assert gym.spec("MultiWOZ-v0").kwargs.keys() == {"task"}


def test_spec_with_path_option_serializes_to_json(tmp_path):
    env = gym.make("GuessWhat-v0", scenes=simulate_games(1))
    env.reset(seed=0)
    (tmp_path / "scenes.jsonl").write_text(json.dumps(env.goal()["scene"]))
    spec = gym.make("GuessWhat-v0", scenes=tmp_path / "scenes.jsonl").spec
    assert gym.make(EnvSpec.from_json(spec.to_json())).task.scenes == str(tmp_path / "scenes.jsonl")
