"""The interface of `DialogManager`, and its agreement with the envs."""

import re

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialog_envs
from dialog_envs.multiwoz import DialogManager, StateTracker
from dialog_envs.multiwoz.ontology import layout
from dialog_envs.multiwoz.ontology.schema import ACTION_NAMES
from tests.support import multiwoz_oracle as oracle
from tests.support.multiwoz_dialogs import (
    ENV_ID,
    EXPERT,
    NO_OP_ACTION,
    RESTAURANT_DETAILS,
    ManagerFixture,
    build_informs,
    get_slot_values,
    load_dialogs,
)
from tests.support.sizes import scale_sample_count

THAI_FOOD = build_informs("Restaurant", Food="thai")


def build_exported_policy(env_id):
    layer = (
        np.zeros((layout.N_BITS, len(ACTION_NAMES)), np.float32),
        np.zeros(len(ACTION_NAMES), np.float32),
        "Identity",
    )
    return dialog_envs.ExportedPolicy([layer], env_id=env_id)


def test_recorded_user_acts_give_the_recorded_observations():
    for dialog in oracle.load_recorded_dialogs()[: scale_sample_count(1600)]:
        tracker, fixture = StateTracker(grounded=False), ManagerFixture(grounded=False)
        # The manager does not track a route that ends at its start, which ConvLab's goals can have.
        route = dialog["goal"].get("train", {}).get("info", {})
        is_valid_route = not route or route["departure"] != route["destination"]
        for turn in [dialog, *dialog["turns"]]:
            tracker.update_state(turn["user"])
            fixture.send_turn(turn["user"], NO_OP_ACTION)
            assert np.flatnonzero(tracker.get_observation()).tolist() == turn["obs"]
            assert not is_valid_route or np.flatnonzero(fixture.manager.observation).tolist() == turn["obs"]


def test_observations_and_answers_equal_those_of_the_grounded_env():
    env, manager = gym.make(ENV_ID), DialogManager(EXPERT)
    for seed in range(scale_sample_count(400)):
        observations, terminated = [env.reset(seed=seed)[0]], False
        if any(
            parts.get("fail_info", {}).get("name") in ("ask", "meze bar restaurant") for parts in env.goal().values()
        ):
            continue  # The manager resolves these spellings, which match no record in the env.
        while not terminated:
            observation, _, terminated, _, _ = env.step(EXPERT.predict(observations[-1])[0])
            observations.append(observation)
        manager.init_session(goal=None)
        turns = env.transcript()
        for observation, user_turn, system_turn in zip(observations, turns[::2], turns[1::2], strict=False):
            reply = manager.predict({"user_action": user_turn.acts})
            np.testing.assert_equal(manager.observation, observation)
            # Taxis are placeholders, and the manager selects a train by its arrival time.
            assert all(act in reply for act in system_turn.acts if act[1] in ("Restaurant", "Hotel", "Attraction"))


def test_unknown_value_is_repeated_in_no_offer():
    reply = DialogManager(EXPERT).predict(build_informs("Restaurant", Food="martian"))
    assert reply[0] == ["NoOffer", "Restaurant", "Food", "martian"]


@pytest.mark.parametrize("action_name", ["Restaurant-NoOffer", "Booking-NoBook", "Hotel-Inform(Phone)"])
def test_false_or_irrelevant_act_is_dropped(action_name):
    assert ManagerFixture().send_turn(THAI_FOOD, action_name) == [["reqmore", "general", "none", "none"]]


def test_requested_slots_complete_an_inform_but_do_not_replace_another_action():
    user_acts = [*THAI_FOOD, ["Request", "Restaurant", "Post", "?"]]
    assert [act[2] for act in ManagerFixture().send_turn(user_acts, "Restaurant-Inform(Name)")] == ["Name", "Post"]
    assert ManagerFixture().send_turn(user_acts, NO_OP_ACTION) == [["reqmore", "general", "none", "none"]]


def test_unanswered_request_is_followed_by_a_request_for_the_whole_route():
    fixture = ManagerFixture()
    first_reply = fixture.send_turn(build_informs("Train", Depart="cambridge", Dest="ely", Leave="09:00"))
    second_reply = fixture.send_turn([["Request", "Train", "Id", "?"]])
    assert [[act[2] for act in reply] for reply in (first_reply, second_reply)] == [["Day"], ["Day", "Depart", "Dest"]]


@pytest.mark.parametrize(
    "user_input",
    [
        [["Inform", "Hotel"]],
        ["Inform", "Hotel", "Area", "north"],
        [["Inform", "Restaurant", "Food", "indian"], ["Inform", "Hotel", "Area", ["north"]]],
        [{"slot": "area"}],
        {"belief_state": {}},
        {"user_action": "a cheap hotel"},
        "hello",
        3,
    ],
)
def test_malformed_input_raises_and_preserves_state(user_input):
    manager = DialogManager(EXPERT)
    manager.predict(THAI_FOOD)
    with pytest.raises(ValueError, match=r"\[intent, domain, slot, value\]"):
        manager.predict(user_input)
    assert manager.predict([["Request", "Restaurant", "Food", "?"]]) == [["Inform", "Restaurant", "Food", "thai"]]


def test_exception_in_reserve_preserves_state():
    def reserve(domain, venue, details):
        raise ConnectionError("The booking system is unavailable.")

    manager, reference_manager = DialogManager(EXPERT, reserve=reserve), DialogManager(EXPERT)
    assert manager.predict(THAI_FOOD) == reference_manager.predict(THAI_FOOD)
    with pytest.raises(ConnectionError):
        manager.predict(RESTAURANT_DETAILS)
    assert manager.predict(THAI_FOOD) == reference_manager.predict(THAI_FOOD)
    np.testing.assert_equal(manager.observation, reference_manager.observation)


@pytest.mark.parametrize(("env_id", "grounded"), [(None, True), ("MultiWOZ-v0", True), ("MultiWOZConvLab-v0", False)])
def test_grounded_defaults_to_the_env_of_the_policy(env_id, grounded):
    manager = DialogManager(build_exported_policy(env_id))
    manager.predict(build_informs("Train", Depart="ely", Dest="norwich"))  # Only ConvLab's lookup ignores the route.
    assert manager.observation[layout.NAMES.index("matches.train.0")] == grounded


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"grounded": True}, ValueError, "grounded=True contradicts .* MultiWOZConvLab-v0"),
        ({"grounded": "no"}, TypeError, "grounded must be True or False"),
        ({"act_format": "convlab"}, ValueError, "act_format 'convlab'"),
        ({"reserve": "ABC123"}, TypeError, "reserve must be a function"),
    ],
)
def test_invalid_option_raises(options, error, message):
    with pytest.raises(error, match=message):
        DialogManager(build_exported_policy("MultiWOZConvLab-v0"), **options)


USER_ACTS = st.tuples(
    st.sampled_from(["Inform", "inform", "Request", "bye"]),
    st.sampled_from(["Hotel", "restaurant", "Attraction", "Train", "Taxi", "Hospital", "Police", "Booking", "bus"]),
    st.sampled_from(["Name", "Area", "Day", "People", "Time", "Leave", "Dest", "Id", "Ref", "Choice", "NotBook", ""]),
    st.sampled_from(["avalon", "north", "monday", "2", "ely", "TR4294", "the same", "dontcare", "?"])
    | st.text(max_size=8),
)


@given(st.lists(st.lists(USER_ACTS, max_size=5), min_size=1, max_size=4), st.sampled_from(["convlab2", "convlab3"]))
def test_each_action_gives_a_non_empty_reply_to_arbitrary_acts(turns, act_format):
    fixture = ManagerFixture(act_format=act_format)
    for turn in turns:
        fixture.send_turn(turn)
    for action_name in ACTION_NAMES[:: len(ACTION_NAMES) // scale_sample_count(300)]:
        reply = fixture.send_turn(turns[-1], action_name)
        assert reply
        assert all(len(act) == 4 and all(isinstance(part, str) for part in act) for act in reply)


@pytest.mark.parametrize("policy_name", ["expert", "random"])
def test_every_corpus_turn_gets_a_reply_and_every_booking_is_complete(shared_data, policy_name):
    bookings, turn_count = [], 0
    policy = EXPERT if policy_name == "expert" else dialog_envs.random_policy(ENV_ID, seed=0)
    manager = DialogManager(policy, reserve=lambda *booking: bookings.append((*booking, set(user_slots))) or "REF")
    for dialog in load_dialogs(shared_data / "multiwoz" / "test.json.zip").values():
        manager.init_session()
        user_slots = set()
        for turn in dialog["log"][::2]:
            acts = [[*name.split("-")[::-1], *pair] for name, pairs in turn["dialog_act"].items() for pair in pairs]
            user_slots |= {(domain, slot) for intent, domain, slot, _ in acts if intent == "Inform"}
            reply = manager.predict(acts)
            assert reply
            assert all(len(act) == 4 and all(act) for act in reply)
            assert set(get_slot_values(reply, "Ref")) <= {"REF"}
            turn_count += 1
    assert turn_count == 7372
    assert len(bookings) > (500 if policy_name == "expert" else 50)
    patterns = {"people": r"[1-9]\d?", "stay": r"[1-9]\d?", "day": r"[a-z]{3,6}day", "time": r"\d\d:\d\d"}
    expected_fields = {"restaurant": {"people", "day", "time"}, "hotel": {"people", "day", "stay"}, "train": {"people"}}
    for domain, _, details, informed_slots in bookings:
        assert details.keys() == expected_fields[domain]
        assert all(re.fullmatch(patterns[field], value) for field, value in details.items())
        assert domain != "train" or {("Train", slot) for slot in ("Depart", "Dest", "Day")} <= informed_slots
