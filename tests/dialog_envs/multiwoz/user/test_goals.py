import json

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialog_envs
from dialog_envs.multiwoz.ontology.values import DAYS
from tests.support import multiwoz_oracle as oracle
from tests.support.sizes import scale_sample_count

HOTEL = {"info": {"area": "north"}, "reqt": ["phone"]}


def sample_goals(env_id, count, **options):
    envs = gym.make_vec(env_id, count, **options)
    envs.reset(seed=1)
    return [envs.goal(index) for index in range(count)]


@pytest.mark.parametrize(("env_id", "grounded"), [("MultiWOZ-v0", True), ("MultiWOZConvLab-v0", False)])
def test_sampled_goals_satisfy_invariants(env_id, grounded):
    env = gym.make(env_id)
    for index, goal in enumerate(sample_goals(env_id, scale_sample_count(5000))):
        for domain, domain_goal in goal.items():
            info = domain_goal["info"]
            assert domain_goal.get("reqt") or domain_goal.get("book")
            assert not set(domain_goal.get("reqt", ())) & set(info)
            assert "name" not in info or len(info) == 1
            if domain in ("taxi", "train"):
                assert ("leaveAt" in info) != ("arriveBy" in info)
                assert not grounded or info.get("departure", 0) != info.get("destination", 1)
            if domain != "taxi":
                assert oracle.find_matches(domain, info, grounded)
            if "fail_info" in domain_goal:
                assert not oracle.find_matches(domain, domain_goal["fail_info"], grounded)
            for part in ("info", "book"):
                assert (
                    f"fail_{part}" not in domain_goal
                    or len(domain_goal[part].items() - domain_goal[f"fail_{part}"].items()) == 1
                )
        hotel_booking, restaurant_booking = (goal.get(domain, {}).get("book") for domain in ("hotel", "restaurant"))
        if hotel_booking and restaurant_booking:
            assert restaurant_booking["day"] == hotel_booking["day"]
        if hotel_booking and "train" in goal:
            train = goal["train"]["info"]
            if train["destination"] == "cambridge":
                assert train["day"] == hotel_booking["day"]
            elif train["departure"] == "cambridge":
                assert train["day"] == DAYS[(DAYS.index(hotel_booking["day"]) + int(hotel_booking["stay"])) % 7]
        if len(goal) == 3:
            assert all("address" in domain_goal["reqt"] for domain_goal in list(goal.values())[:2])
            assert len(goal["taxi"]["info"]) == 1
            if list(goal)[1] == "restaurant" and restaurant_booking:
                assert goal["taxi"]["info"] == {"arriveBy": restaurant_booking["time"]}
        if index < 200:
            env.reset(options={"goal": goal})
            assert json.dumps(env.goal()) == json.dumps(goal)


def test_recorded_goal_without_grounded_match_raises():
    env, rejected_count = gym.make("MultiWOZ-v0"), 0
    for dialog in oracle.load_recorded_dialogs()[:400]:
        goal = dialog["goal"]
        if all(
            domain == "taxi" or oracle.find_matches(domain, domain_goal["info"]) for domain, domain_goal in goal.items()
        ):
            env.reset(options={"goal": goal})
        else:
            rejected_count += 1
            with pytest.raises(ValueError, match="No train matches"):
                env.reset(options={"goal": goal})
    assert rejected_count > 20


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({}, "one or more domains"),
        ([HOTEL], "one or more domains"),
        ({"hotl": HOTEL}, "Did you mean 'hotel'"),
        ({"hotel": "north"}, "must be a dict"),
        ({"hotel": HOTEL | {"request": []}}, "Unknown part"),
        ({"hotel": {"info": {"area": "north"}}}, "non-empty 'reqt' or 'book'"),
        ({"hotel": HOTEL | {"info": {"colour": "red"}}}, "Unknown slot .* 'colour'"),
        ({"hotel": HOTEL | {"info": {"area": "atlantis"}}}, "No hotel matches"),
        ({"hotel": HOTEL | {"info": {"area": None}}}, "must be non-empty text"),
        ({"hotel": HOTEL | {"info": {"area": "dontcare"}}}, "specific value"),
        ({"hotel": HOTEL | {"reqt": "phone"}}, "must be a list"),
        ({"hotel": HOTEL | {"reqt": ["fax"]}}, "Unknown hotel request"),
        ({"hotel": HOTEL | {"book": {"people": "lots"}}}, "a number from 1"),
        ({"hotel": HOTEL | {"book": {"day": "someday"}}}, "day of the week"),
        ({"hotel": HOTEL | {"fail_book": {"people": "2"}}}, "no 'book'"),
        (
            {"train": {"info": {"day": "monday"}, "fail_info": {"departure": "oz"}, "reqt": ["price"]}},
            "no action rejects",
        ),
        ({"hotel": HOTEL | {"fail_info": {"name": "the ritz"}}}, "stay tracked"),
        ({"attraction": HOTEL | {"book": {"people": "2"}}}, "Unknown slot"),
        ({"train": {"info": {"leaveAt": "morning"}, "reqt": ["price"]}}, "a time from"),
        ({"taxi": {"info": {"departure": "x" * 300, "destination": "home"}, "reqt": ["phone"]}}, "the limit is 256"),
    ],
)
def test_invalid_goal_raises_and_preserves_state(goal, message):
    env = gym.make("MultiWOZ-v0")
    env.reset(seed=0)
    before = env.unwrapped._batch.rows.tobytes()
    with pytest.raises(ValueError, match=message):
        env.reset(seed=1, options={"goal": goal})
    assert env.unwrapped._batch.rows.tobytes() == before


def test_goal_values_are_normalized_and_custom_values_are_kept():
    env = gym.make("MultiWOZ-v0")
    taxi = {"info": {"departure": "Chez Zoë", "destination": "home", "leaveAt": "9:00"}, "reqt": ["phone"]}
    env.reset(
        options={"goal": {"taxi": taxi, "hotel": {"info": {"area": " North ", "stars": 4}, "book": {"people": 2}}}}
    )
    assert env.goal() == {"taxi": taxi, "hotel": {"info": {"area": "north", "stars": "4"}, "book": {"people": "2"}}}
    assert env.transcript()[0].text == "I need a taxi from Chez Zoë to home leaving at 9:00 or later."


def test_vector_envs_take_a_goal_for_one_episode():
    vector, sb3 = gym.make_vec("MultiWOZ-v0", 2), dialog_envs.make_sb3_vec("MultiWOZ-v0", 2, seed=0)
    vector.reset(seed=0, options={"goal": {"hotel": HOTEL}})
    sb3.set_options({"goal": {"hotel": HOTEL}})
    sb3.reset()
    for envs in (vector, sb3):
        assert envs.goal(0) == envs.goal(1) == {"hotel": HOTEL}
        envs.reset()
        assert envs.goal(1) != {"hotel": HOTEL}


WORDS = st.sampled_from(
    ["area", "name", "day", "people", "phone", "leaveAt", "type", "north", "monday", "2", "9:00", ""]
)
JSON_VALUES = st.recursive(
    WORDS | st.none() | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)
PARTS = st.dictionaries(st.sampled_from(["info", "reqt", "book", "fail_info", "fail_book"]), JSON_VALUES)


@given(st.dictionaries(st.sampled_from(["hotel", "train", "taxi", "police"]), PARTS | st.just(HOTEL)))
def test_arbitrary_goal_raises_or_terminates(goal):
    env = gym.make("MultiWOZ-v0", render_mode="ansi")
    try:
        env.reset(seed=0, options={"goal": goal})
    except ValueError as error:
        assert any(word in str(error) for word in ("goal", "request"))
        return
    assert any(env.step(action)[2] for action in np.random.default_rng(0).integers(300, size=20))
    assert env.render().endswith("Goodbye.")


def test_domains_option_restricts_sampled_goals():
    domain_orders = {tuple(goal) for goal in sample_goals("MultiWOZ-v0", 300, domains=["hotel", "train"])}
    assert domain_orders == {("hotel",), ("train",), ("hotel", "train"), ("train", "hotel")}
    with pytest.raises(ValueError, match="Did you mean 'hotel'"):
        gym.make("MultiWOZ-v0", domains=["hotels"])
