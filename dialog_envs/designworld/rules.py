"""The dialog: two agents propose, accept, reject, inform and release the turn (English and Heeman 2005)."""

from dialog_envs.core import rng
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import MAX_SEATS, Array, Row, Tables
from dialog_envs.designworld import room
from dialog_envs.designworld.state import ANY_LEGAL, N_ACTIONS, N_BITS, NO_ITEM, Action, Bit


@compiled
def reset(row: Row, partner_table: Tables) -> None:
    """Draw a room, unless reset options supply one, and start its dialog."""
    row["outcome"]["room_stream_state"] = row["task_stream"]["state"]
    row["outcome"]["is_room_given"], row["outcome"]["given_best_score"] = row["given"], row["given_best_score"]
    if not row["given"]:
        room.draw_room(row)
    if row["has_random_seat"]:  # This follows the room, so that a seed's rooms do not depend on `seat`.
        row["agent"] = rng.below(row["task_stream"], MAX_SEATS)
    _reset_dialog(row)


@inlined
def _reset_dialog(row: Row) -> None:
    room.clear_plan(row)
    row["proposal"] = NO_ITEM
    for seat in range(MAX_SEATS):
        row["state_bits"][seat] = 0
        for index in range(row["n_preferences"][seat]):
            row["preferences"][seat, index]["shared"] = False
    outcome = row["outcome"]
    outcome["is_success"] = outcome["illegal_action"] = False
    outcome["score"] = outcome["length"] = outcome["releases"] = outcome["illegal_actions"] = 0


@inlined
def has_bit(state_bits: int, bit: Bit) -> bool:
    """Return whether `bit` is set in `state_bits`."""
    return (state_bits & bit.value) != 0


@inlined
def is_legal(state_bits: int, action: int) -> bool:
    """Return whether `action` is legal for a player in the state `state_bits`."""
    if action == Action.PROPOSE:
        return not has_bit(state_bits, Bit.PENDING_PROPOSAL)
    if action == Action.INFORM:
        return has_bit(state_bits, Bit.VIOLATED_PREFERENCE)
    if action == Action.RELEASE:
        return True
    return has_bit(state_bits, Bit.PENDING_PROPOSAL) and not has_bit(state_bits, Bit.I_PROPOSED)


@compiled
def step(row: Row, partner_table: Tables, action: int) -> None:
    """Apply the current player's `action`. An illegal action counts as release."""
    seat, outcome, options = int(row["seat"]), row["outcome"], row["options"]
    row["action_log"][outcome["length"]] = action
    outcome["length"] += 1
    is_allowed, score_before = is_legal(row["state_bits"][seat], action), outcome["score"]
    if not _is_partner(row, seat):
        outcome["illegal_action"] = not is_allowed
        outcome["illegal_actions"] += not is_allowed

    if not is_allowed or action == Action.RELEASE:
        row["seat"] = 1 - seat
        outcome["releases"] += 1
    elif action == Action.PROPOSE:
        _propose_item(row, seat)
    elif action == Action.INFORM:
        _share_preferences(row, seat)
    else:
        _resolve_proposal(row, action == Action.ACCEPT)

    outcome["is_success"] = row["n_accepted"] == options["plan_size"]
    row["over"] = outcome["is_success"] or outcome["length"] == options["max_actions"]
    if not row["has_final_reward"]:
        _add_rewards(row, outcome["score"] - score_before, 1)
    elif row["over"]:
        _add_rewards(row, outcome["score"], outcome["length"])


@inlined
def _is_partner(row: Row, seat: int) -> bool:
    """Return whether the env controls player `seat`. The PettingZoo env controls neither player."""
    return seat != row["agent"] and (row["scripted"] or row["has_policy_partner"])


@inlined
def _add_rewards(row: Row, score_change: int, action_count: int) -> None:
    for seat in range(MAX_SEATS):
        row["owed"][seat] += row["options"]["w1"] * score_change - row["options"]["w2"] * action_count


@inlined
def _set_bit(row: Row, seat: int, bit: Bit, value: bool) -> None:
    row["state_bits"][seat] = (int(row["state_bits"][seat]) & ~bit.value) | (bit.value * value)


@inlined
def _propose_item(row: Row, proposer: int) -> None:
    row["proposal"] = room.find_best_item(row, proposer)
    for seat in range(MAX_SEATS):
        has_objection = False
        for index in range(row["n_preferences"][seat]):
            has_objection |= _is_objection(row, row["preferences"][seat, index])
        _set_bit(row, seat, Bit.PENDING_PROPOSAL, True)
        _set_bit(row, seat, Bit.I_PROPOSED, seat == proposer)
        _set_bit(row, seat, Bit.VIOLATED_PREFERENCE, has_objection)
        _set_bit(row, seat, Bit.PRIOR_VIOLATED_PREFERENCES, has_objection)
    _update_better_alternative(row, 1 - proposer)


@inlined
def _is_objection(row: Row, preference: Row) -> bool:
    """Return whether `preference` is private and the proposal would newly violate it."""
    return (room.compute_violation_change(row, preference, row["proposal"]) > 0) & (not preference["shared"])


@inlined
def _update_better_alternative(row: Row, seat: int) -> None:
    best_item = room.find_best_item(row, seat)
    _set_bit(row, seat, Bit.BETTER_ALTERNATIVE, row["gain"][best_item] > row["gain"][row["proposal"]])


@inlined
def _share_preferences(row: Row, seat: int) -> None:
    for index in range(row["n_preferences"][seat]):
        preference = row["preferences"][seat, index]
        preference["shared"] |= _is_objection(row, preference)
    _set_bit(row, seat, Bit.VIOLATED_PREFERENCE, False)
    _update_better_alternative(row, 1 - seat)


@inlined
def _resolve_proposal(row: Row, is_accepted: bool) -> None:
    if is_accepted:
        room.add_item(row, row["proposal"])
        row["outcome"]["score"] = room.compute_score(row)
    row["proposal"] = NO_ITEM
    for seat in range(MAX_SEATS):
        row["state_bits"][seat] &= Bit.I_PROPOSED.value


@compiled
def observe(row: Row, partner_table: Tables, seat: int, out: Array) -> None:
    """Write the observation of player `seat` to `out`."""
    for position in range(N_BITS):
        out[position] = (row["state_bits"][seat] >> position) & 1
    for item_count in range(len(out) - N_BITS):
        out[N_BITS + item_count] = row["n_accepted"] == item_count


@compiled
def legal(row: Row, partner_table: Tables, seat: int, out: Array) -> None:
    """Write the action mask of player `seat` to `out`."""
    for action in range(N_ACTIONS):
        out[action] = is_legal(row["state_bits"][seat], action)


@inlined
def sample_legal_action(row: Row) -> int:
    """Return a uniformly random legal action of the current player."""
    while True:
        action = rng.below(row["chance"], N_ACTIONS)
        if is_legal(row["state_bits"][row["seat"]], action):
            return action


@compiled
def scripted_action(row: Row, partner_table: Tables) -> int:
    """Return the partner's action from `partner_table`, which is indexed by player and state."""
    action = int(partner_table[row["seat"], row["state_bits"][row["seat"]]])
    return sample_legal_action(row) if action == ANY_LEGAL else action
