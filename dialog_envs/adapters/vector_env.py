"""The Gymnasium vector env."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dialog_envs.adapters.base import BatchedAdapter, GymnasiumSeeding
from dialog_envs.core import checks
from dialog_envs.core.state import Array
from dialog_envs.engine.batch import derive_row_seeds
from dialog_envs.engine.loops import NO_ACTION
from dialog_envs.rendering import renderer

_NO_ROWS = np.empty(0, np.int64)


class DialogVectorEnv(BatchedAdapter, GymnasiumSeeding, VectorEnv[Array, Array, Array]):
    """Many dialogs in one compiled loop, with the conventions of Gymnasium's `SyncVectorEnv`.

    :param task: the task's class, as `"module:Class"`.
    :param num_envs: the number of envs.
    :param render_mode: `"ansi"`, `"rgb_array"` or `"human"`.
    :param autoreset_mode: `"NextStep"`, `"SameStep"` or `"Disabled"`.
    :param max_episode_steps: truncate an episode after this many steps.
    :param options: the task's options, and `render_style`.
    """

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self._autoreset_mode = AutoresetMode(autoreset_mode)
        self._set_time_limit(max_episode_steps)
        self._create_batch(task, num_envs, render_mode, options)
        self.num_envs = self._batch.size
        self.metadata = {"render_modes": renderer.MODES, "render_fps": 1, "autoreset_mode": self._autoreset_mode}
        self.single_observation_space = self.task.observation_space(self.task.agent_seat())
        self.single_action_space = spaces.Discrete(self._batch.n_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._rows_to_reset = _NO_ROWS
        self._all_envs = np.ones(self.num_envs, np.bool_)

    @property
    def autoreset_mode(self) -> AutoresetMode:
        """When an env whose episode has ended is reset."""
        return self._autoreset_mode

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start new episodes, and return the observations and `infos`.

        :param seed: an integer, from which each env's seed is derived, or one seed for each env.
        :param options: the task's reset options, and `reset_mask` to reset only some envs.
        """
        batch, options = self._batch, dict(options or {})
        mask = self._check_reset_mask(options.pop("reset_mask", None))
        row_indices = np.flatnonzero(mask)
        seeds = None if seed is None else derive_row_seeds(seed, self.num_envs)
        if options:
            batch.apply_reset_options(row_indices, [options] * self.num_envs)
        if self._np_random is not self._consumed_generator:
            batch.seed_rows(batch.all_indices, derive_row_seeds(self._consume_generator_seed(), self.num_envs))
        if seeds is not None:
            batch.seed_rows(row_indices, seeds)
            super().reset(seed=int(seed) if isinstance(seed, int | np.integer) else None)
            self._consumed_generator = self._np_random
        observations = batch.allocate_observations()
        if len(other_rows := np.flatnonzero(~mask)):
            observations[other_rows] = batch.get_observations(other_rows)
        if len(row_indices):
            batch.reset_rows(row_indices, observations)
        self._rows_to_reset = np.setdiff1d(self._rows_to_reset, row_indices)
        return batch.cast_observations(observations), self._build_infos(mask, _NO_ROWS, batch.all_indices)

    def _check_reset_mask(self, mask: Any) -> Array:
        mask = np.ones(self.num_envs, np.bool_) if mask is None else np.asarray(mask)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, not {mask.dtype} of shape {mask.shape}.")
        if not mask.all():
            self._require_started()
        return mask

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        """Apply one action in each env, and return observations, rewards, terminations, truncations and `infos`.

        :param actions: integers, with shape `(num_envs,)`.
        """
        self._require_started()
        batch, rows_to_reset = self._batch, self._rows_to_reset
        actions = checks.check_actions(actions, self.num_envs, batch.n_actions)
        if len(rows_to_reset) and self._autoreset_mode is AutoresetMode.DISABLED:
            raise ResetNeeded(
                f"The episode of env {rows_to_reset[0]} has ended: reset it with options={{'reset_mask': ...}}."
            )
        if len(rows_to_reset):
            actions[rows_to_reset] = NO_ACTION
        observations, rewards, terminated = batch.step(actions)
        if len(rows_to_reset):
            terminated[rows_to_reset] = False
        terminated_rows = terminated.nonzero()[0]
        if self._max_episode_steps is None:
            truncated, dones, done_rows = np.zeros(self.num_envs, np.bool_), terminated, terminated_rows
        else:
            truncated = batch.turns >= self._max_episode_steps
            truncated[rows_to_reset] = False
            dones = terminated | truncated
            done_rows = dones.nonzero()[0]
        if self._autoreset_mode is AutoresetMode.SAME_STEP:
            infos = self._build_infos(self._all_envs, _NO_ROWS, done_rows)
            if len(done_rows):
                final_observations = np.full(self.num_envs, None)
                final_observations[done_rows] = np.fromiter(
                    batch.cast_observations(observations[done_rows]), object, len(done_rows)
                )
                infos["final_obs"], infos["_final_obs"] = final_observations, dones.copy()
                infos["final_info"], infos["_final_info"] = (
                    self._build_infos(dones, terminated_rows, ~dones),
                    dones.copy(),
                )
                batch.reset_rows(done_rows, observations)
        else:
            infos = self._build_infos(self._all_envs, terminated_rows, rows_to_reset)
            if len(rows_to_reset):
                batch.reset_rows(rows_to_reset, observations)
            self.__dict__["_rows_to_reset"] = done_rows  # Bypasses the validation in `__setattr__`, which is slow.
        return batch.cast_observations(observations), rewards, terminated, truncated, infos

    def _build_infos(self, mask: Array, terminated_rows: Array, unstepped_rows: Array) -> dict[str, Any]:
        """Return every key for the envs in `mask`: final values where terminated, step values where stepped."""
        batch, infos, mask = self._batch, {}, mask.copy()
        for key in batch.task.step_info:
            infos[key], infos["_" + key] = batch.outcomes[key].copy(), mask
            if len(unstepped_rows):
                infos[key][unstepped_rows] = 0
        for key in batch.task.final_info:
            field = batch.outcomes[key]
            infos[key], infos["_" + key] = np.zeros(self.num_envs, field.dtype), mask
            if len(terminated_rows):
                infos[key][terminated_rows] = field[terminated_rows]
        return infos

    def render(self) -> tuple[Any, ...]:
        """Render each env's dialog according to `render_mode`."""
        return self.call("render")

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return each env's result of a method, or its value of an attribute, as `SyncVectorEnv` does.

        :param name: the method or attribute.
        :param args: the method's positional arguments.
        :param kwargs: the method's keyword arguments.
        """
        name = f"single_{name}" if name in ("observation_space", "action_space") else name
        return tuple(self._call_env_methods(name, range(self.num_envs), *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return each env's value of an attribute.

        :param name: the attribute.
        """
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Raise, because the envs of a batch share their read-only options.

        :param name: the attribute.
        :param values: unused.
        """
        self._reject_set_attr(name)
