"""How the rewards of the three levels are gated and combined, in scoring and in calibration."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Gating(NamedTuple):
    """One variant of Eq. 10 of Hou et al. (2021).

    :param sharpness: τ, the slope of each gate.
    :param combine: reduces a NumPy array or a tensor with one column for each level to one score for each row.
    """

    sharpness: float
    combine: Callable[[Any], Any]


def _select_last_level(levels: Any) -> Any:
    return levels[:, -1]


def _average_levels(levels: Any) -> Any:
    return (levels[:, 0] + levels[:, 1] + levels[:, 2]) / 3


SINGLE_LEVEL = Gating(0.0, _select_last_level)
PRODUCT = Gating(20.0, _select_last_level)
AVERAGE = Gating(50.0, _average_levels)
