"""The compiled form of an action: its acts, and the precondition of each."""

from enum import IntEnum

from dialog_envs.core.bitset import make_bit_mask
from dialog_envs.core.jit import inlined
from dialog_envs.core.state import record_dtype
from dialog_envs.multiwoz.ontology.schema import MAX_CONSTRAINTS


class Precondition(IntEnum):
    """What the tracker must hold before an act can be grounded."""

    NONE = 0
    CONSTRAINT = 1
    MATCH = 2
    TWO_MATCHES = 3
    TIME = 4
    ROUTE = 5
    ROUTE_AND_MATCH = 6


N_PRECONDITIONS = len(Precondition)
NO_OP_ACTION = 3  # general-reqmore: never masked, and represents all actions without effect
MAX_ACTS = 2  # per action, counting only acts that the user reacts to
ACT_FIELDS = [
    ("domain", "u1"),
    ("intent", "u1"),
    ("position", "u1"),  # the index among all acts of the action
    ("size", "i1"),
    ("slots", "u1", (MAX_CONSTRAINTS,)),
]
ACTION = record_dtype(("size", "i1"), ("acts", record_dtype(*ACT_FIELDS, ("precondition", "u1")), (MAX_ACTS,)))


@inlined
def make_precondition_mask(domain: int, precondition: int) -> int:
    """Return the bit of `tables["precondition_masks"]` for an act of `domain` with `precondition`."""
    return make_bit_mask((domain - 1) * N_PRECONDITIONS + precondition)
