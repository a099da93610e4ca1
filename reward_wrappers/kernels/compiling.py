"""Compile a function with Numba, cached on disk where that is possible."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

from dialog_common.numba_cache import create_dispatcher
from dialog_common.source_digest import compute_source_digest

# Sums may be reordered so that they vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
_SOURCE_DIGEST = compute_source_digest([Path(__file__).parents[1]])


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Decorate a numeric function. It is compiled on its first call."""
    return cast(Function, create_dispatcher(function, _SOURCE_DIGEST, **_OPTIONS))


# For loops whose iterations are independent. Without the JIT, one iteration over a slice lets NumPy vectorize them.
vectorized_range: Any = (lambda count: [slice(count)]) if numba.config.DISABLE_JIT else range


def copy_aligned(array: np.ndarray) -> np.ndarray:
    """Copy an array to the start of a cache line, so that no vector load crosses two lines."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    copy = memory[-memory.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
