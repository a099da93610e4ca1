"""The compiled loops that run a task's rules over rows. Every adapter calls these.

A rules module provides these functions of one row:

    reset(row, tables)                    start an episode; draw the task unless row["given"]
    step(row, tables, action)             act for row["seat"] and add to row["owed"]; on termination, set row["over"]
                                          and row["outcome"]
    observe(row, tables, seat, out)       write the whole observation
    legal(row, tables, seat, out)         write the whole action mask
    scripted_action(row, tables) -> int   with two players only: return the scripted partner's action
"""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from dialog_envs.core import rng
from dialog_envs.core.jit import bypass_dispatch, compile_function, compiled, inlined
from dialog_envs.core.state import Array, Row, Tables
from dialog_envs.engine.prefetch import prefetch_row

NO_ACTION = -1
_PREFETCH_DISTANCE = 3  # rows


@compiled
def _run_scripted_partner(rules: Any, row: Row, tables: Tables) -> None:
    while row["scripted"] and not row["over"] and row["seat"] != row["agent"]:
        rules.step(row, tables, rules.scripted_action(row, tables))


@inlined
def _apply_action(rules: Any, row: Row, tables: Tables, action: int) -> None:
    if row["seat"] == row["agent"] or row["over"]:
        row["turns"] += 1
        row["last_step"]["action"] = action
    if not row["over"]:  # A partner can end the dialog before the agent's first action.
        rules.step(row, tables, action)


@inlined
def _collect_reward(row: Row) -> float:
    reward = row["owed"][row["agent"]]
    row["owed"][row["agent"]] = 0.0
    row["total_return"] += reward
    row["last_step"]["reward"] = reward
    return reward


@functools.cache
def _create_loops(rules: Any) -> dict[str, Callable[..., Any]]:
    # Numba can cache these loops because they close over the module and not over its functions.
    has_partner = hasattr(rules, "scripted_action")  # a compile-time constant

    def reset_rows(rows: Array, tables: Tables, row_indices: Array, observations: Array) -> None:
        for position, index in enumerate(row_indices):
            prefetch_row(rows, row_indices[min(position + _PREFETCH_DISTANCE, len(row_indices) - 1)])
            row = rows[index]
            rng.seed_streams(row)
            row["episode"] += rng.ONE
            row["owed"][:] = 0.0
            row["total_return"] = 0.0
            row["turns"] = 0
            row["seat"] = 0
            row["over"] = False
            rules.reset(row, tables)
            row["given"] = False
            if has_partner:
                _run_scripted_partner(rules, row, tables)
            rules.observe(row, tables, np.int64(row["agent"]), observations[index])

    def step_rows(
        rows: Array, tables: Tables, actions: Array, observations: Array, rewards: Array, terminated: Array
    ) -> None:
        for index in range(len(rows)):
            prefetch_row(rows, min(index + _PREFETCH_DISTANCE, len(rows) - 1))
            row = rows[index]
            if actions[index] != NO_ACTION:
                _apply_action(rules, row, tables, actions[index])
                if has_partner:
                    _run_scripted_partner(rules, row, tables)
            rules.observe(row, tables, np.int64(row["agent"]), observations[index])
            rewards[index] = _collect_reward(row)
            terminated[index] = row["over"]

    def step_first_row(rows: Array, tables: Tables, action: int, observation: Array) -> tuple[float, bool]:
        row = rows[0]
        _apply_action(rules, row, tables, action)
        if has_partner:
            _run_scripted_partner(rules, row, tables)
        rules.observe(row, tables, np.int64(row["agent"]), observation)
        return float(_collect_reward(row)), bool(row["over"])

    def apply_actions(rows: Array, tables: Tables, row_indices: Array, actions: Array) -> None:
        for position in range(len(row_indices)):
            _apply_action(rules, rows[row_indices[position]], tables, actions[position])

    def write_observations(rows: Array, tables: Tables, row_indices: Array, seats: Array, observations: Array) -> None:
        for position in range(len(row_indices)):
            rules.observe(rows[row_indices[position]], tables, seats[position], observations[position])

    def write_masks(rows: Array, tables: Tables, row_indices: Array, seats: Array, masks: Array) -> None:
        for position in range(len(row_indices)):
            rules.legal(rows[row_indices[position]], tables, seats[position], masks[position])

    loops = reset_rows, step_rows, step_first_row, apply_actions, write_observations, write_masks
    return {loop.__name__: loop for loop in loops}


_dispatchers: dict[tuple[Any, ...], Any] = {}


def load_loop(rules: ModuleType, name: str, *args: Any) -> Callable[..., Any]:
    """Return a compiled loop, which checks neither types nor bounds.

    :param rules: the task's rules module.
    :param name: the loop's name.
    :param args: example arguments, whose types become the signature.
    """
    key = (rules, name, *(_get_type_key(arg) for arg in args))
    if key not in _dispatchers:
        _dispatchers[key] = compile_function(_create_loops(rules)[name], args, rules)
    return bypass_dispatch(_dispatchers[key])


def _get_type_key(arg: Any) -> Any:
    """Return what determines an argument's Numba type; `numba.typeof` takes milliseconds on a large record."""
    if isinstance(arg, tuple):
        return type(arg), *map(_get_type_key, arg)
    if hasattr(arg, "flags"):
        return arg.dtype, arg.ndim, arg.flags.c_contiguous, arg.flags.writeable
    return type(arg)
