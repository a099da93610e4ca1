"""The files that a run reads: their paths, their checksums, and their transfer to workers."""

import hashlib
import os
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from dialog_bench.config.files import RECORD_FILE, WEIGHTS_FILE
from dialog_bench.config.spec import RunSpec
from dialog_common.atomic_files import expand_path
from dialog_common.source_digest import compute_source_digest
from dialog_envs.registry import make_task

type InputContents = dict[str, dict[str, bytes]]  # by dotted key, and then by relative path

_CORPUS_SPLITS = {"multiwoz:val": "val", "multiwoz:test": "test"}
_PATH_FIELD_NAMES = ("demonstrations", "env_options", "reward_options")


def _map_paths(fields: Mapping[str, Any], transform: Callable[[str, str], str]) -> dict[str, Any]:
    """Return `fields` with `transform(dotted_key, value)` applied to every string that can be a path."""

    def visit(key: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: visit(f"{key}.{name}", item) for name, item in value.items()}
        if isinstance(value, list):
            return [visit(f"{key}.{index}", item) for index, item in enumerate(value)]
        return transform(key, value) if isinstance(value, str) else value

    return {name: visit(name, value) if name in _PATH_FIELD_NAMES else value for name, value in fields.items()}


def _map_spec_paths(spec: RunSpec, transform: Callable[[str, str], str]) -> RunSpec:
    return RunSpec(**_map_paths(vars(spec), transform))


def list_input_files(path: Path, key: str = "") -> list[Path]:
    """Return the files that the value `path` of option `key` refers to. A name such as "random" has none."""
    if path.is_file() and key.startswith("env_options.domains"):
        from dialog_envs.schema_dialog.domains.loading import list_domain_files

        return [file for file in list_domain_files(path) if file.suffix and file.is_file()]
    if path.is_file():
        return [path] if path.suffix else []
    if (path / RECORD_FILE).is_file():
        return [path / RECORD_FILE, path / WEIGHTS_FILE]
    return sorted(path.glob("*.safetensors")) if key == "reward_options.model" else []


def resolve_corpus_path(source: str) -> Path:
    """Return `source` as a path. `multiwoz:val` and `multiwoz:test` are downloaded unless they are cached."""
    if source.lower() not in _CORPUS_SPLITS:
        return expand_path(source)
    from dialog_envs.multiwoz.corpus import download_corpus

    return download_corpus(_CORPUS_SPLITS[source.lower()]).absolute()


def resolve_paths(fields: Mapping[str, Any], base_directory: Path) -> dict[str, Any]:
    """Return the `RunSpec` fields with absolute paths. Relative paths start at `base_directory`."""

    def resolve_path(key: str, value: str) -> str:
        is_demonstrations = key in ("demonstrations", "reward_options.demonstrations")
        path = (base_directory / (resolve_corpus_path(value) if is_demonstrations else expand_path(value))).resolve()
        if is_demonstrations and not path.is_file():
            raise FileNotFoundError(f"The {key} file {path} does not exist.")
        return str(path) if list_input_files(path, key) else value

    return _map_paths(fields, resolve_path)


def read_inputs(spec: RunSpec) -> InputContents:
    """Return the content of every file that `spec` refers to."""
    contents = {}

    def read_input(key: str, value: str) -> str:
        path = Path(value)
        if files := list_input_files(path, key):
            # A domain's table can be outside the directory of its TOML file, as in "../data/laptops.csv".
            locations = [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100 - a link keeps its name
            root = os.path.commonpath([Path(value).absolute().parent, *locations])
            names = [location.relative_to(root).as_posix() for location in locations]
            contents[key] = {name: file.read_bytes() for name, file in zip(names, files, strict=True)}
        return value

    _map_spec_paths(spec, read_input)
    return contents


def compute_input_checksums(spec: RunSpec) -> dict[str, str]:
    """Return checksums of the input files, of the task's shipped reward models, and of an external task's source."""
    contents = {key: list(files.values()) for key, files in read_inputs(spec).items()}
    module_name, _, _ = spec.env.rpartition(":")
    if spec.reward != "Vanilla" and (paths := sorted(make_task(spec.env).weights_folder().glob("*.safetensors"))):
        contents["shipped weights"] = [path.read_bytes() for path in paths]
    checksums = {key: hashlib.sha256(b"".join(parts)).hexdigest() for key, parts in contents.items()}
    if module_name:
        task = make_task(spec.env)
        modules = sys.modules[module_name], sys.modules[type(task).__module__], task.rules
        checksums["task source"] = compute_source_digest(Path(str(module.__file__)) for module in modules)
    return checksums


def unpack_inputs(spec: RunSpec, contents: InputContents, directory: Path) -> RunSpec:
    """Write the result of `read_inputs` to `directory`, and return the spec that reads the files there."""

    def unpack_input(key: str, value: str) -> str:
        for name, content in contents.get(key, {}).items():
            (directory / key / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / key / name).write_bytes(content)
        if key not in contents:
            return value
        first_name = next(iter(contents[key]))
        is_file = Path(first_name).name == Path(value).name
        return str(directory / key / (first_name if is_file else Path(value).name))

    return _map_spec_paths(spec, unpack_input)


def strip_paths(spec: RunSpec, keys: Collection[str]) -> dict[str, Any]:
    """Return the fields of `spec` without the paths under `keys`, so that moved input files compare as equal."""
    return _map_paths(vars(spec), lambda key, value: "" if key in keys else value)
