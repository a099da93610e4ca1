"""The interface that the server requires of a dialog manager, and the manager of each env."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from dialog_envs import multiwoz, schema_dialog
from dialog_envs.multiwoz.manager.dialog_manager import IS_GROUNDED, SCHEMA_ENV_IDS
from dialog_envs.registry import make_task


class Manager(Protocol):
    """The state of one dialog."""

    def predict(self, acts: list[list[Any]], /) -> Sequence[Sequence[Any]]:
        """Return the system acts for the user's `acts`. Raise `ValueError`, with the state unchanged, if invalid."""


type ManagerFactory = Callable[..., Manager]


def get_manager_factory(env_id: str, **env_options: Any) -> ManagerFactory:
    """Return the `manager_factory` that `serve_policy` needs for a policy of an env.

    :param env_id: the ID of the env that the policy was trained on.
    :param env_options: its options, of which the manager reads `domains` of a schema-driven task.
    """
    env_id = env_id.removeprefix("dialog_envs:")
    if env_id in IS_GROUNDED:
        return functools.partial(multiwoz.DialogManager, grounded=IS_GROUNDED[env_id])
    if env_id not in SCHEMA_ENV_IDS:
        supported_ids = ", ".join([*IS_GROUNDED, *SCHEMA_ENV_IDS])
        raise ValueError(f"env_id {env_id!r} has no dialog manager. Supported: {supported_ids}.")
    task: Any = make_task(env_id, **env_options)
    return functools.partial(schema_dialog.DialogManager, domains=list(task.get_domains().values()))
