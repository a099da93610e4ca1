"""Reading the user goals of a corpus or of a JSON list."""

import collections
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from dialog_common.atomic_files import expand_path
from dialog_envs.multiwoz.corpus.formats import load_json, select_split
from dialog_envs.multiwoz.user.goal_format import encode_goal

_MAX_LOGGED_CAUSES = 5
_log = logging.getLogger(__name__)


def read_goals(path: str | os.PathLike[str], grounded: bool = True) -> list[dict[str, Any]]:
    """Return the goals in a file, as stored. The goals that the env rejects are omitted with a logged warning.

    :param path: a corpus that `read_corpus` reads, or a JSON list of goals. If a ConvLab-3 file has several splits,
        the goals are those of `test`.
    :param grounded: whether to validate for `MultiWOZ-v0`, or else for `MultiWOZConvLab-v0`.
    """
    return read_valid_goals(path, lambda goal: encode_goal(goal, grounded))


def read_valid_goals(path: str | os.PathLike[str], validate: Callable[[Any], object]) -> list[dict[str, Any]]:
    """Implement `read_goals` for any task. `validate` raises `ValueError` for a goal that the task rejects."""
    stored_goals = load_stored_goals(expand_path(path))
    goals, causes = [], collections.defaultdict[str, list[Any]](list)
    for name, goal in stored_goals.items():
        try:
            validate(goal)
        except ValueError as error:
            causes[str(error)].append(name)
        else:
            goals.append(goal)
    frequent_causes = sorted(causes.items(), key=lambda item: -len(item[1]))[:_MAX_LOGGED_CAUSES]
    summary = " ".join(f"{len(names)} from entry {names[0]}: {cause}" for cause, names in frequent_causes)
    if not goals:
        raise ValueError(f"{path} has no valid goal. {summary}".strip())
    if causes:
        invalid_count = len(stored_goals) - len(goals)
        _log.warning(
            "%s: %d of %d goals are invalid and are omitted. %s", path, invalid_count, len(stored_goals), summary
        )
    return goals


def load_stored_goals(path: Path) -> dict[Any, Any]:
    """Return the goals in `path` by dialog ID or index."""
    content = load_json(path)
    if isinstance(content, list) and not any(isinstance(entry, dict) and "goal" in entry for entry in content):
        return dict(enumerate(content))
    entries = content.values() if isinstance(content, dict) else content
    if not isinstance(content, dict | list) or not all(
        isinstance(entry, dict) and "goal" in entry for entry in entries
    ):
        raise ValueError(f"{path} must be a JSON list of goals, or a corpus in which each dialog has a 'goal'.")
    dialogs = content if isinstance(content, dict) else select_split(path, content, None, default_split="test")
    return {name: dialog["goal"] for name, dialog in dialogs.items()}
