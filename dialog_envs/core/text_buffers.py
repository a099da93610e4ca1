"""A supplied goal's out-of-vocabulary values, as JSON in a byte field of a row."""

import json

import numpy as np

from dialog_envs.core.state import Array

TEXT_BUFFER_BYTES = 256


def pack_texts(texts: list[str]) -> Array:
    """Return `texts` as `TEXT_BUFFER_BYTES` bytes, or raise if they do not fit."""
    content = json.dumps(texts, ensure_ascii=False).encode()
    if len(content) > TEXT_BUFFER_BYTES:
        raise ValueError(
            f"The goal's out-of-vocabulary values take {len(content)} bytes; the limit is {TEXT_BUFFER_BYTES}."
        )
    return np.frombuffer(content.ljust(TEXT_BUFFER_BYTES), np.uint8)


def unpack_texts(buffer: Array) -> list[str]:
    """Return the texts in `buffer`. A buffer that was never written has none."""
    return json.loads(buffer.tobytes().rstrip(b"\0") or "[]")
