"""The shipped venue tables, goal statistics and actions, as one record that compiled rules can read."""

import functools
import json
from typing import Any, NamedTuple

import numpy as np

from dialog_envs.core import bitset
from dialog_envs.core.state import Array, record_dtype
from dialog_envs.multiwoz.ontology import action_plan, values
from dialog_envs.multiwoz.ontology.action_plan import Precondition
from dialog_envs.multiwoz.ontology.schema import (
    ACTIONS,
    BOOKING_DETAILS,
    CELLS,
    DATA_DIRECTORY,
    DOMAIN_OF,
    N_CELLS,
    N_DOMAINS,
    N_GOAL_DOMAINS,
    N_SLOTS,
    SCHEMA,
    SLOT_OF,
    Domain,
    Intent,
    Slot,
)

_IGNORED_BY_CONVLAB = {("train", "departure"), ("train", "destination"), ("hospital", "department")}
_NO_RECORDS, _ALL_RECORDS = 0, 1  # the first two postings

_SPAN = record_dtype(("start", "i4"), ("size", "i4"))
_ALIAS_ENTRY = record_dtype(("value", "u2"), ("alias", "u2"), ("probability", "f4"))
_ORDER = record_dtype(("size", "i1"), ("domains", "u1", (N_GOAL_DOMAINS,)), ("domain_set", "i2"))
_SLOT_DISTRIBUTION = record_dtype(
    ("size", "i1"), ("slots", "u1", (bitset.MAX_LIST_LENGTH,)), ("probabilities", "f8", (N_SLOTS,))
)
_DOMAIN_MODEL = record_dtype(
    ("info", _SLOT_DISTRIBUTION), ("reqt", _SLOT_DISTRIBUTION), ("booking_probability", "f8"), ("details", "i8")
)


class Ontology(NamedTuple):
    """The contents of the data files, with a code for each value."""

    venues: dict[str, dict[str, list[str | None]]]  # domain, field, record
    taxis: dict[str, list[str]]
    goals: dict[str, Any]
    vocabulary: list[str]
    codes: dict[str, int]


@functools.cache
def load_ontology() -> Ontology:
    venues, goals = (json.loads((DATA_DIRECTORY / name).read_bytes()) for name in ("venues.json", "goals.json"))
    columns = [column for table in venues["tables"].values() for column in table.values()]
    columns += [weights for domain in goals["domains"].values() for weights in domain["values"].values()]
    vocabulary = values.build_vocabulary(value for column in columns for value in column if value is not None)
    codes = {value: code for code, value in enumerate(vocabulary)}
    return Ontology(venues["tables"], venues["taxis"], goals, vocabulary, codes)


@functools.cache
def load_tables() -> Array:
    """Return the one-record array of all tables, which the envs of a process share."""
    parts = _build_database() | _build_goal_model() | _build_actions()
    packed = np.zeros(1, record_dtype(*((name, part.dtype, part.shape) for name, part in parts.items())))
    for name, part in parts.items():
        packed[name][0] = part
    return packed


def _build_database() -> dict[str, Array]:
    fields, record_count = [], np.zeros(N_DOMAINS, np.int16)
    for domain in Domain:
        columns = load_ontology().venues.get(domain.name.lower(), {})
        record_count[domain] = max(map(len, columns.values()), default=1)
        table = np.full((record_count[domain], N_SLOTS), values.NOT_AVAILABLE, np.uint16)
        for field, column in columns.items():
            table[:, SLOT_OF[field]] = [load_ontology().codes[value or "N/A"] for value in column]
        if domain == Domain.TAXI:
            table[:, [Slot.CAR_TYPE, Slot.PHONE]] = values.TAXI_CAR, values.TAXI_PHONE
        fields.append(table)
    return {
        "record_count": record_count,
        "first_record": np.cumsum(record_count, dtype=np.int64) - record_count,
        "fields": np.concatenate(fields),
        **_build_index(fields),
    }


def _build_index(fields: list[Array]) -> dict[str, Array]:
    n_words = -(-max(map(len, fields)) // 64)
    postings: dict[bytes, int] = {}

    def add_postings(matches: Array) -> list[int]:
        """Return the posting index of each row of `matches`, a boolean matrix with one column per record."""
        packed = np.zeros((len(matches), 8 * n_words), np.uint8)
        packed[:, : -(-matches.shape[1] // 8)] = np.packbits(matches, axis=1, bitorder="little")
        return [postings.setdefault(row.tobytes(), len(postings)) for row in packed]

    add_postings(np.array([[False], [True]]).repeat(64 * n_words, axis=1))
    all_records = np.array([add_postings(np.ones((1, len(table)), bool))[0] for table in fields], np.uint16)
    posting_of = np.full(
        (2, N_CELLS, len(load_ontology().vocabulary) + values.N_CUSTOM_VALUES), _ALL_RECORDS, np.uint16
    )
    for cell, (name, field) in enumerate(CELLS):
        if name not in load_ontology().venues or field not in SCHEMA[name].constraints:
            continue
        table = fields[DOMAIN_OF[name]]
        column = table[:, SLOT_OF[field]]
        for grounded in (False, True):
            by_value = posting_of[int(grounded), cell]
            if field in ("leaveAt", "arriveBy"):  # Any value other than a time matches all records.
                by_minute = add_postings(_match_trains_by_minute(table, field, grounded))
                by_value[values.FIRST_TIME : values.FIRST_NUMBER] = by_minute + by_minute[: values.N_UNPADDED_TIMES]
            elif grounded or (name, field) not in _IGNORED_BY_CONVLAB:
                distinct_values = np.unique(column)
                by_value[values.DONT_CARE + 1 :] = _NO_RECORDS
                by_value[distinct_values] = add_postings(column == distinct_values[:, None])
    words = np.frombuffer(b"".join(postings), np.uint64).reshape(len(postings), n_words)
    nonzero_words = (words != 0) @ (np.uint64(1) << np.arange(n_words, dtype=np.uint64))
    return {"postings": words, "nonzero_words": nonzero_words, "all_records": all_records, "posting_of": posting_of}


def _match_trains_by_minute(trains: Array, field: str, grounded: bool) -> Array:
    minutes = np.arange(values.N_TIMES, dtype=np.int16)[:, None]
    departures, arrivals = (
        trains[:, slot].astype(np.int16) - values.FIRST_TIME for slot in (Slot.LEAVEAT, Slot.ARRIVEBY)
    )
    if field == "leaveAt":
        return departures >= minutes
    if grounded:
        arrivals[arrivals < departures] += 24 * 60
    return arrivals <= minutes


def _build_goal_model() -> dict[str, Array]:
    goals, alias_entries = load_ontology().goals, list[tuple[int, int, float]]()

    def add_distribution(weights: dict[int, float]) -> tuple[int, int]:
        alias_entries.extend(_build_alias_table(weights))
        return len(alias_entries) - len(weights), len(weights)

    orders = np.zeros(len(goals["orders"]), _ORDER)
    for order, (names, _) in zip(orders, goals["orders"], strict=True):
        order["size"], order["domain_set"] = len(names), sum(1 << DOMAIN_OF[name] for name in names)
        order["domains"][: len(names)] = [DOMAIN_OF[name] for name in names]
    order_distribution = np.array(
        add_distribution({index: weight for index, (_, weight) in enumerate(goals["orders"])}), _SPAN
    )

    models, value_distributions = np.zeros(N_DOMAINS, _DOMAIN_MODEL), np.zeros(N_CELLS, _SPAN)
    for name, statistics in goals["domains"].items():
        model = models[DOMAIN_OF[name]]
        model["booking_probability"] = statistics["book"]
        model["details"] = functools.reduce(
            bitset.append_item, (SLOT_OF[field] for field in BOOKING_DETAILS.get(name, [])), 0
        )
        for part in ("info", "reqt"):
            slots = [SLOT_OF[field] for field in statistics[part]]
            model[part]["size"], model[part]["slots"][: len(slots)] = len(slots), slots
            model[part]["probabilities"][slots] = list(statistics[part].values())
        for field, weights in statistics["values"].items():
            value_distributions[CELLS.index((name, field))] = add_distribution(
                {load_ontology().codes[value]: weights[value] for value in weights}
            )
    return {
        "orders": orders,
        "order_distribution": order_distribution,
        "models": models,
        "value_distributions": value_distributions,
        "alias_entries": np.array(alias_entries, _ALIAS_ENTRY),
    }


def _build_alias_table(weights: dict[int, float]) -> list[tuple[int, int, float]]:
    """Return entries `(value, alias, probability)`. Sample one uniformly, then its value or else its alias."""
    scale = len(weights) / sum(weights.values())
    mass = {value: weight * scale for value, weight in weights.items()}
    small, large = [value for value in mass if mass[value] < 1], [value for value in mass if mass[value] >= 1]
    entries = []
    while small and large:
        value, alias = small.pop(), large.pop()
        entries.append((value, alias, mass[value]))
        mass[alias] -= 1 - mass[value]
        (small if mass[alias] < 1 else large).append(alias)
    return entries + [(value, value, 1.0) for value in small + large]


def _build_actions() -> dict[str, Array]:
    actions, precondition_masks = np.zeros(len(ACTIONS), action_plan.ACTION), np.zeros(len(ACTIONS), np.int64)
    for index, (action, acts) in enumerate(zip(actions, ACTIONS, strict=True)):
        for position, act in enumerate(acts):
            name = act["domain"].lower()
            precondition, fields = _plan_act(name, act["intent"], act["slots"])
            if fields:
                slots = np.pad(
                    [SLOT_OF[field] for field in fields], (0, action["acts"]["slots"].shape[1] - len(fields))
                )
                intent = Intent[act["intent"].upper()]
                action["acts"][action["size"]] = DOMAIN_OF[name], intent, position, len(fields), slots, precondition
                action["size"] += 1
                precondition_masks[index] |= action_plan.make_precondition_mask(DOMAIN_OF[name], precondition)
    return {"actions": actions, "precondition_masks": precondition_masks}


def _plan_act(domain: str, intent: str, slots: list[str]) -> tuple[Precondition, list[str]]:
    """Return an act's precondition and output fields. The user does not react to an act without fields."""
    if domain == "general":
        return Precondition.NONE, []
    schema = SCHEMA[domain]
    fields = [schema.system[slot] for slot in slots if slot in schema.system]
    match domain, intent:
        case _, "Request":
            return Precondition.NONE, fields
        case "booking", _:
            return Precondition.NONE, ["ref"] if intent == "Book" else []
        case "taxi", "Inform":
            return Precondition.TIME, ["car type", "phone"]
        case "train", "Inform":
            return Precondition.ROUTE_AND_MATCH, fields
        case "train", "OfferBook":
            return Precondition.ROUTE, schema.constraints
        case _, "NoOffer":
            return Precondition.CONSTRAINT, schema.constraints
        case _, "Select":
            return Precondition.TWO_MATCHES, fields
    return Precondition.MATCH, fields
