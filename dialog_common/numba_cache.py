"""Numba's disk cache, made safe against stale, damaged and unwritable entries."""

import contextlib
import hashlib
import pickle
import types
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def create_dispatcher(function: Any, cache_key: str, **options: Any) -> Any:
    """Return `numba.njit(**options)(function)`, with a disk cache where one is writable.

    :param function: the function to compile.
    :param cache_key: changes whenever the compiled code must, since Numba's own key omits called functions.
    :param options: Numba's compiler options.
    """
    if numba.config.DISABLE_JIT:
        return function
    key_digest = hashlib.sha256(f"{cache_key} {numba.config.BOUNDSCHECK} {numba.__version__}".encode()).hexdigest()
    renamed = types.FunctionType(
        function.__code__, function.__globals__, argdefs=function.__defaults__, closure=function.__closure__
    )
    renamed.__qualname__ = f"{function.__name__}_{key_digest[:16]}"  # Numba derives the cache file names from it.
    dispatcher = numba.njit(**options)(renamed)
    with contextlib.suppress(RuntimeError):  # No cache directory is writable.
        dispatcher._cache = _FaultTolerantCache(renamed)
    return dispatcher


class _ChecksummedCacheFile(caching.IndexDataCacheFile):
    """Appends a checksum to each file, because loading damaged machine code can crash or give wrong results."""

    def _dump(self, obj: Any) -> bytes:
        content = super()._dump(obj)
        return content + hashlib.sha256(content).digest()

    def _load_data(self, name: str) -> Any:
        stored = Path(self._data_path(name)).read_bytes()
        content, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:]
        return pickle.loads(content) if hashlib.sha256(content).digest() == checksum else None

    def _load_index(self) -> Any:
        try:
            return super()._load_index()
        except Exception:  # Unpickling a damaged index can raise anything. The next save replaces it.
            return {}


class _FaultTolerantCache(caching.FunctionCache):
    """Treats a damaged entry as a cache miss, and ignores a failed write."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        implementation = self._impl
        self._cache_file = _ChecksummedCacheFile(
            self.cache_path, implementation.filename_base, implementation.locator.get_source_stamp()
        )

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)
