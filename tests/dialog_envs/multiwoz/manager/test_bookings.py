"""When `DialogManager` books, what it books, and what it replies."""

import pytest

from dialog_envs.multiwoz import DialogManager
from dialog_envs.multiwoz.ontology import layout
from tests.support import multiwoz_oracle as oracle
from tests.support.multiwoz_dialogs import (
    BOOK_ACTION,
    BOOK_TRAIN_ACTION,
    ELY_ROUTE,
    EXPERT,
    HOTEL_DETAILS,
    NO_OP_ACTION,
    RESTAURANT_DETAILS,
    THANK_ACTS,
    ManagerFixture,
    build_informs,
    get_booking_acts,
    get_slot_values,
)


def test_second_restaurant_booking_calls_reserve():
    """A second venue with new details is a second booking with its own reference."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Restaurant", Name="cotto") + RESTAURANT_DETAILS, BOOK_ACTION)
    fixture.send_turn(build_informs("Restaurant", Name="meghna"), NO_OP_ACTION)
    reply = fixture.send_turn(build_informs("Restaurant", People="4", Day="friday", Time="18:00"), BOOK_ACTION)
    assert fixture.reserve_calls[1:] == [("restaurant", "meghna", {"people": "4", "day": "friday", "time": "18:00"})]
    assert get_slot_values(reply, "Ref") == ["REF2"]


def test_second_hotel_booking_has_new_reference():
    """Without `reserve`, bookings of two different hotels have different references."""
    fixture = ManagerFixture(use_reserve=False)
    first_reply = fixture.send_turn(build_informs("Hotel", Name="avalon") + HOTEL_DETAILS, BOOK_ACTION)
    fixture.send_turn(THANK_ACTS, NO_OP_ACTION)
    second_request = build_informs("Hotel", Name="allenbell", People="1", Day="friday", Stay="2")
    second_reply = fixture.send_turn(second_request, BOOK_ACTION)
    [first_reference], [second_reference] = get_slot_values(first_reply, "Ref"), get_slot_values(second_reply, "Ref")
    assert second_reference not in (first_reference, "none")


@pytest.mark.parametrize("constraints", [{"Day": "monday"}, {"Dest": "cambridge", "Day": "monday", "Leave": "10:00"}])
def test_train_without_route_is_not_booked(constraints):
    """`reserve` is not called until both the departure and the destination are tracked."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Train", **constraints))
    fixture.send_turn(build_informs("Train", People="2"))
    assert fixture.reserve_calls == []


def test_taxi_without_route_is_not_confirmed():
    """No car is announced until both the departure and the destination are tracked."""
    fixture = ManagerFixture()
    assert get_slot_values(fixture.send_turn(build_informs("Taxi", Leave="10:00")), "Car") == []
    assert get_slot_values(fixture.send_turn(build_informs("Taxi", Depart="cotto", Dest="avalon")), "Car")


def test_train_id_selects_booked_train():
    """The train that the user identifies by ID is booked, although an earlier train also matches."""
    fixture = ManagerFixture()
    fixture.send_turn(ELY_ROUTE + build_informs("Train", Leave="09:00"), NO_OP_ACTION)
    fixture.send_turn(build_informs("Train", Id="TR4294", People="2"), BOOK_TRAIN_ACTION)
    assert fixture.reserve_calls == [("train", "TR4294", {"people": "2"})]


def test_train_id_selects_described_train():
    """Inform acts describe the train that the user identifies by ID."""
    user_acts = ELY_ROUTE + build_informs("Train", Leave="09:00", Id="TR6975")
    assert get_slot_values(ManagerFixture().send_turn(user_acts, "Train-Inform(Leave)"), "Leave") == ["19:50"]


@pytest.mark.parametrize(
    ("domain", "name", "details"), [("Restaurant", "cotto", RESTAURANT_DETAILS), ("Hotel", "avalon", HOTEL_DETAILS)]
)
def test_declined_booking_is_not_made(domain, name, details):
    """After ConvLab's NotBook act, which declines an offer to book, `reserve` is not called."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs(domain, Name=name) + details, "Booking-Inform")
    fixture.send_turn(build_informs(domain, NotBook="none"))
    assert fixture.reserve_calls == []


def test_multi_domain_turn_books_domain_of_details():
    """A booking action applies to the domain whose details the turn gave, not to the domain of its last act."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Restaurant", Name="cotto"), NO_OP_ACTION)
    fixture.send_turn(RESTAURANT_DETAILS + build_informs("Hotel", Area="north"), BOOK_ACTION)
    assert fixture.reserve_calls == [("restaurant", "cotto", {"people": "2", "day": "monday", "time": "19:00"})]


def test_multi_domain_turn_does_not_reuse_other_reference():
    """A restaurant booking in a turn that also has a hotel request does not return the hotel's reference."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Hotel", Name="avalon") + HOTEL_DETAILS, BOOK_ACTION)
    fixture.send_turn(build_informs("Restaurant", Name="cotto"), NO_OP_ACTION)
    reply = fixture.send_turn([*RESTAURANT_DETAILS, ["Request", "Hotel", "Phone", "?"]], BOOK_ACTION)
    assert get_slot_values(reply, "Ref") == ["REF2"]


@pytest.mark.parametrize(
    ("domain", "name", "details", "expected_reference"),
    [("Restaurant", "cotto", RESTAURANT_DETAILS, "00000052"), ("Hotel", "avalon", HOTEL_DETAILS, "00000009")],
)
def test_default_reference_is_record_index(domain, name, details, expected_reference):
    """Without `reserve`, a reference is the record's table index as 8 digits, which ConvLab's evaluator parses."""
    reply = ManagerFixture(use_reserve=False).send_turn(build_informs(domain, Name=name) + details, BOOK_ACTION)
    assert get_slot_values(reply, "Ref") == [expected_reference]


@pytest.mark.parametrize(
    "user_acts", [[["greet", "general", "none", "none"]], THANK_ACTS, build_informs("Restaurant", People="2")]
)
def test_reply_has_no_booking_act_without_booking(user_acts):
    """If nothing is booked, the reply is not empty and has no Book act, not even one with the reference "none"."""
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Restaurant", Name="cotto"))
    reply = fixture.send_turn(user_acts)
    assert get_booking_acts(reply) == []
    assert reply


def test_train_booking_act_has_people_count():
    """The People slot of OfferBooked holds the tracked value, not "N/A"."""
    user_acts = ELY_ROUTE + build_informs("Train", Leave="10:00", People="3")
    reply = ManagerFixture().send_turn(user_acts, "general-reqmore Train-OfferBooked(People,Ref)")
    assert get_slot_values(reply, "People") == ["3"]


@pytest.mark.parametrize(
    ("action_name", "slot", "expected_value"),
    [("Booking-Book(Name,Ref)", "Name", "cotto"), ("general-reqmore Booking-Book(Day,Ref)", "Day", "monday")],
)
def test_booking_act_has_all_slots_of_action(action_name, slot, expected_value):
    """A Book act has every slot that its action names."""
    reply = ManagerFixture().send_turn(build_informs("Restaurant", Name="cotto") + RESTAURANT_DETAILS, action_name)
    assert get_slot_values(reply, slot) == [expected_value]


COTTO_BOOKING = build_informs("Restaurant", Name="cotto") + RESTAURANT_DETAILS


def test_new_venue_does_not_inherit_details_of_completed_booking():
    fixture = ManagerFixture()
    fixture.send_turn(COTTO_BOOKING, BOOK_ACTION)
    reply = fixture.send_turn(build_informs("Restaurant", Name="meghna", People="4"), BOOK_ACTION)
    assert len(fixture.reserve_calls) == 1
    assert reply == [["Request", "Booking", "Day", "?"], ["Request", "Booking", "Time", "?"]]
    assert fixture.manager.observation[layout.NAMES.index("booked.restaurant.no")]


def test_return_train_is_a_second_booking_with_its_own_time():
    fixture = ManagerFixture()
    fixture.send_turn(ELY_ROUTE + build_informs("Train", Leave="09:00", People="2"), BOOK_TRAIN_ACTION)
    reply = fixture.send_turn(
        build_informs("Train", Depart="ely", Dest="cambridge", People="the same"), BOOK_TRAIN_ACTION
    )
    assert [act[::2] for act in reply] == [["Request", "Leave"], ["Request", "Arrive"]]
    fixture.send_turn(build_informs("Train", Leave="18:00"), BOOK_TRAIN_ACTION)
    constraints = {"departure": "ely", "destination": "cambridge", "day": "monday", "leaveAt": "18:00"}
    assert fixture.reserve_calls[1:] == [
        ("train", oracle.find_matches("train", constraints)[0]["trainID"], {"people": "2"})
    ]


def test_completed_booking_is_repeated_only_on_request_and_is_not_reserved_again():
    fixture = ManagerFixture()
    fixture.send_turn(COTTO_BOOKING, BOOK_ACTION)
    assert get_booking_acts(fixture.send_turn(THANK_ACTS, BOOK_ACTION)) == []
    assert get_slot_values(fixture.send_turn([["Request", "Restaurant", "Ref", "?"]]), "Ref") == ["REF1"]
    assert len(fixture.reserve_calls) == 1


def test_booked_venue_stays_selected_when_a_constraint_is_relaxed():
    fixture = ManagerFixture()
    fixture.send_turn(COTTO_BOOKING, BOOK_ACTION)
    reply = fixture.send_turn(build_informs("Restaurant", Name="dontcare"), "Restaurant-Inform(Name)")
    assert get_slot_values(reply, "Name") == ["cotto"]


def test_details_with_reference_request_are_booked():
    fixture = ManagerFixture()
    assert get_slot_values(fixture.send_turn([*COTTO_BOOKING, ["Request", "Restaurant", "Ref", "?"]]), "Ref") == [
        "REF1"
    ]


def test_declined_booking_is_not_offered_again_until_the_user_gives_a_detail():
    fixture = ManagerFixture()
    fixture.send_turn(COTTO_BOOKING, "Booking-Inform")
    for action_name in ("Booking-Inform", "Booking-Request(Day)", BOOK_ACTION):
        reply = fixture.send_turn(build_informs("Restaurant", NotBook="none"), action_name)
        assert reply == [["reqmore", "general", "none", "none"]]
    fixture.send_turn(build_informs("Restaurant", Time="20:00"), BOOK_ACTION)
    assert [details["time"] for _, _, details in fixture.reserve_calls] == ["20:00"]


@pytest.mark.parametrize(
    ("slot", "value"), [("People", "dontcare"), ("People", "0"), ("Day", "soon"), ("Time", "late")]
)
def test_invalid_detail_replaces_earlier_value_and_is_requested(slot, value):
    fixture = ManagerFixture()
    fixture.send_turn(COTTO_BOOKING, NO_OP_ACTION)
    assert fixture.send_turn([["Inform", "Restaurant", slot, value]], BOOK_ACTION) == [
        ["Request", "Booking", slot, "?"]
    ]
    assert fixture.reserve_calls == []


def test_details_without_constraint_do_not_book_an_arbitrary_venue():
    fixture = ManagerFixture()
    assert fixture.send_turn(HOTEL_DETAILS, BOOK_ACTION) == [["Request", "Hotel", "Name", "?"]]
    assert fixture.reserve_calls == []


def test_unknown_train_id_is_not_replaced_by_another_train():
    fixture = ManagerFixture()
    reply = fixture.send_turn(
        ELY_ROUTE + build_informs("Train", Leave="09:00", Id="TR0", People="2"), BOOK_TRAIN_ACTION
    )
    assert {act[0] for act in reply} == {"NoOffer"}
    assert fixture.reserve_calls == []


def test_unique_train_id_needs_no_route():
    train_ids = [train["trainID"] for train in oracle.TABLES["train"]]
    train_id = next(train_id for train_id in train_ids[500:] if train_ids.count(train_id) == 1)
    fixture = ManagerFixture()
    fixture.send_turn(build_informs("Train", Id=train_id.lower(), People="2"), BOOK_TRAIN_ACTION)
    assert fixture.reserve_calls == [("train", train_id, {"people": "2"})]


def test_booking_act_follows_an_act_of_its_domain():
    """ConvLab-2 attributes a Booking act to the last mentioned domain."""
    reply = ManagerFixture().send_turn(COTTO_BOOKING + build_informs("Hotel", Area="north"), BOOK_ACTION)
    assert reply == [["Inform", "Restaurant", "none", "none"], ["Book", "Booking", "Ref", "REF1"]]


def test_policy_of_convlab_rules_books_a_train_on_the_requested_route():
    fixture = ManagerFixture(grounded=False)
    fixture.send_turn(ELY_ROUTE + build_informs("Train", Arrive="13:00", People="2"), BOOK_TRAIN_ACTION)
    assert fixture.reserve_calls == [("train", "TR8089", {"people": "2"})]


def test_reserve_result_determines_booking():
    results, times = iter([None, "ABC123"]), []

    def reserve(domain, venue, details):
        times.append(details["time"])
        return next(results)

    manager = DialogManager(EXPERT, reserve=reserve)
    manager.predict(build_informs("Restaurant", Food="Thai"))
    assert manager.predict(RESTAURANT_DETAILS[:2]) == [["Request", "Booking", "Time", "?"]]
    assert manager.predict(RESTAURANT_DETAILS[2:]) == [["NoBook", "Booking", "none", "none"]]
    assert get_booking_acts(manager.predict(THANK_ACTS)) == []
    assert manager.predict(build_informs("Restaurant", Time="20:00")) == [["Book", "Booking", "Ref", "ABC123"]]
    manager.predict(THANK_ACTS)
    assert times == ["19:00", "20:00"]
