"""The compiled rules of one MultiWOZ dialog."""

from dialog_envs.core.bitset import cast_to_int64, make_bit_mask
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Array, Row, Tables, state_dtype
from dialog_envs.core.text_buffers import TEXT_BUFFER_BYTES
from dialog_envs.multiwoz.ontology.schema import Domain
from dialog_envs.multiwoz.system import action_grounding, tracker
from dialog_envs.multiwoz.user import act_generation, agenda, agenda_update, goal, goal_generator, service

TURN_REWARD, SUCCESS_REWARD, FAILURE_REWARD = -1.0, 80.0, -40.0
MAX_PATIENCE = 100

STATE = state_dtype(
    ("error_rate", "f8"),
    ("allowed_domains", "i2"),
    ("patience", "i2"),
    ("max_slots", "i2"),
    ("active_domain", "u1"),  # the domain that Booking acts apply to
    ("booking", "u1"),
    ("system_turn", action_grounding.GROUNDED_ACTION),  # the system's last turn
    ("utterance", act_generation.UTTERANCE),  # the user's last turn
    ("tracker", tracker.TRACKER),
    ("goal", goal.GOAL),
    ("agenda", agenda.AGENDA),
    ("actions", "u2", (MAX_PATIENCE,)),  # replayed to build a transcript
    ("custom_values", "u1", (TEXT_BUFFER_BYTES,)),  # JSON: a supplied goal's out-of-vocabulary values
    outcome=[("is_truthful", "?"), ("domains", "i2"), ("domains_met", "i2"), *service.OUTCOME_FIELDS],
)


@compiled
def reset(row: Row, tables: Tables) -> None:
    if not row["given"]:
        grounded, allowed = row["tracker"]["grounded"], cast_to_int64(row["allowed_domains"])
        goal_generator.sample_goal(row["goal"], tables[0], row["task_stream"], grounded, allowed)
    goal.reset_progress(row["goal"])
    tracker.reset(row["tracker"], tables[0])
    row["active_domain"] = row["utterance"]["domain"] = cast_to_int64(Domain.NONE)
    row["outcome"]["is_truthful"] = True
    service.reset_counts(row["outcome"])
    act_generation.build_agenda(row)
    row["agenda"]["push_count"] = 0
    act_generation.refill_agenda(row, goal.find_incomplete_domain(row["goal"]))
    act_generation.generate_utterance(row, tables[0])


@compiled
def step(row: Row, tables: Tables, action: int) -> None:
    row["actions"][row["turns"] - 1] = action
    row["agenda"]["push_count"] = 0
    row["booking"] = cast_to_int64(agenda_update.BookingResult.NONE)
    row["owed"][0] += TURN_REWARD
    action_grounding.ground_action(row["system_turn"], row["tracker"], tables[0], action)
    continues = row["turns"] < row["patience"] and agenda_update.update_agenda(row, tables[0])
    incomplete_domain = goal.find_incomplete_domain(row["goal"])
    if continues and incomplete_domain != Domain.NONE:
        act_generation.refill_agenda(row, incomplete_domain)
    else:
        agenda.reset_to_bye(row["agenda"])
    act_generation.generate_utterance(row, tables[0])
    if row["agenda"]["size"] == 0:
        _end_episode(row, incomplete_domain == Domain.NONE)


@inlined
def _end_episode(row: Row, is_success: bool) -> None:
    row["over"] = True
    row["owed"][0] += SUCCESS_REWARD if is_success else FAILURE_REWARD
    completed = 0
    for position in range(row["goal"]["size"]):
        domain = row["goal"]["domains"][position]
        service.record_booking(row, cast_to_int64(domain))
        completed |= make_bit_mask(domain) if goal.is_complete(row["goal"]["domain_goals"][domain]) else 0
    outcome = row["outcome"]
    outcome["is_success"], outcome["domains"], outcome["domains_met"] = is_success, row["goal"]["domain_set"], completed


@inlined
def observe(row: Row, tables: Tables, seat: int, out: Array) -> None:
    tracker.observe(row["tracker"], out)


@inlined
def legal(row: Row, tables: Tables, seat: int, out: Array) -> None:
    action_grounding.write_action_mask(row["tracker"], tables[0], out)
