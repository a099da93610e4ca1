"""`key=value` arguments and nested tables."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

_CONSTANTS = {"true": True, "false": False, "none": None}


def parse_assignments(assignments: Iterable[str] | None) -> dict[str, Any]:
    """Return `key=value` strings as a dict. A value is TOML, or else a string. Dots in a key create nested tables."""
    table: dict[str, Any] = {}
    for assignment in assignments or ():
        key, separator, text = (part.strip() for part in assignment.partition("="))
        if not (key and separator):
            raise ValueError(f"Expected key=value, not {assignment!r}.")
        value = _expand_home_directory(_parse_value(text))
        for part in reversed(key.split(".")):
            value = {part: value}
        table = merge_tables(table, value)
    return table


def _parse_value(text: str) -> Any:
    if text.lower() in _CONSTANTS:
        return _CONSTANTS[text.lower()]
    try:
        return tomllib.loads(f"value = {text}")["value"] if ":" not in text or text[0] in "[{\"'" else text
    except tomllib.TOMLDecodeError, RecursionError:
        try:
            return float(text)  # ".5" is not valid TOML
        except ValueError:
            return text


def _expand_home_directory(value: Any) -> Any:
    """Shells do not expand `~` after `=`."""
    if isinstance(value, list):
        return list(map(_expand_home_directory, value))
    if isinstance(value, dict):
        return {key: _expand_home_directory(item) for key, item in value.items()}
    return os.path.expanduser(value) if isinstance(value, str) else value  # noqa: PTH111 (the value stays a string)


def merge_tables(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` updated recursively with `overrides`."""
    result = dict(base)
    for key, value in overrides.items():
        is_table = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merge_tables(result[key], value) if is_table else value
    return result


def flatten_table(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return the values of nested tables by dotted key."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            values |= {f"{key}.{name}": item for name, item in flatten_table(value).items()}
        else:
            values[key] = value
    return values


def format_assignments(table: Mapping[str, Any]) -> str:
    """Return a table as comma-separated `key=value` pairs."""
    return ", ".join(f"{key}={value}" for key, value in flatten_table(table).items())
