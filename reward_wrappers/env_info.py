"""Inspection and validation of the env that a reward wraps."""

from typing import Any

import numpy as np
from gymnasium import spaces

from dialog_common.wrapper_chain import get_env_kind, get_inner_attribute, list_wrappers
from reward_wrappers.features import Features

REFIT_HINT = "fit a model for this env with `dialog-bench fit-reward`, or pass demonstrations="


class EnvInfo:
    """The spaces and wrappers of an env, and its `reward_descriptor` if it is a dialog env.

    :param env: a `gymnasium.Env`, a Gymnasium `VectorEnv` or an SB3 `VecEnv`.
    """

    def __init__(self, env: Any) -> None:
        kind = get_env_kind(env)
        observation_space = env.single_observation_space if kind == "vector" else env.observation_space
        action_space = env.single_action_space if kind == "vector" else env.action_space
        if not isinstance(action_space, spaces.Discrete) or action_space.start != 0:
            raise TypeError(
                f"rewards need Discrete actions that start at 0, not {action_space}; "
                "a wrapper that changes the actions, such as BoxActions, goes outside the reward"
            )
        self.n_actions = int(action_space.n)
        self.features = Features(observation_space)
        self.n_envs: int = 1 if kind == "single" else env.num_envs
        self.wrappers = list_wrappers(env)
        descriptor = get_inner_attribute(env, "reward_descriptor")
        self.name: str | None = descriptor.name if descriptor else getattr(get_inner_attribute(env, "spec"), "id", None)
        self.default_weight: float = descriptor.default_weight if descriptor else 1.0
        self.default_form: str | None = descriptor.default_form if descriptor else None
        self._is_dialog_env = descriptor is not None
        # Wrappers that change the sizes of the spaces define a new env, whose data cannot be mistaken for the task's.
        sizes = self.features.shape, self.n_actions
        self._has_task_sizes = self._is_dialog_env and sizes == descriptor.space_sizes
        is_transformed = any(wrapper.signals - {"rewards"} for wrapper in self.wrappers)
        self.descriptor: Any = descriptor if self._has_task_sizes and not is_transformed else None

    def __str__(self) -> str:
        return self.name or "this env"

    @property
    def unknown_wrappers(self) -> list[str]:
        """The wrappers of a dialog env whose classes do not show whether they transform its steps."""
        return [wrapper.name for wrapper in self.wrappers if not wrapper.is_known and self.descriptor is not None]

    def check_wrapper_order(self) -> None:
        """Raise if a reward around this env would receive transformed observations, actions or rewards."""
        for wrapper in self.wrappers:
            if wrapper.is_reward:
                raise ValueError(
                    f"{self} already has the reward wrapper {wrapper.name}, whose result is not the task reward; "
                    "add the scores in one subclass of Reward instead"
                )
            changes_task_reward = self._is_dialog_env and "rewards" in wrapper.signals
            if wrapper.is_normalizer or changes_task_reward or (wrapper.signals and self._has_task_sizes):
                raise ValueError(
                    f"the wrapper {wrapper.name} transforms the {' and '.join(sorted(wrapper.signals))} of {self}; "
                    "put the reward inside that wrapper"
                )

    def require_descriptor(self, resource: str, hint: str) -> Any:
        """Return the descriptor, or raise an error that explains why it is unavailable.

        :param resource: what the caller needs from it, such as "expert".
        :param hint: what the user can do instead.
        """
        if self.descriptor is not None:
            return self.descriptor
        if self._is_dialog_env:
            raise ValueError(
                f"a wrapper has changed the observations or actions of {self}, so its {resource} "
                f"cannot be used; use the env inside that wrapper, or {hint}"
            )
        raise ValueError(f"{self} has no {resource}; {hint}")

    def get_signature(self) -> dict[str, Any]:
        """Return what models and demonstrations store about the env that they were made for."""
        return {
            "name": self.name,
            "layout": self.descriptor.layout if self.descriptor else None,
            "features": self.features.size,
            "actions": self.n_actions,
        }

    def check_signature(self, stored: dict[str, Any], subject: str = "this model", hint: str = REFIT_HINT) -> None:
        """Raise unless a model or demonstrations were made for an env like this one.

        :param stored: their stored signature.
        :param subject: what they are, for the message.
        :param hint: what the user can do instead.
        """
        actual = self.get_signature()
        if (stored["features"], stored["actions"]) != (actual["features"], actual["actions"]):
            cause = (
                f"{stored['features']} features and {stored['actions']} actions, and {self} has "
                f"{actual['features']} and {actual['actions']}"
            )
        elif stored["layout"] != actual["layout"]:
            cause = f"the layout {stored['layout']}, and {self} has the layout {actual['layout']}"
        elif actual["layout"] is None and stored["name"] and self.name not in (None, stored["name"]):
            cause = f"other rules than {self}"
        else:
            return
        raise ValueError(f"{subject} was made for {stored['name'] or 'an env'} with {cause}; {hint}")

    def resolve_action_levels(self, action_levels: Any = None) -> np.ndarray:
        """Return each action's class at three levels, numbered consecutively from 0.

        :param action_levels: by default the task's, or else one class for each action at each level.
        """
        if action_levels is None and self.descriptor is not None:
            action_levels = self.descriptor.action_levels
        if action_levels is None:
            action_levels = np.arange(self.n_actions).repeat(3).reshape(-1, 3)
        levels = np.asarray(action_levels)
        if levels.shape != (self.n_actions, 3):
            raise ValueError(
                f"action_levels needs three classes for each action, so the shape "
                f"({self.n_actions}, 3), not {levels.shape}"
            )
        return np.stack([np.unique(level, return_inverse=True)[1] for level in levels.T], axis=1)

    def check_actions(self, actions: np.ndarray) -> np.ndarray:
        """Return actions as int64, or raise if one is outside the action space.

        :param actions: the array to validate.
        """
        if actions.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers, not {actions.dtype}")
        if ((actions < 0) | (actions >= self.n_actions)).any():
            raise ValueError(
                f"actions range from {actions.min()} to {actions.max()}, "
                f"and those of {self} from 0 to {self.n_actions - 1}"
            )
        return actions.astype(np.int64, copy=False)
