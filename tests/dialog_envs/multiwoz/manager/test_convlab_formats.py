"""The act formats, and user turns recorded from the rule users of ConvLab-2 and ConvLab-3."""

import json

import pytest

from dialog_envs.multiwoz import DialogManager
from tests.support import multiwoz_oracle as oracle
from tests.support.multiwoz_dialogs import (
    ELY_ROUTE,
    EXPERT,
    HOTEL_DETAILS,
    ManagerFixture,
    build_informs,
)

RECORDED_DIALOGS = [
    json.loads(line) for line in (oracle.REFERENCE / "convlab_user_turns.jsonl").read_text().splitlines()
]
UNIFIED_FIELDS = {"price range": "pricerange", "leave at": "leaveAt", "arrive by": "arriveBy", "train id": "trainID"}


@pytest.mark.parametrize(
    ("user_acts", "action_name", "expected"),
    [
        (
            build_informs("hotel", name="avalon") + HOTEL_DETAILS,
            "general-reqmore Booking-Book(Ref,Stay)",
            [
                ["reqmore", "general", "", ""],
                ["inform", "hotel", "book stay", "3"],
                ["book", "hotel", "", "REF1"],
                ["inform", "hotel", "ref", "REF1"],
            ],
        ),
        (build_informs("hotel", name="avalon"), "Booking-Inform", [["offerbook", "hotel", "", ""]]),
        (
            build_informs("restaurant", name="cotto"),
            "Booking-Request(Time)",
            [["request", "restaurant", "book time", ""]],
        ),
        (build_informs("hotel", area="atlantis"), "Hotel-NoOffer", [["nooffer", "hotel", "area", "atlantis"]]),
        (
            build_informs("train", day="monday"),
            "Train-Request(Day,Leave)",
            [["request", "train", "day", ""], ["request", "train", "leave at", ""]],
        ),
        (
            [*ELY_ROUTE, ["inform", "train", "arrive by", "13:00"], ["inform", "train", "book people", "2"]],
            "general-reqmore Train-OfferBooked(Id,Ref,Ticket)",
            [
                ["reqmore", "general", "", ""],
                ["inform", "train", "train id", "TR8089"],
                ["inform", "train", "price", "4.40 pounds"],
                ["book", "train", "", "REF1"],
                ["inform", "train", "ref", "REF1"],
            ],
        ),
    ],
)
def test_convlab3_reply_has_unified_acts(user_acts, action_name, expected):
    assert ManagerFixture(act_format="convlab3").send_turn(user_acts, action_name) == expected


def test_dataset_act_equals_list_act():
    act = {"intent": "inform", "domain": "hotel", "slot": "stars", "value": 4}
    assert ManagerFixture().send_turn([act]) == ManagerFixture().send_turn(build_informs("Hotel", Stars="4"))


def test_user_who_accepts_any_match_gets_a_name_instead_of_a_count():
    fixture = ManagerFixture()
    assert fixture.send_turn(build_informs("Hotel", Area="north"), "Hotel-Inform(Choice)") == [
        ["Inform", "Hotel", "Choice", "13"]
    ]
    assert fixture.send_turn(build_informs("Hotel", Choice="any"), "Hotel-Inform(Choice)") == [
        ["Inform", "Hotel", "Name", "acorn guest house"]
    ]


def get_field(act_format, domain, slot):
    if act_format == "convlab2":
        return oracle.SLOTS[domain]["system"].get(slot)
    return "car type" if (domain, slot) == ("taxi", "type") else UNIFIED_FIELDS.get(slot, slot)


@pytest.mark.parametrize("dialog", RECORDED_DIALOGS, ids=lambda dialog: f"{dialog['act_format']}-{dialog['seed']}")
def test_replies_to_recorded_user_turns_complete_the_goal(dialog):
    """One record must satisfy the goal, give the last answer to each request, and be the booked one."""
    manager, answers, references = DialogManager(EXPERT, act_format=dialog["act_format"]), {}, {}
    for user_acts in dialog["user_turns"]:
        active_domain = user_acts[-1][1].lower()
        for intent, domain, slot, value in manager.predict({"user_action": user_acts}):
            domain = active_domain if domain == "Booking" else domain.lower()
            if intent in ("Book", "OfferBooked", "book"):
                references.setdefault(domain, value)
            elif intent.lower() == "inform":
                answers[domain, get_field(dialog["act_format"], domain, slot)] = value
    assert references.keys() == {domain for domain, parts in dialog["goal"].items() if "book" in parts}
    for domain, parts in dialog["goal"].items():
        expected_items = {(field, answers[domain, field]) for field in parts.get("reqt", [])}
        if domain != "taxi":
            records = oracle.find_matches(domain, parts["info"])
            if domain in references:
                records = [record for record in records if record is oracle.TABLES[domain][int(references[domain])]]
            assert any(expected_items <= record.items() for record in records)
