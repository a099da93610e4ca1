"""Decoding of act records as `[intent, domain, slot, value]`."""

from collections.abc import Sequence

import numpy as np

from dialog_envs.core.state import Row
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.ontology.layout import NO_SLOT, SystemIntent, UserIntent
from dialog_envs.schema_dialog.ontology.tables import get_entity_rows
from dialog_envs.schema_dialog.ontology.vocabulary import get_vocabularies, list_slot_indices

type Act = list[str]

NONE, REQUESTED = "none", "?"


def decode_user_acts(utterance: Row, domains: Sequence[Domain], custom_texts: list[str]) -> list[Act]:
    acts = []
    for domain_index, intent, slot, value, _ in utterance["acts"][: utterance["size"]].tolist():
        domain = domains[domain_index]
        act = [UserIntent(intent).name.lower(), domain.name, NONE, NONE]
        if slot != NO_SLOT:
            is_request = intent == UserIntent.REQUEST
            act[2:] = (
                domain.slots[slot],
                REQUESTED if is_request else get_vocabularies(domain)[slot].decode(value, custom_texts),
            )
        acts.append(act)
    return acts


def get_row_index(domain: Domain, entity: int) -> int:
    """Return the index of `entity` in `domain.table`."""
    return int(get_entity_rows(domain.row_count)[entity])


def decode_system_act(act: Row, domain: Domain, custom_texts: list[str]) -> list[Act]:
    """Return one act for each slot of the record `act`. An action that could not be grounded has none."""
    intent, vocabularies = SystemIntent(act["intent"]), get_vocabularies(domain)
    if intent == SystemIntent.NONE:
        return []
    codes = {slot: int(act["values"][slot]) for slot in list_slot_indices(act["slots"])}
    if intent in (SystemIntent.OFFER, SystemIntent.BOOK) and domain.table is not None:
        row = get_row_index(domain, act["entity"])
        slots = _list_identifying_slots(domain, row) if intent == SystemIntent.OFFER else [0]
        codes = {slot: int(vocabularies[slot].cell_codes[row]) for slot in slots} | codes
    pairs = [
        (
            domain.slots[slot],
            REQUESTED if intent == SystemIntent.REQUEST else vocabularies[slot].decode(code, custom_texts),
        )
        for slot, code in codes.items()
    ]
    return [[intent.name.lower(), domain.name, *pair] for pair in pairs or [(NONE, NONE)]]


def _list_identifying_slots(domain: Domain, row: int) -> list[int]:
    """Return the key, and the constraints in which the entities with the same key differ."""
    vocabularies = get_vocabularies(domain)
    rows = np.flatnonzero(vocabularies[0].cell_codes == vocabularies[0].cell_codes[row])
    slots = [domain.slots.index(name) for name in domain.constraints] if len(rows) > 1 else []
    return [0, *(slot for slot in slots if np.ptp(vocabularies[slot].cell_codes[rows]))]
