"""English for goals and dialog acts."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.language.acts import NONE, Act
from dialog_envs.schema_dialog.ontology.vocabulary import DONT_CARE_TEXT

_LABELS = {
    "leaveAt": "departure time",
    "arriveBy": "arrival time",
    "trainID": "train ID",
    "pricerange": "price range",
    "people": "party size",
}
_BOUNDS = {"at_most": "at most ", "at_least": "at least "}
_TIME_BOUNDS = {"at_most": "no later than ", "at_least": "no earlier than "}
_FIXED_SENTENCES = {
    "affirm": "Yes.",
    "negate": "No.",
    "reqalts": "Is there another?",
    "bye": "Goodbye.",
    "reqmore": "Can I help with anything else?",
    "nobook": "I could not make that booking.",
}


def render_goal(goal: Mapping[str, Any], domains: Mapping[str, Domain]) -> str:
    """Return one line for each domain of `goal`."""
    lines = []
    for name, parts in goal.items():
        constraints = _describe_constraints(domains[name], list(parts["info"].items())) or "any"
        if "fail_info" in parts:
            constraints = (
                f"{_describe_constraints(domains[name], list(parts['fail_info'].items()))}; or else {constraints}"
            )
        requests = f" Ask for the {_join_phrases(list(map(_get_label, parts['reqt'])))}." if "reqt" in parts else ""
        booking = f" Book with {_describe_values(list(parts['book'].items()))}." if "book" in parts else ""
        lines.append(f"Goal, {name}: {constraints}.{requests}{booking}")
    return "\n".join(lines)


def render_utterance(speaker: str, acts: Sequence[Act], domains: Mapping[str, Domain], opened_domain: str = "") -> str:
    """Return the English of one turn. `opened_domain` is the domain that it mentions for the first time, if any."""
    sentences = []
    for (intent, name), group in itertools.groupby(acts, key=lambda act: (act[0], act[1])):
        pairs = [(slot, value) for _, _, slot, value in group if slot != NONE]
        if intent in _FIXED_SENTENCES:
            sentences.append(_FIXED_SENTENCES[intent])
        elif speaker == "user":
            sentences.append(_render_user_act(intent, domains[name], pairs, name == opened_domain))
        else:
            sentences.append(_render_system_act(intent, domains[name], pairs))
    return " ".join(sentences) or "…"


def _render_user_act(intent: str, domain: Domain, pairs: list[tuple[str, str]], is_opening: bool) -> str:
    if intent == "request":
        return f"Can you tell me the {_join_phrases([_get_label(slot) for slot, _ in pairs])}?"
    if intent == "book":
        return "Please book it."
    constraints = _describe_constraints(domain, pairs)
    opening = f"I need the {domain.name} service. " * (is_opening or not pairs)
    return (opening + f"I would like {constraints}." * bool(pairs)).strip()


def _render_system_act(intent: str, domain: Domain, pairs: list[tuple[str, str]]) -> str:
    match intent:
        case "inform":
            return " ".join(f"The {_get_label(slot)} is {value}." for slot, value in pairs)
        case "request":
            return f"What {_get_label(pairs[0][0])} would you like?"
        case "confirm":
            return f"Did you say {_describe_constraints(domain, pairs)}?"
        case "nooffer":
            return f"I have no further match{f' with {_describe_constraints(domain, pairs)}' * bool(pairs)}."
    subject, pairs = (f"the {domain.name}", pairs) if domain.key is None else (pairs[0][1], pairs[1:])
    description = subject + f", with {_describe_values(pairs)}" * bool(pairs)
    return f"How about {description}?" if intent == "offer" else f"I have booked {description}."


def _get_label(slot: str) -> str:
    return _LABELS.get(slot) or slot.replace("_", " ")


def _join_phrases(phrases: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def _describe_values(pairs: list[tuple[str, str]]) -> str:
    return _join_phrases([f"{_get_label(slot)} {value}" for slot, value in pairs])


def _describe_constraints(domain: Domain, pairs: list[tuple[str, str]]) -> str:
    phrases = []
    for slot, value in pairs:
        bound = (_TIME_BOUNDS if ":" in value else _BOUNDS).get(domain.comparisons.get(slot, ""), "")
        phrases.append(f"any {_get_label(slot)}" if value == DONT_CARE_TEXT else f"{_get_label(slot)} {bound}{value}")
    return _join_phrases(phrases)
