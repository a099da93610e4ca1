"""The file format of models and demonstrations: safetensors arrays with a versioned, checksummed JSON header."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from dialog_common.atomic_files import PathLike, expand_path, write_file
from dialog_common.tensor_files import compute_checksum

FORMAT_VERSION = 1
MAX_FILE_BYTES = 4 * 2**30
SUFFIX = ".safetensors"
_HEADER_KEY = "reward_wrappers"


def write_arrays(
    path: PathLike, kind: str, arrays: Mapping[str, np.ndarray], metadata: Mapping[str, Any], overwrite: bool
) -> None:
    """Write a file atomically.

    :param path: the output file.
    :param kind: the format tag, which `read_arrays` compares.
    :param arrays: arrays by name.
    :param metadata: JSON-compatible values.
    :param overwrite: whether an existing file may be replaced.
    """
    if Path(path).suffix.lower() != SUFFIX:
        raise ValueError(f"path must end in {SUFFIX}, and {path} does not")
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    if sum(array.nbytes for array in arrays.values()) > MAX_FILE_BYTES - 2**20:
        raise ValueError(f"{path} would be over the limit of {MAX_FILE_BYTES >> 30} GiB")
    header = {"version": FORMAT_VERSION, "kind": kind, "about": metadata, "sha256": compute_checksum(arrays, metadata)}
    write_file(path, safetensors.numpy.save(arrays, {_HEADER_KEY: json.dumps(header)}), overwrite)


def read_arrays(path: PathLike, kind: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return the arrays and the metadata that `write_arrays` stored.

    :param path: the file.
    :param kind: the expected format tag.
    """
    path = expand_path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a directory, not a file of {kind}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata, checksum = _parse_header(path, file.metadata(), kind)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is truncated or is not a safetensors file ({error})") from None
    if checksum != compute_checksum(arrays, metadata):
        raise ValueError(f"{path} is damaged: its contents do not match its checksum")
    return arrays, metadata


def _parse_header(path: Path, file_metadata: dict[str, str] | None, kind: str) -> tuple[dict[str, Any], str]:
    try:
        header = json.loads((file_metadata or {})[_HEADER_KEY])
        if header["version"] > FORMAT_VERSION:
            raise ValueError(
                f"{path} has format version {header['version']}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade dialog-envs"
            )
        if header["kind"] != kind:
            raise ValueError(f"{path} holds {header['kind']}, not {kind}")
        return header["about"], header["sha256"]
    except KeyError, TypeError, json.JSONDecodeError, RecursionError:
        raise ValueError(f"{path} is damaged or was not saved by reward_wrappers") from None
