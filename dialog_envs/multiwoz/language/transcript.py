"""Transcripts, rebuilt by replaying a dialog's actions so that stepping has no logging cost."""

from dialog_envs.core.state import Row
from dialog_envs.core.task import Task, Turn
from dialog_envs.engine.rollout import restart_episode
from dialog_envs.multiwoz.language import acts, templates
from dialog_envs.multiwoz.language.acts import Act
from dialog_envs.multiwoz.ontology import database, layout, values
from dialog_envs.multiwoz.ontology.schema import ACTIONS, DOMAIN_OF, FIELD_OF, SLOT_OF, Domain, Slot
from dialog_envs.multiwoz.ontology.tables import load_tables
from dialog_envs.multiwoz.system import tracker
from dialog_envs.multiwoz.user import goal_format
from dialog_envs.multiwoz.user.agenda_update import BookingResult


def build_transcript(task: Task, row: Row) -> list[Turn]:
    batch = restart_episode(task, row)
    replay, observations = batch.rows[0], batch.allocate_observations()
    key = f"{row['seed']}/{row['episode']}"

    def decode_value(code: int) -> str:
        return (
            acts.generate_placeholder(code, key)
            if code in acts.TAXI_PLACEHOLDERS
            else goal_format.decode_value(row, code)
        )

    turns = [("user", acts.decode_user_acts(replay["utterance"], decode_value))]
    for action in row["actions"][: row["turns"]].tolist():
        active_domain, previous_tracker = Domain(replay["active_domain"]), replay["tracker"].copy()
        batch.step_first_row(batch.rows, batch.tables, action, observations[0])
        system_acts = acts.decode_system_acts(action, replay["system_turn"], decode_value)
        if previous_tracker["grounded"]:  # ConvLab's simulator omits these values.
            booked_domain = active_domain if replay["booking"] == BookingResult.MADE else Domain.NONE
            system_acts = _add_booking_details(system_acts, action, previous_tracker, booked_domain, decode_value)
        turns.append(("system", _resolve_bookings(system_acts, replay, active_domain, key)))
        turns.append(("user", acts.decode_user_acts(replay["utterance"], decode_value)))
    return [Turn(speaker, turn_acts, templates.render_utterance(speaker, turn_acts)) for speaker, turn_acts in turns]


def _add_booking_details(
    system_acts: list[Act], action: int, tracker_state: Row, booked_domain: Domain, decode_value: acts.ValueDecoder
) -> list[Act]:
    """Return `system_acts` with a train's tracked People, and with each slot that a completed Book act names."""

    def get_code(domain: Domain, act_slot: str) -> int:
        slot = SLOT_OF[FIELD_OF[act_slot]]
        if slot != Slot.NAME:
            return tracker.get_tracked_value(tracker_state, domain, slot)
        code = database.get_field(load_tables()[0], domain, int(tracker_state["first_match"][domain]), slot)
        return values.UNSET if code == values.NOT_AVAILABLE else code

    completed_acts = []
    for act in system_acts:
        if act[0] == "Book" and booked_domain:
            slots = next(planned["slots"] for planned in ACTIONS[action] if planned["intent"] == "Book")
            codes = {slot: get_code(booked_domain, slot) for slot in slots}
            completed_acts += [[*act[:2], slot, decode_value(code)] for slot, code in codes.items() if code]
        if act[1:] == ["Train", "People", "N/A"] and (code := get_code(Domain.TRAIN, "People")):
            act = [*act[:3], decode_value(code)]
        completed_acts.append(act)
    return completed_acts


def _resolve_bookings(system_acts: list[Act], row: Row, active_domain: Domain, key: str) -> list[Act]:
    """Fill in references. Under the grounded rules only a completed booking has one, and a refused one is NoBook."""
    if row["booking"] == BookingResult.REFUSED:
        return acts.replace_booking_with_nobook(system_acts)

    def get_reference(act: Act) -> str:
        domain = active_domain if act[1] == "Booking" else DOMAIN_OF[act[1].lower()]
        if act[0] in acts.BOOKING_INTENTS:
            is_booked = row["booking"] == BookingResult.MADE
        else:
            is_booked = tracker.is_bit_set(row["tracker"], layout.BOOKED_DETAIL_BIT[domain])
        if row["tracker"]["grounded"] and not is_booked:
            return acts.NO_REFERENCE
        return acts.generate_placeholder(values.REFERENCE, f"{key}/{domain.name}")

    return acts.fill_references(system_acts, get_reference)
