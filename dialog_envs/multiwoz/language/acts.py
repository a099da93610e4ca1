"""Compiled turns as dialog acts in ConvLab's `[intent, domain, slot, value]` form."""

import hashlib
from collections.abc import Callable

from dialog_envs.core.state import Row
from dialog_envs.multiwoz.ontology import values
from dialog_envs.multiwoz.ontology.schema import ACT_NAMES, ACTIONS, Domain, Intent
from dialog_envs.multiwoz.ontology.tables import load_ontology

Act = list[str]
ValueDecoder = Callable[[int], str]

TAXI_PLACEHOLDERS = (values.TAXI_CAR, values.TAXI_PHONE)
NO_REFERENCE = "none"
BOOKING_INTENTS = ("Book", "OfferBooked")


def decode_user_acts(utterance: Row, decode_value: ValueDecoder) -> list[Act]:
    domain, intent, size = Domain(utterance["domain"]), Intent(utterance["intent"]), utterance["size"]
    if domain == Domain.GENERAL:
        return [[intent.name.lower(), "general", "none", "none"]]
    act_type = [intent.name.title(), domain.name.title()]
    slot_values = zip(utterance["slots"][:size].tolist(), utterance["values"][:size].tolist(), strict=True)
    acts = [
        [*act_type, ACT_NAMES[slot], "?" if intent == Intent.REQUEST else decode_value(code)]
        for slot, code in slot_values
    ]
    return acts or [[*act_type, "", ""]]  # None of the popped slots has a user act.


def decode_system_acts(action: int, grounded_action: Row, decode_value: ValueDecoder) -> list[Act]:
    """Return the grounded acts of `action` and its general acts. Acts whose preconditions fail are omitted."""
    by_position = {int(act["position"]): act for act in grounded_action["acts"][: grounded_action["size"]]}
    acts = []
    for position, planned in enumerate(ACTIONS[action]):
        intent, domain = planned["intent"], planned["domain"]
        if (act := by_position.get(position)) is not None:
            slot_values = zip(act["slots"][: act["size"]].tolist(), act["values"][: act["size"]].tolist(), strict=True)
            acts += [
                [intent, domain, ACT_NAMES[slot], "?" if intent == "Request" else decode_value(code)]
                for slot, code in slot_values
            ]
        elif domain in ("general", "Booking") and intent != "Request":
            acts.append([intent, domain, "none", "none"])
    return acts


def generate_placeholder(code: int, key: str) -> str:
    """Return a reference, a car or a taxi phone number for the placeholder `code`, as a function of `key`."""
    digest = hashlib.sha256(key.encode()).digest()
    if code == values.REFERENCE:
        return digest[:4].hex().upper()
    if code == values.TAXI_PHONE:
        return f"07700900{int.from_bytes(digest[4:8]) % 1000:03}"  # the range that the UK reserves for fiction
    colours, makes = load_ontology().taxis["colours"], load_ontology().taxis["makes"]
    return f"{colours[digest[8] % len(colours)]} {makes[digest[9] % len(makes)]}"


def replace_booking_with_nobook(acts: list[Act]) -> list[Act]:
    """Return `acts` with NoBook in place of the booking acts."""
    return [["NoBook", "Booking", "none", "none"], *(act for act in acts if act[0] not in BOOKING_INTENTS)]


def fill_references(acts: list[Act], get_reference: Callable[[Act], str]) -> list[Act]:
    """Return `acts` with each reference placeholder replaced by `get_reference(act)`."""
    placeholder = load_ontology().vocabulary[values.REFERENCE]
    return [[*act[:3], get_reference(act)] if act[2:] == ["Ref", placeholder] else act for act in acts]
