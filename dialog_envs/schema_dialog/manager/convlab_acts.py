"""Conversion of MultiWOZ dialogs between ConvLab's acts and the engine's.

`MultiWOZ-v0`'s manager already normalizes real input: spellings, times, coreferences and conflicting constraints.
"""

import copy
from collections.abc import Sequence
from typing import Any, Self

from dialog_envs.multiwoz.manager import act_formats
from dialog_envs.multiwoz.manager.act_formats import DECLINE_FIELD, DialogAct
from dialog_envs.multiwoz.manager.dialog_state import Booking, DialogState
from dialog_envs.multiwoz.manager.venue_search import get_record
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.language.acts import NONE, Act
from dialog_envs.schema_dialog.manager.system_state import SystemState, UserAct
from dialog_envs.schema_dialog.ontology.layout import UserIntent

_SLOTLESS_INTENTS = {intent.name.lower(): intent for intent in list(UserIntent)[UserIntent.AFFIRM :]}
_SYSTEM_INTENTS = {"offer": "inform", "confirm": "request"}
_RECOMMENDED_DOMAINS = ("restaurant", "hotel", "attraction")


class ConvLabConverter:
    """Converts the turns of one dialog."""

    def __init__(self, domains: Sequence[Domain]) -> None:
        self._domains, self._state = {domain.name: domain for domain in domains}, DialogState(grounded=True)

    def copy(self) -> Self:
        """Return an independent copy."""
        converter = copy.copy(self)
        converter._state = self._state.copy()
        return converter

    def parse_user_acts(self, user_input: Any, system: SystemState) -> list[UserAct]:
        """Return the engine's acts for `user_input`, a list of acts in either of ConvLab's formats or its state."""
        for name, state in self._state.domains.items():  # A coreference refers to the offered entity.
            if name in self._domains and (row := system.get_accepted_row(self._domains[name])) is not None:
                state.record_index = row
        previous_values = {name: state.values for name, state in self._state.domains.items()}
        self._state.update(act_formats.parse_user_acts(user_input))
        user_acts, domain = [], system.active_domain
        for intent, name, field, _ in self._state.user_acts:
            domain = self._domains.get(name, domain)
            if domain is None:
                continue
            if intent in _SLOTLESS_INTENTS and (intent != "book" or domain.booking):
                user_acts.append(UserAct(_SLOTLESS_INTENTS[intent], domain))
            elif name != domain.name or intent not in ("inform", "request"):
                continue
            elif intent == "request" and field in domain.answerable_slots:
                user_acts.append(UserAct(UserIntent.REQUEST, domain, domain.slots.index(field)))
            elif intent == "request" and field == "ref" and domain.booking:
                user_acts.append(UserAct(UserIntent.BOOK, domain))
            else:
                user_acts.append(UserAct(UserIntent.INFORM, domain))
                user_acts += self._convert_values(domain, field, previous_values.get(name, {}))
                if field == DECLINE_FIELD:
                    system.decline_booking(domain)
        return user_acts

    def _convert_values(self, domain: Domain, field: str, previous_values: dict[str, str]) -> list[UserAct]:
        """Return an `inform` for `field`, and for each value that this turn has changed or retracted."""
        values = self._state.domains[domain.name].values
        return [
            UserAct(UserIntent.INFORM, domain, slot, values.get(name))
            for slot, name in enumerate(domain.slots)
            if values.get(name) != previous_values.get(name) or (name == field and name in values)
        ]

    def format_system_acts(self, system_acts: list[Act], system: SystemState, act_format: str) -> list[Act]:
        """Return `system_acts` in `act_format`, with the values as ConvLab's database has them."""
        reply = []
        for intent, name, slot, value in system_acts:
            row = system.get_accepted_row(self._domains[name]) if name in self._domains else None
            if row is not None and intent in ("inform", "offer"):
                value = get_record(name, row).get(slot, value)
            if row is not None and (intent, slot) == ("book", "ref"):
                self._state.add_booking(Booking(name, row, ()), value)
            is_recommendation = intent == "offer" and name in _RECOMMENDED_DOMAINS
            intent = "recommend" if is_recommendation else _SYSTEM_INTENTS.get(intent, intent)
            name = "general" if intent in ("reqmore", "bye") else name
            reply.append(
                DialogAct(intent, name)
                if slot == NONE
                else DialogAct(intent, name, slot, value * (intent != "request"))
            )
        if act_format == "convlab3":
            return act_formats.format_convlab3_acts(reply)
        return act_formats.format_convlab2_acts(reply, self._state.active_domain)
