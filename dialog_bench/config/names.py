"""Case-insensitive lookup of env IDs, rewards and other names."""

import importlib
from collections.abc import Collection
from typing import Any

import dialog_envs
from dialog_common import validation


def match_name(parameter: str, name: Any, choices: Collection[str]) -> str:
    """Return the choice that equals `name` in any letter case. `parameter` is for the error message."""
    name = next((choice for choice in choices if choice.lower() == str(name).strip().lower()), name)
    validation.one_of(parameter, name, choices)
    return str(name)


def resolve_env_id(name: Any) -> str:
    """Return the canonical ID of a dialog env. `module:ID` imports the module, and keeps the prefix for workers."""
    module, _, env_id = str(name).strip().rpartition(":")
    if module:
        try:
            importlib.import_module(module)
        except (ImportError, TypeError) as error:
            raise ValueError(
                f"Cannot import the module of env {name!r}: {error}. Install it, or add its directory to PYTHONPATH."
            ) from None
    env_id = match_name("env", env_id, dialog_envs.env_ids())
    return env_id if module in ("", "dialog_envs") else f"{module}:{env_id}"


def get_reward_class(name: Any) -> Any:
    """Return the reward wrapper class called `name`."""
    from reward_wrappers import REWARDS

    classes = {reward_class.__name__: reward_class for reward_class in REWARDS.values()}
    return classes[match_name("reward", name, classes)]
