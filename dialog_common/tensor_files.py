"""Safetensors files with a checksum."""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dialog_common.atomic_files import PathLike, expand_path

_CHECKSUM_KEY = "sha256"


def compute_checksum(arrays: Mapping[str, np.ndarray], metadata: Mapping[str, Any]) -> str:
    """Return the SHA-256 digest that stored files carry. It is part of their formats.

    :param arrays: C-contiguous arrays by name.
    :param metadata: JSON-compatible values.
    """
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.data)
    return digest.hexdigest()


def serialize_tensors(arrays: Mapping[str, np.ndarray], metadata: Mapping[str, str]) -> bytes:
    """Return the content of a safetensors file whose metadata includes a checksum.

    :param arrays: arrays by name.
    :param metadata: strings by name.
    """
    import safetensors.numpy

    arrays = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    return safetensors.numpy.save(arrays, {**metadata, _CHECKSUM_KEY: compute_checksum(arrays, metadata)})


@contextlib.contextmanager
def read_tensors(
    path: PathLike, description: str, max_bytes: int
) -> Iterator[tuple[dict[str, np.ndarray], dict[str, str]]]:
    """Yield a file's arrays and metadata. An error inside the `with` block is reported as an invalid file.

    :param path: the file.
    :param description: the expected content, for messages, such as "an exported policy".
    :param max_bytes: the size limit of the file.
    """
    import safetensors

    path = expand_path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a directory, not {description}.")
    if path.stat().st_size > max_bytes:
        raise ValueError(f"{path} is not {description}: it is over the limit of {max_bytes >> 20:,} MiB.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            arrays, metadata = {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
        if _CHECKSUM_KEY in metadata and metadata.pop(_CHECKSUM_KEY) != compute_checksum(arrays, metadata):
            raise ValueError("its contents do not match its checksum")
        yield arrays, metadata
    except (safetensors.SafetensorError, ValueError, LookupError, TypeError, RuntimeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(f"{path} is damaged, or is not {description}: {cause}.") from None
