"""A Python policy that controls the player opposite the agent."""

from typing import Protocol

import numpy as np

from dialog_envs.core.model_inspection import check_observation_bounds
from dialog_envs.core.policies import Policy, PolicyRunner
from dialog_envs.core.state import Array
from dialog_envs.core.task import Seat


class _Batch(Protocol):
    rows: Array

    def apply_actions(self, row_indices: Array, actions: Array) -> None: ...

    def get_observations(self, row_indices: Array, seats: Array | None = None) -> Array: ...

    def get_action_masks(self, row_indices: Array, seats: Array | None = None) -> Array: ...


class Partner:
    """Acts in all rows that wait for it with one call of `predict`. The rules' length limit bounds its turn.

    :param policy: any object with SB3's `predict`.
    :param seat: the player that it controls.
    :param row_count: the size of the batch.
    """

    def __init__(self, policy: Policy, seat: Seat, row_count: int) -> None:
        self._runner = PolicyRunner(policy, len(seat.observation_names), len(seat.action_names))
        check_observation_bounds(policy, seat.observation_space)
        self._episode_starts = np.ones(row_count, np.bool_)
        self._recurrent_state: list[Array] = []  # in SB3's layout, with the envs along axis 1

    def reset_rows(self, row_indices: Array) -> None:
        """Mark the start of a new episode.

        :param row_indices: the rows that were reset.
        """
        self._episode_starts[row_indices] = True

    def take_turns(self, batch: _Batch, row_indices: Array) -> None:
        """Act until the agent has the turn or the episode has terminated.

        :param batch: the batch that owns this partner.
        :param row_indices: the rows to act in.
        """
        seat, agent, terminated = batch.rows["seat"], batch.rows["agent"], batch.rows["over"]
        while len(row_indices := row_indices[(seat[row_indices] != agent[row_indices]) & ~terminated[row_indices]]):
            seats = seat[row_indices].astype(np.int64)
            masks = batch.get_action_masks(row_indices, seats) if self._runner.accepts_masks else None
            actions = self._select_actions(row_indices, batch.get_observations(row_indices, seats), masks)
            batch.apply_actions(row_indices, actions)

    def _select_actions(self, row_indices: Array, observations: Array, masks: Array | None) -> Array:
        self._runner.state = tuple(part[:, row_indices] for part in self._recurrent_state) or None
        actions = self._runner.select_actions(observations, self._episode_starts[row_indices], masks)
        self._episode_starts[row_indices] = False
        for index, part in enumerate(self._runner.state or ()):
            if index == len(self._recurrent_state):
                shape = (part.shape[0], len(self._episode_starts), *part.shape[2:])
                self._recurrent_state.append(np.zeros(shape, part.dtype))
            self._recurrent_state[index][:, row_indices] = part
        return actions
