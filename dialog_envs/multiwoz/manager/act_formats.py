"""Conversion between the manager's acts and the act formats of ConvLab-2 and ConvLab-3."""

import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from dialog_envs.multiwoz.language.acts import Act
from dialog_envs.multiwoz.ontology.normalization import fold_text, normalize_slot
from dialog_envs.multiwoz.ontology.schema import ACT_NAMES, BOOKING_DETAILS, SLOT_OF

ACT_FORMATS = ("convlab2", "convlab3")
DECLINE_FIELD = "notbook"  # the slot with which ConvLab's user declines a booking

_CONVLAB2_INTENTS = {"nooffer": "NoOffer", "offerbook": "OfferBook", "book": "OfferBooked"}
_CONVLAB2_BOOKING_INTENTS = {"offerbook": "Inform", "book": "Book", "nobook": "NoBook", "request": "Request"}
_CONVLAB3_SLOTS = {
    "pricerange": "price range",
    "leaveAt": "leave at",
    "arriveBy": "arrive by",
    "trainID": "train id",
    "car type": "type",
}


class DialogAct(NamedTuple):
    """An act with a lower-case intent and domain, and with the field name that goals and tables use."""

    intent: str
    domain: str
    field: str = ""
    value: str = ""


def parse_user_acts(user_input: Any) -> list[DialogAct]:
    """Validate `user_input`, a list of acts or a ConvLab state, and return its acts. An unknown slot becomes ""."""
    acts = user_input.get("user_action", user_input) if isinstance(user_input, Mapping) else user_input
    if acts is None or (isinstance(acts, str) and not acts):
        return []
    if isinstance(acts, str | Mapping) or not isinstance(acts, Iterable):
        raise ValueError(
            f"state must be a list of [intent, domain, slot, value], or have one as 'user_action', not {acts!r:.100}."
        )
    return [_parse_user_act(index, act) for index, act in enumerate(acts)]


def _parse_user_act(index: int, act: Any) -> DialogAct:
    parts = act
    if isinstance(act, Mapping):  # An act of ConvLab-3's datasets, in which a binary act has no value.
        parts = [act.get("intent"), act.get("domain"), act.get("slot"), act.get("value")]
    if (
        isinstance(parts, str)
        or not isinstance(parts, Sequence)
        or len(parts) != 4
        or not all(isinstance(part, str) for part in parts[:2])
        or not all(isinstance(part, str | numbers.Real | None) for part in parts[2:])
    ):
        raise ValueError(f"The act at index {index} must be [intent, domain, slot, value], not {act!r:.100}.")
    intent, domain, slot, value = (fold_text("?" if part is None else str(part)) for part in parts)
    field = slot if slot == DECLINE_FIELD else normalize_slot(domain, slot)
    return DialogAct(intent, domain, "" if field in (None, "none") else str(field), value)


def format_convlab2_acts(acts: list[DialogAct], active_domain: str | None) -> list[Act]:
    """Return system `acts` in ConvLab-2's format. `active_domain` is the domain of the user's last act."""
    formatted_acts = []
    # A Booking act refers to the last mentioned domain, so these acts come last, after an act of their own domain.
    for act in sorted(acts, key=_is_booking_act):
        slot = ACT_NAMES[SLOT_OF[act.field or "none"]]
        value = "?" if act.intent == "request" else act.value or "none"
        if act.domain == "general":
            formatted_acts.append([act.intent, act.domain, slot, value])
            continue
        if not _is_booking_act(act):
            formatted_acts.append(
                [_CONVLAB2_INTENTS.get(act.intent, act.intent.title()), act.domain.title(), slot, value]
            )
        else:
            if act.domain != active_domain:
                formatted_acts.append(["Inform", act.domain.title(), "none", "none"])
            formatted_acts.append([_CONVLAB2_BOOKING_INTENTS[act.intent], "Booking", slot, value])
        active_domain = act.domain
    return formatted_acts


def _is_booking_act(act: DialogAct) -> bool:
    """Return whether ConvLab-2 expresses `act` in its Booking domain."""
    if act.domain not in ("restaurant", "hotel"):
        return act.intent == "nobook"
    return act.field in BOOKING_DETAILS[act.domain] if act.intent == "request" else "book" in act.intent


def format_convlab3_acts(acts: list[DialogAct]) -> list[Act]:
    """Return system `acts` in ConvLab-3's unified format."""
    formatted_acts = []
    for intent, domain, field, value in acts:
        slot = f"book {field}" if field in BOOKING_DETAILS.get(domain, ()) else _CONVLAB3_SLOTS.get(field, field)
        if intent == "book" and field == "ref":
            formatted_acts.append(["book", domain, "", value])
        formatted_acts.append(["inform" if intent == "book" else intent, domain, slot, value])
    return formatted_acts
