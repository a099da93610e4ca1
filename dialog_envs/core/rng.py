"""Random streams whose state is stored in a row (SplitMix64, Steele et al. 2014)."""

import math

import numpy as np

from dialog_envs.core.jit import compiled, inlined, inlined_with_overflow
from dialog_envs.core.state import Array, Row

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
ONE = np.uint64(1)


@inlined_with_overflow
def _mix_bits(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined_with_overflow
def _draw_bits(stream: Row) -> np.uint64:
    """Return 64 random bits."""
    stream["state"] += _GAMMA
    return _mix_bits(stream["state"])


@inlined_with_overflow
def seed_streams(row: Row) -> None:
    """Key both streams by seed and episode number alone, so that no episode depends on earlier actions.

    :param row: the episode's state.
    """
    key = _mix_bits(_mix_bits(row["seed"] + _GAMMA) + row["episode"] * _GAMMA)
    key = (key << ONE) | np.uint64(row["held_out"])  # evaluation keys are odd, training keys even
    row["task_stream"]["state"] = _mix_bits(key)
    row["chance"]["state"] = _mix_bits(~key + _GAMMA)


@inlined
def uniform(stream: Row) -> float:
    """Return a float in [0, 1).

    :param stream: `row["task_stream"]` or `row["chance"]`.
    """
    return float(np.int64(_draw_bits(stream) >> np.uint64(11))) * 2.0**-53


@inlined
def chance(stream: Row, probability: float) -> bool:
    """Return a Bernoulli sample.

    :param stream: `row["task_stream"]` or `row["chance"]`.
    :param probability: the probability of True.
    """
    return uniform(stream) < probability


@inlined
def below(stream: Row, bound: int) -> int:
    """Return an integer in [0, bound).

    :param stream: `row["task_stream"]` or `row["chance"]`.
    :param bound: less than 2**32.
    """
    return int(np.int64(((_draw_bits(stream) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32)))


@compiled
def normal(stream: Row) -> float:
    """Return a standard normal sample, by the Box–Muller transform.

    :param stream: `row["task_stream"]` or `row["chance"]`.
    """
    return math.sqrt(-2.0 * math.log(1.0 - uniform(stream))) * math.cos(2.0 * math.pi * uniform(stream))


@inlined
def shuffle(stream: Row, items: Array, count: int) -> None:
    """Shuffle the start of an array in place.

    :param stream: `row["task_stream"]` or `row["chance"]`.
    :param items: an array of numbers.
    :param count: the number of leading items to shuffle.
    """
    for last in range(count - 1, 0, -1):
        other = below(stream, last + 1)
        items[last], items[other] = items[other], items[last]
