import itertools

import numpy as np
import pytest
import torch

from reward_wrappers import Demonstrations, OffGAN, SeqAvg, SeqPrd
from reward_wrappers.frozen.fitting import select_held_out_steps
from reward_wrappers.frozen.settings import FitSettings
from reward_wrappers.frozen.training import Trainer, apply_gates, select_active_levels
from reward_wrappers.kernels import layers
from tests.support import toy_env


def make_trainer(rows, levels, **settings):
    actions = np.arange(len(rows)) % len(levels)
    return Trainer(rows, actions, np.arange(len(rows)) < 10, np.array(levels), FitSettings(**settings))


@pytest.mark.parametrize(
    ("reward", "kind"), [(SeqPrd, "floats"), (SeqAvg, "discrete"), (OffGAN, "multi"), (OffGAN, "floats")]
)
def test_fitted_model_prefers_correct_action_in_new_episodes(reward, kind):
    model = reward.fit(
        toy_env.Cue(kind), toy_env.record_demonstrations(kind), action_levels=toy_env.LEVELS, updates=100
    )
    env, test_set = reward(toy_env.Cue(kind), model=model), toy_env.record_demonstrations(kind, episodes=10, seed=1)
    for shift in range(toy_env.N_ACTIONS):
        scores = env.level_scores(test_set.observations, (test_set.actions + shift) % toy_env.N_ACTIONS)["score"]
        assert scores.mean() > 0.8 if shift == 0 else scores.mean() < 0.7


@pytest.mark.parametrize("levels", [toy_env.LEVELS, [[action] for action in range(6)]])
def test_compiled_scorer_equals_torch_model(levels):
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.random((40, 9)) < 0.4, rng.normal(7, 3, (40, 2))]).astype(np.float32)
    trainer = make_trainer(rows, levels, updates=10)
    trainer.run()
    with torch.no_grad():
        states = trainer.autoencoder.encoder(trainer.get_inputs(torch.arange(40)))[0]
        expected = apply_gates(trainer.discriminator(states, trainer.actions).sigmoid().T, 3.0).numpy()
    actual = layers.compute_level_rewards(rows, trainer.actions.numpy(), *trainer.export(), np.ones(11, bool), 3.0)
    assert expected.std(axis=0).min() > 1e-3
    np.testing.assert_allclose(actual, expected, atol=2e-4)


def test_seed_determines_fit_even_in_inference_mode(demonstrations):
    first = SeqPrd.fit(toy_env.Cue(), demonstrations, updates=3, seed=5)
    with torch.inference_mode():
        repeated, other = (SeqPrd.fit(toy_env.Cue(), demonstrations, updates=3, seed=seed) for seed in (5, 6))
    assert (first.discriminator == repeated.discriminator).all()
    assert (first.discriminator != other.discriminator).any()


def test_training_activates_one_level_then_two_then_all():
    stages = [
        {tuple(sorted(select_active_levels(3, progress, index))) for index in range(3)} for progress in (0, 0.2, 0.9)
    ]
    assert stages == [set(itertools.combinations(range(3), count)) for count in (1, 2, 3)]


@pytest.mark.parametrize("disabled", [None, "autoencoder", "generator"])
def test_each_network_trains_unless_disabled(demonstrations, disabled):
    trainer = make_trainer(
        demonstrations.observations, toy_env.LEVELS, updates=6, **({disabled: False} if disabled else {})
    )
    weights = {
        "encoder": trainer.autoencoder.encoder.hidden.weight,
        "autoencoder": trainer.autoencoder.classifiers[2].weight,
        "generator": trainer.generator.actions[0].weight,
        "discriminator": trainer.discriminator.joint.weight,
    }
    before = {name: weight.clone() for name, weight in weights.items()}
    trainer.run()
    unchanged_names = [name for name, weight in weights.items() if torch.equal(weight, before[name])]
    assert unchanged_names == ([disabled] if disabled else [])


def test_whole_episodes_are_held_out(demonstrations):
    is_held_out = select_held_out_steps(demonstrations, FitSettings(held_out=0.2)).reshape(100, 3)
    assert is_held_out.all(axis=1).sum() == is_held_out.any(axis=1).sum() == 20


def test_fit_needs_at_least_two_steps():
    two_steps = {"observations": np.eye(8, dtype=np.int8)[:2], "actions": [0, 1], "dones": [False, True]}
    assert SeqPrd.fit(toy_env.Cue(), two_steps, updates=2).about["held_out_steps"] == 1
    with pytest.raises(ValueError, match="at least two steps"):
        SeqPrd.fit(toy_env.Cue(), Demonstrations(np.zeros((1, 8)), [0]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"updates": 0}, "updates"),
        ({"held_out": 1}, "held_out"),
        ({"generator": False, "mismatched": False}, "no negatives"),
        ({"generator": "no"}, "generator must be True or False"),
        ({"action_levels": [[0, 0, 0]]}, r"shape \(6, 3\)"),
    ],
)
def test_invalid_settings_raise(demonstrations, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SeqPrd.fit(toy_env.Cue(), demonstrations, **settings)


def test_model_fitted_with_numpy_scalar_settings_can_be_saved(demonstrations, tmp_path):
    model = OffGAN.fit(toy_env.Cue(), demonstrations, updates=1, held_out=np.float32(0.25), calibrate=np.False_)
    model.save(tmp_path / "model.safetensors")
    settings = OffGAN(toy_env.Cue(), model=tmp_path / "model.safetensors").model.about["settings"]
    assert (settings["held_out"], settings["calibrate"]) == (0.25, False)
