"""Transcripts state the values that the system used, and have text for each turn."""

import gymnasium as gym
import pytest

from tests.support.multiwoz_dialogs import (
    ENV_ID,
    HOTEL_GOAL,
    NO_OP_ACTION,
    get_slot_values,
    run_episode,
)


def test_transcript_has_booked_people_count():
    """The transcript of a train booking states the number of people, not "not listed"."""
    env = gym.make(ENV_ID)
    constraints = {"departure": "cambridge", "destination": "ely", "day": "monday", "leaveAt": "10:00"}
    goal = {"train": {"info": constraints, "book": {"people": "3"}}}
    run_episode(env, goal, [NO_OP_ACTION, "general-reqmore Train-OfferBooked(People,Ref)"])
    system_turn = env.unwrapped.transcript()[3]
    assert "not listed" not in system_turn.text
    assert get_slot_values(system_turn.acts, "People") == ["3"]


def test_transcript_has_text_for_every_user_turn():
    """The user's "don't care" answer about a slot without a user act is rendered as words, not as "..."."""
    env = gym.make(ENV_ID)
    run_episode(env, {"hotel": HOTEL_GOAL}, ["Hotel-Request(Choice)"] * 15)
    user_texts = [turn.text for turn in env.unwrapped.transcript() if turn.speaker == "user"]
    assert [text for text in user_texts if not any(map(str.isalpha, text))] == []


def test_transcript_has_text_for_action_without_grounded_act():
    env = gym.make(ENV_ID)
    run_episode(env, {"hotel": HOTEL_GOAL}, ["Train-Inform(Id)"])
    assert env.unwrapped.transcript()[1][1:] == ([], "I cannot help with that yet.")


@pytest.mark.parametrize(
    ("action_name", "slot", "expected"),
    [("Booking-Book(Name,Ref)", "Name", "avalon"), ("general-reqmore Booking-Book(Ref,Stay)", "Stay", "3")],
)
def test_completed_booking_has_all_slots_of_action(action_name, slot, expected):
    env = gym.make(ENV_ID)
    assert run_episode(env, {"hotel": HOTEL_GOAL}, [action_name, "Hotel-Inform(Phone)", action_name])["is_success"]
    failed_attempt, _, booking = env.unwrapped.transcript()[1::2]
    assert get_slot_values(failed_attempt.acts, slot) == []
    assert get_slot_values(booking.acts, slot) == [expected]
