"""Bit sets, and short lists of small integers, each packed into one 64-bit integer."""

from typing import Any

import numpy as np
from numba.core.types import bool_
from numba.extending import intrinsic, overload

from dialog_envs.core.jit import inlined

_ITEM_WIDTH = 5  # Items are 1 to 31. The last item is in the lowest bits, and the empty list is 0.
MAX_LIST_LENGTH = 63 // _ITEM_WIDTH


@inlined
def make_bit_mask(index: int) -> int:
    """Return the bit set that contains only `index`."""
    return 1 << cast_to_int64(index)


@inlined
def has_bit(bit_set: int, index: int) -> bool:
    """Return whether `bit_set` contains `index`."""
    return (cast_to_int64(bit_set) >> cast_to_int64(index)) & 1 != 0


@inlined
def append_item(packed: int, item: int) -> int:
    """Return the list `packed` with `item` appended."""
    return (packed << _ITEM_WIDTH) | cast_to_int64(item)


@inlined
def insert_item(packed: int, offset: int, item: int) -> int:
    """Return the list `packed` with `item` inserted before its last `offset` items."""
    shift = offset * _ITEM_WIDTH
    return (append_item(packed >> shift, item) << shift) | (packed & ((1 << shift) - 1))


@inlined
def get_last_item(packed: int) -> int:
    return packed & ((1 << _ITEM_WIDTH) - 1)


@inlined
def drop_last_item(packed: int) -> int:
    return packed >> _ITEM_WIDTH


@inlined
def get_item_from_end(packed: int, offset: int) -> int:
    """Return the item that `offset` items follow in the list `packed`."""
    return get_last_item(packed >> (offset * _ITEM_WIDTH))


def unpack_items(packed: int) -> list[int]:
    """Return the list `packed` as a Python list."""
    return [*unpack_items(drop_last_item(packed)), get_last_item(packed)] if packed else []


def cast_to_int64(number: Any) -> int:
    """Widen a narrow integer or an enum member, which avoids overflow in Python and extra specializations in Numba."""
    return int(number)


def count_bits(word: Any) -> int:
    """Return the number of set bits in the 64-bit `word`."""
    return int(word).bit_count()


def find_lowest_bit(word: Any) -> int:
    """Return the index of the lowest set bit of the non-zero `word`."""
    return (int(word) & -int(word)).bit_length() - 1


@intrinsic
def _emit_ctpop(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def _emit_cttz(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.cttz(
        args[0], context.get_constant(bool_, True)
    )


overload(cast_to_int64, jit_options={"forceinline": True})(lambda number: lambda number: np.int64(number))
overload(count_bits, jit_options={"forceinline": True})(lambda word: lambda word: np.int64(_emit_ctpop(word)))
overload(find_lowest_bit, jit_options={"forceinline": True})(lambda word: lambda word: np.int64(_emit_cttz(word)))
