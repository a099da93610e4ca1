import numpy as np
import pytest
import torch

import dialog_envs
from dialog_bench import algorithms, presets, warm_start
from dialog_bench.training import trainer
from dialog_bench.training.resolution import resolve_spec
from dialog_envs.adapters.sb3_env import DialogVecEnv
from reward_wrappers import GAIL, REWARDS, Transitions

ENV_ID = "MultiWOZ-v0"
ENV_IDS = ["DesignWorld-v0", "MultiWOZ-v0", "MultiWOZConvLab-v0", "GuessWhat-v0", "GuessWhatNonCoop-v0"]
SMALL_SETTINGS = {
    "n_steps": 8,
    "batch_size": 16,
    "learning_starts": 8,
    "buffer_size": 100,
    "train_freq": 4,
    "gradient_steps": 1,
    "n_delta": 2,
    "n_top": 1,
    "n_eval_episodes": 2,
    "n_epochs": 1,
}


def assert_preset_trains(env_id, preset, reward="Vanilla", **overrides):
    parameters = algorithms.get_parameters(algorithms.ALGORITHMS[presets.get_preset(env_id, preset)["algorithm"]])
    settings = {name: value for name, value in SMALL_SETTINGS.items() if name in parameters}
    if "train_freq" in parameters:  # off-policy: n_steps is the length of the return
        del settings["n_steps"]
    sizes = {"frames": 48, "n_envs": 2, "eval_episodes": 2, "cloning_epochs": 1}
    spec = resolve_spec(env_id, preset, reward, **sizes, **settings, **overrides)
    model, run, is_finished = trainer.train_model(spec)
    assert type(model) is algorithms.ALGORITHMS[spec.algorithm]
    assert is_finished and run.final["frames"] >= 48
    assert model._n_updates > 0
    assert all(torch.isfinite(weights).all() for weights in model.policy.parameters())


@pytest.mark.parametrize("algorithm", ["A2C", "ARS"])
def test_frames_count_env_steps(algorithm, monkeypatch):
    step_sizes, step_wait = [], DialogVecEnv.step_wait
    monkeypatch.setattr(DialogVecEnv, "step_wait", lambda envs: step_sizes.append(envs.num_envs) or step_wait(envs))
    run = trainer.train_model(resolve_spec(ENV_ID, algorithm, frames=3000, eval_episodes=2)).run
    assert 3000 <= run.final["frames"] == pytest.approx(sum(step_sizes), rel=0.3)


@pytest.mark.parametrize("reward", REWARDS)
@pytest.mark.parametrize("algorithm", algorithms.ALGORITHMS)
def test_every_algorithm_trains_with_every_reward(algorithm, reward, demonstrations_path):
    assert_preset_trains(ENV_ID, algorithm, reward, demonstrations=demonstrations_path)


@pytest.mark.parametrize(("env_id", "preset"), [(env, name) for env in ENV_IDS for name in presets.list_presets(env)])
def test_every_preset_trains_on_its_env(env_id, preset):
    assert_preset_trains(env_id, preset)


@pytest.mark.parametrize("reward", ["SeqPrd", "GAIL"])
def test_wdqn_trains_on_saved_demonstrations(reward, demonstrations_path):
    assert_preset_trains(ENV_ID, "WDQN", reward, demonstrations=demonstrations_path)


@pytest.mark.parametrize("algorithm", ["PPO", "DQN", "ARS", "SAC"])
def test_stop_condition_ends_training_with_a_final_evaluation(algorithm):
    answers = iter([False] * 5 + [True])
    spec = resolve_spec(ENV_ID, algorithm, frames=10**9, n_envs=2, eval_episodes=2)
    _, run, is_finished = trainer.train_model(spec, should_stop=lambda: next(answers))
    assert not is_finished
    assert len(run.curve) == 2
    assert 0 < run.final["frames"] <= 10


def test_gail_with_dialog_payment_gives_each_demonstration_dialog_its_own_mean(demonstrations_path):
    envs = dialog_envs.make_sb3_vec(ENV_ID, 2)
    demonstrations = warm_start.load_demonstrations(envs, demonstrations_path)
    wrapper = GAIL(
        envs, pay="dialog", form="sum", weight=1, task_weight=0, center=False, demonstrations=demonstrations_path
    )
    rewards, dones = trainer.relabel_rewards(demonstrations, wrapper)["rewards"], demonstrations["dones"]
    arrays = [demonstrations[name] for name in ("observations", "actions", "next_observations")]
    scores = wrapper.score(Transitions(*arrays, dones, dones, np.zeros(len(dones), int)))
    expected = [dialog_scores.mean() for dialog_scores in np.split(scores, np.flatnonzero(dones)[:-1] + 1)]
    assert len(set(expected)) == 10
    assert rewards[dones] == pytest.approx(expected, rel=1e-5)
    assert not rewards[~dones].any()
    assert not wrapper.frozen
