"""Database search by text values. It always uses the grounded lookup, since real users need true answers."""

from collections.abc import Mapping

import numpy as np

from dialog_envs.core.jit import entry_point
from dialog_envs.core.state import Array, Tables
from dialog_envs.multiwoz.ontology import database
from dialog_envs.multiwoz.ontology.normalization import DONT_CARE, encode_value
from dialog_envs.multiwoz.ontology.schema import CELL, DOMAIN_OF, N_CELLS, SCHEMA, SLOT_OF
from dialog_envs.multiwoz.ontology.tables import load_ontology, load_tables

IDENTIFIER_FIELDS = {"restaurant": "name", "hotel": "name", "attraction": "name", "train": "trainID"}


def is_specific(value: str | None) -> bool:
    """Return whether `value` is set, and is not "don't care"."""
    return value not in (None, DONT_CARE)


def find_records(domain: str, slot_values: Mapping[str, str]) -> list[int]:
    """Return the indices of the records of `domain` that satisfy the constraints and train ID in `slot_values`."""
    tables, codes = load_tables(), np.zeros(N_CELLS, np.uint16)
    for field in slot_values.keys() & SCHEMA[domain].constraints:
        code = encode_value(domain, field, slot_values[field]) or len(load_ontology().vocabulary)
        codes[CELL[DOMAIN_OF[domain], SLOT_OF[field]]] = code
    words = np.empty(tables["postings"].shape[-1], np.uint64)
    _write_matches(tables, int(DOMAIN_OF[domain]), codes, words)
    indices = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")).tolist()
    if domain == "train" and is_specific(slot_values.get("trainID")):
        train_ids = load_ontology().venues["train"]["trainID"]
        return [index for index in indices if train_ids[index] == slot_values["trainID"]]
    return indices


def select_record(domain: str, slot_values: Mapping[str, str], indices: list[int]) -> int:
    """Return the record to offer: the first, or the last train that arrives in time if only the arrival is set."""
    if domain == "train" and is_specific(slot_values.get("arriveBy")) and not is_specific(slot_values.get("leaveAt")):
        table = load_ontology().venues["train"]
        return max(indices, key=lambda index: _get_arrival_key(table["leaveAt"][index], table["arriveBy"][index]))
    return indices[0]


def get_record(domain: str, index: int) -> dict[str, str]:
    """Return the fields of one record. A missing value is "N/A"."""
    return {field: column[index] or "N/A" for field, column in load_ontology().venues.get(domain, {}).items()}


def _get_arrival_key(departure_time: str | None, arrival_time: str | None) -> tuple[bool, str]:
    return str(arrival_time) < str(departure_time), str(arrival_time)  # An overnight train arrives last.


@entry_point
def _write_matches(tables: Tables, domain: int, codes: Array, words: Array) -> None:
    database.write_matches(tables[0], True, domain, codes, words)
