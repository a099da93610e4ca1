"""Conversion between goal dictionaries and goal records."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dialog_envs.core import bitset, checks
from dialog_envs.core.state import Array, Row
from dialog_envs.core.text_buffers import pack_texts, unpack_texts
from dialog_envs.multiwoz.ontology import database, values
from dialog_envs.multiwoz.ontology.normalization import TIME_FIELDS, encode_value, normalize_slot, normalize_value
from dialog_envs.multiwoz.ontology.schema import (
    BOOKING_DETAILS,
    CELL,
    DOMAIN_OF,
    FIELD_NAMES,
    GOAL_DOMAINS,
    N_CELLS,
    SCHEMA,
    SLOT_OF,
    Domain,
    Slot,
    make_slot_set,
)
from dialog_envs.multiwoz.ontology.tables import load_ontology, load_tables
from dialog_envs.multiwoz.user.goal import GOAL
from dialog_envs.multiwoz.user.stored_goals import convert_stored_goal

type EncodedParts = dict[str, dict[str, int]]  # value codes, by part and field

_PARTS = ("info", "reqt", "book", "fail_info", "fail_book")
_VENUE_DOMAINS = ("restaurant", "hotel", "attraction")


def decode_value(row: Row, code: int) -> str:
    """Return the text of the value `code` in the dialog `row`."""
    vocabulary = load_ontology().vocabulary
    if code < len(vocabulary):
        return vocabulary[code]
    return unpack_texts(row["custom_values"])[code - len(vocabulary)]


def decode_goal(row: Row) -> dict[str, Any]:
    """Return the goal of `row` in the format that `encode_goal` takes."""
    goal, goal_dict = row["goal"], dict[str, Any]()
    for domain in goal["domains"][: goal["size"]].tolist():
        domain_goal, parts = goal["domain_goals"][domain], dict[str, Any]()
        for part in _PARTS:
            slots = [Slot(slot) for slot in bitset.unpack_items(int(domain_goal[part]))]
            codes = goal["initial" if part.startswith("fail") else "final"]
            if part == "reqt" and slots:
                parts[part] = [FIELD_NAMES[slot] for slot in slots]
            elif slots or part == "info":
                parts[part] = {FIELD_NAMES[slot]: decode_value(row, codes[CELL[domain, slot]]) for slot in slots}
        goal_dict[Domain(domain).name.lower()] = parts
    return goal_dict


def encode_goal(goal_dict: Any, grounded: bool) -> dict[str, Array]:
    """Validate `goal_dict`, which can be in a corpus's format, and return the row fields that store it."""
    domain_goals = convert_stored_goal(goal_dict) if isinstance(goal_dict, Mapping) else {}
    if not domain_goals:
        raise ValueError(f"goal must map one or more domains to their parts, not {goal_dict!r:.100}.")
    custom_values: list[str] = []
    encoded = {name: _encode_parts(name, parts, grounded, custom_values) for name, parts in domain_goals.items()}
    if "taxi" in encoded:
        _link_taxi_route(encoded, grounded)
    return {"goal": _build_record(encoded), "custom_values": pack_texts(custom_values)}


def _build_record(encoded: dict[str, EncodedParts]) -> Row:
    goal: Row = np.zeros(1, GOAL)[0]
    goal["size"], goal["domain_set"] = len(encoded), sum(1 << DOMAIN_OF[name] for name in encoded)
    goal["domains"][: len(encoded)] = [DOMAIN_OF[name] for name in encoded]
    for name, parts in encoded.items():
        domain_goal = goal["domain_goals"][DOMAIN_OF[name]]
        for part in _PARTS:
            domain_goal[part] = functools.reduce(bitset.append_item, (SLOT_OF[field] for field in parts[part]), 0)
        domain_goal["requests"] = make_slot_set(parts["reqt"])
        for part in ("info", "book"):
            _write_codes(goal["final"], name, parts[part])
            _write_codes(goal["initial"], name, parts[f"fail_{part}"] or parts[part])
    return goal


def _write_codes(cell_values: Array, name: str, codes: Mapping[str, int]) -> None:
    for field, code in codes.items():
        cell_values[CELL[DOMAIN_OF[name], SLOT_OF[field]]] = code


def _has_match(name: str, codes: Mapping[str, int], grounded: bool) -> bool:
    cell_values = np.zeros(N_CELLS, np.uint16)
    _write_codes(cell_values, name, codes)
    return database.find_matches(load_tables()[0], grounded, DOMAIN_OF[name], cell_values)[0] > 0


def _encode_parts(name: Any, parts: Any, grounded: bool, custom_values: list[str]) -> EncodedParts:
    checks.one_of("goal domain", name, GOAL_DOMAINS)
    if not isinstance(parts, Mapping):
        raise ValueError(f"The {name} goal must be a dict with keys among {_PARTS}, not {parts!r:.100}.")
    for part in parts:
        checks.one_of(f"part of the {name} goal", part, _PARTS)
    parts = {part: value for part, value in parts.items() if value is not None}
    encoded = {"reqt": _encode_requests(name, parts.get("reqt", []))}
    constraints = SCHEMA[name].constraints + (SCHEMA[name].details if name == "taxi" else [])
    for part, fields in (("info", constraints), ("book", BOOKING_DETAILS.get(name, []))):
        for key in (part, f"fail_{part}"):
            encoded[key] = _encode_slot_values(name, key, parts.get(key, {}), fields, custom_values)
        if encoded[f"fail_{part}"] and not encoded[part]:
            raise ValueError(f"The {name} goal has a 'fail_{part}' but no '{part}'.")
    if not (encoded["reqt"] or encoded["book"]):
        raise ValueError(f"The {name} goal must have a non-empty 'reqt' or 'book', not {dict(parts)!r:.100}.")
    if fail_book := encoded["fail_book"]:  # The corpus stores only the details that differ.
        fail_book |= {field: code for field, code in encoded["book"].items() if field not in fail_book}

    if not _has_match(name, encoded["info"], grounded):
        raise ValueError(f"No {name} matches the goal's info, {dict(parts['info'])}.")
    if grounded and encoded["fail_info"]:
        if _has_match(name, encoded["fail_info"], grounded):
            encoded["fail_info"] = {}  # No true NoOffer could reject it, and success is defined by `info`.
        elif name not in _VENUE_DOMAINS:
            raise ValueError(f"The {name} goal cannot have a 'fail_info', because no action rejects it.")
        elif not _has_match(name, encoded["fail_info"] | encoded["info"], grounded):
            raise ValueError(f"No {name} matches the goal's info together with the fail_info slots that stay tracked.")
    return encoded


def _link_taxi_route(encoded: dict[str, EncodedParts], grounded: bool) -> None:
    """Request the address of each venue that replaces a missing taxi endpoint, as sampled goals do."""
    missing_fields = [field for field in ("departure", "destination") if field not in encoded["taxi"]["info"]]
    required_count = len(missing_fields)
    earlier_names = list(itertools.takewhile(lambda name: name != "taxi", encoded))
    if sum("address" in encoded[name]["reqt"] for name in earlier_names) >= required_count:
        return
    venue_names = [name for name in encoded if name not in ("taxi", "train")]
    if len(venue_names) >= required_count:
        for name in venue_names[-required_count:]:
            encoded[name]["reqt"]["address"] = values.UNSET
        if not set(venue_names[-required_count:]) <= set(earlier_names):
            encoded["taxi"] = encoded.pop("taxi")
    elif grounded:
        raise ValueError(
            f"The taxi goal's info lacks {' and '.join(missing_fields)}, and the goal has only {len(venue_names)} "
            "other venues to take the route from."
        )


def _validate_field(description: str, name: str, slot: Any, fields: list[str]) -> str:
    field = normalize_slot(name, slot) if isinstance(slot, str) else None
    checks.one_of(description, field if field in fields else slot, fields)
    return str(field)


def _encode_requests(name: str, requests: Any) -> dict[str, int]:
    if isinstance(requests, str) or not isinstance(requests, Sequence | Mapping):
        raise ValueError(f"The {name} goal's 'reqt' must be a list of fields, not {requests!r:.100}.")
    answerable = ["car type", "phone"] if name == "taxi" else SCHEMA[name].system.values()
    details = BOOKING_DETAILS.get(name, [])
    fields = [field for field in SCHEMA[name].user.values() if field in answerable and field not in details]
    return {_validate_field(f"{name} request", name, slot, fields): values.UNSET for slot in requests}


def _encode_slot_values(
    name: str, part: str, slot_values: Any, fields: list[str], custom_values: list[str]
) -> dict[str, int]:
    if not isinstance(slot_values, Mapping):
        raise ValueError(f"The {name} goal's {part!r} must map slots to values, not {slot_values!r:.100}.")
    codes = {}
    for slot, value in slot_values.items():
        field = _validate_field(f"slot in the {name} goal's {part!r}", name, slot, fields)
        if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
            raise ValueError(f"The {name} goal's {field} must be non-empty text, not {value!r:.100}.")
        code = _encode_goal_value(name, part, field, str(value))
        if expected := _get_expected_format(field, code or values.UNSET):
            raise ValueError(f"The {name} goal's {field} must be {expected}, not {value!r:.100}.")
        if code is None:
            custom_values += [str(value)] * (str(value) not in custom_values)
            code = len(load_ontology().vocabulary) + custom_values.index(str(value))
        codes[field] = code
    return codes


def _encode_goal_value(name: str, part: str, field: str, text: str) -> int | None:
    """Return the code of the canonical spelling of `text`, or None if it is not in the vocabulary."""
    code = encode_value(name, field, text)
    # Sampled goals have unpadded times, and `fail_info` values that are misspelled table values. Both stay literal.
    if code and (values.is_time(code) or (part == "fail_info" and field not in TIME_FIELDS)):
        return code
    return encode_value(name, field, normalize_value(name, field, text) or text) or code


def _get_expected_format(field: str, code: int) -> str | None:
    """Return a description of the valid values of `field`, or None if `code` is valid."""
    if code == values.DONT_CARE:
        return "a specific value (omit an unconstrained slot)"
    if field in TIME_FIELDS and not values.is_time(code):
        return "a time from 00:00 to 24:59"
    if field == "day" and not values.FIRST_DAY <= code < values.FIRST_TIME:
        return "a day of the week"
    if field in ("people", "stay") and not 1 <= code - values.FIRST_NUMBER <= values.MAX_COUNT:
        return f"a number from 1 to {values.MAX_COUNT}"
    return None
