"""Goals in the formats of MultiWOZ, ConvLab and ConvLab-3."""

import copy

import gymnasium as gym
import pytest

from tests.support.multiwoz_dialogs import (
    ENV_ID,
    HOTEL_GOAL,
    get_slot_values,
    load_dialogs,
    run_episode,
)


def get_user_slots_before_no_book(env):
    """The slot values that the user informed before the first NoBook act."""
    acts = [(turn.speaker, act) for turn in env.unwrapped.transcript() for act in turn.acts]
    no_book_index = [act[0] for _, act in acts].index("NoBook")
    return {act[2]: act[3] for speaker, act in acts[:no_book_index] if speaker == "user" and act[0] == "Inform"}


def get_user_taxi_slots(env):
    user_acts = [act for turn in env.unwrapped.transcript() if turn.speaker == "user" for act in turn.acts]
    return {act[2] for act in user_acts if act[:2] == ["Inform", "Taxi"] and act[3] != "dontcare"}


@pytest.fixture(scope="module")
def corpus_dialogs(shared_data):
    return load_dialogs(shared_data / "multiwoz" / "test.json.zip")


@pytest.mark.parametrize(
    "goal",
    [
        pytest.param({"hotel": HOTEL_GOAL, "message": ["Book a hotel."]}, id="message"),
        pytest.param({"topic": {"hotel": False, "general": False}, "hotel": HOTEL_GOAL}, id="topic"),
        pytest.param({"taxi": {}, "hotel": HOTEL_GOAL, "police": {}}, id="empty_domains"),
        pytest.param({"hotel": HOTEL_GOAL | {"book": HOTEL_GOAL["book"] | {"invalid": False}}}, id="invalid"),
        pytest.param({"hotel": HOTEL_GOAL | {"book": HOTEL_GOAL["book"] | {"pre_invalid": True}}}, id="pre_invalid"),
        pytest.param({"hotel": HOTEL_GOAL | {"reqt": {"phone": "?"}}}, id="reqt_dict"),
        pytest.param({"hotel": HOTEL_GOAL | {"booked": "?"}}, id="booked"),
    ],
)
def test_goal_in_corpus_format_equals_plain_goal(goal):
    """The additional keys and the `reqt` dict of MultiWOZ and ConvLab goals do not change the goal."""
    env = gym.make(ENV_ID)
    env.reset(seed=0, options={"goal": goal})
    assert env.unwrapped.goal() == {"hotel": HOTEL_GOAL}


@pytest.mark.parametrize(("name", "table_name"), [("ask", "ask restaurant"), ("meze bar restaurant", "meze bar")])
def test_goal_accepts_corpus_venue_name(name, table_name):
    """A goal may spell a venue name as the corpus goals do."""
    env = gym.make(ENV_ID)
    run_episode(env, {"restaurant": {"info": {"name": name}, "reqt": ["phone"]}}, ["Restaurant-Inform(Name)"])
    assert get_slot_values(env.unwrapped.transcript()[1].acts, "Name") == [table_name]


def test_partial_fail_book_inherits_other_details():
    """`fail_book` holds only the details that differ; the first booking attempt takes the others from `book`."""
    env = gym.make(ENV_ID)
    run_episode(env, {"hotel": HOTEL_GOAL | {"fail_book": {"stay": "4"}}})
    assert get_user_slots_before_no_book(env) == {"Name": "avalon", "People": "2", "Day": "monday", "Stay": "4"}


def test_taxi_goal_without_route_raises():
    """A taxi goal with no route, and no other domain to derive one from, raises ValueError."""
    with pytest.raises(ValueError, match="taxi"):
        gym.make(ENV_ID).reset(options={"goal": {"taxi": {"info": {"leaveAt": "10:00"}, "reqt": ["phone"]}}})


@pytest.mark.parametrize("env_id", ["MultiWOZ-v0", "MultiWOZConvLab-v0"])
def test_all_corpus_goals_are_accepted(corpus_dialogs, env_id):
    """`reset` accepts all 1,000 unmodified test goals, including those whose `fail_info` matches a venue."""
    env, errors = gym.make(env_id), []
    for dialog_id, dialog in corpus_dialogs.items():
        try:
            env.reset(seed=0, options={"goal": dialog["goal"]})
        except ValueError as error:
            errors.append(f"{dialog_id}: {error}")
    assert not errors, f"{len(errors)} of {len(corpus_dialogs)} goals raised ValueError; the first is {errors[0]}"


def test_corpus_taxi_goal_has_route_between_venues(corpus_dialogs):
    """A corpus goal lists the taxi first and without a route; the user still informs a departure and a destination."""
    env = gym.make(ENV_ID)
    goals = [dialog["goal"] for dialog in corpus_dialogs.values()]
    goal = next(goal for goal in goals if goal["taxi"] and "departure" not in goal["taxi"]["info"])
    assert run_episode(env, goal)["is_success"]
    assert {"Depart", "Dest"} <= get_user_taxi_slots(env)


def load_goal(goal, env_id=ENV_ID):
    env = gym.make(env_id)
    env.reset(seed=0, options={"goal": goal})
    return env.unwrapped.goal()


ATTRACTION_GOAL = {"info": {"name": "adc theatre"}, "reqt": ["phone"]}


def test_unified_goal_equals_plain_goal():
    informs = {
        "price range": "cheap",
        "area": "south|north",
        "type": "hotel|guesthouse",
        "book stay": "3|2",
        "book people": "1",
    }
    goal = {
        "description": "",
        "inform": {"hotel": informs, "police": {}},
        "request": {"hotel": {}, "police": {"postcode": ""}},
    }
    assert load_goal(goal) == {
        "hotel": {
            "info": {"pricerange": "cheap", "area": "north", "type": "guesthouse"},
            "fail_info": {"pricerange": "cheap", "area": "south", "type": "hotel"},
            "book": {"stay": "2", "people": "1"},
            "fail_book": {"stay": "3", "people": "1"},
        },
        "police": {"info": {}, "reqt": ["postcode"]},
    }


@pytest.mark.parametrize(
    "metadata",
    [
        {"domain_ordering": ("attraction", "hotel")},
        {"message": ["You are looking for a particular attraction", "You are also looking for a particular hotel"]},
    ],
)
def test_stored_metadata_orders_the_domains(metadata):
    assert list(load_goal({"hotel": HOTEL_GOAL, "attraction": ATTRACTION_GOAL, **metadata})) == ["attraction", "hotel"]


def test_satisfiable_fail_info_is_dropped_only_under_the_grounded_rules():
    goal = {"hotel": HOTEL_GOAL | {"fail_info": {"name": "allenbell"}}}
    assert load_goal(goal) == {"hotel": HOTEL_GOAL}
    assert load_goal(goal, "MultiWOZConvLab-v0") == goal


@pytest.mark.parametrize(("given_field", "linked_slot"), [("departure", "Dest"), ("destination", "Depart")])
def test_missing_taxi_endpoint_is_the_address_of_the_only_venue(given_field, linked_slot):
    env = gym.make(ENV_ID)
    goal = {
        "taxi": {"info": {given_field: "home", "leaveAt": "9 pm"}, "reqt": ["phone"]},
        "attraction": ATTRACTION_GOAL,
    }
    original_goal = copy.deepcopy(goal)
    assert run_episode(env, goal)["is_success"]
    user_acts = [act for turn in env.unwrapped.transcript()[::2] for act in turn.acts]
    assert get_slot_values(user_acts, linked_slot) == ["park street"]
    assert get_slot_values(user_acts, "Leave") == ["21:00"]
    assert goal == original_goal
