"""`dialog-bench presets`."""

import json

from dialog_bench import presets
from dialog_bench.cli import options


def print_presets(env: options.Env = "MultiWOZ-v0") -> None:
    """List the algorithms and their settings for an env."""
    from dialog_bench.config.names import resolve_env_id

    env_id = resolve_env_id(env)
    for name in presets.list_presets(env_id):
        print(f"{name}: {json.dumps(presets.get_preset(env_id, name))}")
