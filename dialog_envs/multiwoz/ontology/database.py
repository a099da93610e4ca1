"""Database lookup. Each constraint value has a posting: the bit set of the records that satisfy it."""

import numpy as np

from dialog_envs.core import bitset
from dialog_envs.core.bitset import cast_to_int64
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Tables
from dialog_envs.multiwoz.ontology.schema import CONSTRAINT_CELLS

NO_RECORD = -1


@inlined
def _get_posting(tables: Tables, grounded: bool, cell: int, values: Array) -> int:
    return tables["posting_of"][np.uint8(grounded), cell, values[cell]]


@inlined
def _get_postings(tables: Tables, grounded: bool, domain: int, values: Array) -> tuple[int, ...]:
    # Always eight, so that loops over them unroll. Cell 0 is padding and matches all records.
    cells = CONSTRAINT_CELLS[domain]
    return (
        tables["all_records"][domain],
        _get_posting(tables, grounded, cells[0], values),
        _get_posting(tables, grounded, cells[1], values),
        _get_posting(tables, grounded, cells[2], values),
        _get_posting(tables, grounded, cells[3], values),
        _get_posting(tables, grounded, cells[4], values),
        _get_posting(tables, grounded, cells[5], values),
        _get_posting(tables, grounded, cells[6], values),
    )


@inlined
def _intersect_postings(tables: Tables, postings: tuple[int, ...], word: int) -> np.uint64:
    matches = ~np.uint64(0)
    for posting in postings:
        matches &= tables["postings"][posting, word]
    return matches


@compiled
def find_matches(tables: Tables, grounded: bool, domain: int, values: Array) -> tuple[int, int]:
    """Return the number of records that satisfy the constraints in `values`, and the index of the first."""
    postings = _get_postings(tables, grounded, domain, values)
    words = ~np.uint64(0)
    for posting in postings:
        words &= tables["nonzero_words"][posting]
    count, first = 0, NO_RECORD
    while words:
        word = bitset.find_lowest_bit(words)
        words &= words - np.uint64(1)
        matches = _intersect_postings(tables, postings, word)
        if count == 0 and matches:
            first = 64 * word + bitset.find_lowest_bit(matches)
        count += bitset.count_bits(matches)
    return count, first


@compiled
def write_matches(tables: Tables, grounded: bool, domain: int, values: Array, out: Array) -> None:
    """Write the bit set of the records that satisfy the constraints in `values` to the 64-bit words `out`."""
    postings = _get_postings(tables, grounded, domain, values)
    for word in range(len(out)):
        out[word] = _intersect_postings(tables, postings, word)


@compiled
def satisfies_constraints(tables: Tables, grounded: bool, domain: int, values: Array, record: int) -> bool:
    """Return whether the record at index `record` satisfies the constraints in `values`."""
    matches = _intersect_postings(tables, _get_postings(tables, grounded, domain, values), record >> 6)
    return bool((matches >> np.uint64(record & 63)) & np.uint64(1))


@inlined
def get_field(tables: Tables, domain: int, record: int, slot: int) -> int:
    return cast_to_int64(tables["fields"][tables["first_record"][domain] + record, slot])
