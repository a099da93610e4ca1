"""Conversion between goal dictionaries, in the format of `MultiWOZ-v0`, and goal records."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from dialog_envs.core import checks
from dialog_envs.core.jit import entry_point
from dialog_envs.core.state import Array, Row, Tables
from dialog_envs.multiwoz.ontology.normalization import normalize_slot, normalize_value
from dialog_envs.multiwoz.user.stored_goals import convert_stored_goal
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.domains.multiwoz_domains import MultiWOZDomain
from dialog_envs.schema_dialog.ontology import database
from dialog_envs.schema_dialog.ontology.layout import DONT_CARE, MAX_GOAL_DOMAINS
from dialog_envs.schema_dialog.ontology.tables import build_tables
from dialog_envs.schema_dialog.ontology.vocabulary import find_slot_index, get_vocabularies, list_slot_indices
from dialog_envs.schema_dialog.user import goal

_VALUE_FIELDS = {"info": "values", "book": "values", "fail_info": "fail_values"}
# No act refuses a booking, so the user of a corpus goal starts with `book` and not with `fail_book`.
_PARTS = ("info", "reqt", "book", "fail_info", "fail_book")


def decode_goal(record: Row, domains: Sequence[Domain], custom_texts: list[str]) -> dict[str, Any]:
    """Return a goal record in the format that `encode_goal` takes."""
    goal_dict = {}
    for domain_goal in record["domain_goals"][: record["size"]]:
        domain, parts = domains[domain_goal["domain"]], dict[str, Any]()
        vocabularies = get_vocabularies(domain)
        for part in _PARTS[:-1]:
            slots = list_slot_indices(domain_goal[part])
            if part == "reqt" and slots:
                parts[part] = [domain.slots[slot] for slot in slots]
            elif slots or part == "info":
                codes = domain_goal[_VALUE_FIELDS[part]].tolist()
                parts[part] = {
                    domain.slots[slot]: vocabularies[slot].decode(codes[slot], custom_texts) for slot in slots
                }
        goal_dict[domain.name] = parts
    return goal_dict


def encode_goal(goal_dict: Any, domains: tuple[Domain, ...], custom_texts: list[str]) -> Row:
    """Validate `goal_dict` and return its record. Out-of-vocabulary values are appended to `custom_texts`."""
    if isinstance(goal_dict, Mapping) and all(isinstance(domain, MultiWOZDomain) for domain in domains):
        goal_dict = convert_stored_goal(goal_dict)
    if not isinstance(goal_dict, Mapping) or not 1 <= len(goal_dict) <= MAX_GOAL_DOMAINS:
        raise ValueError(f"goal must map 1 to {MAX_GOAL_DOMAINS} domains to their parts, not {goal_dict!r:.100}.")
    record: Row = np.zeros(1, goal.GOAL)[0]
    record["size"], indices = len(goal_dict), {domain.name.casefold(): index for index, domain in enumerate(domains)}
    if len({str(name).casefold() for name in goal_dict}) < len(goal_dict):
        raise ValueError(f"goal must have each domain once, not {list(goal_dict)}.")
    for domain_goal, (name, parts) in zip(record["domain_goals"], goal_dict.items(), strict=False):
        checks.one_of("goal domain", str(name).casefold(), indices)
        domain_goal["domain"] = indices[name.casefold()]
        domain = domains[domain_goal["domain"]]
        _encode_parts(domain_goal, domain, parts, custom_texts)
        if domain.table is not None and not _has_match(domain_goal, domains, "info"):
            raise ValueError(f"No {name} matches the goal's info, {parts['info']!r:.200}.")
        if domain.table is None or _has_match(domain_goal, domains, "fail_info"):
            domain_goal["fail_info"] = 0  # No true `nooffer` could relax it, and success is defined by `info`.
    return record


def _encode_parts(domain_goal: Row, domain: Domain, parts: Any, custom_texts: list[str]) -> None:
    if not isinstance(parts, Mapping):
        raise ValueError(f"The {domain.name} goal must be a dict with keys among {_PARTS}, not {parts!r:.100}.")
    for part in parts:
        checks.one_of(f"part of the {domain.name} goal", part, _PARTS)
    requests = parts.get("reqt") or []
    if isinstance(requests, str) or not isinstance(requests, Collection):
        raise ValueError(f"The {domain.name} goal's 'reqt' must be a list of slots, not {requests!r:.100}.")
    domain_goal["reqt"] = sum({1 << _find_slot(domain, "reqt", name, domain.answerable_slots) for name in requests})
    for part, field in _VALUE_FIELDS.items():
        values = parts.get(part) or {}
        if not isinstance(values, Mapping):
            raise ValueError(f"The {domain.name} goal's {part!r} must map slots to values, not {values!r:.100}.")
        for name, value in values.items():
            slot = _find_slot(domain, part, name, domain.booking if part == "book" else domain.searchable_slots)
            domain_goal[part] |= 1 << slot
            domain_goal[field][slot] = _encode_value(domain, slot, value, custom_texts)


def _find_slot(domain: Domain, part: str, name: Any, choices: Collection[str]) -> int:
    field = normalize_slot(domain.name, str(name)) if isinstance(domain, MultiWOZDomain) else None
    slot = find_slot_index(domain, field or str(name))
    checks.one_of(f"slot in the {domain.name} goal's {part!r}", name if slot is None else domain.slots[slot], choices)
    return int(slot or 0)


def _encode_value(domain: Domain, slot: int, value: Any, custom_texts: list[str]) -> int:
    name, text = domain.slots[slot], str(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float) or not text.strip():
        raise ValueError(f"The {domain.name} goal's {name} must be non-empty text, not {value!r:.100}.")
    vocabulary = get_vocabularies(domain)[slot]
    if isinstance(domain, MultiWOZDomain) and text not in vocabulary.texts:
        text = normalize_value(domain.name, name, text) or text
    if (code := vocabulary.encode(text, custom_texts)) == DONT_CARE:
        raise ValueError(f"The {domain.name} goal's {name} must be a specific value, not {value!r}. Omit the slot.")
    return code


def _has_match(domain_goal: Row, domains: tuple[Domain, ...], part: str) -> bool:
    queries, values = np.zeros(1, database.QUERY), domain_goal[_VALUE_FIELDS[part]].copy()
    return _run_query(queries, build_tables(domains), int(domain_goal["domain"]), values, int(domain_goal[part]))


@entry_point
def _run_query(queries: Array, tables: Tables, domain_index: int, values: Array, slots: int) -> bool:
    return goal.has_match(queries[0], tables, tables[0][domain_index], values, slots)
