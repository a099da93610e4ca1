"""The base classes of the single, vector, SB3 and PettingZoo envs."""

import dataclasses
import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from dialog_envs.adapters.descriptor import RewardDescriptor
from dialog_envs.core import checks
from dialog_envs.core.state import Array, Row
from dialog_envs.core.task import Task, Turn, build_task, reject_option_assignment
from dialog_envs.engine.batch import Batch
from dialog_envs.rendering import renderer

_CHOICES: dict[str, Sequence[Any]] = {"render_mode": [None, *renderer.MODES], "render_style": renderer.STYLES}


class BaseAdapter:
    """The members that every form of env has."""

    render_mode: str | None

    def _create_batch(self, task: str, size: int, render_mode: str | None, options: Mapping[str, Any]) -> None:
        options = dict(options)
        self.render_mode, self.render_style = render_mode, options.pop("render_style", "english")
        self._batch = Batch(build_task(task, options), size)
        # Every `info` has these keys. The values are those of a reset.
        self._initial_info = {key: field.dtype.type().item() for key, field in self._batch.outcomes.items()}

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _CHOICES:
            checks.one_of(name, value, _CHOICES[name])
        elif name == "spec" and value is not None:  # `EnvSpec.to_json` rejects a `Path`.
            paths = {key: os.fspath(path) for key, path in value.kwargs.items() if isinstance(path, os.PathLike)}
            value = dataclasses.replace(value, kwargs=value.kwargs | paths)
        elif not name.startswith("_") and hasattr(self, "_batch"):
            reject_option_assignment(self.task, name, value)
        super().__setattr__(name, value)

    @property
    def task(self) -> Task:
        """The task, with its read-only options."""
        return self._batch.task

    @property
    def observation_names(self) -> Sequence[str]:
        """One name for each observation value."""
        return self.task.agent_seat().observation_names

    @property
    def action_names(self) -> Sequence[str]:
        """One name for each action."""
        return self.task.agent_seat().action_names

    @property
    def reward_descriptor(self) -> RewardDescriptor:
        """What a reward wrapper reads from this env."""
        return RewardDescriptor(self.task, getattr(self, "spec", None))

    def goal(self, index: int = 0) -> dict[str, Any]:
        """Return the goal of the current episode.

        :param index: the env's index in a vector env.
        """
        return self.task.goal(self._get_row(index))

    def transcript(self, index: int = 0) -> list[Turn]:
        """Return the current dialog, as acts and in English.

        :param index: the env's index in a vector env.
        """
        return self.task.transcript(self._get_row(index))

    def heading(self, index: int = 0) -> str:
        """Return the English text that rendering shows above the dialog.

        :param index: the env's index in a vector env.
        """
        return self.task.heading(self._get_row(index))

    def describe_actions(self, index: int = 0) -> Sequence[str]:
        """Return `action_names`, in which a schema-driven task replaces slot indices by the active domain's names.

        :param index: the env's index in a vector env.
        """
        return self.task.describe_actions(self._get_row(index))

    def get_last_step(self) -> tuple[Array, Array, Array]:
        """Return each env's current observation, last action and last reward, unchanged by any wrapper."""
        last_step = self._batch.rows["last_step"]
        observations = self._batch.get_observations(self._batch.all_indices)
        return observations, last_step["action"].copy(), last_step["reward"].copy()

    def _render_dialog(self, index: int, mode: str | None) -> Any:
        return renderer.render_dialog(self.task, self._get_row(index), mode, self.render_style)

    def _get_row(self, index: int) -> Row:
        self._require_started()
        return self._batch.rows[checks.check_integer("The env index", index, 0, self._batch.size - 1)]

    def _require_started(self) -> None:
        if not self._batch.has_started:
            raise ResetNeeded("No episode has started: call reset() first.")


class GymnasiumSeeding:
    """Makes a Gymnasium env's episodes follow its `np_random` until `reset` receives a seed."""

    np_random: np.random.Generator
    np_random_seed: Any
    _np_random: np.random.Generator | None
    _consumed_generator: object = False  # the value of `_np_random` when the rows were last seeded

    def _consume_generator_seed(self) -> int:
        """Return a seed from a new or assigned `np_random`, which the episodes have not used yet."""
        is_assigned = self.np_random_seed == -1
        self._consumed_generator = self._np_random
        return int(self.np_random.integers(2**63)) if is_assigned else self.np_random_seed


class BatchedAdapter(BaseAdapter):
    """The members that the Gymnasium vector env and the SB3 `VecEnv` share."""

    _max_episode_steps: int | None

    def _set_time_limit(self, max_episode_steps: int | None) -> None:
        is_limited = max_episode_steps not in (None, -1)  # `gym.make` takes -1 for no limit.
        self._max_episode_steps = (
            checks.check_integer("max_episode_steps", max_episode_steps, 1) if is_limited else None
        )

    def action_masks(self) -> Array:
        """Return which actions are valid now, with shape `(num_envs, n_actions)`."""
        self._require_started()
        return self._batch.get_action_masks(self._batch.all_indices)

    def _get_env_attributes(self, name: str, indices: Sequence[int]) -> list[Any]:
        """Return an attribute as separate single envs would: each method is bound to one index."""
        methods = {
            "goal": self.goal,
            "transcript": self.transcript,
            "heading": self.heading,
            "describe_actions": self.describe_actions,
            "action_masks": self._get_action_mask,
            "render": lambda index: self._render_dialog(index, self.render_mode),
        }
        if name in methods:
            return [functools.partial(methods[name], index) for index in indices]
        return [getattr(self, name)] * len(indices)

    def _call_env_methods(self, name: str, indices: Sequence[int], *args: Any, **kwargs: Any) -> list[Any]:
        if name == "action_masks" and not (args or kwargs):  # MaskablePPO calls this on every step.
            masks = self.action_masks()
            return [masks[index] for index in indices]
        attributes = self._get_env_attributes(name, indices)
        if any(callable(value) and not isinstance(value, functools.partial) for value in attributes):
            raise AttributeError(f"{name}() acts on the whole vector env, so it cannot be called for one index.")
        return [value(*args, **kwargs) if callable(value) else value for value in attributes]

    def _get_action_mask(self, index: int) -> Array:
        self._require_started()
        return self._batch.get_action_masks(self._batch.all_indices[[index]])[0]

    def _reject_set_attr(self, name: str) -> None:
        raise AttributeError(f"Cannot set {name!r} on one env of a batch. Pass options when you make the envs.")
