"""Invented domains. `SchemaDialog-v0` is defined by this code's results, so they must not change."""

import functools
import itertools
from typing import Any

import numpy as np

from dialog_envs.core import checks
from dialog_envs.schema_dialog.domains.domain import Domain

POOL_SIZE = 64
_MAX_SLOTS = 13
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_CATEGORIES = ["area", "brand", "colour", "finish", "format", "grade", "kind", "material", "origin", "series", "style"]
_BOUNDS = {"price": "at_most", "weight": "at_most", "distance": "at_most", "rating": "at_least", "range": "at_least"}
_FIELDS = ["address", "code", "contact", "licence", "phone", "reference", "supplier", "website"]
_DETAILS = {
    "quantity": [str(count) for count in range(1, 9)],
    "day": ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"],
    "time": [f"{hour:02}:{minute:02}" for hour in range(8, 20) for minute in (0, 30)],
    "delivery": ["standard", "express", "collection"],
}


def generate_domain(seed: int) -> Domain:
    """Return an invented domain of at most 13 slots. `SchemaDialog-v0` has those of seeds 0 to 63 by default.

    :param seed: an integer from 0 to 2**32 − 1, which determines the schema and the table.
    """
    # NumPy guarantees that the stream of `RandomState` never changes.
    generator = np.random.RandomState(checks.check_integer("seed", seed, 0, 2**32 - 1))
    name = f"{_draw_words(generator, 1, 3)[0]}{seed}"
    has_table = generator.random_sample() < 0.9
    details = _draw_subset(generator, list(_DETAILS), generator.randint(1, 4) * (generator.random_sample() < 0.6))
    bounds = _draw_subset(generator, list(_BOUNDS), generator.choice([0, 0, 1, 1, 2]) * has_table)
    free_count = _MAX_SLOTS - has_table - len(details) - len(bounds)
    categories = _draw_subset(generator, _CATEGORIES, generator.randint(1, free_count if has_table else 5))
    fields = _draw_subset(generator, _FIELDS, generator.randint(1, min(6, free_count - len(categories)) + 1))
    constraints = _draw_subset(generator, categories + bounds, len(categories + bounds))
    arguments: dict[str, Any] = {
        "name": name,
        "constraints": constraints,
        "required": categories[: generator.choice([0, 0, 0, 1, 2, 3]) if has_table else 2],
        "booking": {slot: _DETAILS[slot] for slot in details},
    }
    values = {slot: _draw_words(generator, generator.choice([2, 2, 3, 4, 5, 7, 12, 24]), 2) for slot in categories}
    if not has_table:
        values |= {slot: _draw_words(generator, 20, 4) for slot in fields}
        return Domain(requestable=fields, values=values, **arguments)
    row_count = generator.choice([8, 30, 60, 100, 100, 200, 400, 1000])
    table = {slot: _draw_words(generator, row_count, 4) for slot in ["name", *fields]}
    for slot, choices in values.items():
        table[slot] = [choices[index] for index in _draw_skewed_indices(generator, len(choices), row_count)]
    for slot in bounds:
        table[slot] = [str(number) for number in 5 * generator.randint(1, 100, row_count)]
    return Domain(
        table=table,
        key="name",
        requestable=fields + [slot for slot in constraints if generator.random_sample() < 0.5],
        comparisons={slot: _BOUNDS[slot] for slot in bounds},
        **arguments,
    )


@functools.cache
def generate_pool() -> tuple[Domain, ...]:
    """Return the default domains of `SchemaDialog-v0`."""
    return tuple(map(generate_domain, range(POOL_SIZE)))


def _draw_subset(generator: np.random.RandomState, items: list[str], count: int) -> list[str]:
    return [items[index] for index in generator.permutation(len(items))[:count]]


def _draw_skewed_indices(generator: np.random.RandomState, bound: int, count: int) -> list[int]:
    """Return indices below `bound`, of which the lower ones are more frequent."""
    return (bound * generator.random_sample(count) * generator.uniform(0.5, 1.5, count) % bound).astype(int).tolist()


def _draw_words(generator: np.random.RandomState, count: int, syllable_count: int) -> list[str]:
    """Return `count` distinct words."""
    indices = generator.randint(len(_SYLLABLES), size=(count + count // 8 + 8, syllable_count)).tolist()
    words = dict.fromkeys("".join([_SYLLABLES[index] for index in word]) for word in indices)
    return list(itertools.islice(words, count))
