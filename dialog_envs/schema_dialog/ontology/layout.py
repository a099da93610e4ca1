"""Intents, value codes, and the layouts of actions and observations."""

from collections.abc import Iterable
from enum import IntEnum

from dialog_envs.core import checks
from dialog_envs.schema_dialog.domains.domain import MAX_SLOTS, Domain

DEFAULT_SLOT_COUNT = 13
MAX_GOAL_DOMAINS = 7
MAX_TURNS = 14  # in one domain
MAX_ACTS_PER_TURN = 6
MAX_REDUNDANT_ACTS = 3  # in one dialog

NO_SLOT = NO_ENTITY = -1

# Value codes are specific to a slot. Those of a comparison slot are in ascending order of their numbers.
UNSET, DONT_CARE, MISSING, UNMATCHED, FIRST_VALUE = range(5)
# The code of a value that is not in the vocabulary has an equivalent code for lookups in its low bits, and the
# one-based index of its text above them.
CUSTOM_SHIFT = 21
LOOKUP_BITS = (1 << CUSTOM_SHIFT) - 1
MAX_CUSTOM_VALUES = (1 << (31 - CUSTOM_SHIFT)) - 1


class UserIntent(IntEnum):
    INFORM = 0
    REQUEST = 1
    AFFIRM = 2
    NEGATE = 3
    REQALTS = 4
    BOOK = 5
    BYE = 6


class SystemIntent(IntEnum):
    REQMORE = 0
    OFFER = 1
    NOOFFER = 2
    BOOK = 3
    INFORM = 4
    REQUEST = 5
    CONFIRM = 6
    NONE = 7  # an action that could not be grounded


GLOBAL_ACTION_COUNT, SLOT_ACTION_COUNT = 4, 3
USER_INTENT_COUNT = len(UserIntent)


class Feature(IntEnum):
    """The index of each global feature in an observation."""

    MATCHES = 0  # five buckets
    ENTITY_ACCEPTED = 5
    BOOKING_REQUESTED = 6
    DETAILS_COMPLETE = 7
    REQUESTS_PENDING = 8
    TURN_STARTED = 9
    ACTS_IN_TURN = 10
    TURNS_USED = 11
    REDUNDANT_ACTS_USED = 12
    REJECTIONS = 13
    USER_INTENT = 14  # one for each intent


class SlotFeature(IntEnum):
    """The offset of each feature among those of its slot."""

    IS_CONSTRAINT = 0
    IS_KEY = 1
    IS_REQUIRED = 2
    IS_DETAIL = 3
    REQUEST_PENDING = 4
    NO_BELIEF = 5
    TOP_BELIEF = 6
    SECOND_BELIEF = 7
    TOP_IS_DONTCARE = 8
    JUST_INFORMED = 9
    TIMES_ASKED = 10
    SPLIT = 11


GLOBAL_FEATURE_COUNT, SLOT_FEATURE_COUNT = Feature.USER_INTENT + USER_INTENT_COUNT, len(SlotFeature)
COUNT_SCALE = 4  # rejections and times asked are observed as fractions of this


def encode_action(intent: SystemIntent, slot: int = 0) -> int:
    """Return the action for `intent`, and for `slot` if the intent takes one."""
    return int(intent) + (SLOT_ACTION_COUNT * slot if intent >= GLOBAL_ACTION_COUNT else 0)


def get_space_sizes(slot_count: int) -> tuple[int, int]:
    """Return the size of an observation, and the number of actions."""
    return GLOBAL_FEATURE_COUNT + SLOT_FEATURE_COUNT * slot_count, GLOBAL_ACTION_COUNT + SLOT_ACTION_COUNT * slot_count


def check_slot_count(slot_count: int, domains: Iterable[Domain]) -> None:
    """Raise unless the spaces of `slot_count` have room for each of `domains`."""
    widest = max(domains, key=lambda domain: len(domain.slots))
    if len(widest.slots) > checks.check_integer("slot_count", slot_count, 1, MAX_SLOTS):
        raise ValueError(
            f"The domain {widest.name!r} has {len(widest.slots)} slots, and slot_count is {slot_count}. "
            f"Make the env with slot_count={len(widest.slots)}."
        )


def list_action_names(slots: Iterable[str | int]) -> list[str]:
    """Return the name of each action. `slots` has the name or the index of each slot."""
    intents = [intent.name.lower() for intent in SystemIntent if intent != SystemIntent.NONE]
    slot_names = [f"{intent}({slot})" for slot in slots for intent in intents[GLOBAL_ACTION_COUNT:]]
    return intents[:GLOBAL_ACTION_COUNT] + slot_names


def list_observation_names(slot_count: int) -> list[str]:
    return [
        *(f"matches.{bucket}" for bucket in ("0", "1", "2-3", "4-7", "8+")),
        *(feature.name.lower() for feature in list(Feature)[1:-1]),
        *(f"user.{intent.name.lower()}" for intent in UserIntent),
        *(f"slot{slot}.{feature.name.lower()}" for slot in range(slot_count) for feature in SlotFeature),
    ]
