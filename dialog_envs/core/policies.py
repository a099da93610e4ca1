"""Calling any object that has SB3's `predict`, and base classes for scripted policies."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from dialog_envs.core import checks
from dialog_envs.core.model_inspection import check_policy_spaces, find_observation_normalizer
from dialog_envs.core.state import Array


class Policy(Protocol):
    """An SB3 model, or any object whose `predict` maps a batch of observations to `(actions, state)`."""

    @property
    def predict(self) -> Callable[..., Any]: ...


def to_observation_batch(observation: Any, size: int) -> Array:
    """Return one observation, or a batch of them, as a two-dimensional array.

    :param observation: the value to convert.
    :param size: the expected number of values in an observation.
    """
    observations = np.asarray(observation)
    if observations.ndim not in (1, 2) or observations.shape[-1] != size:
        raise ValueError(f"Expected observations of {size} values, not an array of shape {observations.shape}.")
    return np.atleast_2d(observations)


class HandWritten(ABC):
    """The base class of a scripted policy. A subclass sets `observation_size` and implements `choose`."""

    observation_size: int

    @abstractmethod
    def choose(self, observations: Array) -> Array:
        """Return one action for each row.

        :param observations: an array of shape `(count, observation_size)`.
        """

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Array, None]:
        """Return `(actions, None)`, as SB3's `predict` does.

        :param observation: one observation, or a batch.
        :param state: unused, since the policy is not recurrent.
        :param episode_start: unused.
        :param deterministic: unused.
        """
        actions = self.choose(to_observation_batch(observation, self.observation_size))
        return actions.reshape(np.shape(observation)[:-1]), None


class RandomPolicy(HandWritten):
    """Draws uniformly from all actions.

    :param observation_size: the number of values in an observation.
    :param n_actions: the size of the action space.
    :param seed: the seed of its private generator.
    """

    def __init__(self, observation_size: int, n_actions: int, seed: int | None = None) -> None:
        self.observation_size = observation_size
        self._n_actions = n_actions
        self._generator = np.random.default_rng(seed)

    def choose(self, observations: Array) -> Array:
        return self._generator.integers(self._n_actions, size=len(observations))


class PolicyRunner:
    """Calls a policy on a task's own observations, and returns valid discrete actions.

    It passes the arguments that `predict` accepts, keeps the recurrent state, applies the model's `VecNormalize`
    statistics and decodes Box actions.

    :param policy: any object with SB3's `predict`.
    :param observation_size: the number of values in an observation.
    :param n_actions: the size of the action space.
    :param deterministic: passed to `predict`.
    """

    def __init__(self, policy: Policy, observation_size: int, n_actions: int, deterministic: bool = True) -> None:
        if not callable(getattr(policy, "predict", None)):
            raise TypeError(f"A policy needs a predict() method, as SB3 models have; {policy!r} has none.")
        check_policy_spaces(policy, observation_size, n_actions)
        self.policy = policy
        self.reset()
        self._normalizer = find_observation_normalizer(policy)
        self._n_actions = n_actions
        self._deterministic = deterministic
        parameters = inspect.signature(policy.predict).parameters
        self.accepts_masks = "action_masks" in parameters
        accepts_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
        self._keywords = [
            name for name in ("state", "episode_start", "deterministic") if accepts_any or name in parameters
        ] + ["action_masks"] * self.accepts_masks

    def reset(self) -> None:
        """Clear the recurrent state, so that the next `select_action` starts an episode."""
        self.state: Any = None
        self._is_first = True

    def select_action(self, observation: Array, action_masks: Callable[[], Array]) -> int:
        """Return the next action of a single episode.

        :param observation: one observation.
        :param action_masks: returns the action mask. It is called only if the policy accepts masks.
        """
        episode_starts, self._is_first = np.array([self._is_first]), False
        masks = action_masks()[None] if self.accepts_masks else None
        return int(self.select_actions(observation[None], episode_starts, masks)[0])

    def select_actions(self, observations: Array, episode_starts: Array, masks: Array | None) -> Array:
        """Return one action for each row.

        :param observations: a batch of observations.
        :param episode_starts: whether each row is the first step of its episode.
        :param masks: the action masks, if the policy accepts them.
        """
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        arguments = {
            "state": self.state,
            "episode_start": episode_starts,
            "deterministic": self._deterministic,
            "action_masks": masks,
        }
        result = self.policy.predict(observations, **{name: arguments[name] for name in self._keywords})
        if not isinstance(result, tuple) or len(result) != 2:
            raise TypeError(f"predict() must return a pair (actions, state), as SB3 models do, not {result!r:.60}.")
        actions, self.state = np.asarray(result[0]), result[1]
        if actions.ndim == 2 and actions.dtype.kind == "f":
            actions = decode_box_actions(actions, (len(observations), self._n_actions))
        return checks.check_actions(actions, len(observations), self._n_actions)


def decode_box_actions(actions: Any, shape: tuple[int, ...]) -> Array:
    """Return the discrete action that each Box action encodes: the index of its largest value.

    :param actions: Box actions.
    :param shape: their expected shape.
    """
    actions = np.asarray(actions, dtype=np.float64)
    if actions.shape != shape:
        raise ValueError(f"Expected Box actions of shape {shape}, but got shape {actions.shape}.")
    if np.isnan(actions).any():
        raise ValueError(f"The Box actions contain NaN at index {np.argwhere(np.isnan(actions))[0].tolist()}.")
    return actions.argmax(axis=-1)
