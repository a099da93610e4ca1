"""Validation of a task's options, seeds and actions. Compiled code checks nothing, so these run first."""

from typing import Any

import numpy as np

from dialog_common.validation import check_boolean, check_integer, one_of, real_number
from dialog_envs.core.state import Array

__all__ = ["check_action", "check_actions", "check_boolean", "check_integer", "check_seed", "one_of", "real_number"]


def check_seed(seed: Any) -> int:
    """Return a non-negative integer seed as the 64 bits that a row stores.

    :param seed: the value to validate.
    """
    return check_integer("seed", seed, 0) % 2**64


def check_action(action: Any, n_actions: int) -> int:
    """Return one action as a Python integer.

    :param action: the value to validate.
    :param n_actions: the size of the action space.
    """
    array = np.asarray(action)
    if array.shape != ():
        raise ValueError(f"action must be one integer from 0 to {n_actions - 1}, not an array of shape {array.shape}.")
    return int(check_actions(array.reshape(1), 1, n_actions)[0])


def check_actions(actions: Any, count: int, n_actions: int) -> Array:
    """Return a copy of a batch of actions as int64, which the compiled loops take.

    :param actions: the values to validate.
    :param count: the expected number of actions.
    :param n_actions: the size of the action space.
    """
    array = np.asarray(actions)
    if array.shape != (count,):
        raise ValueError(f"Expected one action for each env, shape ({count},), but got shape {array.shape}.")
    if array.dtype.kind not in "iu":
        raise TypeError(f"Actions are integers from 0 to {n_actions - 1}, not {array.dtype} such as {array.item(0)!r}.")
    checked = array.astype(np.int64)
    unsigned = checked.view(np.uint64)  # Negative actions become large, so one comparison checks both bounds.
    largest_index = unsigned.argmax()
    if unsigned[largest_index] >= n_actions:
        raise ValueError(f"Unknown action {array[largest_index]}: actions are integers from 0 to {n_actions - 1}.")
    return checked
