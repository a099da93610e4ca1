import pytest
import torch
from stable_baselines3.common.torch_layers import FlattenExtractor

import dialog_envs
from dialog_bench import algorithms
from dialog_bench.training.resolution import resolve_spec

ENV_ID = "MultiWOZ-v0"


def test_registry_contains_all_supported_algorithms():
    expected = "A2C PPO DQN SAC TD3 DDPG MaskablePPO RecurrentPPO QRDQN TRPO ARS TQC CrossQ"
    assert {name: cls.__name__ for name, cls in algorithms.ALGORITHMS.items()} == {
        name: name for name in expected.split()
    }


def test_json_settings_are_converted_to_sb3_objects():
    policy_kwargs = {"features_extractor_class": "FlattenExtractor", "activation_fn": "ELU"}
    spec = resolve_spec(ENV_ID, "DQN", learning_rate="lin_0.4", train_freq=[3, "step"], policy_kwargs=policy_kwargs)
    model = algorithms.build_model(spec, dialog_envs.make_sb3_vec(ENV_ID, 1))
    assert model.lr_schedule(0.25) == pytest.approx(0.1)
    assert model.train_freq.frequency == 3
    assert (model.policy.features_extractor_class, model.policy.activation_fn) == (FlattenExtractor, torch.nn.ELU)
    assert spec.settings["policy_kwargs"]["activation_fn"] == "ELU"


@pytest.mark.parametrize(
    ("algorithm", "name", "value"),
    [
        ("ARS", "alive_bonus_offset", -0.5),
        ("DQN", "max_grad_norm", 0.5),
        ("DQN", "gradient_steps", -1),
        ("PPO", "clip_range", "lin_0.2"),
        ("PPO", "target_kl", None),
        ("SAC", "ent_coef", 0.1),
    ],
)
def test_setting_of_the_annotated_type_is_accepted(algorithm, name, value):
    assert resolve_spec(ENV_ID, algorithm, **{name: value}).settings[name] == value


@pytest.mark.parametrize(
    ("algorithm", "name", "value"),
    [
        ("PPO", "gamma", 1.5),
        ("PPO", "ent_coef", "lin_0.1"),
        ("PPO", "learning_rate", "lin_fast"),
        ("PPO", "n_steps", 2.5),
        ("PPO", "target_kl", "low"),
        ("PPO", "normalize_advantage", 1),
        ("DQN", "tau", "lin_0.5"),
        ("DQN", "replay_buffer_class", "Missing"),
        ("TD3", "action_noise", "high"),
    ],
)
def test_invalid_setting_is_rejected_with_its_name_and_value(algorithm, name, value):
    with pytest.raises((TypeError, ValueError), match=rf"{name}.*{value}"):
        resolve_spec(ENV_ID, algorithm, **{name: value})


def test_setting_that_the_run_would_replace_is_rejected():
    spec = resolve_spec(ENV_ID, "WDQN", replay_buffer_class="ReplayBuffer")
    with pytest.raises(ValueError, match="sets replay_buffer_class"):
        algorithms.build_model(spec, dialog_envs.make_sb3_vec(ENV_ID, 1), replay_buffer_class=object)
