"""Canonical forms of slot names and values."""

import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialog_envs.multiwoz.ontology.normalization import normalize_slot, normalize_value
from tests.support import multiwoz_oracle as oracle


@pytest.mark.parametrize(
    ("domain", "field", "text", "expected"),
    [
        *[("train", "leaveAt", text, "21:30") for text in ("9:30PM", "9.30 p.m.", "after 21 : 30", "2130", "21:30:00")],
        *[("restaurant", "time", text, "12:00") for text in ("noon", "12 pm", "12 noon", "twelve o'clock")],
        *[("train", "leaveAt", text, None) for text in ("morning", "25:00", "9:75", "12345", "monday")],
        ("taxi", "leaveAt", "12:15 am", "00:15"),
        ("train", "leaveAt", "midnight", "00:00"),
        ("train", "arriveBy", "by midnight", "24:00"),
        ("hotel", "stars", "four star", "4"),
        ("hotel", "stars", "0", "0"),
        ("hotel", "stay", "3 nights", "3"),
        ("hotel", "people", "Two", "2"),
        *[("hotel", "people", text, None) for text in ("0", "-2", "100", "2.5", "some")],
        *[("hotel", "day", text, "tuesday") for text in ("Tues", "on Tuesday", "tuesdays")],
        ("hotel", "day", "tomorrow", None),
        ("hotel", "area", "the city center", "centre"),
        ("hotel", "area", "any", "dontcare"),
        ("hotel", "name", "Acorn Guesthouse", "acorn guest house"),
        ("hotel", "name", "the avalon hotel", "avalon"),
        ("hotel", "name", "A & B guest house", "a and b guest house"),
        ("attraction", "name", "St. John’s College", "saint john's college"),
        ("attraction", "type", "museums", "museum"),
        ("restaurant", "food", "Thai food", "thai"),
        ("restaurant", "name", "nando 's", "nandos"),
        ("train", "departure", "king's cross station", "london kings cross"),
        # Ambiguous, generic and unknown values are not guessed.
        ("train", "departure", "London", "london"),
        ("restaurant", "name", "pizza hut", "pizza hut"),
        ("hotel", "name", "cambridge hotel", "cambridge hotel"),
        ("restaurant", "food", "north indian", "north indian"),
    ],
)
def test_value_is_normalized(domain, field, text, expected):
    assert normalize_value(domain, field, text) == expected


def test_table_values_are_fixed_points():
    for domain, records in oracle.TABLES.items():
        for field in oracle.SLOTS[domain]["constraints"]:
            for value in {record[field] for record in records}:
                assert normalize_value(domain, field, value) == value


@given(st.integers(0, 23), st.integers(0, 59), st.sampled_from(["%H:%M", "%H%M", "%I:%M %p", "%I.%M%p"]))
def test_formatted_time_is_parsed(hours, minutes, time_format):
    time = datetime.time(hours, minutes)
    assert normalize_value("train", "leaveAt", time.strftime(time_format)) == time.isoformat("minutes")


@pytest.mark.parametrize(
    ("domain", "slots", "expected"),
    [
        ("hotel", ["Price", "pricerange", "price range", "hotel-pricerange"], "pricerange"),
        ("hotel", ["Stay", "bookstay", "book stay", "book_stay"], "stay"),
        ("train", ["Ticket", "price"], "price"),
        ("train", ["Time", "duration"], "duration"),
        ("train", ["Id", "trainid", "train id", "trainID"], "trainID"),
        ("taxi", ["Car", "type", "car type"], "car type"),
        ("taxi", ["colour", ""], None),
    ],
)
def test_slot_names_of_all_formats_give_one_field(domain, slots, expected):
    assert {normalize_slot(domain, slot) for slot in slots} == {expected}
