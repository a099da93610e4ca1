"""Joint training with SB3 algorithms."""

import itertools

import numpy as np
import pytest
from sb3_contrib import ARS, TRPO, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.vec_env import VecEnvWrapper, VecNormalize

import dialog_envs
from dialog_envs import BoxActions
from dialog_envs.designworld.together import train_together
from tests.support.designworld_oracle import ID
from tests.support.sizes import JIT


@pytest.mark.skipif(not JIT, reason="runs tens of thousands of dialogs")
def test_two_ppo_agents_learn_to_negotiate():
    def make_model(envs, seed):
        settings = {"n_steps": 32, "batch_size": 512, "n_epochs": 4, "gae_lambda": 0.8, "ent_coef": 0.15}
        normalized = VecNormalize(envs, norm_obs=False)
        return PPO("MlpPolicy", normalized, 3e-3, policy_kwargs={"net_arch": [64]}, seed=seed, **settings)

    first, second = train_together(make_model, 40_000, n_envs=32)
    assert (
        dialog_envs.evaluate(first, ID, 2000, partner=second).mean_return > 29
    )  # Always accepting gives less than 26.


@pytest.mark.parametrize("algorithm", [MaskablePPO, RecurrentPPO])
def test_no_rollout_is_lost_between_rounds(algorithm):
    def make_model(envs, seed):
        policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
        sizes = {"lstm_hidden_size": 4} if algorithm is RecurrentPPO else {}
        return algorithm(policy, envs, n_steps=8, batch_size=16, n_epochs=1, policy_kwargs=sizes, seed=seed)

    for model in train_together(make_model, 64, n_envs=2, frames_per_round=20):
        assert (model.num_timesteps, model._n_updates) == (64, 4)


def test_models_alternate_and_schedules_span_the_whole_run():
    log = []

    class LoggingDQN(DQN):
        def _on_step(self):
            super()._on_step()
            log.append((self.env.task.seat, self.exploration_rate))

    def make_model(envs, seed):
        return LoggingDQN("MlpPolicy", envs, exploration_fraction=1, exploration_final_eps=0, train_freq=1, seed=seed)

    models = train_together(make_model, 40, n_envs=1, frames_per_round=10)
    assert [seat for seat, _ in log] == ([0] * 10 + [1] * 10) * 4
    assert [rate for seat, rate in log if seat == 1] == pytest.approx([1 - frame / 40 for frame in range(1, 41)])
    assert [model.replay_buffer.size() for model in models] == [40, 40]


class FrameLog(VecEnvWrapper):
    """Appends the player's index to `seats` once for each frame."""

    def __init__(self, envs, seats):
        super().__init__(envs)
        self.seats = seats

    def reset(self):
        return self.venv.reset()

    def step_wait(self):
        self.seats += [self.venv.task.seat] * self.num_envs
        return self.venv.step_wait()


SMALL_MODELS = {
    "ARS": lambda envs, **settings: ARS("LinearPolicy", envs, n_delta=2, n_eval_episodes=8, **settings),
    "A2C": lambda envs, **settings: A2C("MlpPolicy", envs, n_steps=10, **settings),
    "TRPO": lambda envs, **settings: TRPO(
        "MlpPolicy", envs, n_steps=20, batch_size=160, n_critic_updates=1, **settings
    ),
    "DQN": lambda envs, **settings: DQN("MlpPolicy", envs, train_freq=10, buffer_size=2000, **settings),
    "SAC": lambda envs, **settings: SAC(
        "MlpPolicy", BoxActions(envs), train_freq=20, buffer_size=2000, policy_kwargs={"net_arch": [8]}, **settings
    ),
}


@pytest.mark.parametrize("algorithm", SMALL_MODELS)
def test_train_together_runs_requested_frames_and_rounds(algorithm):
    seats, progress = [], []

    def get_learning_rate(progress_remaining):
        progress.append(progress_remaining)
        return 1e-3

    def make_model(envs, seed):
        schedule = get_learning_rate if envs.task.seat == 0 else 1e-3
        return SMALL_MODELS[algorithm](FrameLog(envs, seats), learning_rate=schedule, seed=seed, device="cpu")

    models = train_together(make_model, frames=2000, n_envs=8, frames_per_round=500, max_actions=10)
    longest_rollout = 4 * 10 * 8  # of ARS: candidates × steps × envs
    for seat, model in enumerate(models):
        assert 2000 <= seats.count(seat) == model.num_timesteps < 2000 + longest_rollout
    round_lengths = [len(list(frames)) for _, frames in itertools.groupby(seats)]
    assert all(500 <= length < 500 + longest_rollout for length in round_lengths[:4])
    assert progress == sorted(progress, reverse=True)
    assert progress[-1] == pytest.approx(0, abs=longest_rollout / 2000)


def test_train_together_adds_frames_to_a_trained_model():
    def make_model(envs, seed):
        model = A2C("MlpPolicy", envs, n_steps=5, seed=seed)
        model.num_timesteps = 1000  # as after `A2C.load`
        return model

    assert [model.num_timesteps for model in train_together(make_model, 20, n_envs=2)] == [1020, 1020]


def test_train_together_rejects_a_model_on_other_envs():
    with pytest.raises(ValueError, match="must return a model on envs"):
        train_together(lambda envs, seed: A2C("MlpPolicy", dialog_envs.make_sb3_vec(ID, 1)), 10)


def test_partner_receives_its_own_normalized_observations():
    minima = []

    class LoggingA2C(A2C):
        def predict(self, observation, **arguments):  # A2C calls this only as a partner.
            minima.append(observation.min())
            original = self.get_vec_normalize_env().unnormalize_obs(observation)[np.abs(observation) < 10]
            np.testing.assert_allclose(original, original.round(), atol=1e-4)
            return super().predict(observation, **arguments)

    train_together(
        lambda envs, seed: LoggingA2C("MlpPolicy", VecNormalize(envs), seed=seed), 80, float_observations=True
    )
    assert min(minima) < 0
