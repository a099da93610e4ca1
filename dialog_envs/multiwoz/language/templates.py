"""English templates for dialog acts and goals."""

import itertools
from collections.abc import Iterable
from typing import Any

from dialog_envs.multiwoz.language.acts import NO_REFERENCE, Act
from dialog_envs.multiwoz.ontology.schema import get_field_name

_NOUNS = {
    "pricerange": "price range",
    "type": "kind of place",
    "parking": "parking situation",
    "internet": "internet situation",
    "stars": "star rating",
    "departure": "starting point",
    "leaveAt": "departure time",
    "arriveBy": "arrival time",
    "people": "number of people",
    "stay": "number of nights",
    "duration": "travel time",
    "price": "ticket price",
    "trainID": "train number",
    "phone": "phone number",
    "car type": "car",
    "ref": "reference number",
    "choice": "number of options",
    "food": "cuisine",
}
_CONSTRAINT_TEMPLATES = {
    "name": "called {}",
    "area": "in the {}",
    "food": "serving {} food",
    "pricerange": "in the {} price range",
    "type": "of the {} kind",
    "stars": "with {} stars",
    "entrance fee": "whose entrance fee is {}",
    "department": "with the {} department",
    "departure": "from {}",
    "destination": "to {}",
    "leaveAt": "leaving at {} or later",
    "arriveBy": "arriving by {}",
    "day": "on {}",
    "people": "for {} people",
    "stay": "for {} nights",
    "time": "at {}",
}
_CONSTRAINT_PHRASES = {
    ("parking", "yes"): "with parking",
    ("parking", "no"): "without parking",
    ("internet", "yes"): "with internet",
    ("internet", "no"): "without internet",
    ("people", "1"): "for one person",
    ("stay", "1"): "for one night",
}
_INFORM_PHRASES = {
    ("parking", "yes"): "it has parking",
    ("parking", "no"): "it has no parking",
    ("internet", "yes"): "it has internet",
    ("internet", "no"): "it has no internet",
    ("choice", "1"): "there is one option",
    ("ref", NO_REFERENCE): "nothing is booked",
}
_FIXED_SENTENCES = {
    ("user", "thank"): "Thank you.",
    ("user", "bye"): "Goodbye.",
    ("system", "welcome"): "You are welcome.",
    ("system", "greet"): "Glad to be of help.",
    ("system", "bye"): "Goodbye.",
    ("system", "reqmore"): "Anything else?",
    ("system", "NoBook"): "That booking is not possible.",
}
# A user turn is empty if it is "don't care" for a slot without a user act, and a system turn if no act was grounded.
_EMPTY_TURN_SENTENCES = {"user": "I have no preference.", "system": "I cannot help with that yet."}
_DOMAIN_PHRASES = {"attraction": "an attraction", "police": "the police", "hospital": "the hospital"}

FieldValues = list[tuple[str, str]]


def render_utterance(speaker: str, acts: list[Act]) -> str:
    """Return the text of the `acts` of `speaker`, which is "user" or "system"."""
    sentences = []
    for (intent, domain), group in itertools.groupby(acts, lambda act: (act[0], act[1].lower())):
        pairs = [(get_field_name(domain, slot), value) for _, _, slot, value in group if slot]
        if (speaker, intent) in _FIXED_SENTENCES:
            sentences.append(_FIXED_SENTENCES[speaker, intent])
        elif pairs:
            sentences.append(
                (_render_user_sentence if speaker == "user" else _render_system_sentence)(intent, domain, pairs)
            )
    return " ".join(sentences) or _EMPTY_TURN_SENTENCES[speaker]


def render_goal(goal: dict[str, Any]) -> str:
    """Return the text of `goal`, with one line per domain."""
    lines = []
    for domain, domain_goal in goal.items():
        steps = [f"Find {_get_domain_phrase(domain)} {_render_goal_part(domain_goal, 'info')}".strip()]
        if "reqt" in domain_goal:
            steps.append(f"get the {_join_phrases(map(_get_field_noun, domain_goal['reqt']))}")
        if "book" in domain_goal:
            steps.append(f"book it {_render_goal_part(domain_goal, 'book')}")
        lines.append(f"Goal: {'; '.join(steps)}.")
    return "\n".join(lines)


def _render_goal_part(domain_goal: dict[str, Any], part: str) -> str:
    final = _render_constraints(domain_goal[part].items())
    return (
        f"{_render_constraints(domain_goal[f'fail_{part}'].items())} (or else {final})"
        if f"fail_{part}" in domain_goal
        else final
    )


def _render_user_sentence(intent: str, domain: str, pairs: FieldValues) -> str:
    if intent == "Request":
        return f"Could I have the {_join_phrases(_get_field_noun(field) for field, _ in pairs)} of the {domain}?"
    constraints = [(field, value) for field, value in pairs if value != "dontcare"]
    dont_care_nouns = [_get_field_noun(field) for field, value in pairs if value == "dontcare"]
    is_booking = any(field in ("people", "stay", "time") for field, _ in constraints)
    prefix = f"Please book the {domain}" if is_booking else f"I need {_get_domain_phrase(domain)}"
    sentences = [f"{prefix} {_render_constraints(constraints)}."] if constraints else []
    return " ".join([*sentences, f"Any {_join_phrases(dont_care_nouns)} will do."] if dont_care_nouns else sentences)


def _render_system_sentence(intent: str, domain: str, pairs: FieldValues) -> str:
    match intent:
        case "Request":
            return (
                f"Which {_join_phrases(_get_field_noun(field) for field, _ in pairs)} would you like for the {domain}?"
            )
        case "Select":
            return f"Would you prefer {' or '.join(value for _, value in pairs)}?"
        case "NoOffer":
            return f"I have no {domain} {_render_constraints(pairs)}."
        case "OfferBook":
            return f"Shall I book the {domain} {_render_constraints(pairs)}?"
        case "Book" | "OfferBooked":
            prefix = "I tried to book, but" if ("ref", NO_REFERENCE) in pairs else "It is booked:"
            return f"{prefix} {_render_informs(sorted(pairs, key=lambda pair: pair[0] != 'ref'))}."
        case "Recommend":
            return f"I recommend this {domain}: {_render_informs(pairs)}."
    return "I can book that for you." if domain == "booking" else f"For the {domain}, {_render_informs(pairs)}."


def _render_constraints(pairs: Iterable[tuple[str, str]]) -> str:
    return " ".join(
        f"with any {_get_field_noun(field)}"
        if value == "dontcare"
        else _CONSTRAINT_PHRASES.get((field, value)) or _CONSTRAINT_TEMPLATES[field].format(value)
        for field, value in pairs
    )


def _render_informs(pairs: FieldValues) -> str:
    return _join_phrases(
        _INFORM_PHRASES.get((field, value))
        or (f"there are {value} options" if field == "choice" else None)
        or f"the {_get_field_noun(field)} is {'not listed' if value in ('?', 'N/A') else value}"
        for field, value in pairs
    )


def _get_field_noun(field: str) -> str:
    return _NOUNS.get(field, field)


def _get_domain_phrase(domain: str) -> str:
    return _DOMAIN_PHRASES.get(domain, f"a {domain}")


def _join_phrases(parts: Iterable[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last
