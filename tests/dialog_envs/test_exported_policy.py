import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import ARS, QRDQN, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env

import dialog_envs
from dialog_envs import ExportedPolicy
from reward_wrappers import SeqPrd

ENV_ID = "MultiWOZ-v0"


@pytest.mark.parametrize("algorithm", [A2C, PPO, TRPO, MaskablePPO, DQN, QRDQN, ARS])
def test_saved_export_selects_the_actions_of_its_model(algorithm, tmp_path):
    options = {"buffer_size": 10, "policy_kwargs": {"net_arch": [8]}} if algorithm in (DQN, QRDQN) else {}
    model = algorithm("MlpPolicy", gym.make(ENV_ID), seed=0, **options)
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    ExportedPolicy.from_model(model).save(tmp_path / "policy.safetensors")
    exported = ExportedPolicy.load(tmp_path / "policy.safetensors")

    envs = gym.make_vec(ENV_ID, 60)
    observations, masks = envs.reset(seed=0)[0], envs.action_masks()
    expected, _ = model.predict(
        observations, deterministic=True, **{"action_masks": masks} if algorithm is MaskablePPO else {}
    )
    assert len(set(expected)) > 1
    np.testing.assert_equal(exported.predict(observations, action_masks=masks)[0], expected)
    assert exported.predict(observations[0], action_masks=masks[0])[0] == expected[0]


@pytest.mark.parametrize(
    ("make_model", "message"),
    [
        (lambda env: RecurrentPPO("MlpLstmPolicy", env), "plain MLP"),
        (lambda env: PPO("MlpPolicy", env, policy_kwargs={"activation_fn": torch.nn.GELU}), "not GELU"),
        (lambda env: PPO("MlpPolicy", dialog_envs.BoxActions(env)), "discrete"),
    ],
)
def test_unsupported_model_is_rejected(make_model, message):
    with pytest.raises(ValueError, match=message):
        ExportedPolicy.from_model(make_model(gym.make(ENV_ID)))


@pytest.fixture
def policy_path(tmp_path):
    ExportedPolicy.from_model(PPO("MlpPolicy", gym.make(ENV_ID))).save(tmp_path / "policy.safetensors")
    return tmp_path / "policy.safetensors"


def test_save_does_not_overwrite_by_default(policy_path):
    with pytest.raises(FileExistsError):
        ExportedPolicy.load(policy_path).save(policy_path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-9], "damaged"),
        (lambda content: b"", "damaged"),
        (lambda content: content.replace(b't\\": 2', b't\\": 9'), "checksum"),
    ],
)
def test_damaged_file_is_rejected(policy_path, damage, message):
    policy_path.write_bytes(damage(policy_path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        ExportedPolicy.load(policy_path)


def test_newer_format_is_rejected(policy_path, monkeypatch):
    policy = ExportedPolicy.load(policy_path)
    with monkeypatch.context() as patch:
        patch.setattr("dialog_envs.exported_policy.FORMAT_VERSION", 9)
        policy.save(policy_path, overwrite=True)
    with pytest.raises(ValueError, match="newer"):
        ExportedPolicy.load(policy_path)


@pytest.mark.parametrize(
    "make_env",
    [
        lambda: gym.make(ENV_ID, patience=3, render_mode="ansi"),
        lambda: SeqPrd(dialog_envs.make_sb3_vec(ENV_ID, 2, patience=3)),
        lambda: make_vec_env(ENV_ID, 2, env_kwargs={"patience": 3}),
    ],
)
def test_export_records_training_env_and_options(make_env, tmp_path):
    ExportedPolicy.from_model(PPO("MlpPolicy", make_env())).save(tmp_path / "policy.safetensors")
    policy = ExportedPolicy.load(str(tmp_path / "policy.safetensors"))
    assert (policy.env_id, policy.env_options) == (ENV_ID, {"patience": 3})


def test_export_records_no_env_if_an_option_is_not_json_data():
    env = gym.make("DesignWorld-v0", w2=0.5, partner=dialog_envs.random_policy("DesignWorld-v0"))
    model = PPO("MlpPolicy", env)
    assert ExportedPolicy.from_model(model).env_id is None
    assert ExportedPolicy.from_model(model, "DesignWorld-v0", {"w2": 0.5}).env_options == {"w2": 0.5}
