"""Tuned settings as data: `<env ID>.toml` for one env, and `default.toml` for the presets that it omits.

Each table is a preset with fields of `RunSpec`. Its `algorithm` defaults to the table's name. `like = "NAME"` in a
table inherits from another preset; at the top of a file, it inherits from another env's file.
"""

import functools
import tomllib
from pathlib import Path
from typing import Any

from dialog_bench.config.assignments import merge_tables

_PRESET_DIRECTORY = Path(__file__).parent


@functools.cache
def _load_tables(env_id: str) -> dict[str, dict[str, Any]]:
    path = _PRESET_DIRECTORY / f"{env_id.rpartition(':')[2]}.toml"
    tables = tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    return tables if env_id == "default" else _load_tables(tables.pop("like", "default")) | tables


def list_presets(env_id: str) -> list[str]:
    """Return the names of the presets for `env_id`."""
    return list(_load_tables(env_id))


def get_preset(env_id: str, name: str) -> dict[str, Any]:
    """Return the `RunSpec` fields of the preset `name` for `env_id`, including inherited ones."""
    table = dict(_load_tables(env_id)[name])
    return merge_tables(get_preset(env_id, table.pop("like")) if "like" in table else {"algorithm": name}, table)
