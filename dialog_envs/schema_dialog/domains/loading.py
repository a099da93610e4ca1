"""Loading a domain from TOML, a bare table, PyDial's files or a MultiWOZ name."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import json
import os
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

from dialog_common.atomic_files import PathLike, expand_path
from dialog_envs.core import checks
from dialog_envs.schema_dialog.domains import table_files
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.domains.inference import infer_domain
from dialog_envs.schema_dialog.domains.multiwoz_domains import MULTIWOZ_DOMAIN_NAMES, load_multiwoz_domain

MAX_DOMAINS = 10_000
_PYDIAL_RULES_SUFFIX, _PYDIAL_DATABASE_SUFFIX = "-rules.json", "-dbase.db"
_TABLE_SUFFIXES = table_files.CSV_SUFFIXES + table_files.SQLITE_SUFFIXES


def load_domain(source: PathLike | Domain) -> Domain:
    """Return the domain that `source` describes. While its files are unchanged, each call returns the same object.

    :param source: a TOML file, a bare CSV or SQLite table, a PyDial `*-rules.json` with its database beside it, the
        name of a MultiWOZ domain, or a `Domain`.
    """
    if isinstance(source, Domain):
        return source
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"A domain must be a path, a MultiWOZ domain name or a Domain, not {source!r:.60}.")
    if isinstance(source, str) and source.strip().lower() in MULTIWOZ_DOMAIN_NAMES:
        return load_multiwoz_domain(source.strip().lower())
    path = expand_path(source).absolute()
    if not path.name.lower().endswith((".toml", _PYDIAL_RULES_SUFFIX, *_TABLE_SUFFIXES)):
        raise ValueError(
            f"The domain {str(source)!r} is neither a MultiWOZ domain ({', '.join(MULTIWOZ_DOMAIN_NAMES)}) nor a "
            f"file that ends in .toml, {_PYDIAL_RULES_SUFFIX} or one of {', '.join(_TABLE_SUFFIXES)}."
        )
    paths = list_domain_files(path)
    with _prefix_errors(path):
        return _load_files(tuple((file, hashlib.sha256(table_files.read_bytes(file)).digest()) for file in paths))


def load_domains(sources: Any) -> tuple[Domain, ...]:
    """Return the domains of the option `domains`, which is one source or a list of them."""
    is_list = isinstance(sources, Sequence) and not isinstance(sources, str)
    domains = tuple(map(load_domain, sources if is_list else [sources]))
    checks.check_integer("The number of domains", len(domains), 1, MAX_DOMAINS)
    name, count = collections.Counter(domain.name.casefold() for domain in domains).most_common(1)[0]
    if count > 1:
        raise ValueError(f"domains must have distinct names, but {count} are named {name!r}.")
    return domains


def list_domain_files(path: Path) -> list[Path]:
    """Return `path`, followed by the table that it refers to, if any."""
    if path.name.lower().endswith(_PYDIAL_RULES_SUFFIX):
        return [path, path.with_name(path.name[: -len(_PYDIAL_RULES_SUFFIX)] + _PYDIAL_DATABASE_SUFFIX)]
    if path.suffix.lower() != ".toml":
        return [path]
    with _prefix_errors(path):
        table = _read_toml(path).get("table")
        if table is None:
            return [path]
        if not isinstance(table, str) or PureWindowsPath(table).anchor:
            raise ValueError(f"table must be a path relative to this file, not {table!r:.100}.")
        return [path, path.parent / table.replace("\\", "/")]


@contextlib.contextmanager
def _prefix_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@functools.lru_cache(maxsize=128)
def _load_files(checksums: tuple[tuple[Path, bytes], ...]) -> Domain:
    path, table_path = checksums[0][0], checksums[-1][0]
    if path.suffix.lower() == ".json":
        return _load_pydial(path, table_path)
    if path.suffix.lower() != ".toml":
        return infer_domain(path.stem.lower(), table_files.read_table(path, path.stem))
    arguments = {"name": path.stem.lower(), **_read_toml(path)}
    if "table" in arguments:
        arguments["table"] = table_files.read_table(table_path, str(arguments["name"]))
    return Domain(**arguments)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(table_files.read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"The file is not valid TOML: {error}.") from None
    arguments = {key.lower(): value for key, value in document.items()}
    if len(arguments) < len(document):
        raise ValueError(f"Two of the keys {list(document)} differ only in letter case.")
    for key in arguments:
        checks.one_of("key", key, [argument.name for argument in dataclasses.fields(Domain)])
    return arguments


def _load_pydial(path: Path, database_path: Path) -> Domain:
    try:
        rules = json.loads(table_files.read_text(path))
        constraints, requestable = (
            rules["system_requestable"],
            [slot for slot in rules["requestable"] if slot != "name"],
        )
    except (json.JSONDecodeError, RecursionError, KeyError, TypeError) as error:
        raise ValueError(f"The file is not a PyDial ontology with its requestable slots ({error!r}).") from None
    name = path.name[: -len(_PYDIAL_RULES_SUFFIX)].lower()
    table = table_files.read_table(database_path, name)
    return Domain(name=name, table=table, key="name", constraints=constraints, requestable=requestable)


def format_toml(domain: Domain, table_path: str | None) -> str:
    """Return the TOML file that describes `domain`, whose table is at `table_path`."""
    arguments = domain.to_dict() | {"table": table_path}
    return "".join(f"{key} = {_format_toml_value(value)}\n" for key, value in arguments.items() if value)


def _format_toml_value(value: Any) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{_format_toml_value(key)} = {_format_toml_value(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return json.dumps(value, ensure_ascii=False)  # JSON strings and lists of them are valid TOML.
