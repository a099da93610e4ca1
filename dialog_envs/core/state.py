"""The state of one episode: a NumPy record, called a row, with the fields that every task shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np

# A NumPy record, read as row["field"]. Numba knows the types of its fields; Python's type system cannot express them.
type Row = Any
type Tables = Any
type Array = np.ndarray[Any, Any]

MAX_SEATS = 2


def record_dtype(*fields: tuple[Any, ...]) -> np.dtype[np.void]:
    """Return an aligned record dtype.

    :param fields: `(name, type)` and `(name, type, shape)` tuples.
    """
    return np.dtype(list(fields), align=True)


STREAM = record_dtype(("state", "u8"))


def state_dtype(*fields: tuple[Any, ...], outcome: Sequence[tuple[Any, ...]] = ()) -> np.dtype[np.void]:
    """Return the record dtype of a task's rows.

    :param fields: the task's own fields, as `(name, type)` and `(name, type, shape)` tuples.
    :param outcome: the fields that `info` and `evaluate` read, in addition to `is_success`.
    """
    return record_dtype(
        ("seed", "u8"),
        ("episode", "u8"),  # the number of episodes started since seeding
        ("task_stream", STREAM),  # the random stream that draws the task, in `reset` only
        ("chance", STREAM),  # the random stream for everything that depends on the actions
        ("owed", "f8", (MAX_SEATS,)),  # pending reward by player, added by the rules and collected by the engine
        ("total_return", "f8"),
        ("last_step", record_dtype(("reward", "f8"), ("action", "i8"))),  # the agent's; a reset preserves it
        ("turns", "i4"),  # the number of the agent's actions, including the current one
        ("agent", "i1"),  # the player that the env's user controls
        ("seat", "i1"),  # the player that acts next
        ("scripted", "?"),  # `rules.scripted_action` controls the other player
        ("held_out", "?"),  # tasks come from the stream that only evaluation uses
        ("given", "?"),  # reset options wrote the task into the row, so `reset` must not draw one
        ("over", "?"),  # the episode has terminated
        ("outcome", record_dtype(("is_success", "?"), *outcome)),
        *fields,
    )
