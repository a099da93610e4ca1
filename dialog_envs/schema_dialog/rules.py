"""The compiled rules of one dialog. They pass acts between the system side and the user, and compute the reward."""

from enum import IntEnum

from dialog_envs.core import bitset
from dialog_envs.core.bitset import cast_to_int64, has_bit
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row, Tables, state_dtype
from dialog_envs.core.text_buffers import TEXT_BUFFER_BYTES
from dialog_envs.schema_dialog.ontology.acts import SYSTEM_ACT, UTTERANCE
from dialog_envs.schema_dialog.ontology.layout import (
    MAX_ACTS_PER_TURN,
    MAX_GOAL_DOMAINS,
    MAX_REDUNDANT_ACTS,
    MAX_TURNS,
    UserIntent,
)
from dialog_envs.schema_dialog.system import action_grounding, observation, tracker
from dialog_envs.schema_dialog.user import error_model, goal, simulator, state

TURN_COST, REDUNDANT_ACT_COST, SUCCESS_REWARD = 0.02, 0.02, 1.0
DENSE_FRACTION = 0.5  # of `SUCCESS_REWARD`


class FailureReason(IntEnum):
    """The values of `info["failure_reason"]`. The last three name what was missing at the turn limit."""

    NONE = 0
    WRONG_BOOKING = 1
    REDUNDANT_ACTS = 2
    NO_ACCEPTED_OFFER = 3
    UNANSWERED_REQUEST = 4
    NO_BOOKING = 5


STATE = state_dtype(
    ("error_rate", "f8"),
    ("dense_fraction", "f8"),
    ("part_reward", "f8"),
    ("system_act", SYSTEM_ACT),
    ("tracker", tracker.TRACKER),
    ("user", state.USER),
    ("goal", goal.GOAL),
    ("heard_utterance", UTTERANCE),  # only with a non-zero `error_rate`
    ("actions", "u1", (MAX_GOAL_DOMAINS * MAX_TURNS * MAX_ACTS_PER_TURN,)),  # replayed to build a transcript
    ("custom_texts", "u1", (TEXT_BUFFER_BYTES,)),  # JSON: a supplied goal's out-of-vocabulary values
    outcome=[
        ("failure_reason", "i1"),
        ("turn_count", "i2"),
        ("act_count", "i2"),
        ("redundant_count", "i2"),
        ("domain_count", "i2"),
        ("completed_domain_count", "i2"),
        ("domains", "i2", (MAX_GOAL_DOMAINS,)),
    ],
)


@compiled
def reset(row: Row, tables: Tables) -> None:
    user, domain_goals = row["user"], row["goal"]["domain_goals"]
    if not row["given"]:
        goal.sample_goal(row["goal"], user["query"], tables, row["task_stream"])
    part_count = 0
    for position in range(row["goal"]["size"]):
        part_count += bitset.count_bits(state.list_parts(domain_goals[position]))
    row["part_reward"] = row["dense_fraction"] * SUCCESS_REWARD / part_count
    row["outcome"]["turn_count"] = row["outcome"]["completed_domain_count"] = 0
    user["completed_part_count"], user["has_wrong_booking"], user["utterance"]["size"] = 0, False, 0
    tracker.reset(row["tracker"])
    simulator.open_domain(user, domain_goals[0], tables, row["chance"])
    _deliver_utterance(row, tables)


@compiled
def step(row: Row, tables: Tables, action: int) -> None:
    user, act, system = row["user"], row["system_act"], row["tracker"]
    row["actions"][row["turns"] - 1] = action
    redundant_count, completed_part_count = system["redundant_count"], user["completed_part_count"]
    ends_turn = action_grounding.apply_action(act, system, tables, action)
    user["utterance"]["size"] = 0
    simulator.judge_statement(user, tables, act)
    if user["has_wrong_booking"]:
        _end_dialog(row, cast_to_int64(FailureReason.WRONG_BOOKING))
    elif system["redundant_count"] > MAX_REDUNDANT_ACTS:
        state.say_intent(user, UserIntent.NEGATE)  # A transcript shows no masks, so this marks the hang-up.
        _end_dialog(row, cast_to_int64(FailureReason.REDUNDANT_ACTS))
    elif ends_turn:
        _run_user_turn(row, tables)
    if user["utterance"]["size"]:
        row["outcome"]["turn_count"] += 1
        row["owed"][0] -= TURN_COST
        _deliver_utterance(row, tables)
    row["owed"][0] -= REDUNDANT_ACT_COST * (system["redundant_count"] - redundant_count)
    row["owed"][0] += row["part_reward"] * (user["completed_part_count"] - completed_part_count)


@inlined
def _count_later_domains(row: Row) -> int:
    return row["goal"]["size"] - row["outcome"]["completed_domain_count"] - 1


@inlined
def _run_user_turn(row: Row, tables: Tables) -> None:
    user, domain_goals, outcome = row["user"], row["goal"]["domain_goals"], row["outcome"]
    if user["open_parts"]:
        domain_goal = domain_goals[outcome["completed_domain_count"]]
        simulator.respond(user, domain_goal, tables, row["chance"], row["system_act"])
    if not user["open_parts"] and _count_later_domains(row) == 0:
        _end_dialog(row, cast_to_int64(FailureReason.NONE))
    elif not user["open_parts"]:
        outcome["completed_domain_count"] += 1
        simulator.open_domain(user, domain_goals[outcome["completed_domain_count"]], tables, row["chance"])
    elif user["turn_count"] + 1 < MAX_TURNS:
        user["turn_count"] += 1
    else:
        user["utterance"]["size"] = 0
        _end_dialog(row, _get_turn_limit_reason(user))


@inlined
def _get_turn_limit_reason(user: Row) -> int:
    if has_bit(user["open_parts"], state.OFFER_PART):
        return cast_to_int64(FailureReason.NO_ACCEPTED_OFFER)
    has_open_request = user["open_parts"] != bitset.make_bit_mask(state.BOOKING_PART)
    return cast_to_int64(FailureReason.UNANSWERED_REQUEST if has_open_request else FailureReason.NO_BOOKING)


@compiled
def _end_dialog(row: Row, failure_reason: int) -> None:
    user, outcome = row["user"], row["outcome"]
    state.say_intent(user, UserIntent.BYE)
    row["over"], outcome["is_success"] = True, failure_reason == FailureReason.NONE
    if outcome["is_success"]:
        row["owed"][0] += (1 - row["dense_fraction"]) * SUCCESS_REWARD
    else:  # Ending early saves no cost.
        row["owed"][0] -= TURN_COST * (MAX_TURNS * (_count_later_domains(row) + 1) - user["turn_count"] - 1)
    outcome["completed_domain_count"] += outcome["is_success"]
    outcome["failure_reason"], outcome["domain_count"] = failure_reason, row["goal"]["size"]
    outcome["act_count"], outcome["redundant_count"] = row["turns"], row["tracker"]["redundant_count"]
    for position in range(row["goal"]["size"]):
        outcome["domains"][position] = row["goal"]["domain_goals"][position]["domain"]


@compiled
def _deliver_utterance(row: Row, tables: Tables) -> None:
    utterance = row["user"]["utterance"]
    if row["error_rate"] > 0:
        error_model.transmit_utterance(row["heard_utterance"], utterance, tables, row["chance"], row["error_rate"])
        utterance = row["heard_utterance"]
    tracker.update_state(row["tracker"], tables, utterance)


@inlined
def observe(row: Row, tables: Tables, seat: int, out: Array) -> None:
    observation.write_observation(row["tracker"], tables[0][row["tracker"]["domain"]], out)


@inlined
def legal(row: Row, tables: Tables, seat: int, out: Array) -> None:
    observation.write_action_mask(row["tracker"], tables[0][row["tracker"]["domain"]], out)
