"""The optimal plan for a room, by branch and bound."""

import numpy as np

from dialog_envs.core.jit import compiled, entry_point, inlined
from dialog_envs.core.state import MAX_SEATS, Array, Row, record_dtype
from dialog_envs.designworld import room
from dialog_envs.designworld.state import MAX_ITEMS, MAX_PLAN_SIZE, STATE

_SEARCH = record_dtype(
    ("ranking", "i8", (MAX_ITEMS,)),  # the items in descending order of value
    ("cumulative_value", "i8", (MAX_ITEMS + 1,)),  # the total value of the items before each rank
    ("ranks", "i8", (MAX_PLAN_SIZE,)),  # of the plan's items
    ("upper_bound", "i8", (MAX_PLAN_SIZE,)),  # by plan size: the maximum final score of the items so far
    ("best_plan", "i8", (MAX_PLAN_SIZE,)),
    ("best_score", "i8"),
)


def find_best_plan(row: Array) -> tuple[list[int], int]:
    """Return the item indices and the score of the optimal complete plan.

    :param row: a row that holds the room.
    """
    search = np.zeros(1, _SEARCH)
    score = _solve_room(np.array([row], STATE), search)
    return sorted(search["best_plan"][0, : row["options"]["plan_size"]].tolist()), int(score)


def compute_best_scores(blank_row: Array, stream_states: Array) -> Array:
    """Return the optimal score of each of several rooms.

    :param blank_row: a row that holds the env options.
    :param stream_states: the state of the task stream from which each room is drawn.
    """
    scores = np.empty(len(stream_states), np.int64)
    _solve_drawn_rooms(np.array([blank_row], STATE), np.zeros(1, _SEARCH), np.array(stream_states, np.uint64), scores)
    return scores


@entry_point
def _solve_room(rows: Array, searches: Array) -> int:
    return _search_plans(rows[0], searches[0])


@entry_point
def _solve_drawn_rooms(rows: Array, searches: Array, stream_states: Array, scores: Array) -> None:
    for index in range(len(stream_states)):
        rows[0]["task_stream"]["state"] = stream_states[index]
        room.draw_room(rows[0])
        scores[index] = _search_plans(rows[0], searches[0])


@compiled
def _search_plans(row: Row, search: Row) -> int:
    """Search depth first, with items in descending order of value, and prune branches that cannot improve the score."""
    _rank_items(row, search)
    room.clear_plan(row)
    search["best_score"] = -(2**31)
    rank = 0
    while True:
        if _can_improve(row, search, rank):
            _extend_plan(row, search, rank)
            rank += 1
        elif row["n_accepted"]:
            room.remove_last_item(row)
            rank = search["ranks"][row["n_accepted"]] + 1
        else:
            return search["best_score"]


@inlined
def _can_improve(row: Row, search: Row, rank: int) -> bool:
    """Return whether completing the plan with the most valuable items from `rank` on could exceed the best score."""
    end = rank + row["options"]["plan_size"] - row["n_accepted"]
    if not rank < end <= row["n_items"]:
        return False
    remaining_value = search["cumulative_value"][end] - search["cumulative_value"][rank]
    return search["upper_bound"][row["n_accepted"]] + remaining_value > search["best_score"]


@inlined
def _extend_plan(row: Row, search: Row, rank: int) -> None:
    search["ranks"][row["n_accepted"]] = rank
    room.add_item(row, search["ranking"][rank])
    size, score = row["n_accepted"], room.compute_score(row)
    if size < row["options"]["plan_size"]:
        search["upper_bound"][size] = score + _sum_recoverable_penalties(row)
    elif score > search["best_score"]:
        search["best_score"] = score
        for position in range(size):
            search["best_plan"][position] = row["plan"][position]


@compiled
def _rank_items(row: Row, search: Row) -> None:
    ranking = search["ranking"]
    for item in range(row["n_items"]):
        rank = 0
        for other_item in range(row["n_items"]):
            rank += int(row["values"][other_item] + (other_item < item) > row["values"][item])
        ranking[rank] = item
    for rank in range(row["n_items"]):
        search["cumulative_value"][rank + 1] = search["cumulative_value"][rank] + row["values"][ranking[rank]]


@compiled
def _sum_recoverable_penalties(row: Row) -> int:
    """Return the penalties for missing types, which a later item can remove, unlike those for unwanted types."""
    total = 0
    for owner in range(MAX_SEATS):
        for index in range(row["n_preferences"][owner]):
            preference = row["preferences"][owner, index]
            total += preference["penalty"] * room.is_violated(row, preference) * preference["wanted"]
    return total
