"""A user's goal and its completion state."""

from dialog_envs.core.bitset import cast_to_int64, has_bit
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Row, record_dtype
from dialog_envs.multiwoz.ontology.database import NO_RECORD
from dialog_envs.multiwoz.ontology.schema import CELL, N_CELLS, N_GOAL_DOMAINS, Domain, Slot

# The goal of one domain. The first five fields are packed lists of slots, in the goal's order.
DOMAIN_GOAL = record_dtype(
    ("info", "i8"),
    ("fail_info", "i8"),
    ("book", "i8"),
    ("fail_book", "i8"),
    ("reqt", "i8"),
    ("requests", "i4"),  # `reqt` as a set
    # The remaining fields change during the dialog.
    ("open_requests", "i4"),
    ("informed_address", "u2"),
    ("named_record", "i2"),  # the last record whose name or train ID the system stated
    ("unbooked", "?"),
    ("uses_fail_info", "?"),
    ("uses_fail_book", "?"),
)
GOAL = record_dtype(
    ("size", "i1"),
    ("domains", "u1", (N_GOAL_DOMAINS,)),
    ("domain_set", "i2"),
    ("current", "u2", (N_CELLS,)),  # `initial` until the system rejects it, then `final`
    ("final", "u2", (N_CELLS,)),  # the values of `info` and `book`
    ("initial", "u2", (N_CELLS,)),  # the same, or those of `fail_info` and `fail_book` where they exist
    ("domain_goals", DOMAIN_GOAL, (N_GOAL_DOMAINS + 1,)),  # by domain; valid only for those in `domains`
)


@compiled
def reset_progress(goal: Row) -> None:
    """Open all requests and bookings, and make the initial values current."""
    for cell in range(N_CELLS):
        goal["current"][cell] = goal["initial"][cell]
    for position in range(goal["size"]):
        domain_goal = goal["domain_goals"][goal["domains"][position]]
        domain_goal["open_requests"] = domain_goal["requests"]
        domain_goal["informed_address"], domain_goal["named_record"] = 0, NO_RECORD
        domain_goal["unbooked"] = domain_goal["book"] != 0
        domain_goal["uses_fail_info"] = domain_goal["fail_info"] != 0
        domain_goal["uses_fail_book"] = domain_goal["fail_book"] != 0


@inlined
def has_domain(goal: Row, domain: int) -> bool:
    return has_bit(goal["domain_set"], domain)


@inlined
def get_goal_value(goal: Row, domain: int, slot: int) -> int:
    return cast_to_int64(goal["current"][CELL[cast_to_int64(domain), cast_to_int64(slot)]])


@inlined
def get_current_constraints(domain_goal: Row) -> int:
    return domain_goal["fail_info"] if domain_goal["uses_fail_info"] else domain_goal["info"]


@inlined
def get_current_details(domain_goal: Row) -> int:
    return domain_goal["fail_book"] if domain_goal["uses_fail_book"] else domain_goal["book"]


@inlined
def is_complete(domain_goal: Row) -> bool:
    return domain_goal["open_requests"] == 0 and not domain_goal["unbooked"]


@inlined
def find_incomplete_domain(goal: Row) -> int:
    """Return the first domain with an open request or an outstanding booking, or `Domain.NONE`."""
    for position in range(goal["size"]):
        if not is_complete(goal["domain_goals"][goal["domains"][position]]):
            return cast_to_int64(goal["domains"][position])
    return cast_to_int64(Domain.NONE)


@compiled
def find_linked_domain(goal: Row, slot: int) -> int:
    """Return the earlier domain whose address is the taxi's `slot`, or `Domain.NONE`."""
    if (slot != Slot.DESTINATION and slot != Slot.DEPARTURE) or get_goal_value(goal, Domain.TAXI, slot):
        return cast_to_int64(Domain.NONE)
    last = last_but_one = cast_to_int64(Domain.NONE)
    for position in range(goal["size"]):
        domain = cast_to_int64(goal["domains"][position])
        if domain == Domain.TAXI:
            break
        if has_bit(goal["domain_goals"][domain]["requests"], Slot.ADDRESS):
            last, last_but_one = domain, last
    if slot == Slot.DESTINATION or (not last_but_one and get_goal_value(goal, Domain.TAXI, Slot.DESTINATION)):
        return last
    return last_but_one
