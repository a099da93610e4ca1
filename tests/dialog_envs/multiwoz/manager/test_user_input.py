"""How `DialogManager` interprets times, spellings, changed constraints, coreferences and empty turns."""

import numpy as np
import pytest

from tests.support.multiwoz_dialogs import (
    BOOK_ACTION,
    BOOK_TRAIN_ACTION,
    ELY_ROUTE,
    NO_OP_ACTION,
    ManagerFixture,
    build_informs,
    get_booking_acts,
    get_slot_values,
)

# Times


@pytest.mark.parametrize(
    ("time_text", "expected_departure"),
    [("9:30 pm", "21:50"), ("after 9:30", "09:50"), ("930", "09:50"), ("1700", "17:50"), ("20.00", "21:50")],
)
def test_time_format_constrains_train(time_text, expected_departure):
    """A departure time in a common format constrains the lookup as its HH:MM form does."""
    reply = ManagerFixture().send_turn(ELY_ROUTE + build_informs("Train", Leave=time_text), "Train-Inform(Leave)")
    assert get_slot_values(reply, "Leave") == [expected_departure]


@pytest.mark.parametrize(("time_text", "expected_time"), [("9:30", "09:30"), ("7:30 pm", "19:30")])
def test_reserve_receives_normalized_time(time_text, expected_time):
    """`reserve` receives `details["time"]` as HH:MM."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Restaurant", Name="cotto", People="2", Day="monday", Time=time_text), BOOK_ACTION)
    assert [details["time"] for _, _, details in fixture.reserve_calls] == [expected_time]


def test_arrival_constraint_offers_latest_train():
    """With only an arrival time, the manager offers the last train that arrives by then, not the first record."""
    reply = ManagerFixture().send_turn(ELY_ROUTE + build_informs("Train", Arrive="18:00"), "Train-Inform(Arrive,Id)")
    assert get_slot_values(reply, "Arrive") + get_slot_values(reply, "Id") == ["16:07", "TR7177"]


def test_arrival_constraint_books_latest_train():
    """With only an arrival time, the manager books the last train that arrives by then."""
    fixture = ManagerFixture()
    fixture.send_turn(ELY_ROUTE + build_informs("Train", Arrive="13:00", People="2"), BOOK_TRAIN_ACTION)
    assert fixture.reserve_calls == [("train", "TR8089", {"people": "2"})]


# Slot names and values


@pytest.mark.parametrize(
    ("domain", "slot", "variant", "table_value"),
    [
        ("Hotel", "Type", "guest house", "guesthouse"),
        ("Attraction", "Type", "night club", "nightclub"),
        ("Attraction", "Type", "concert hall", "concerthall"),
        ("Attraction", "Type", "multiple sports", "mutliple sports"),
        ("Restaurant", "Area", "center", "centre"),
        ("Restaurant", "Name", "gardenia", "the gardenia"),
        ("Restaurant", "Name", "ask", "ask restaurant"),
        ("Attraction", "Name", "king 's college", "king's college"),
        ("Attraction", "Name", "kings college", "king's college"),
        ("Attraction", "Name", "sheep's green", "sheep's green and lammas land park fen causeway"),
        ("Hotel", "Name", "alpha - milton guest house", "alpha-milton guest house"),
        ("Hotel", "Parking", "free", "yes"),
        ("Hotel", "Parking", "none", "yes"),  # MultiWOZ 2.1 annotates a request for parking with the value "none".
    ],
)
def test_value_variant_matches_table_value(domain, slot, variant, table_value):
    """A spelling variant gives the same match count and first match as the value in the venue table."""
    for action_name in (f"{domain}-Inform(Choice)", f"{domain}-Inform(Name)"):
        expected_reply = ManagerFixture().send_turn([["Inform", domain, slot, table_value]], action_name)
        assert ManagerFixture().send_turn([["Inform", domain, slot, variant]], action_name) == expected_reply


def test_multiwoz_22_booking_slots_are_tracked():
    """The MultiWOZ 2.2 slot names bookpeople, bookday and booktime are booking details."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Restaurant", name="cotto"))
    fixture.send_turn(build_informs("Restaurant", bookpeople="2", bookday="monday", booktime="19:00"))
    assert fixture.reserve_calls == [("restaurant", "cotto", {"people": "2", "day": "monday", "time": "19:00"})]


def test_multiwoz_22_request_slot_is_answered():
    """The MultiWOZ 2.2 slot name entrancefee requests the entrance fee."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Attraction", name="byard art"))
    assert get_slot_values(fixture.send_turn([["Request", "Attraction", "entrancefee", "?"]]), "Fee") == ["free"]


@pytest.mark.parametrize(
    ("domain", "slot", "expected_substring"),
    [("Police", "Post", "cb11jg"), ("Hospital", "Post", "cb20qq"), ("Hospital", "Addr", "hills r")],
)
def test_police_and_hospital_fields_are_answered(domain, slot, expected_substring):
    """The police postcode and the hospital's address and postcode have their MultiWOZ values, not "N/A"."""
    [value] = get_slot_values(ManagerFixture().send_turn([["Request", domain, slot, "?"]]), slot)
    assert expected_substring in value.lower()


# Stale constraints


def test_venue_name_replaces_conflicting_constraint():
    """A venue name overrides an earlier constraint that the venue does not satisfy."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Restaurant", Food="thai"))
    fixture.send_turn(build_informs("Restaurant", Name="cotto"))
    reply = fixture.send_turn([["Request", "Restaurant", "Phone", "?"]])
    assert get_slot_values(reply, "Phone") == ["01223302010"]


def test_constraint_replaces_conflicting_venue_name():
    """A new constraint overrides an earlier venue name that does not satisfy it."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Restaurant", Name="cotto"))
    reply = fixture.send_turn(build_informs("Restaurant", Food="thai"), "Restaurant-Inform(Food)")
    assert get_slot_values(reply, "Food") == ["thai"]


def test_arrival_time_replaces_conflicting_departure_time():
    """An arrival time overrides a tracked departure time that is later than it."""
    fixture = ManagerFixture()
    fixture.send_turn(ELY_ROUTE + build_informs("Train", Leave="18:00"))
    reply = fixture.send_turn(build_informs("Train", Arrive="07:00"), "Train-Inform(Arrive)")
    assert get_slot_values(reply, "Arrive") == ["06:07"]


# Empty turns


def test_none_user_action_equals_empty_turn():
    """A state whose `user_action` is None is an empty user turn."""
    assert ManagerFixture().send_turn({"user_action": None}) == ManagerFixture().send_turn({"user_action": []})


def test_empty_first_turn_is_not_answered_with_booking():
    """The reply to an empty first turn is not empty and has no Book act."""
    reply = ManagerFixture().send_turn([])
    assert get_booking_acts(reply) == []
    assert reply


def test_reply_is_not_empty_if_action_cannot_be_filled():
    """The manager returns at least one act when a train request cannot be answered without a route."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Train", Day="monday"))
    assert fixture.send_turn([["Request", "Train", "Ticket", "?"]]) != []


def test_domain_without_constraints_gets_a_request():
    assert ManagerFixture().send_turn(build_informs("Hotel", none="none")) == [["Request", "Hotel", "Area", "?"]]


# Further changes of constraints


@pytest.mark.parametrize(
    ("turns", "expected_name"),
    [
        ([{"Name": "the ritz"}, {"Area": "west"}], "finches bed and breakfast"),
        ([{"Name": "avalon"}, {"Area": "north"}], "avalon"),
        ([{"Name": "avalon"}, {"Type": "hotel"}], "avalon"),
        ([{"Name": "avalon", "Area": "south"}], "avalon"),
        ([{"Area": "south", "Stars": "3"}, {"Name": "avalon"}], "avalon"),
    ],
)
def test_latest_identification_of_a_hotel_is_used(turns, expected_name):
    fixture = ManagerFixture()
    replies = [fixture.send_turn(build_informs("Hotel", **turn), "Hotel-Inform(Name)") for turn in turns]
    assert replies[-1] == [["Inform", "Hotel", "Name", expected_name]]


def test_departure_equal_to_earlier_destination_clears_the_destination():
    fixture = ManagerFixture()
    fixture.send_turn(ELY_ROUTE + build_informs("Train", Leave="09:00"))
    assert fixture.send_turn(build_informs("Train", Depart="ely"), "Train-Inform(Id)") == [
        ["Request", "Train", "Dest", "?"]
    ]


def test_observation_after_a_replaced_constraint_equals_one_without_it():
    changed, direct = ManagerFixture(), ManagerFixture()
    changed.send_turn(build_informs("Restaurant", Name="cotto"))
    for fixture in (changed, direct):
        fixture.send_turn(build_informs("Restaurant", Food="thai"))
    np.testing.assert_equal(changed.manager.observation, direct.manager.observation)


# Coreferences


@pytest.mark.parametrize(
    ("slot", "text", "expected"),
    [
        ("Area", "same area as the hotel", "north"),
        ("Area", "the same area", "east"),
        ("Price", "in the same price range as the hotel", "moderate"),
    ],
)
def test_coreference_takes_the_constraint_or_venue_of_another_domain(slot, text, expected):
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Hotel", Name="avalon"))  # a moderately priced guesthouse in the north
    fixture.send_turn(build_informs("Attraction", Area="east"))
    reply = fixture.send_turn([["Inform", "Restaurant", slot, text]], f"Restaurant-Inform({slot})")
    assert get_slot_values(reply, slot) == [expected]


def test_coreference_skips_a_venue_whose_value_is_unknown():
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Hotel", Price="cheap"))
    fixture.send_turn(build_informs("Attraction", Name="adc theatre"))  # Its price range is "?".
    reply = fixture.send_turn(build_informs("Restaurant", Price="the same"), "Restaurant-Inform(Price)")
    assert get_slot_values(reply, "Price") == ["cheap"]


def test_coreference_takes_booking_details_of_another_domain():
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Hotel", Name="avalon", People="5", Day="friday", Stay="2"), BOOK_ACTION)
    details = build_informs("Restaurant", Name="cotto", People="the same", Day="the same day", Time="19:00")
    fixture.send_turn(details, BOOK_ACTION)
    assert fixture.reserve_calls[1] == ("restaurant", "cotto", {"people": "5", "day": "friday", "time": "19:00"})


def test_taxi_endpoint_refers_to_the_selected_venue():
    referring, literal = ManagerFixture(), ManagerFixture()
    referring.send_turn(build_informs("Hotel", Name="avalon"))
    replies = [
        fixture.send_turn(
            build_informs("Taxi", Depart=departure, Dest="cotto", Leave="10:00"), "Taxi-Inform(Car,Phone)"
        )
        for fixture, departure in ((referring, "the hotel"), (literal, "avalon"))
    ]
    assert get_slot_values(replies[0], "Car")
    assert replies[0] == replies[1]


@pytest.mark.parametrize(
    "act",
    [["Train", "Day", "the same day"], ["Restaurant", "Area", "same area as the hotel"], ["Taxi", "Dest", "the hotel"]],
)
def test_coreference_without_referent_is_requested(act):
    assert ["Request", *act[:2], "?"] in ManagerFixture().send_turn([["Inform", *act]], NO_OP_ACTION)
