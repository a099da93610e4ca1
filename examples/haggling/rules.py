"""Two traders close the gap between their offers. A deal gives both a reward of 1; each action costs 0.1."""

from dialog_envs.core import rng
from dialog_envs.core.jit import compiled
from dialog_envs.core.state import state_dtype

INSIST, WAIT, CONCEDE = range(3)
MAX_ACTIONS = 12
STATE = state_dtype(
    ("random_seat", "?"),
    ("initial_gap", "f8"),
    ("gap", "f8"),
    ("action_count", "i8"),
    ("log", "i1", (MAX_ACTIONS, 2)),
    outcome=[("gap", "f8"), ("insisted", "?")],
)


@compiled
def reset(row, tables):
    if not row["given"]:
        row["initial_gap"] = rng.uniform(row["task_stream"])
    if row["random_seat"]:
        row["agent"] = rng.below(row["task_stream"], 2)
    row["gap"] = row["initial_gap"]
    row["action_count"] = 0


@compiled
def step(row, tables, action):
    seat = row["seat"]
    row["log"][row["action_count"], 0] = seat
    row["log"][row["action_count"], 1] = action
    row["action_count"] += 1
    row["owed"][seat] -= 0.1
    if seat == row["agent"]:
        row["outcome"]["insisted"] = action == INSIST
    if action == CONCEDE:
        row["gap"] = max(0.0, row["gap"] - tables[0] * (1.0 + rng.uniform(row["chance"])))
    if action != INSIST:  # insisting keeps the turn
        row["seat"] = 1 - seat
    if row["gap"] == 0.0 or row["action_count"] == MAX_ACTIONS:
        row["over"] = True
        row["outcome"]["is_success"] = row["gap"] == 0.0
        row["outcome"]["gap"] = row["gap"]
        for player in range(2):
            row["owed"][player] += 1.0 if row["gap"] == 0.0 else 0.0


@compiled
def observe(row, tables, seat, out):
    out[0] = row["gap"]
    out[1] = row["action_count"] / MAX_ACTIONS
    out[2] = seat


@compiled
def legal(row, tables, seat, out):
    out[:] = True
    out[INSIST] = row["action_count"] < MAX_ACTIONS - 1


@compiled
def scripted_action(row, tables):
    return CONCEDE if rng.chance(row["chance"], 0.5) else WAIT
