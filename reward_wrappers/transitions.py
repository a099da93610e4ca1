"""The batch of steps that a reward scores."""

from typing import NamedTuple

import numpy as np


class Transitions(NamedTuple):
    """A batch of steps, with one row for each env that stepped. The dummy step of an autoreset is excluded.

    :param observations: the observation before each action.
    :param actions: the integer actions.
    :param next_observations: the observation after each action; at the end of an episode, the last one.
    :param terminated: whether the step terminated its episode.
    :param dones: whether the step terminated or truncated its episode.
    :param envs: the index of each row's env.
    """

    observations: np.ndarray
    actions: np.ndarray
    next_observations: np.ndarray
    terminated: np.ndarray
    dones: np.ndarray
    envs: np.ndarray
