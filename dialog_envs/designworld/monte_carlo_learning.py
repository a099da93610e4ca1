"""On-policy Monte Carlo learning of both players (English and Heeman 2005, section 4.2)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dialog_envs.core import checks, rng
from dialog_envs.core.jit import compiled, entry_point
from dialog_envs.core.state import MAX_SEATS, Array, Row, Tables, record_dtype
from dialog_envs.designworld import rules
from dialog_envs.designworld.policies import ACTION_MASKS, TablePolicy
from dialog_envs.designworld.state import ENV_ID, MAX_ACTIONS, N_ACTIONS, N_STATES
from dialog_envs.engine.batch import Batch
from dialog_envs.registry import make_task

_TABLE_SHAPE = (MAX_SEATS, N_STATES, N_ACTIONS)
_LEARNER = record_dtype(
    ("values", "f8", _TABLE_SHAPE),  # the mean return, by player, state and action
    ("visits", "f8", _TABLE_SHAPE),  # the total weight of each mean
    ("history", "i8", (MAX_ACTIONS, 3)),  # of the current dialog: player, state, action
)


@dataclass(frozen=True)
class LearnedPair:
    """The result of `monte_carlo`.

    :param policies: each player's greedy policy.
    :param values: the mean returns, indexed by player, the five bits as a number, and action.
    :param visits: the total weight of each mean.
    :param returns: the mean return of each epoch, including exploration.
    """

    policies: tuple[TablePolicy, TablePolicy]
    values: Array
    visits: Array
    returns: Array


def monte_carlo(
    seed: int = 0,
    *,
    epochs: int = 200,
    dialogs: int = 200,
    epsilon: float = 0.8,
    memory: float = 1.0,
    **options: Any,
) -> LearnedPair:
    """Train both players from scratch, each with its own table over the five bits. The defaults are the paper's.

    :param seed: the seed of the rooms and of exploration.
    :param epochs: the number of epochs.
    :param dialogs: the number of dialogs in each epoch, at most 100,000.
    :param epsilon: the probability of a random legal action in the first epoch. It decreases linearly to 0.
    :param memory: the factor by which the weight of past returns decays in each epoch. The paper uses 1. `epsilon=0.6,
        memory=0.95` learns to negotiate at action costs where the paper's method does not.
    :param options: the options of `DesignWorld-v0`, such as `w2`.
    """
    checks.check_integer("epochs", epochs, 1, 10**6)
    checks.check_integer("dialogs", dialogs, 1, 100_000)
    checks.real_number("epsilon", epsilon, 0, 1)
    checks.real_number("memory", memory, 0, 1)
    reject_player_options(options)
    batch = Batch(make_task(ENV_ID, **options), dialogs)
    rows, observations = batch.rows, batch.allocate_observations()
    rows["seed"], rows["scripted"] = checks.check_seed(seed), False
    learner, returns = np.zeros(1, _LEARNER), np.empty(epochs)
    for epoch, epoch_epsilon in enumerate(np.linspace(epsilon, 0.0, epochs).tolist()):
        rows["episode"] = epoch * dialogs + batch.all_indices
        batch.reset_rows(batch.all_indices, observations)
        learner["visits"] *= memory
        _run_epoch(rows, batch.tables, learner, epoch_epsilon)
        returns[epoch] = rows["owed"][:, 0].mean()
    values, visits = learner["values"][0], learner["visits"][0]
    first, second = map(TablePolicy, np.where(ACTION_MASKS, values, -np.inf).argmax(axis=-1))
    return LearnedPair((first, second), values, visits, returns)


def reject_player_options(options: dict[str, Any]) -> None:
    """Raise if `seat` or `partner` is passed to a function that determines both players.

    :param options: env options.
    """
    for name in ("seat", "partner"):
        if name in options:
            raise TypeError(
                f"{name}={options[name]!r} is not allowed: both players are set, so there is no {name!r} to choose."
            )


@entry_point
def _run_epoch(rows: Array, partner_table: Tables, learners: Array, epsilon: float) -> None:
    """Run each row's dialog, and update the values before the next one."""
    for index in range(len(rows)):
        _run_dialog(rows[index], partner_table, learners[0], epsilon)
        _update_values(rows[index], learners[0])


@compiled
def _run_dialog(row: Row, partner_table: Tables, learner: Row, epsilon: float) -> None:
    while not row["over"]:
        seat, entry = row["seat"], learner["history"][row["outcome"]["length"]]
        state_bits = row["state_bits"][seat]
        if rng.chance(row["chance"], epsilon):
            action = rules.sample_legal_action(row)
        else:
            action = _select_greedy_action(row, state_bits, learner["values"][seat, state_bits])
        entry[0], entry[1], entry[2] = seat, state_bits, action
        rules.step(row, partner_table, action)


@compiled
def _select_greedy_action(row: Row, state_bits: int, values: Array) -> int:
    """Return the legal action with the highest value. Ties are broken uniformly."""
    best_action, best_value, tie_count = 0, -np.inf, 0
    for action in range(N_ACTIONS):
        if rules.is_legal(state_bits, action) and values[action] >= best_value:
            tie_count = tie_count + 1 if values[action] == best_value else 1
            if tie_count == 1 or rng.below(row["chance"], tie_count) == 0:
                best_action, best_value = action, values[action]
    return best_action


@compiled
def _update_values(row: Row, learner: Row) -> None:
    """Average the dialog's undiscounted return into the value of every visited state and action."""
    history, values, visits = learner["history"], learner["values"], learner["visits"]
    for position in range(row["outcome"]["length"]):
        table_index = history[position, 0], history[position, 1], history[position, 2]
        visits[table_index] += 1.0
        values[table_index] += (row["owed"][table_index[0]] - values[table_index]) / visits[table_index]
