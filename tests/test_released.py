"""Files that release 0.1.0 wrote still open, and they and the envs give the released results."""

import hashlib
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import DQN

from dialog_bench import runs
from dialog_bench.reporting import collection
from dialog_envs import ExportedPolicy
from dialog_envs.guesswhat import LearnedDeceiver
from reward_wrappers import AIRL, Demonstrations, OffGAN, Transitions

DIRECTORY = Path(__file__).parent / "released" / "0.1.0"
EXPECTED = json.loads((DIRECTORY / "expected.json").read_text())
DEMONSTRATIONS_PATH = DIRECTORY / "demonstrations.safetensors"


def compute_trajectory_digest(env_id, **options):
    envs, digest = gym.make_vec(env_id, 8, **options), hashlib.sha256()
    envs.reset(seed=list(range(8)))
    for step in range(100):
        legal = [np.flatnonzero(mask) for mask in envs.action_masks()]
        observations, rewards, terminated, _, _ = envs.step([each[step * 37 % len(each)] for each in legal])
        bits = observations if observations.dtype == np.int8 else observations[:0]  # floats differ between CPUs
        acts = [(turn.speaker, turn.acts) for turn in envs.transcript(0)]  # The English is not part of the dynamics.
        digest.update(repr((bits.tolist(), rewards.round(4).tolist(), terminated.tolist(), acts)).encode())
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("env_id", EXPECTED["trajectories"])
def test_trajectory_equals_released_trajectory(env_id):
    assert compute_trajectory_digest(env_id) == EXPECTED["trajectories"][env_id]


def test_user_options_change_trajectory_only_when_enabled():
    frozen = EXPECTED["trajectories"]["MultiWOZ-v0"]
    assert compute_trajectory_digest("MultiWOZ-v0", error_rate=0, patience=20, max_slots=None, domains=None) == frozen
    for option in ({"error_rate": 0.15}, {"patience": 10}, {"max_slots": 1}, {"domains": ["hotel"]}):
        assert compute_trajectory_digest("MultiWOZ-v0", **option) != frozen


def test_released_demonstrations_load_with_their_actions():
    assert Demonstrations.read(gym.make("DesignWorld-v0"), DEMONSTRATIONS_PATH).actions.tolist() == EXPECTED["actions"]


@pytest.mark.parametrize("reward", [AIRL, OffGAN])
def test_released_reward_model_gives_released_scores(reward):
    name, demonstrations = reward.__name__.lower(), Demonstrations.load(DEMONSTRATIONS_PATH)
    steps = Transitions(*demonstrations.get_arrays().values(), demonstrations.dones, np.zeros(len(demonstrations), int))
    scores = reward(gym.make("DesignWorld-v0"), model=DIRECTORY / f"{name}.safetensors").score(steps)
    assert scores[:4] == pytest.approx(EXPECTED[name], abs=1e-5)


def test_released_sweep_run_and_export_give_released_actions():
    (run,), omitted_runs = collection.collect_runs([DIRECTORY / "sweep"])
    assert (round(run.final["mean_return"], 2), omitted_runs) == (30.57, [])
    observations = Demonstrations.load(DEMONSTRATIONS_PATH).observations
    for policy in (
        runs.load_model(DIRECTORY / "sweep" / run.spec.name),
        ExportedPolicy.load(DIRECTORY / "policy.safetensors"),
    ):
        assert policy.predict(observations, deterministic=True)[0].tolist() == EXPECTED["policy"]


def test_released_deceiver_gives_released_probabilities():
    deceiver = LearnedDeceiver.load(DIRECTORY / "deceiver.safetensors")
    view = np.ones((1, deceiver.observation_size), np.float32)
    assert deceiver.compute_probabilities(view)[0] == pytest.approx(EXPECTED["deceiver"], abs=1e-5)


def test_model_zip_with_rescoring_buffer_loads_and_scores_as_released():
    model, demonstrations = DQN.load(DIRECTORY / "model.zip"), Demonstrations.load(DEMONSTRATIONS_PATH)
    expected = EXPECTED["rescoring_model"]
    assert model.predict(demonstrations.observations, deterministic=True)[0].tolist() == expected["actions"]
    rewards = model.replay_buffer.rescorer(*demonstrations.get_arrays().values())
    assert rewards[:4] == pytest.approx(expected["rewards"], abs=1e-6)
