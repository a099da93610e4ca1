"""Checks that an SB3 model was trained on the observations and actions that a task has."""

from typing import Any

import numpy as np
from gymnasium import spaces

from dialog_common.wrapper_chain import list_wrappers

_BOX_ACTION_WRAPPERS = ("BoxActionsEnv", "BoxActionsVectorEnv")  # Their actions are decoded.


def find_observation_normalizer(model: Any) -> Any:
    """Return the `VecNormalize` that scales a model's observations, or None. Raise for any other transformation.

    :param model: an SB3 model, or any other policy, for which the result is None.
    """
    if not hasattr(model, "get_vec_normalize_env"):
        return None
    if model.get_env() is None:
        _check_last_observation(model)
        return None
    normalizer = model.get_vec_normalize_env()
    wrapper_names = [
        wrapper.name
        for wrapper in list_wrappers(model.get_env())
        if wrapper.signals - {"rewards"} and wrapper.name not in _BOX_ACTION_WRAPPERS
    ]
    if normalizer is not None and normalizer.norm_obs:
        wrapper_names.remove(type(normalizer).__name__)
    else:
        normalizer = None
    if wrapper_names:
        raise ValueError(
            f"The model was trained inside the wrapper {wrapper_names[0]}, which transforms observations or actions. "
            "Pass an object whose predict() applies the same transformation around model.predict()."
        )
    return normalizer


def _check_last_observation(model: Any) -> None:
    """A loaded model has no env, but its last training observation shows whether `VecNormalize` scaled it."""
    space, observations = model.observation_space, getattr(model, "_last_obs", None)
    if not isinstance(space, spaces.Box) or observations is None or model._last_original_obs is None:
        return
    if ((observations < space.low - 1e-3) | (observations > space.high + 1e-3)).any():
        raise ValueError(
            "The model was trained with VecNormalize(norm_obs=True), whose statistics its file does not hold. "
            "Load it with env=VecNormalize.load(path, envs)."
        )


def check_policy_spaces(policy: Any, observation_size: int, n_actions: int) -> None:
    """Raise if a policy declares spaces of other sizes.

    :param policy: any policy.
    :param observation_size: the expected number of observation values.
    :param n_actions: the expected number of actions.
    """
    observation_space = getattr(policy, "observation_space", None)
    if isinstance(observation_space, spaces.Space) and observation_space.shape != (observation_size,):
        raise ValueError(
            f"The policy's observation space has shape {observation_space.shape}, "
            f"but the env's has shape ({observation_size},)."
        )
    action_space = getattr(policy, "action_space", None)
    is_declared = isinstance(action_space, spaces.Space)
    if is_declared and action_space != spaces.Discrete(n_actions) and action_space.shape != (n_actions,):  # type: ignore[union-attr]
        raise ValueError(f"The policy's action space is {action_space}, but the env has {n_actions} actions.")


def check_observation_bounds(policy: Any, expected: spaces.Box | spaces.MultiBinary) -> None:
    """Raise if an SB3 model's observation bounds show that a wrapper rescaled its observations.

    :param policy: any policy that passes `check_policy_spaces`.
    :param expected: the task's observation space.
    """
    actual = getattr(policy, "observation_space", None)
    if not (hasattr(policy, "get_env") and isinstance(actual, spaces.Box)):
        return
    low, high = (expected.low, expected.high) if isinstance(expected, spaces.Box) else (0, 1)
    if not (np.allclose(actual.low, low) and np.allclose(actual.high, high)):
        raise ValueError(
            f"The model's observation space is {actual}, but the env's is {expected}, so a wrapper transformed its "
            "observations. Pass an object whose predict() applies the same transformation around model.predict()."
        )
