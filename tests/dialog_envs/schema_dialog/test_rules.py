"""Scripted dialogs with the values that the rules prescribe."""

import pytest

from dialog_envs.schema_dialog import FailureReason

COFFEE = {"info": {"area": "north", "drink": "coffee"}, "reqt": ["phone"], "book": {"seats": "2", "day": "friday"}}
SERVICE = ("offer", "inform(phone)", "reqmore", "book", "reqmore")


def test_user_asks_for_fields_and_then_for_booking(start_dialog):
    dialog = start_dialog(COFFEE)
    assert dialog.get_acts(0) == ["inform area north", "inform drink coffee"]
    assert dialog.act("offer") == ["affirm", "request phone"]
    assert dialog.act("inform(phone)", "reqmore") == ["book", "inform seats 2", "inform day friday"]
    assert dialog.act("book", "reqmore") == ["bye"]
    assert [dialog.get_acts(index) for index in (1, 3, 5)] == [
        ["offer name Cedar"],
        ["inform phone 333", "reqmore"],
        ["book name Cedar", "book seats 2", "book day friday", "reqmore"],
    ]
    assert dialog.info == {"is_success": True, "failure_reason": FailureReason.NONE}


@pytest.mark.parametrize(
    ("reward", "expected"),
    [("dense", [0.5 / 3 - 0.02, 0.5 / 3, -0.02, 0.5 / 3, 0.48]), ("sparse", [-0.02, 0, -0.02, 0, 0.98])],
)
def test_rewards_of_successful_dialog(start_dialog, reward, expected):
    dialog = start_dialog(COFFEE, reward=reward)
    dialog.act(*SERVICE)
    assert dialog.rewards == pytest.approx(expected)


def test_repeated_offer_reopens_answers_and_is_not_paid_again(start_dialog):
    dialog = start_dialog(COFFEE)
    assert dialog.act("offer", "inform(phone)", "offer") == ["affirm", "request phone"]
    dialog.act(*SERVICE[1:])
    assert dialog.info["is_success"]
    assert sum(dialog.rewards) == pytest.approx(1 - 4 * 0.02 - 0.02)


def test_answer_before_its_question_does_not_count(start_dialog):
    dialog = start_dialog({"info": {"drink": "coffee", "area": "north"}, "reqt": ["phone"]})
    assert dialog.act("inform(phone)", "offer") == ["affirm", "request phone"]
    assert dialog.act("reqmore") == ["request phone"]
    assert not dialog.is_terminated


def test_missing_cell_is_answered_as_unknown(start_dialog):
    dialog = start_dialog({"info": {"area": "south"}, "reqt": ["phone"]})
    dialog.act(*SERVICE[:3])
    assert dialog.get_acts(3)[0] == "inform phone unknown"
    assert dialog.info["is_success"]


@pytest.mark.parametrize(("bound", "name"), [("3", "Alder"), ("4.5", "Elm"), ("9", "Birch"), ("99", "Cedar")])
def test_offer_is_closest_to_bound_in_numeric_order(start_dialog, bound, name):
    dialog = start_dialog({"info": {"price": bound}, "reqt": ["phone"]})
    dialog.act("offer")
    assert (dialog.get_acts(0), dialog.get_acts(1)) == ([f"inform price {bound}"], [f"offer name {name}"])


def test_user_corrects_one_violated_constraint_or_only_rejects(start_dialog):
    goal = {"info": {"area": "south"}, "reqt": ["price"]}
    assert start_dialog(goal, initiative=0.0).act("offer") == ["negate", "inform area south"]
    dialog = start_dialog(goal, initiative=0.0, correction_rate=0.0)
    while dialog.act("offer") == ["negate"]:
        pass
    offers = [turn.acts[0][3] for turn in dialog.env.transcript()[1::2]]
    assert offers[-1] == "Elm"
    assert 1 < len(offers) == len(set(offers))


def test_only_justified_nooffer_relaxes_constraints(start_dialog):
    goal = {"info": {"area": "south"}, "fail_info": {"area": "south", "drink": "tea"}, "reqt": ["phone"]}
    dialog = start_dialog(goal, initiative=0.0)
    assert dialog.act("request(area)") == ["inform area south"]
    assert dialog.act("offer") == ["negate", "inform drink tea"]
    assert dialog.act("nooffer") == ["inform drink dontcare"]
    assert dialog.act("offer") == ["affirm", "request phone"]  # The rejection of Elm was cleared.

    dialog = start_dialog(goal, initiative=0.0)
    assert dialog.act("request(area)", "nooffer") == ["inform drink tea"]
    assert dialog.get_feature("matches.0") == 1


def test_unwanted_booking_fails_dialog(start_dialog):
    dialog = start_dialog({"info": {"area": "south"}, "reqt": ["phone"]})
    dialog.act("offer", "request(seats)", "request(day)", "book")
    assert dialog.is_terminated
    assert dialog.info == {"is_success": False, "failure_reason": FailureReason.WRONG_BOOKING}


def test_fourth_redundant_act_ends_dialog_and_is_charged_remaining_turns(start_dialog):
    dialog = start_dialog(COFFEE)
    dialog.act("reqmore", "book", "inform(phone)")
    assert not dialog.is_terminated
    dialog.act("request(area)")
    assert dialog.info["failure_reason"] == FailureReason.REDUNDANT_ACTS
    assert sum(dialog.rewards) == pytest.approx(-0.02 * (14 + 4))


def test_hang_up_fails_dialog_even_if_its_turn_completed_goal(start_dialog):
    dialog = start_dialog({"info": {"area": "south"}, "reqt": ["phone"]})
    assert dialog.act("offer", "inform(phone)", *["inform(price)"] * 4) == ["negate", "bye"]
    assert dialog.info == {"is_success": False, "failure_reason": FailureReason.REDUNDANT_ACTS}


def test_user_hangs_up_after_fourteen_turns(start_dialog):
    dialog = start_dialog(COFFEE, error_rate=0.9)
    while not dialog.is_terminated:
        masks = zip(dialog.env.describe_actions(), dialog.env.action_masks(), strict=True)
        dialog.act(next(name for name, is_legal in masks if is_legal and name.startswith("request")))
    assert dialog.rewards == pytest.approx([-0.02] * 14)
    assert dialog.info["failure_reason"] == FailureReason.NO_ACCEPTED_OFFER


def test_observation_describes_beliefs_and_matches(start_dialog):
    dialog = start_dialog({"info": {"area": "north"}, "reqt": ["phone"]})
    features = {
        name: value for name, value in zip(dialog.env.observation_names, dialog.observation, strict=True) if value
    }
    assert features.pop("slot2.split") in (0.5, 1)  # tea, tea and coffee, in some order
    assert features == {
        "matches.2-3": 1,
        "user.inform": 1,
        **{f"slot0.{name}": 1 for name in ("is_key", "no_belief", "split")},
        **{f"slot1.{name}": 1 for name in ("is_constraint", "top_belief", "just_informed")},
        **{f"slot2.{name}": 1 for name in ("is_constraint", "no_belief")},
        **{f"slot3.{name}": 1 for name in ("is_constraint", "no_belief", "split")},
    }
