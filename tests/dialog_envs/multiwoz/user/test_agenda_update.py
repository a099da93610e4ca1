"""Short dialogs derived from the rules, mainly the stochastic ones, which the recordings omit."""

import gymnasium as gym
import pytest

from tests.support import multiwoz_oracle as oracle

GROUNDED, CONVLAB = "MultiWOZ-v0", "MultiWOZConvLab-v0"
HOTEL = {"hotel": {"info": {"area": "north"}, "reqt": ["phone"]}}
MIXED_TYPE_CONSTRAINTS = {"area": "centre"}  # its first two matches are a guesthouse and a hotel
TRAIN = {"departure": "ely", "destination": "cambridge", "day": "friday", "leaveAt": "12:00"}
TAXI_GOAL = {
    "attraction": {"info": {"name": "adc theatre"}, "reqt": ["address"]},
    "hotel": {"info": {"name": "acorn guest house"}, "reqt": ["address"]},
    "taxi": {"info": {"leaveAt": "10:00"}, "reqt": ["phone"]},
}


class ScriptedDialog:
    def __init__(self, env_id, goal, *actions, seed=0):
        self.env, self.info = gym.make(env_id, render_mode="ansi"), {}
        self.observation, _ = self.env.reset(seed=seed, options={"goal": goal})
        for action in actions:
            self.observation, _, _, _, self.info = self.env.step(self.env.action_names.index(action))
        *_, self.system, self.user = [None, *(turn.acts for turn in self.env.transcript())]
        self.bits = {name for name, value in zip(self.env.observation_names, self.observation, strict=True) if value}


@pytest.mark.parametrize("env_id", [GROUNDED, CONVLAB])
def test_unconstrained_slot_is_dont_care_with_probability_one_half(env_id):
    dialogs = [ScriptedDialog(env_id, HOTEL, "Hotel-Request(Stars)", seed=seed) for seed in range(200)]
    dont_care_dialogs = [dialog for dialog in dialogs if "constraint.hotel.stars.dontcare" in dialog.bits]
    assert 75 < len(dont_care_dialogs) < 125
    for dialog in dialogs:
        assert dialog.user == [
            ["Inform", "Hotel", "Stars", "dontcare"]
            if dialog in dont_care_dialogs
            else ["Request", "Hotel", "Phone", "?"]
        ]
        assert "matches.hotel.5+" in dialog.bits


def test_slot_without_user_act_gives_empty_turn_that_counts_as_repeat():
    dialogs = [
        ScriptedDialog(CONVLAB, HOTEL, "Hotel-Request(Choice)", "Hotel-Request(Ref)", seed=seed) for seed in range(40)
    ]
    repeated = [
        dialog
        for dialog in dialogs
        if [turn.text for turn in dialog.env.transcript()[2::2]] == ["I have no preference."] * 2
    ]
    assert repeated
    assert all(
        "repeats.1" in dialog.bits and not any(bit.startswith("user.") for bit in dialog.bits) for dialog in repeated
    )


def test_select_is_random_in_convlab_and_dont_care_when_grounded():
    goal = {"hotel": {"info": MIXED_TYPE_CONSTRAINTS, "reqt": ["phone"]}}
    offered = [venue["type"] for venue in oracle.find_matches("hotel", MIXED_TYPE_CONSTRAINTS)[:2]]
    dialogs = [ScriptedDialog(CONVLAB, goal, "Hotel-Select(Type)", seed=seed) for seed in range(30)]
    assert [act[3] for act in dialogs[0].system] == offered
    assert {dialog.user[0][3] for dialog in dialogs} == set(offered)
    assert ScriptedDialog(GROUNDED, goal, "Hotel-Select(Type)").user == [["Inform", "Hotel", "Type", "dontcare"]]

    goal["hotel"]["reqt"] = ["type"]
    assert ScriptedDialog(CONVLAB, goal, "Hotel-Select(Type)").info["is_success"]
    assert not ScriptedDialog(GROUNDED, goal, "Hotel-Select(Type)").info["is_success"]


def test_convlab_success_with_wrong_train_is_not_truthful():
    goal = {"train": {"info": TRAIN, "reqt": ["duration"]}}
    convlab_dialog, grounded_dialog = (
        ScriptedDialog(env_id, goal, "Train-Inform(Time)") for env_id in (CONVLAB, GROUNDED)
    )
    assert (convlab_dialog.system[0][3], convlab_dialog.info) == (
        "51 minutes",
        {"is_success": True, "is_truthful": False},
    )
    assert (grounded_dialog.system[0][3], grounded_dialog.info) == (
        "17 minutes",
        {"is_success": True, "is_truthful": True},
    )


def test_overnight_train_does_not_match_early_arrival_time():
    goal = {
        "train": {
            "info": {"destination": "cambridge", "departure": "stevenage", "arriveBy": "02:00"},
            "reqt": ["price"],
        }
    }
    assert "matches.train.0" not in ScriptedDialog(CONVLAB, goal).bits
    with pytest.raises(ValueError, match="No train matches"):
        ScriptedDialog(GROUNDED, goal)


def test_booking_requires_details_and_fail_book_is_refused():
    book = {"people": "2", "day": "monday", "stay": "3"}
    goal = {"hotel": {"info": {"area": "north"}, "book": book, "fail_book": book | {"stay": "4"}}}
    early, refused, made = (
        ScriptedDialog(GROUNDED, goal, *["Booking-Book(Ref)"] * attempt_count) for attempt_count in (1, 2, 3)
    )
    assert early.system == [["Book", "Booking", "Ref", "none"]]
    assert [act[3] for act in early.user] == ["2", "monday", "4"]
    assert (refused.system[0][0], refused.user) == ("NoBook", [["Inform", "Hotel", "Stay", "3"]])
    assert "booked.hotel.no" in refused.bits
    assert made.info["is_success"]
    assert {"booked.hotel.yes", "detail.hotel.booked"} <= made.bits

    convlab_dialog = ScriptedDialog(CONVLAB, goal, "Hotel-Request(Area)", "Booking-Book(Ref)")
    assert convlab_dialog.info == {"is_success": True, "is_truthful": False}
    assert "booked.hotel.no" in convlab_dialog.bits


def test_taxi_route_uses_informed_addresses():
    answers = "Attraction-Inform(Addr)", "Hotel-Inform(Addr)", "Taxi-Inform(Car,Phone)"
    assert ScriptedDialog(CONVLAB, TAXI_GOAL, *answers).info == {"is_success": True, "is_truthful": False}
    route = [["Inform", "Taxi", "Depart", "park street"], ["Inform", "Taxi", "Dest", "154 chesterton road"]]
    assert ScriptedDialog(GROUNDED, TAXI_GOAL, *answers).user == route
    assert ScriptedDialog(GROUNDED, TAXI_GOAL, *answers, answers[-1]).info == {"is_success": True, "is_truthful": True}
    for env_id, expected in ((GROUNDED, False), (CONVLAB, True)):
        too_early = (
            ScriptedDialog(env_id, TAXI_GOAL, answers[0], "Taxi-Request(Dest)", answers[1], seed=seed)
            for seed in range(20)
        )
        user_values = {act[3] for dialog in too_early for turn in dialog.env.transcript()[::2] for act in turn.acts}
        assert ("dontcare" in user_values) == expected


def test_false_no_offer_ends_dialog_with_failure():
    assert ScriptedDialog(GROUNDED, HOTEL, "Hotel-NoOffer").info["is_success"] is False


def test_render_shows_goal_and_turns_in_english():
    assert ScriptedDialog(
        GROUNDED, HOTEL, "Hotel-Inform(Choice)", "Hotel-Inform(Phone) general-reqmore"
    ).env.render().splitlines() == [
        "Goal: Find a hotel in the north; get the phone number.",
        "user: I need a hotel in the north.",
        "system: For the hotel, there are 13 options.",
        "user: Could I have the phone number of the hotel?",
        "system: For the hotel, the phone number is 01223353888. Anything else?",
        "user: Goodbye.",
    ]
