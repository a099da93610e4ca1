"""Env IDs, and the functions that construct an env, a task or a policy by ID."""

import dataclasses
import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from dialog_envs.core import checks
from dialog_envs.core.policies import Policy, RandomPolicy
from dialog_envs.core.task import Task, build_task

if TYPE_CHECKING:
    from dialog_envs.adapters.aec_env import DialogAECEnv
    from dialog_envs.adapters.sb3_env import DialogVecEnv

_ENTRY_POINT = "dialog_envs.adapters.gym_env:DialogEnv"
_VECTOR_ENTRY_POINT = "dialog_envs.adapters.vector_env:DialogVectorEnv"


def register(id: str, task: str, **options: Any) -> None:
    """Register a task for `gym.make`, `gym.make_vec` and this package's functions.

    :param id: the new env ID.
    :param task: a subclass of `Task`, as `"module:Class"`.
    :param options: the default values of the task's options under this ID.
    """
    gym.register(
        id,
        entry_point=_ENTRY_POINT,
        vector_entry_point=_VECTOR_ENTRY_POINT,
        kwargs={"task": task, **options},
        # The envs validate their own input and call order, so Gymnasium's wrappers would only cost time.
        order_enforce=False,
        disable_env_checker=True,
    )


def env_ids() -> list[str]:
    """Return the IDs of all registered dialog tasks."""
    return [id for id, spec in gym.registry.items() if spec.entry_point == _ENTRY_POINT]


def _make_spec(id: str, options: Mapping[str, Any]) -> EnvSpec:
    """Return the spec of `"ID"` or `"module:ID"`, with its registered arguments updated by `options`."""
    if not isinstance(id, str):
        raise TypeError(f"id must be an env ID such as {env_ids()[0]!r}, not {id!r}.")
    module_name, _, id = id.rpartition(":")
    if module_name:
        importlib.import_module(module_name)
    checks.one_of("env", id, env_ids())
    spec = gym.spec(id)
    return dataclasses.replace(spec, kwargs={**spec.kwargs, **options})


def make_task(id: str, **options: Any) -> Task:
    """Return the task of an env ID, without compiling its rules.

    :param id: the env ID, or `"module:ID"` to import the module that registers it.
    :param options: the task's options.
    """
    arguments = _make_spec(id, options).kwargs
    return build_task(arguments.pop("task"), arguments)


def expert(id: str, **options: Any) -> Policy:
    """Return the task's scripted policy, which reads only observations.

    :param id: the env ID.
    :param options: the options that the env was made with.
    """
    return make_task(id, **options).expert()


def random_policy(id: str, seed: int | None = None, **options: Any) -> Policy:
    """Return a policy that draws uniformly from all actions.

    :param id: the env ID.
    :param seed: the seed of the policy's private generator.
    :param options: the options that the env was made with.
    """
    seat = make_task(id, **options).agent_seat()
    return RandomPolicy(len(seat.observation_names), len(seat.action_names), seed)


def make_sb3_vec(id: str, n_envs: int, seed: int | None = None, **options: Any) -> DialogVecEnv:
    """Return a native Stable-Baselines3 `VecEnv`.

    :param id: the env ID.
    :param n_envs: the number of envs.
    :param seed: an integer, from which each env's seed is derived, or one seed for each env.
    :param options: the task's options, `render_mode`, `render_style` and `max_episode_steps`.
    """
    from dialog_envs.adapters.sb3_env import DialogVecEnv  # loads torch

    max_episode_steps = options.pop("max_episode_steps", None)
    spec = dataclasses.replace(_make_spec(id, options), max_episode_steps=max_episode_steps)
    envs = DialogVecEnv(n_envs, max_episode_steps=max_episode_steps, **spec.kwargs)
    envs.spec = spec
    if seed is not None:
        envs.seed(seed)
    return envs


def make_aec(id: str, **options: Any) -> DialogAECEnv:
    """Return a PettingZoo AEC env in which the caller controls both players.

    :param id: the ID of a task with two players.
    :param options: the task's options, `render_mode` and `render_style`.
    """
    try:
        from dialog_envs.adapters.aec_env import DialogAECEnv
    except ModuleNotFoundError as error:
        if error.name != "pettingzoo":
            raise
        raise ModuleNotFoundError(
            "make_aec needs PettingZoo 1.28 or later, which is not installed. It has no build for Python 3.15, so "
            "install dialog-envs on Python 3.14, or use gym.make with the partner option.",
            name=error.name,
        ) from None
    return DialogAECEnv(**_make_spec(id, options).kwargs)
