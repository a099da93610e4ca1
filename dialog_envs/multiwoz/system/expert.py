"""A scripted policy that reads only the observation."""

import numpy as np

from dialog_envs.core import bitset
from dialog_envs.core.bitset import cast_to_int64, has_bit, make_bit_mask
from dialog_envs.core.jit import compiled, entry_point, inlined
from dialog_envs.core.policies import HandWritten
from dialog_envs.core.state import Array, Tables
from dialog_envs.multiwoz.ontology import layout
from dialog_envs.multiwoz.ontology.action_plan import NO_OP_ACTION
from dialog_envs.multiwoz.ontology.schema import (
    ACTION_NAMES,
    CELL,
    CONSTRAINT_SLOTS,
    N_SLOTS,
    Domain,
    Intent,
    Slot,
    make_slot_set,
)
from dialog_envs.multiwoz.ontology.tables import load_tables

_BOOK, _BOOK_TRAIN = map(ACTION_NAMES.index, ("Booking-Book(Ref)", "Train-OfferBooked(Ref)"))
_LIKELY_REQUESTS = make_slot_set(["phone", "postcode", "address", "duration", "price", "car type"])
_NO_ACTION = -1


class Expert(HandWritten):
    """Answers requests, informs likely slots proactively, books once details arrive, and reports empty results.

    :param grounded: whether the env has the rules of `MultiWOZ-v0`, or else those of `MultiWOZConvLab-v0`.
    :param confirm_constraints: verify the tracked constraints before a NoOffer and after a rejected answer, to recover
        from tracking errors.
    """

    observation_size = layout.N_BITS

    def __init__(self, grounded: bool, confirm_constraints: bool) -> None:
        self._grounded, self._confirm_constraints = grounded, confirm_constraints

    def choose(self, observations: Array) -> Array:
        actions = np.empty(len(observations), np.int64)
        _select_actions(
            np.ascontiguousarray(observations != 0), load_tables(), self._grounded, self._confirm_constraints, actions
        )
        return actions


@entry_point
def _select_actions(
    observations: Array, tables: Tables, grounded: bool, confirm_constraints: bool, actions: Array
) -> None:
    for index in range(len(actions)):
        action = _select_action(observations[index], tables[0], grounded, confirm_constraints)
        actions[index] = NO_OP_ACTION if action == _NO_ACTION else action


@compiled
def _select_action(observation: Array, tables: Tables, grounded: bool, confirm_constraints: bool) -> int:
    domain, informed, requested = _decode_last_utterance(observation)
    repeats = 0
    while repeats < layout.MAX_REPEATS and not observation[layout.FIRST_REPEATS_BIT + repeats]:
        repeats += 1

    for searched_domain in range(cast_to_int64(Domain.RESTAURANT), cast_to_int64(Domain.TRAIN) + 1):
        if observation[layout.NO_MATCH_BIT[searched_domain]]:
            unverified_slot = (
                _get_next_slot_to_verify(observation, searched_domain, informed if domain == searched_domain else 0)
                if confirm_constraints
                else 0
            )
            if unverified_slot:
                return _find_best_action(tables, searched_domain, Intent.REQUEST, unverified_slot)
            return _find_best_action(tables, searched_domain, Intent.NOOFFER, CONSTRAINT_SLOTS[searched_domain])
    if confirm_constraints and repeats and domain != Domain.NONE:
        return _select_confirmation(observation, tables, domain, repeats)
    if confirm_constraints and repeats % 2 and _find_unbooked_domain(observation):
        return _select_confirmation(observation, tables, _find_unbooked_domain(observation), repeats)
    if requested:
        return _find_best_action(tables, domain, Intent.INFORM, requested)
    if domain == Domain.NONE:
        # Hotel and restaurant details set no bit, and neither does "thank you". ConvLab's user thanks for every
        # booking, so under its rules a repeat means that the booking is done.
        return _BOOK if grounded or not repeats else _NO_ACTION
    if domain == Domain.TRAIN and has_bit(informed, Slot.PEOPLE) and observation[layout.ACTIVE_BIT[domain]]:
        return _BOOK_TRAIN
    if _can_answer(observation, domain):
        return _find_best_action(tables, domain, Intent.INFORM, _LIKELY_REQUESTS)
    return _NO_ACTION


@inlined
def _is_bit_set(observation: Array, bit: int) -> bool:
    return bit != layout.NO_BIT and observation[bit]


@inlined
def _decode_last_utterance(observation: Array) -> tuple[int, int, int]:
    """Return the last utterance's domain, informed slots and requested slots."""
    for domain in range(cast_to_int64(Domain.RESTAURANT), cast_to_int64(Domain.POLICE) + 1):
        informed = requested = 0
        for slot in range(N_SLOTS):
            informed |= (
                make_bit_mask(slot)
                if _is_bit_set(observation, layout.USER_BIT[domain, cast_to_int64(Intent.INFORM), slot])
                else 0
            )
            requested |= (
                make_bit_mask(slot)
                if _is_bit_set(observation, layout.USER_BIT[domain, cast_to_int64(Intent.REQUEST), slot])
                else 0
            )
        if informed or requested:
            return domain, informed, requested
    return cast_to_int64(Domain.NONE), 0, 0


@compiled
def _get_constraint_slots(observation: Array, domain: int, state: int) -> int:
    """Return the constraint slots whose `state` is unset (0), don't care (1) or set (2)."""
    slots = 0
    for slot in range(N_SLOTS):
        if has_bit(CONSTRAINT_SLOTS[domain], slot) and observation[layout.CELL_BIT[CELL[domain, slot]] + state]:
            slots |= make_bit_mask(slot)
    return slots


@inlined
def _can_answer(observation: Array, domain: int) -> bool:
    if domain != Domain.TRAIN:
        return _is_bit_set(observation, layout.ACTIVE_BIT[domain])
    unset = _get_constraint_slots(observation, domain, 0)
    has_route = not (has_bit(unset, Slot.DEPARTURE) or has_bit(unset, Slot.DESTINATION))
    return has_route and not (has_bit(unset, Slot.LEAVEAT) and has_bit(unset, Slot.ARRIVEBY))


@inlined
def _find_unbooked_domain(observation: Array) -> int:
    for domain in (cast_to_int64(Domain.RESTAURANT), cast_to_int64(Domain.HOTEL)):
        if (
            observation[layout.NOT_BOOKED_BIT[domain]]
            and observation[layout.CELL_BIT[CELL[domain, cast_to_int64(Slot.PEOPLE)]]]
        ):
            return domain
    return cast_to_int64(Domain.NONE)


@inlined
def _get_next_slot_to_verify(observation: Array, domain: int, informed: int) -> int:
    """Return the constraint after the one in `informed`. The policy is stateless, so that slot marks its progress."""
    slots = _get_constraint_slots(observation, domain, 2)
    remaining_slots = slots & -(informed << 1) if bitset.count_bits(informed) == 1 else slots
    if not remaining_slots and domain == Domain.TRAIN:  # A train goal always has a match, so restart the cycle.
        remaining_slots = slots
    return remaining_slots & -remaining_slots


@compiled
def _select_confirmation(observation: Array, tables: Tables, domain: int, repeats: int) -> int:
    """Inform different constraints for each value of `repeats`, so that the user corrects tracking errors."""
    slots = _get_constraint_slots(observation, domain, 2)
    if domain == Domain.TAXI:
        route_slots = make_bit_mask(Slot.DEPARTURE) | make_bit_mask(Slot.DESTINATION)
        return _find_best_action(tables, domain, Intent.REQUEST, slots if repeats % 2 else route_slots)
    for _ in range(repeats - 1):
        informed_slots = _get_action_slots(
            tables, _find_best_action(tables, domain, Intent.INFORM, slots), domain, Intent.INFORM
        )
        slots = slots & ~informed_slots or slots
    return _find_best_action(tables, domain, Intent.INFORM, slots)


@inlined
def _get_action_slots(tables: Tables, action: int, domain: int, intent: int) -> int:
    """Return the slots of `action` if it is a single act of `domain` and `intent`, or else the empty set."""
    planned = tables["actions"][action]
    act, slots = planned["acts"][0], 0
    if planned["size"] == 1 and act["domain"] == domain and act["intent"] == intent:
        for position in range(act["size"]):
            slots |= make_bit_mask(act["slots"][position])
    return slots


@compiled
def _find_best_action(tables: Tables, domain: int, intent: int, target_slots: int) -> int:
    """Return the action with the most `target_slots`, and among those the fewest other slots."""
    best, best_score = _NO_ACTION, 0
    for action in range(len(tables["actions"])):
        slots = _get_action_slots(tables, action, domain, intent)
        score = N_SLOTS * bitset.count_bits(slots & target_slots) - bitset.count_bits(slots & ~target_slots)
        if score > best_score:
            best, best_score = action, score
    return best
