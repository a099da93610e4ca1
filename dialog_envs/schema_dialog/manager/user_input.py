"""Validation of user acts in the format of transcripts."""

import numbers
from collections.abc import Sequence
from typing import Any

from dialog_envs.core import checks
from dialog_envs.schema_dialog.domains.cell_values import normalize_text
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.manager.system_state import UserAct
from dialog_envs.schema_dialog.ontology.layout import UserIntent
from dialog_envs.schema_dialog.ontology.vocabulary import find_slot_index

_INTENTS = {intent.name.lower(): intent for intent in UserIntent}
_EMPTY_TEXTS = ("", "none", "general")


def parse_user_acts(user_input: Any, domains: Sequence[Domain], active_domain: Domain | None) -> list[UserAct]:
    """Return the acts in `user_input`. An act without a domain belongs to the last mentioned one, or is dropped."""
    if isinstance(user_input, str) or not isinstance(user_input, Sequence):
        raise ValueError(f"A user turn must be a list of [intent, domain, slot, value], not {user_input!r:.100}.")
    domains_by_name, user_acts = {domain.name.casefold(): domain for domain in domains}, []
    domain = active_domain or (domains[0] if len(domains) == 1 else None)
    for index, act in enumerate(user_input):
        if (
            isinstance(act, str)
            or not isinstance(act, Sequence)
            or len(act) not in (4, 5)
            or not all(isinstance(part, str | numbers.Real | None) for part in act)
        ):
            raise ValueError(f"The act at index {index} must be [intent, domain, slot, value], not {act!r:.100}.")
        intent, name, slot, text = (normalize_text("" if part is None else part) for part in act[:4])
        checks.one_of("intent", intent.lower(), _INTENTS)
        if name.casefold() in domains_by_name or name.lower() not in _EMPTY_TEXTS:
            checks.one_of("domain", name.casefold(), domains_by_name)
            domain = domains_by_name[name.casefold()]
        if domain is not None:
            user_acts.append(_parse_act(_INTENTS[intent.lower()], domain, slot, text, _parse_confidence(act)))
        elif slot.lower() not in _EMPTY_TEXTS:
            raise ValueError(f"The act at index {index} has the slot {slot!r}, but no domain has been mentioned.")
    return user_acts


def _parse_confidence(act: Sequence[Any]) -> float:
    try:
        confidence = float(act[4]) if len(act) == 5 else 1.0
    except TypeError, ValueError, OverflowError:
        confidence = 0.0
    if not 0 < confidence <= 1:
        raise ValueError(f"The confidence of {act!r:.100} must be a number above 0 and at most 1.")
    return confidence


def _parse_act(intent: UserIntent, domain: Domain, slot: str, text: str, confidence: float) -> UserAct:
    if intent == UserIntent.BOOK and not domain.booking:
        raise ValueError(f"The domain {domain.name!r} has no booking, so the intent 'book' is invalid.")
    index = find_slot_index(domain, slot)
    if index is None and slot.lower() in _EMPTY_TEXTS:
        return UserAct(intent, domain, confidence=confidence)
    if intent == UserIntent.REQUEST:
        choices = domain.answerable_slots
    elif intent == UserIntent.INFORM:
        choices = [*domain.searchable_slots, *domain.booking]
    else:
        raise ValueError(f"The intent {intent.name.lower()!r} takes no slot, but has {slot!r:.60}. Add an 'inform'.")
    name = slot if index is None else domain.slots[index]
    checks.one_of(f"slot to {intent.name.lower()} in {domain.name!r}:", name, choices)
    return UserAct(intent, domain, index or 0, (text or None) if intent == UserIntent.INFORM else None, confidence)
