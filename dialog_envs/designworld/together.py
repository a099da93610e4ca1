"""Joint training of both players with unmodified Stable-Baselines3 algorithms. Importing this module loads torch."""

import contextlib
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from sb3_contrib import ARS
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from dialog_envs.core import checks
from dialog_envs.core.policies import PolicyRunner
from dialog_envs.core.state import MAX_SEATS, Array
from dialog_envs.designworld.monte_carlo_learning import reject_player_options
from dialog_envs.designworld.policies import hand_written
from dialog_envs.designworld.state import ENV_ID, N_ACTIONS, N_BITS
from dialog_envs.registry import make_sb3_vec


def train_together(
    make_model: Callable[[VecEnv, int], BaseAlgorithm],
    frames: int,
    *,
    n_envs: int = 16,
    frames_per_round: int = 1000,
    seed: int = 0,
    **options: Any,
) -> tuple[BaseAlgorithm, BaseAlgorithm]:
    """Train one model for each player, each as the other's partner, and return them in player order.

    The models learn in alternating rounds. The partner continues to explore, as both agents do in the paper.

    :param make_model: called as `make_model(envs, seed)` for player 0 and then player 1. It may wrap `envs` in a
        reward, `BoxActions` or `VecNormalize`, but in no other wrapper that transforms observations or actions.
    :param frames: the number of frames that each model trains for, rounded up to whole rollouts.
    :param n_envs: the number of envs of each model.
    :param frames_per_round: the length of a model's round, rounded up to whole rollouts.
    :param seed: the seed from which both players' seeds are derived.
    :param options: the options of `DesignWorld-v0`, such as `w2`.
    """
    checks.check_integer("frames", frames, 1)
    checks.check_integer("frames_per_round", frames_per_round, 1)
    reject_player_options(options)
    seeds = np.random.SeedSequence(checks.check_seed(seed)).generate_state(MAX_SEATS).tolist()
    proxies, models = [_PartnerProxy(), _PartnerProxy()], []
    for seat in range(MAX_SEATS):
        envs = make_sb3_vec(ENV_ID, n_envs, seeds[seat], seat=seat, partner=proxies[1 - seat], **options)
        models.append(make_model(envs, seeds[seat]))
        if (model_envs := models[seat].get_env()) is None or model_envs.unwrapped is not envs:
            raise ValueError(f"make_model(envs, seed) must return a model on envs, not on {model_envs!r}.")
    for proxy, model in zip(proxies, models, strict=True):
        proxy.runner = PolicyRunner(model, len(envs.observation_names), N_ACTIONS, deterministic=False)
    final_timesteps = {model: model.num_timesteps + frames for model in models}
    while unfinished := [model for model in models if model.num_timesteps < final_timesteps[model]]:
        for model in unfinished:
            _run_round(model, frames_per_round, final_timesteps[model])
    return models[0], models[1]


def _run_round(model: BaseAlgorithm, frames_per_round: int, final_timestep: int) -> None:
    """Train `model` for one round. Its schedules, such as DQN's exploration rate, span all rounds."""
    envs, total_timesteps = cast(VecEnv, model.get_env()), final_timestep - model.num_timesteps
    callbacks: list[BaseCallback] = [_EndRound(min(model.num_timesteps + frames_per_round, final_timestep))]
    if isinstance(model, ARS):
        # ARS adds `n_envs` to its count for each env in a step, and does not offset its schedules by that count.
        model.env = counter = _FrameCounter(envs, model.num_timesteps)
        callbacks.append(_CorrectTimesteps(counter))
        total_timesteps = final_timestep
    with contextlib.suppress(_RoundEnded):
        model.learn(total_timesteps, callbacks, reset_num_timesteps=False)
    model.env = envs
    model.set_logger(model.logger)  # Otherwise each round would open a new logger.


class _PartnerProxy:
    """Delegates to the other player's model, which is created after the env that needs it as a partner."""

    def __init__(self) -> None:
        # The expert plays until both models exist, so that a reward can record the dialogs of a scripted pair.
        self.runner = PolicyRunner(hand_written("unrestricted"), N_BITS, N_ACTIONS)

    def predict(self, observations: Array, state: Any, episode_start: Array, action_masks: Array) -> tuple[Array, Any]:
        self.runner.state = state
        return self.runner.select_actions(observations, episode_start, action_masks), self.runner.state


class _RoundEnded(Exception):
    pass


class _EndRound(BaseCallback):
    """Exits `learn` between rollouts. Returning False from `_on_step` would discard the current rollout."""

    def __init__(self, end_timestep: int) -> None:
        super().__init__()
        self._end_timestep = end_timestep

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._end_timestep:
            raise _RoundEnded

    def _on_step(self) -> bool:
        return True


class _FrameCounter(VecEnvWrapper):
    def __init__(self, envs: VecEnv, frame_count: int) -> None:
        super().__init__(envs)
        self.frame_count = frame_count

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        self.frame_count += self.num_envs
        return self.venv.step_wait()


class _CorrectTimesteps(BaseCallback):
    """Sets the model's `num_timesteps` to the number of frames that its envs have run."""

    def __init__(self, counter: _FrameCounter) -> None:
        super().__init__()
        self._counter = counter

    def _on_step(self) -> bool:
        self.model.num_timesteps = self._counter.frame_count
        return True
