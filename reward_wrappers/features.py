"""Encoding of observations as the feature rows that the reward models read."""

from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

MAX_FEATURES = 100_000


class Features:
    """Flattens Box and MultiBinary observations, and one-hot encodes (Multi)Discrete ones."""

    def __init__(self, space: spaces.Space) -> None:
        self._counts: np.ndarray | None = None
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            self._counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
            self._lowest = np.ravel(space.start)
            self.size = int(self._counts.sum())
        elif isinstance(space, spaces.Box | spaces.MultiBinary):
            self.size = int(np.prod(space.shape))
        else:
            raise TypeError(
                f"rewards need Box, MultiBinary, Discrete or MultiDiscrete observations, not "
                f"{type(space).__name__}; gymnasium.wrappers.FlattenObservation converts most others"
            )
        if self.size > MAX_FEATURES:
            raise ValueError(f"{space} has {self.size:,} features; the limit is {MAX_FEATURES:,}")
        self.shape: tuple[int, ...] = space.shape or ()

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        """Return an int8 or float32 array with one row for each observation."""
        if observations.shape[1:] != self.shape:
            raise ValueError(f"observations have shape {observations.shape[1:]}, and the env's have shape {self.shape}")
        if self._counts is not None:
            return self._encode_one_hot(observations, self._counts)
        rows = observations.reshape(-1, self.size)
        return rows if rows.dtype == np.int8 else rows.astype(np.float32, copy=False)

    def _encode_one_hot(self, observations: np.ndarray, counts: np.ndarray) -> np.ndarray:
        values = observations.reshape(-1, len(counts)) - self._lowest
        if not ((values >= 0) & (values < counts) & (values % 1 == 0)).all():
            raise ValueError(
                f"observations range from {observations.min()} to {observations.max()}, outside the observation space"
            )
        rows = np.zeros((len(values), self.size), np.int8)
        np.put_along_axis(rows, (values + counts.cumsum() - counts).astype(np.int64), 1, axis=1)
        return rows


@dataclass(frozen=True)
class Standardizer:
    """Gives real-valued features mean 0 and variance 1. Binary features are unchanged, so they stay sparse."""

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray) -> Standardizer:
        """Estimate the statistics of the feature rows of demonstrations."""
        is_real = ~find_binary_columns(rows)
        mean, spread = np.zeros(rows.shape[1], np.float32), np.ones(rows.shape[1], np.float32)
        mean[is_real] = rows[:, is_real].mean(axis=0, dtype=np.float64)
        deviation = rows[:, is_real].std(axis=0, dtype=np.float64)
        spread[is_real] = np.where(deviation > 1e-6, deviation, 1)
        return cls(mean, spread)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Return the standardised rows as float32."""
        return (rows - self.mean) / self.spread


def find_binary_columns(rows: np.ndarray) -> np.ndarray:
    """Return whether each feature is 0 or 1 in every row."""
    return np.asarray(((rows == 0) | (rows == 1)).all(axis=0))
