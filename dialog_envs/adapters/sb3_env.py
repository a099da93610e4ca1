"""The native Stable-Baselines3 `VecEnv`."""

import secrets
import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from dialog_envs.adapters.base import BatchedAdapter
from dialog_envs.core import checks
from dialog_envs.core.state import Array
from dialog_envs.engine.batch import derive_row_seeds


class DialogVecEnv(BatchedAdapter, VecEnv):
    """Many dialogs in one compiled loop. It behaves like a `DummyVecEnv` of envs inside `Monitor`.

    :param n_envs: the number of envs.
    :param task: the task's class, as `"module:Class"`.
    :param render_mode: `"ansi"`, `"rgb_array"` or `"human"`.
    :param max_episode_steps: truncate an episode after this many steps.
    :param options: the task's options, and `render_style`.
    """

    spec: EnvSpec | None = None

    def __init__(
        self,
        n_envs: int,
        task: str,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self._set_time_limit(max_episode_steps)
        self._create_batch(task, n_envs, render_mode, options)
        observation_space = self.task.observation_space(self.task.agent_seat())
        super().__init__(self._batch.size, observation_space, gym.spaces.Discrete(self._batch.n_actions))
        self._pending_actions: list[Array] = []
        self._info_templates = [self._initial_info | {"TimeLimit.truncated": False}] * self.num_envs
        self._start_time = time.time()

    def seed(self, seed: int | Sequence[int | None] | None = None) -> Sequence[int | None]:
        """Set the seeds of the next `reset`, and return them.

        :param seed: an integer, from which each env's seed is derived, or one seed for each env. By default, a
            random one.
        """
        self._seeds = derive_row_seeds(secrets.randbits(64) if seed is None else seed, self.num_envs)
        return self._seeds

    def reset(self) -> Array:
        """Start a new episode in every env, and return the observations."""
        batch, options = self._batch, self._options
        self._reset_options()  # Invalid options must not block the next reset.
        if len(options) != self.num_envs:
            raise ValueError(f"Expected options for each of the {self.num_envs} envs, but got {len(options)}.")
        batch.apply_reset_options(batch.all_indices, options)
        if not batch.has_started:
            batch.seed_rows(batch.all_indices, derive_row_seeds(secrets.randbits(64), self.num_envs))
        batch.seed_rows(batch.all_indices, self._seeds)
        self._reset_seeds()
        observations = batch.allocate_observations()
        batch.reset_rows(batch.all_indices, observations)
        self.reset_infos = [self._initial_info.copy() for _ in range(self.num_envs)]
        return batch.cast_observations(observations)

    def step_async(self, actions: Array) -> None:
        self._require_started()
        self._pending_actions[:] = [checks.check_actions(actions, self.num_envs, self._batch.n_actions)]

    def step_wait(self) -> VecEnvStepReturn:
        if not self._pending_actions:
            raise RuntimeError("step_wait() needs a step_async() before it.")
        return self._step_batch(self._pending_actions.pop())

    def step(self, actions: Array) -> VecEnvStepReturn:
        self._require_started()
        self._pending_actions.clear()
        return self._step_batch(checks.check_actions(actions, self.num_envs, self._batch.n_actions))

    def _step_batch(self, actions: Array) -> VecEnvStepReturn:
        batch = self._batch
        observations, rewards, dones = batch.step(actions)
        infos = list(map(dict.copy, self._info_templates))
        for key in batch.task.step_info:
            for info, value in zip(infos, batch.outcomes[key].tolist(), strict=True):
                info[key] = value
        done_rows = dones.nonzero()[0]
        done_infos = [infos[index] for index in done_rows.tolist()]
        if done_infos:
            for key in batch.task.final_info:
                for info, value in zip(done_infos, batch.outcomes[key][done_rows].tolist(), strict=True):
                    info[key] = value
        if self._max_episode_steps is not None:
            for index in np.flatnonzero((batch.turns >= self._max_episode_steps) & ~dones):
                dones[index] = infos[index]["TimeLimit.truncated"] = True
            done_rows = dones.nonzero()[0]
            done_infos = [infos[index] for index in done_rows.tolist()]
        if done_infos:
            self._add_episode_statistics(
                done_rows, batch.cast_observations(observations.take(done_rows, axis=0)), done_infos
            )
            batch.reset_rows(done_rows, observations)
        return batch.cast_observations(observations), rewards.astype(np.float32), dones, infos

    def _add_episode_statistics(self, row_indices: Array, observations: Array, infos: list[dict[str, Any]]) -> None:
        elapsed = round(time.time() - self._start_time, 6)
        returns, lengths = self._batch.returns[row_indices].tolist(), self._batch.turns[row_indices].tolist()
        for info, observation, episode_return, length in zip(infos, observations, returns, lengths, strict=True):
            info["terminal_observation"] = observation
            info["episode"] = {"r": episode_return, "l": length, "t": elapsed}

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        return self._call_env_methods(method_name, self._resolve_indices(indices), *args, **kwargs)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self._get_env_attributes(attr_name, self._resolve_indices(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._reject_set_attr(attr_name)

    def _resolve_indices(self, indices: VecEnvIndices) -> Sequence[int]:
        all_indices = range(self._batch.size)
        return all_indices if indices is None else [all_indices[index] for index in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._resolve_indices(indices)]

    def get_images(self) -> Sequence[Array | None]:
        return [self._render_dialog(index, "rgb_array") for index in range(self.num_envs)]

    def close(self) -> None:
        """Do nothing, since the env holds only memory."""
