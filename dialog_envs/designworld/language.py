"""A dialog in English and as dialog acts."""

import numpy as np

from dialog_envs.core.state import MAX_SEATS, Array, Row
from dialog_envs.core.task import Turn
from dialog_envs.designworld import rules
from dialog_envs.designworld.goals import COLOURS, TYPES, get_item_names, get_preferences
from dialog_envs.designworld.state import N_BITS, N_STATES, STATE, Action
from dialog_envs.engine import loops

SPEAKERS = ("agent_0", "agent_1")
_ITEM_TEMPLATES = {
    Action.PROPOSE: "How about the {} ({})?",
    Action.ACCEPT: "Yes, let's take the {}.",
    Action.REJECT: "No, not the {}.",
}


def build_transcript(row: Row) -> list[Turn]:
    """Return one turn for each action, by replaying the action log in the compiled loops.

    :param row: the dialog's state.
    """
    rows, items, turns = np.frombuffer(bytearray(row.tobytes()), STATE), get_item_names(row), []
    replay_row, row_indices = rows[0], np.zeros(1, np.int64)
    replay_row["given"], replay_row["scripted"] = True, False
    arguments = rows, np.zeros((MAX_SEATS, N_STATES), np.int8), row_indices, np.empty((1, N_BITS), np.int8)
    loops.load_loop(rules, "reset_rows", *arguments)(*arguments)
    apply_action = loops.load_loop(rules, "apply_actions", *arguments[:3], row_indices)
    actions = row["action_log"][: row["outcome"]["length"], None].astype(np.int64)
    shared = replay_row["preferences"]["shared"]
    for action in actions:
        seat, proposal, was_shared = int(replay_row["seat"]), replay_row["proposal"], shared.copy()
        apply_action(*arguments[:3], action)
        act = Action(action.item())
        if act is Action.RELEASE or replay_row["seat"] != seat:
            prefix = "" if act is Action.RELEASE else f"(Cannot {act.name.lower()} now.) "
            utterance = [["release"]], f"{prefix}Over to you."
        elif act is Action.INFORM:
            utterance = _format_inform(replay_row["preferences"][shared & ~was_shared], items)
        else:
            item = replay_row["proposal"] if act is Action.PROPOSE else proposal
            sentence = _ITEM_TEMPLATES[act].format(items[item], _format_points(row["values"][item]))
            utterance = [[act.name.lower(), items[item]]], sentence
        turns.append(Turn(SPEAKERS[seat], *utterance))
    return turns


def _format_inform(preferences: Array, items: list[str]) -> tuple[list[list[str]], str]:
    acts = [
        [
            "inform",
            items[preference["trigger"]],
            "want" if preference["wanted"] else "avoid",
            TYPES[preference["type"]],
            f"{preference['penalty']}",
        ]
        for preference in preferences
    ]
    return acts, " ".join(_format_preference(preference, items) for preference in preferences)


def _format_points(count: int) -> str:
    return f"{count} point{'' if count == 1 else 's'}"


def _format_preference(preference: Row, items: list[str]) -> str:
    requirement = f"{'a' if preference['wanted'] else 'no'} {TYPES[preference['type']]}"
    penalty = _format_points(preference["penalty"])
    return f"With the {items[preference['trigger']]} I want {requirement}, or we lose {penalty}."


def format_heading(row: Row) -> str:
    """Return the items, the agent's own preferences, the plan and, after termination, the score.

    :param row: the dialog's state.
    """
    items, options, seat = get_item_names(row), row["options"], int(row["agent"])
    lines = [f"You are {SPEAKERS[seat]}. Agree on {options['plan_size']} of these items:"]
    for colour, values in enumerate(row["values"][: len(items)].reshape(-1, options["types"]).tolist()):
        item_values = ", ".join(f"{type_} {value}" for type_, value in zip(TYPES, values, strict=False))
        lines.append(f"  {COLOURS[colour]}: {item_values}")
    lines += [f"  {_format_preference(preference, items)}" for preference in get_preferences(row, seat)]
    plan = ", ".join(items[item] for item in row["plan"][: row["n_accepted"]]) or "empty"
    lines.append(f"Plan: {plan}." + (f" Score: {row['outcome']['score']}." if row["over"] else ""))
    return "\n".join(lines)
