"""A CPU prefetch hint, which keeps a batch fast when it does not fit in the caches."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

from dialog_envs.core.state import Array

_CACHE_LINE_BYTES = 64
_CONTIGUOUS_BYTES = 1280  # A row starts with the fields that every step reads.
_LARGE_ROW_BYTES = 4096  # A larger row has arrays with spare capacity, of which most steps read only the start.
_ARRAY_HEAD_BYTES = 64


def prefetch_row(rows: Array, index: int) -> None:
    """Prefetch the parts of a row that a step is likely to read. In plain Python this is a no-op.

    :param rows: the batch's rows.
    :param index: the row to prefetch.
    """


def _list_prefetch_offsets(dtype: np.dtype[Any]) -> Sequence[int]:
    if dtype.itemsize <= _LARGE_ROW_BYTES:
        return range(0, min(dtype.itemsize, _CONTIGUOUS_BYTES), _CACHE_LINE_BYTES)
    return sorted({offset - offset % _CACHE_LINE_BYTES for offset in _iterate_field_offsets(dtype, 0)})


def _iterate_field_offsets(dtype: np.dtype[Any], start: int) -> Iterator[int]:
    if dtype.fields is None:
        yield from (start, start + min(dtype.itemsize, _ARRAY_HEAD_BYTES))
    for field_dtype, offset, *_ in (dtype.fields or {}).values():
        yield from _iterate_field_offsets(field_dtype, start + offset)


@intrinsic
def _emit_prefetch(_: Any, rows: Any, index: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(rows)(context, builder, args[0]).data
        row = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        write_access, locality, data_cache = (cgutils.int32_t(flag) for flag in (1, 2, 1))
        for offset in _list_prefetch_offsets(rows.dtype.dtype):
            builder.call(hint, [builder.gep(row, [cgutils.intp_t(offset)]), write_access, locality, data_cache])

    return types.none(rows, types.intp), generate_code


overload(prefetch_row, jit_options={"_nrt": False, "forceinline": True}, strict=False)(
    lambda rows, index: lambda rows, index: _emit_prefetch(rows, index)
)
