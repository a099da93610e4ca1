"""Domains as three arrays whose types never vary, so that a new domain compiles nothing.

`tables[0]` has one `DOMAIN` record for each domain. Its fields are offsets into `tables[1]`, which holds integers, and
into `tables[2]`, which holds the 64-bit words of postings. A posting is the bit set of the entities with one value.
"""

import functools
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dialog_envs.core.state import Array, Row, record_dtype
from dialog_envs.schema_dialog.domains.domain import MAX_SLOTS, Domain, GoalStatistics
from dialog_envs.schema_dialog.domains.multiwoz_domains import MultiWOZDomain, get_domain_orders
from dialog_envs.schema_dialog.ontology.layout import FIRST_VALUE, MISSING, NO_SLOT
from dialog_envs.schema_dialog.ontology.vocabulary import Vocabulary, get_vocabularies

WORD_BITS = 64
# The integers start with `ORDER_COUNT` equally probable sequences of `ORDER_LENGTH` domain indices.
ORDER_COUNT, ORDER_LENGTH = 1024, 3
END_OF_ORDER, ANY_DOMAIN = -1, -2
_DOMAIN_COUNT_WEIGHTS = (0.5, 0.35, 0.15)
_SAMPLE_COUNT = 1024
_FITTING_ITERATIONS = 20

SPAN = record_dtype(("start", "i4"), ("size", "i4"))  # a uniform draw from these integers samples a distribution
SLOT = record_dtype(
    ("code_count", "i4"),
    ("sorted_entities", "i4"),  # the entities in order of their codes
    ("boundaries", "i4"),  # by code: the index in `sorted_entities` of its first entity
    ("postings", "i4"),  # by code: the offset of its posting. A value with under one entity for each word has none.
    ("text_hashes", "i4"),  # by code: equal for equal texts, in any slot
    ("samples", SPAN),
    ("constraint_probability", "f4"),
    ("request_probability", "f4"),
)
DOMAIN = record_dtype(
    ("slot_count", "i8"),
    ("entity_count", "i8"),  # 0 without a table
    ("cells", "i8"),  # `slot_count` codes for each entity
    ("all_entities", "i8"),  # a posting
    ("key", "i8"),
    # These are bit sets of slots.
    ("constraints", "i8"),
    ("searchable", "i8"),  # the constraints and the key
    ("required", "i8"),
    ("exclusive", "i8"),
    ("requestable", "i8"),
    ("details", "i8"),
    ("at_most", "i8"),
    ("at_least", "i8"),
    ("name_probability", "f8"),
    ("booking_probability", "f8"),
    ("entity_samples", SPAN),
    ("slots", SLOT, (MAX_SLOTS,)),
)


class _Buffer:
    """An array that is built from parts."""

    def __init__(self, dtype: Any) -> None:
        self._dtype, self._parts, self._size = dtype, list[Array](), 0

    def append(self, values: Any) -> int:
        """Append `values`, and return their offset."""
        self._parts.append(np.asarray(values, self._dtype).ravel())
        self._size += self._parts[-1].size
        return self._size - self._parts[-1].size

    def to_array(self) -> Array:
        return np.concatenate([np.empty(0, self._dtype), *self._parts])


@functools.lru_cache(maxsize=16)
def build_tables(domains: tuple[Domain, ...]) -> tuple[Array, Array, Array]:
    """Return the tables of `domains`, which all envs of a process share."""
    records, integers, words = np.zeros(len(domains), DOMAIN), _Buffer(np.int32), _Buffer(np.uint64)
    integers.append(_build_orders(domains))
    for record, domain in zip(records, domains, strict=True):
        _encode_domain(record, domain, integers, words)
    return records, integers.to_array(), words.to_array()


@functools.lru_cache(maxsize=16)
def get_entity_rows(row_count: int) -> Array:
    """Return the table row of each entity. Entities are shuffled, so that the first matches are a fair sample."""
    return np.argsort(np.arange(row_count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15))


def _build_orders(domains: Sequence[Domain]) -> Array:
    indices = {domain.name: index for index, domain in enumerate(domains) if isinstance(domain, MultiWOZDomain)}
    if len(indices) == len(domains):
        orders = [
            ([indices[name] for name in names], weight)
            for names, weight in get_domain_orders()
            if indices.keys() >= set(names)
        ]
    else:
        weights = _DOMAIN_COUNT_WEIGHTS[: len(domains)]
        orders = [([ANY_DOMAIN] * count, weight) for count, weight in enumerate(weights, 1)]
    padded_orders = np.array([order + [END_OF_ORDER] * (ORDER_LENGTH - len(order)) for order, _ in orders])
    return padded_orders[_build_samples([weight for _, weight in orders], ORDER_COUNT)]


def _build_samples(weights: Any, count: int) -> Array:
    """Return `count` indices, each with a frequency in proportion to its weight."""
    cumulative_weights = np.cumsum(weights)
    return np.searchsorted(cumulative_weights, (np.arange(count) + 0.5) / count * cumulative_weights[-1])


def _encode_domain(record: Row, domain: Domain, integers: _Buffer, words: _Buffer) -> None:
    statistics, vocabularies = domain.statistics, get_vocabularies(domain)
    _encode_roles(record, domain, statistics)
    value_weights = {
        vocabulary.slot: _encode_weights(vocabulary, statistics.value_weights[vocabulary.slot])
        for vocabulary in vocabularies
        if vocabulary.slot in statistics.value_weights
    }
    for slot, vocabulary in zip(record["slots"], vocabularies, strict=False):
        name, codes = vocabulary.slot, vocabulary.cell_codes
        samples = (
            _build_samples(value_weights[name], _SAMPLE_COUNT) if name in value_weights else codes[codes != MISSING]
        )
        slot["code_count"], slot["samples"] = len(vocabulary.texts), (integers.append(samples), len(samples))
        slot["constraint_probability"] = statistics.constraint_probabilities.get(name, 0.0)
        slot["request_probability"] = statistics.request_probabilities.get(name, 0.0)
        if name in domain.constraints:
            slot["text_hashes"] = integers.append(
                [zlib.crc32(text.casefold().encode()) >> 1 for text in vocabulary.texts]
            )
    if domain.table is None:
        return
    cells = np.zeros((domain.row_count, len(vocabularies)), np.int32)
    for index in range(len(domain.table)):
        cells[:, index] = vocabularies[index].cell_codes[get_entity_rows(domain.row_count)]
        if record["searchable"] >> index & 1:
            _build_index(record["slots"][index], cells[:, index], integers, words)
    record["entity_count"], record["cells"] = domain.row_count, integers.append(cells)
    record["all_entities"] = words.append(_pack_bits(np.ones((1, domain.row_count), bool)))
    samples = _build_entity_samples(domain, cells, value_weights)
    record["entity_samples"] = integers.append(samples), len(samples)


def _encode_roles(record: Row, domain: Domain, statistics: GoalStatistics) -> None:
    def make_slot_set(names: Iterable[str]) -> int:
        return sum(1 << domain.slots.index(name) for name in names)

    record["slot_count"], record["key"] = len(domain.slots), NO_SLOT if domain.key is None else 0
    record["constraints"], record["required"] = make_slot_set(domain.constraints), make_slot_set(domain.required)
    record["searchable"] = make_slot_set(domain.searchable_slots)
    record["exclusive"] = make_slot_set(statistics.exclusive_slots)
    record["requestable"], record["details"] = make_slot_set(domain.requestable), make_slot_set(domain.booking)
    for direction in ("at_most", "at_least"):
        record[direction] = make_slot_set(slot for slot, value in domain.comparisons.items() if value == direction)
    record["name_probability"] = statistics.name_probability * (record["searchable"] != record["constraints"])
    record["booking_probability"] = statistics.booking_probability


def _encode_weights(vocabulary: Vocabulary, weights: Mapping[str, float]) -> Array:
    codes = [vocabulary.encode(text, []) for text in weights]
    return np.bincount(codes, list(weights.values()), len(vocabulary.texts))


def _pack_bits(matrix: Array) -> Array:
    padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % WORD_BITS)))
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


def _build_index(slot: Row, codes: Array, integers: _Buffer, words: _Buffer) -> None:
    counts = np.bincount(codes, minlength=slot["code_count"])
    slot["sorted_entities"] = integers.append(np.argsort(codes, kind="stable"))
    slot["boundaries"] = integers.append(np.concatenate([[0], np.cumsum(counts)]))
    frequent_codes = np.flatnonzero(counts * WORD_BITS >= len(codes))  # at most `WORD_BITS` of them
    postings, offsets = _pack_bits(codes == frequent_codes[:, None]), np.zeros(len(counts), np.int32)
    offsets[frequent_codes] = words.append(postings) + postings.shape[1] * np.arange(len(postings))
    slot["postings"] = integers.append(offsets)


def _build_entity_samples(domain: Domain, cells: Array, value_weights: Mapping[str, Array]) -> Array:
    """Return the entities that goals describe. Iterative proportional fitting gives their values `value_weights`."""
    has_required = (cells[:, [domain.slots.index(slot) for slot in domain.required]] >= FIRST_VALUE).all(axis=1)
    fitted_slots = [slot for slot in domain.constraints if slot in value_weights and slot not in domain.comparisons]
    if not fitted_slots:
        return np.flatnonzero(has_required)
    weights = has_required.astype(np.float64)
    for slot in fitted_slots * _FITTING_ITERATIONS:
        codes, targets = cells[:, domain.slots.index(slot)], value_weights[slot]
        weights *= targets[codes] / np.bincount(codes, weights)[codes].clip(min=1e-12)
    return _build_samples(weights, max(_SAMPLE_COUNT, 2 * len(weights)))
