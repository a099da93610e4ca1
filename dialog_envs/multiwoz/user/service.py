"""Counts for the service metrics. Nothing in the dynamics reads them."""

import numpy as np

from dialog_envs.core.bitset import cast_to_int64
from dialog_envs.core.jit import inlined
from dialog_envs.core.state import Row
from dialog_envs.multiwoz.ontology import layout
from dialog_envs.multiwoz.ontology.schema import ACTIONS, Intent, Slot
from dialog_envs.multiwoz.ontology.values import DONT_CARE
from dialog_envs.multiwoz.system import tracker

OUTCOME_FIELDS = [(name, "i1") for name in ("answers", "early_answers", "bookings", "unnamed_bookings")]
# A grounded Book act has only a reference, but the transcript also shows the name if the action has that slot.
_BOOKS_BY_NAME = np.array([any(act["intent"] == "Book" and "Name" in act["slots"] for act in acts) for acts in ACTIONS])


@inlined
def reset_counts(outcome: Row) -> None:
    outcome["answers"] = outcome["early_answers"] = outcome["bookings"] = outcome["unnamed_bookings"] = 0


@inlined
def record_answer(row: Row, domain: int, slot: int) -> None:
    """Count an answer that closes a request. It is early if the user has not made that request yet."""
    row["outcome"]["answers"] += 1
    row["outcome"]["early_answers"] += not tracker.is_bit_set(row["tracker"], layout.REQUESTED_BIT[domain, slot])


@inlined
def record_name(row: Row, domain: int, act: Row, has_booked: bool) -> None:
    """Record the first match of `domain` as named, if `act` states its name or train ID."""
    if not row["goal"]["domain_goals"][domain]["book"]:
        return
    is_named = False
    for position in range(act["size"]):
        is_named |= act["slots"][position] == Slot.NAME or act["slots"][position] == Slot.TRAINID
    if act["intent"] == Intent.BOOK:
        is_named = has_booked and _BOOKS_BY_NAME[row["last_step"]["action"]]
    if is_named and act["intent"] != Intent.REQUEST:
        row["goal"]["domain_goals"][domain]["named_record"] = row["tracker"]["first_match"][domain]


@inlined
def record_booking(row: Row, domain: int) -> None:
    """At the end of a dialog, count the booking of `domain`. It is unnamed if neither speaker named its record."""
    domain_goal = row["goal"]["domain_goals"][domain]
    if domain_goal["book"] and not domain_goal["unbooked"]:
        is_named = domain_goal["named_record"] == row["tracker"]["first_match"][domain]
        is_named |= tracker.get_tracked_value(row["tracker"], domain, cast_to_int64(Slot.NAME)) > DONT_CARE
        row["outcome"]["bookings"] += 1
        row["outcome"]["unnamed_bookings"] += not is_named
