"""Conversion between a room's row fields and its goal, which is plain data with item names."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dialog_envs.core import checks
from dialog_envs.core.state import MAX_SEATS, Row
from dialog_envs.designworld.state import MAX_ITEMS, MAX_POINTS, MAX_PREFERENCES, PREFERENCE

COLOURS = ("red", "green", "blue", "yellow", "purple", "white", "black", "brown", "grey", "pink")
TYPES = ("couch", "lamp", "table", "chair", "rug", "desk", "shelf", "mirror", "bed", "clock")


def get_item_names(row: Row) -> list[str]:
    """Return the name of each item, in index order.

    :param row: the dialog's state.
    """
    options = row["options"]
    return [f"{colour} {type_}" for colour in COLOURS[: options["colours"]] for type_ in TYPES[: options["types"]]]


def get_preferences(row: Row, seat: int) -> Sequence[Row]:
    """Return one player's `PREFERENCE` records.

    :param row: the dialog's state.
    :param seat: the player's index.
    """
    return row["preferences"][seat, : row["n_preferences"][seat]]


def decode_goal(row: Row) -> dict[str, Any]:
    """Return the room in the format of `env.goal()`.

    :param row: the dialog's state.
    """
    items = get_item_names(row)
    return {
        "values": dict(zip(items, row["values"][: len(items)].tolist(), strict=True)),
        "preferences": [
            [
                {
                    "trigger": items[preference["trigger"]],
                    "type": TYPES[preference["type"]],
                    "wanted": bool(preference["wanted"]),
                    "penalty": int(preference["penalty"]),
                }
                for preference in get_preferences(row, seat)
            ]
            for seat in range(MAX_SEATS)
        ],
    }


def encode_goal(goal: Any, blank_row: Row) -> dict[str, Any]:
    """Validate a goal, and return the row fields that hold it.

    :param goal: a room in the format of `env.goal()`.
    :param blank_row: a row that holds the env options.
    """
    items, types = get_item_names(blank_row), TYPES[: blank_row["options"]["types"]]
    _check_keys("goal", goal, ("values", "preferences"))
    _check_keys("goal['values']", goal["values"], items)
    values = np.zeros(MAX_ITEMS, np.int32)
    values[: len(items)] = [
        checks.check_integer(f"goal['values'][{item!r}]", goal["values"][item], 0, MAX_POINTS) for item in items
    ]
    preference_lists = goal["preferences"]
    if not _is_list(preference_lists) or len(preference_lists) != MAX_SEATS or not all(map(_is_list, preference_lists)):
        raise ValueError(f"goal['preferences'] must be two lists, one for each agent, not {preference_lists!r}.")
    preferences, pairs = np.zeros((MAX_SEATS, MAX_PREFERENCES), PREFERENCE), set()
    for seat, own_preferences in enumerate(preference_lists):
        checks.check_integer(f"len(goal['preferences'][{seat}])", len(own_preferences), 0, MAX_PREFERENCES)
        for index, preference in enumerate(own_preferences):
            name = f"goal['preferences'][{seat}][{index}]"
            preferences[seat, index] = _encode_preference(name, preference, items, types)
            if (pair := (preference["trigger"], preference["type"])) in pairs:
                raise ValueError(f"{name} repeats the trigger and type {pair}; each pair may occur once.")
            pairs.add(pair)
    return {
        "values": values,
        "preferences": preferences,
        "n_preferences": [len(own_preferences) for own_preferences in preference_lists],
    }


def _encode_preference(
    name: str, preference: Any, items: Sequence[str], types: Sequence[str]
) -> tuple[int, int, int, bool, bool]:
    _check_keys(name, preference, ("trigger", "type", "wanted", "penalty"))
    checks.one_of("trigger", preference["trigger"], items)
    checks.one_of("type", preference["type"], types)
    trigger, type_ = items.index(preference["trigger"]), types.index(preference["type"])
    if trigger % len(types) == type_:
        raise ValueError(f"{name} has the trigger {items[trigger]!r}, so it needs a type other than {types[type_]!r}.")
    penalty = checks.check_integer(f"{name}['penalty']", preference["penalty"], 0, MAX_POINTS)
    return penalty, trigger, type_, checks.check_boolean(f"{name}['wanted']", preference["wanted"]), False


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _check_keys(name: str, mapping: Any, keys: Sequence[str]) -> None:
    if not isinstance(mapping, Mapping):
        raise TypeError(f"{name} must be a dict, not {mapping!r}.")
    for key in mapping:
        checks.one_of("key", key, keys)
    if missing := [key for key in keys if key not in mapping]:
        raise ValueError(f"{name} must have {', '.join(map(repr, missing))}.")
