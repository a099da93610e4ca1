"""The Box space that encodes a Discrete action space."""

from typing import Any

import numpy as np
from gymnasium import spaces


def make_box_space(action_space: spaces.Space[Any]) -> spaces.Box:
    """Return a Box with one value in [-1, 1] for each action.

    :param action_space: a Discrete space that starts at 0.
    """
    if not isinstance(action_space, spaces.Discrete) or action_space.start != 0:
        raise TypeError(f"BoxActions needs a Discrete action space that starts at 0, not {action_space}.")
    return spaces.Box(-1.0, 1.0, (int(action_space.n),), np.float32)
