"""Blocks of floats that compiled code holds in vector registers.

A loop over array elements stores each partial sum to memory. A sum of blocks does not, and is up to three times faster.
Without the JIT, a block is a NumPy slice.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, overload, register_model, type_callable

BLOCK_SIZE = 32
_VECTOR = ir.VectorType(ir.FloatType(), BLOCK_SIZE)


def load_block(array: np.ndarray, row: Any, start: int) -> Any:
    """Return the block at `array[row, start]`. The array is contiguous float32, and no bounds are checked."""
    return array[row, start : start + BLOCK_SIZE]


def store_block(array: np.ndarray, row: Any, start: int, values: Any) -> None:
    """Write a block, under the conditions of `load_block`."""
    array[row, start : start + BLOCK_SIZE] = values


class _BlockType(types.Type):
    pass


_BLOCK_TYPE = _BlockType("Block")
register_model(_BlockType)(lambda manager, block_type: models.PrimitiveModel(manager, block_type, _VECTOR))


def _supports_blocks(array: Any) -> bool:
    return (array.dtype, array.ndim, array.layout) == (types.float32, 2, "C")


type_callable(load_block)(lambda _: lambda array, row, start: _BLOCK_TYPE if _supports_blocks(array) else None)
type_callable(store_block)(lambda _: lambda array, row, start, values: types.none if _supports_blocks(array) else None)


def _get_block_pointer(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, args[0])
    indices = [context.cast(builder, args[index], signature.args[index], types.intp) for index in (1, 2)]
    return builder.bitcast(cgutils.get_item_pointer(context, builder, array_type, array, indices), _VECTOR.as_pointer())


@lower_builtin(load_block, types.Array, types.Integer, types.Integer)
def _lower_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_get_block_pointer(context, builder, signature, args), align=4)


@lower_builtin(store_block, types.Array, types.Integer, types.Integer, _BlockType)
def _lower_store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[3], _get_block_pointer(context, builder, signature, args), align=4)
    return context.get_dummy_value()


@intrinsic
def _add_blocks(_: Any, left: Any, right: Any) -> Any:
    return _BLOCK_TYPE(_BLOCK_TYPE, _BLOCK_TYPE), lambda context, builder, signature, args: builder.fadd(
        *args, flags=["contract"]
    )


@intrinsic
def _scale_block(_: Any, factor: Any, values: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), args[0], cgutils.int32_t(0))
        broadcast = builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, BLOCK_SIZE)(None))
        return builder.fmul(broadcast, args[1], flags=["contract"])

    return _BLOCK_TYPE(types.float32, _BLOCK_TYPE), generate_code


overload(operator.add)(
    lambda left, right: (lambda left, right: _add_blocks(left, right)) if left == right == _BLOCK_TYPE else None
)
overload(operator.mul)(
    lambda left, right: (lambda left, right: _scale_block(left, right)) if right == _BLOCK_TYPE else None
)
