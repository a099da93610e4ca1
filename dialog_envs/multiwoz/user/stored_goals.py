"""Conversion of the goal formats of MultiWOZ, ConvLab and ConvLab-3 to this package's goal format."""

import math
import re
from collections.abc import Mapping
from typing import Any

from dialog_envs.multiwoz.ontology.normalization import normalize_slot
from dialog_envs.multiwoz.ontology.schema import BOOKING_DETAILS

_METADATA_KEYS = ("message", "description", "topic", "domain_ordering")
_STATUS_KEYS = ("booked", "invalid", "pre_invalid")
# The corpus stores domains in arbitrary order. The instructions for the user introduce each with one of these phrases.
_DOMAIN_PHRASES = {
    "restaurant": r"place to dine|particular restaurant|>restaurant<",
    "hotel": r"place to stay|particular hotel",
    "attraction": r"places to go|particular attraction",
    "train": r">train<",
    "hospital": r">hospital<",
}


def convert_stored_goal(stored_goal: Mapping[Any, Any]) -> dict[Any, Any]:
    """Return the non-empty domains of `stored_goal` in dialog order, without metadata. Invalid parts are retained."""
    if "inform" in stored_goal and "request" in stored_goal:
        goal = _convert_unified_goal(stored_goal["inform"], stored_goal["request"])
    else:
        goal = {key: _drop_status_keys(parts) for key, parts in stored_goal.items() if key not in _METADATA_KEYS}
    domains = [domain for domain in goal if goal[domain] != {}]
    if isinstance(ordering := stored_goal.get("domain_ordering"), list | tuple):
        domains.sort(key=lambda domain: ordering.index(domain) if domain in ordering else math.inf)
    elif instructions := stored_goal.get("message") or stored_goal.get("description"):
        text = " ".join(map(str, instructions)) if isinstance(instructions, list) else str(instructions)
        domains.sort(key=lambda domain: _find_introduction(domain, text))
    return {domain: goal[domain] for domain in domains}


def _find_introduction(domain: Any, text: str) -> float:
    match = re.search(_DOMAIN_PHRASES[domain], text) if domain in _DOMAIN_PHRASES else None
    return match.start() if match else math.inf


def _drop_status_keys(parts: Any) -> Any:
    if not isinstance(parts, Mapping):
        return parts
    return {
        key: _drop_status_keys(value) if key in ("book", "fail_book") else value
        for key, value in parts.items()
        if key not in _STATUS_KEYS
    }


def _convert_unified_goal(informs: Any, requests: Any) -> dict[Any, Any]:
    for key, domains in (("inform", informs), ("request", requests)):
        if not isinstance(domains, Mapping) or not all(isinstance(slots, Mapping) for slots in domains.values()):
            raise ValueError(f"The goal's {key!r} must map each domain to a dict of slots, not {domains!r:.100}.")
    goal = {}
    for domain in {**informs, **requests}:
        parts: dict[str, Any] = {"reqt": list(requests.get(domain, {}))}
        for slot, text in informs.get(domain, {}).items():
            part = "book" if normalize_slot(domain, str(slot)) in BOOKING_DETAILS.get(domain, ()) else "info"
            *initial_values, final_value = text.split("|") if isinstance(text, str) else [text]  # "initial|final"
            parts.setdefault(part, {})[slot] = final_value
            if initial_values:
                parts.setdefault(f"fail_{part}", {})[slot] = initial_values[0]
        if "fail_info" in parts:
            parts["fail_info"] = parts["info"] | parts["fail_info"]
        goal[domain] = parts
    return goal
