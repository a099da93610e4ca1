"""Rows of one task, with the compiled loops bound to them. The adapters add only the conventions of their API."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dialog_envs.core import checks
from dialog_envs.core.state import Array
from dialog_envs.core.task import Task
from dialog_envs.engine import loops
from dialog_envs.engine.partner import Partner


def derive_row_seeds(seed: Any, row_count: int) -> list[int | None]:
    """Return one seed for each row of a vector env.

    :param seed: an integer, from which `SeedSequence` derives the row seeds so that adjacent integers share none;
        or a sequence with one seed or None for each row, which is used as given.
    :param row_count: the number of rows.
    """
    if np.ndim(seed) == 0:
        return np.random.SeedSequence(checks.check_seed(seed)).generate_state(row_count, np.uint64).tolist()
    if len(seed) != row_count:
        raise ValueError(f"seed must have one entry for each of the {row_count} envs, not {len(seed)}.")
    return [None if row_seed is None else checks.check_seed(row_seed) for row_seed in seed]


class Batch:
    """Independent episodes of one task. The caller validates actions and row indices.

    :param task: the task.
    :param size: the number of rows.
    """

    def __init__(self, task: Task, size: int) -> None:
        self.task = task
        self.size = checks.check_integer("The number of envs", size, 1)
        blank_row = task.blank_row()
        # Copying bytes is many times faster than copying a nested record field by field.
        self.rows = np.tile(blank_row.reshape(1).view(np.uint8), self.size).view(blank_row.dtype)
        policy = task.partner_policy()
        self.rows["scripted"] = policy is None
        self.partner = None if policy is None else Partner(policy, task.seats()[1 - int(blank_row["agent"])], self.size)
        self.has_started = False
        self.is_running = False  # The single env's flag. An assignment to an env is slow, because it is validated.
        self._load_loops()

    def _load_loops(self) -> None:
        rules, seat = self.task.rules, self.task.agent_seat()
        self.tables = self.task.tables()
        self.all_indices = np.arange(self.size, dtype=np.int64)
        self.n_actions = len(seat.action_names)
        self.observation_size = len(seat.observation_names)
        self.observation_dtype = seat.observation_space.dtype
        self.casts_observations = self.observation_dtype != self.task.observation_space(seat).dtype
        self.outcomes = {key: self.rows["outcome"][key] for key in self.task.step_info + self.task.final_info}
        # Indexing a memoryview is the fastest way to read one value as a Python scalar.
        self.outcome_views = [(key, field.data) for key, field in self.outcomes.items()]
        self.step_outcome_views = self.outcome_views[: len(self.task.step_info)]
        self.returns, self.turns, self._agents = self.rows["total_return"], self.rows["turns"], self.rows["agent"]
        self._seats = self.task.seats()

        def load_loop(name: str, *args: Any) -> Any:
            return loops.load_loop(rules, name, self.rows, self.tables, *args)

        integers, floats, booleans = np.empty(1, np.int64), np.empty(1, np.float64), np.empty(1, np.bool_)
        observations = np.empty((1, 1), self.observation_dtype)
        self._reset_rows = load_loop("reset_rows", integers, observations)
        self._step_rows = load_loop("step_rows", integers, observations, floats, booleans)
        self.step_first_row = load_loop("step_first_row", 0, observations[0])
        self._write_masks = load_loop("write_masks", integers, integers, np.empty((1, 1), np.bool_))
        if len(self._seats) > 1:
            self._apply_actions = load_loop("apply_actions", integers, integers)
        self._observation_writers = [
            load_loop("write_observations", integers, integers, np.empty((1, 1), player.observation_space.dtype))
            for player in self._seats
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("task", "size", "rows", "partner", "has_started", "is_running")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.rows = np.require(self.rows, requirements=["C", "W", "A"])
        self._load_loops()

    def seed_rows(self, row_indices: Array, seeds: Sequence[int | None]) -> None:
        """Restart the episode sequences of some rows.

        :param row_indices: the rows to seed.
        :param seeds: a valid seed for every row of the batch, or None to keep its sequence.
        """
        seeded_rows = [index for index in row_indices.tolist() if seeds[index] is not None]
        self.rows["seed"][seeded_rows] = np.array([seeds[index] for index in seeded_rows], np.uint64)
        self.rows["episode"][seeded_rows] = 0

    def apply_reset_options(self, row_indices: Array, options: Sequence[Mapping[str, Any] | None]) -> None:
        """Write reset options into some rows, for their next episode. If any is invalid, no row changes.

        :param row_indices: the rows to write.
        :param options: the options for every row of the batch.
        """
        options_by_row = {index: options[index] for index in row_indices.tolist() if options[index]}
        options_by_id = {id(row_options): row_options for row_options in options_by_row.values()}
        fields_by_id = {key: self.parse_reset_options(row_options) for key, row_options in options_by_id.items()}
        for index, row_options in options_by_row.items():
            self.write_given_fields(index, fields_by_id[id(row_options)])

    def parse_reset_options(self, options: Any) -> dict[str, Any]:
        """Validate reset options, and return the row fields that they set.

        :param options: the value that the user passed.
        """
        if not isinstance(options, Mapping):
            raise TypeError(f"Reset options must be a dict, not {options!r:.60}.")
        for name in options:
            checks.one_of("reset option", name, self.task.reset_options)
        return self.task.given_fields(options)

    def write_given_fields(self, index: int, fields: Mapping[str, Any]) -> None:
        """Supply the task of a row's next episode.

        :param index: the row.
        :param fields: a result of `parse_reset_options`.
        """
        for name, value in fields.items():
            self.rows[name][index] = value
            self.rows["given"][index] = True

    def allocate_observations(self) -> Array:
        """Return an uninitialized array with one observation for each row, in the dtype that the rules write."""
        return np.empty((self.size, self.observation_size), self.observation_dtype)

    def cast_observations(self, observations: Array) -> Array:
        """Return observations in the dtype of the env's observation space.

        :param observations: observations in the dtype that the rules write.
        """
        return observations.astype(np.float32) if self.casts_observations else observations

    def reset_rows(self, row_indices: Array, observations: Array) -> None:
        """Start a new episode in some rows.

        :param row_indices: the rows to reset.
        :param observations: a result of `allocate_observations`, into which these rows are written.
        """
        self._reset_rows(self.rows, self.tables, row_indices, observations)
        if self.partner is not None:
            self.partner.reset_rows(row_indices)
            self.partner.take_turns(self, row_indices)
            observations[row_indices] = self.get_observations(row_indices)
        self.has_started = True

    def step(self, actions: Array) -> tuple[Array, Array, Array]:
        """Apply the agent's actions and the partner's replies. Returns observations, rewards and terminations.

        :param actions: one for each row; a row with `NO_ACTION` does not advance.
        """
        if self.partner is not None:
            row_indices = np.flatnonzero(actions != loops.NO_ACTION)
            backup = self.rows.view(np.uint8).copy()
            try:
                self.apply_actions(row_indices, actions[row_indices])
                self.partner.take_turns(self, row_indices)
            except BaseException:  # An exception in the partner must not leave a dialog between turns.
                self.rows.view(np.uint8)[:] = backup
                raise
            actions = np.full(self.size, loops.NO_ACTION, np.int64)
        observations, rewards = self.allocate_observations(), np.empty(self.size)
        terminated = np.empty(self.size, np.bool_)
        self._step_rows(self.rows, self.tables, actions, observations, rewards, terminated)
        return observations, rewards, terminated

    def apply_actions(self, row_indices: Array, actions: Array) -> None:
        """Apply one action for the current player of some rows. Only tasks with two players support this.

        :param row_indices: the rows to advance.
        :param actions: one for each of those rows.
        """
        self._apply_actions(self.rows, self.tables, row_indices, actions)

    def get_observations(self, row_indices: Array, seats: Array | None = None) -> Array:
        """Return the current observations of some rows.

        :param row_indices: the rows.
        :param seats: the observing player in each of those rows, all with equal spaces. By default, the agent.
        """
        seats = self._agents[row_indices].astype(np.int64) if seats is None else seats
        seat = self._seats[seats[0]]
        observations = np.empty((len(row_indices), len(seat.observation_names)), seat.observation_space.dtype)
        self._observation_writers[seats[0]](self.rows, self.tables, row_indices, seats, observations)
        return observations.astype(np.float32, copy=False) if self.task.float_observations else observations

    def get_action_masks(self, row_indices: Array, seats: Array | None = None) -> Array:
        """Return the action masks of some rows.

        :param row_indices: the rows.
        :param seats: the player in each of those rows, all with equal spaces. By default, the agent.
        """
        seats = self._agents[row_indices].astype(np.int64) if seats is None else seats
        masks = np.empty((len(row_indices), len(self._seats[seats[0]].action_names)), np.bool_)
        self._write_masks(self.rows, self.tables, row_indices, seats, masks)
        return masks
