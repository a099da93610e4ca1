"""The single Gymnasium env."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from dialog_envs.adapters.base import BaseAdapter, GymnasiumSeeding
from dialog_envs.core import checks
from dialog_envs.core.state import Array
from dialog_envs.core.task import reject_option_assignment
from dialog_envs.rendering import renderer

# Python cannot cache a lookup in a module that defines `__getattr__`, as NumPy does. That is 4% of a step.
_allocate_array, _INT64 = np.empty, np.int64


class DialogEnv(BaseAdapter, GymnasiumSeeding, gym.Env[Array, Any]):
    """One dialog at a time. `help(env.unwrapped.task)` describes the task and its options.

    :param task: the task's class, as `"module:Class"`.
    :param render_mode: `"ansi"`, `"rgb_array"`, or `"human"`, which prints each dialog when it ends.
    :param options: the task's options, and `render_style`: `"english"` or `"acts"`.
    """

    metadata = {"render_modes": renderer.MODES, "render_fps": 1}  # noqa: RUF012

    def __init__(self, task: str, render_mode: str | None = None, **options: Any) -> None:
        self._create_batch(task, 1, render_mode, options)
        self.observation_space = self.task.observation_space(self.task.agent_seat())
        self.action_space = gym.spaces.Discrete(self._batch.n_actions)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Start an episode, and return its observation and `info`.

        :param seed: restarts the sequence of episodes.
        :param options: the task's reset options, such as `goal`, for this episode only.
        """
        batch = self._batch
        if seed is not None or options or self._np_random is not self._consumed_generator:
            self._apply_reset_arguments(seed, options)
        observations = _allocate_array((1, batch.observation_size), batch.observation_dtype)
        batch.is_running = False
        batch.reset_rows(batch.all_indices, observations)
        batch.is_running = True
        if batch.casts_observations:
            observations = batch.cast_observations(observations)
        return observations[0], self._initial_info.copy()

    def _apply_reset_arguments(self, seed: int | None, options: dict[str, Any] | None) -> None:
        batch = self._batch
        if seed is not None:
            checks.check_seed(seed)
        batch.apply_reset_options(batch.all_indices, [options])
        super().reset(seed=None if seed is None else int(seed))
        if self._np_random is not self._consumed_generator:
            batch.seed_rows(batch.all_indices, [checks.check_seed(self._consume_generator_seed())])

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Apply an action, and return the observation, reward, termination, truncation and `info`.

        :param action: an integer from the action space.
        """
        batch = self._batch
        if not batch.is_running:
            self._require_started()
            raise ResetNeeded("The episode has ended: call reset() before the next step.")
        if (type(action) is not int and type(action) is not _INT64) or not 0 <= action < batch.n_actions:
            action = checks.check_action(action, batch.n_actions)
        if batch.partner is None:
            observation = _allocate_array(batch.observation_size, batch.observation_dtype)
            reward, terminated = batch.step_first_row(batch.rows, batch.tables, action, observation)
        else:
            observations, rewards, terminations = batch.step(np.array([action], np.int64))
            observation, reward, terminated = observations[0], rewards.item(), terminations.item()
        if batch.casts_observations:
            observation = batch.cast_observations(observation)
        if terminated:
            batch.is_running = False
            if self.render_mode == "human":
                self.render()
            return observation, reward, True, False, {key: view[0] for key, view in batch.outcome_views}
        info = self._initial_info.copy()
        if batch.step_outcome_views:
            for key, view in batch.step_outcome_views:
                info[key] = view[0]
        return observation, reward, False, False, info

    def action_masks(self) -> Array:
        """Return which actions are valid now, for sb3-contrib's MaskablePPO."""
        self._require_started()
        return self._batch.get_action_masks(self._batch.all_indices)[0]

    def render(self) -> Any:
        """Render the current dialog according to `render_mode`."""
        return self._render_dialog(0, self.render_mode)

    def set_wrapper_attr(self, name: str, value: Any, *, force: bool = True) -> bool:
        """Set an attribute, as in Gymnasium, but raise for an option, which a wrapper would otherwise shadow.

        :param name: the attribute's name.
        :param value: its new value.
        :param force: whether to create a missing attribute.
        """
        reject_option_assignment(self.task, name, value)
        return super().set_wrapper_attr(name, value, force=force)
