"""The rule-based state tracker: the user's accumulated acts, and the observation bits derived from them."""

import numpy as np

from dialog_envs.core.bitset import cast_to_int64, has_bit, make_bit_mask
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row, Tables, record_dtype
from dialog_envs.multiwoz.ontology import database, layout
from dialog_envs.multiwoz.ontology.schema import CELL, CONSTRAINT_CELLS, CONSTRAINT_SLOTS, N_CELLS, N_DOMAINS, Intent
from dialog_envs.multiwoz.ontology.values import DONT_CARE, UNSET

TRACKER = record_dtype(
    ("bits", "u1", (layout.N_BYTES,)),
    ("values", "u2", (N_CELLS,)),
    ("match_count", "i2", (N_DOMAINS,)),
    ("first_match", "i2", (N_DOMAINS,)),
    ("mentioned_domains", "i2"),  # the domains with anything tracked or requested
    ("repeats", "i1"),
    ("grounded", "?"),
)


@inlined
def _set_bit(tracker: Row, bit: int, enabled: bool) -> None:
    byte, mask = cast_to_int64(bit) >> 3, 1 << (cast_to_int64(bit) & 7)
    other_bits = cast_to_int64(tracker["bits"][byte]) & ~mask
    tracker["bits"][byte] = other_bits | mask if enabled else other_bits


@inlined
def is_bit_set(tracker: Row, bit: int) -> bool:
    return has_bit(tracker["bits"][cast_to_int64(bit) >> 3], cast_to_int64(bit) & 7)


@inlined
def get_tracked_value(tracker: Row, domain: int, slot: int) -> int:
    return cast_to_int64(tracker["values"][CELL[cast_to_int64(domain), cast_to_int64(slot)]])


@compiled
def reset(tracker: Row, tables: Tables) -> None:
    for byte in range(layout.N_BYTES):
        tracker["bits"][byte] = layout.INITIAL_BITS[byte]
    for cell in range(N_CELLS):
        tracker["values"][cell] = UNSET
    for domain in range(N_DOMAINS):
        tracker["match_count"][domain] = tables["record_count"][domain]
        tracker["first_match"][domain] = 0
    tracker["mentioned_domains"] = 0
    tracker["repeats"] = 0


@inlined
def begin_utterance(tracker: Row, is_repeat: bool) -> None:
    for byte in range(layout.N_BYTES):
        tracker["bits"][byte] &= layout.PERSISTENT_BITS[byte]
    tracker["repeats"] = min(tracker["repeats"] + 1, layout.MAX_REPEATS) if is_repeat else 0
    _set_bit(tracker, layout.FIRST_REPEATS_BIT + cast_to_int64(tracker["repeats"]), True)


@inlined
def update_state(tracker: Row, domain: int, intent: int, slot: int, value: int) -> bool:
    """Track one inform or request. Return whether a constraint changed, which requires `update_matches`."""
    _set_bit(tracker, layout.USER_BIT[domain, intent, slot], True)
    if intent == Intent.REQUEST:
        _set_bit(tracker, layout.REQUESTED_BIT[domain, slot], True)
        tracker["mentioned_domains"] |= make_bit_mask(domain)
        return False
    return set_value(tracker, domain, slot, value)


@inlined
def set_value(tracker: Row, domain: int, slot: int, value: int) -> bool:
    """Track `value`. Return whether a constraint changed, which requires `update_matches`."""
    cell = CELL[domain, slot]
    if cell == 0 or value == UNSET or tracker["values"][cell] == value:
        return False
    tracker["values"][cell] = value
    tracker["mentioned_domains"] |= make_bit_mask(domain)
    bit, is_constraint = cast_to_int64(layout.CELL_BIT[cell]), has_bit(CONSTRAINT_SLOTS[domain], slot)
    _set_bit(tracker, bit, not is_constraint)
    if is_constraint:
        _set_bit(tracker, bit + 1, value == DONT_CARE)
        _set_bit(tracker, bit + 2, value != DONT_CARE)
        _set_bit(tracker, layout.ACTIVE_BIT[domain], True)
    return is_constraint


@compiled
def clear_value(tracker: Row, domain: int, slot: int) -> None:
    """Unset a tracked slot, which requires `update_matches`. The simulated user never retracts a value."""
    cell = CELL[domain, slot]
    tracker["values"][cell] = UNSET
    bit, is_constraint = cast_to_int64(layout.CELL_BIT[cell]), has_bit(CONSTRAINT_SLOTS[domain], slot)
    _set_bit(tracker, bit, is_constraint)
    if is_constraint:
        _set_bit(tracker, bit + 1, False)
        _set_bit(tracker, bit + 2, False)
        is_active = False
        for constraint_cell in CONSTRAINT_CELLS[domain]:
            is_active |= tracker["values"][constraint_cell] != UNSET
        _set_bit(tracker, layout.ACTIVE_BIT[domain], is_active)


@inlined
def _set_match_bit(tracker: Row, domain: int, enabled: bool) -> None:
    bucket = layout.BUCKET[domain, min(cast_to_int64(tracker["match_count"][domain]), layout.MAX_BUCKETED_COUNT)]
    _set_bit(tracker, layout.NO_MATCH_BIT[domain] + bucket, enabled)


@compiled
def update_matches(tracker: Row, tables: Tables, domain: int) -> None:
    _set_match_bit(tracker, domain, False)
    count, first = database.find_matches(tables, tracker["grounded"], domain, tracker["values"])
    tracker["match_count"][domain], tracker["first_match"][domain] = count, first
    _set_match_bit(tracker, domain, True)


@compiled
def set_booked(tracker: Row, domain: int, is_booked: bool) -> None:
    if tracker["grounded"]:  # ConvLab's tracker does not record bookings
        _set_bit(tracker, layout.NOT_BOOKED_BIT[domain], not is_booked)
        _set_bit(tracker, layout.NOT_BOOKED_BIT[domain] + 1, is_booked)
        _set_bit(tracker, layout.BOOKED_DETAIL_BIT[domain], is_booked)


@inlined
def observe(tracker: Row, out: Array) -> None:
    words = out.view(np.uint64)
    for byte in range(layout.N_BITS // 8):
        words[byte] = layout.UNPACKED[tracker["bits"][byte]]
