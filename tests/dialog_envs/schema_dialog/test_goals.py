"""Sampled and supplied goals."""

import collections

import gymnasium as gym
import pytest

import dialog_envs
from dialog_envs.schema_dialog import Domain
from tests.support.schema_checker import list_entities, satisfies_constraints
from tests.support.sizes import JIT, scale_sample_count


def sample_goals(env_id, count, **options):
    envs = gym.make_vec(env_id, count, **options)
    envs.reset(seed=0)
    return [envs.goal(index) for index in range(count)]


@pytest.mark.parametrize("env_id", ["MultiWOZSchema-v0", "SchemaDialog-v0"])
def test_info_matches_entity_and_fail_info_matches_none(env_id):
    env = gym.make(env_id)
    domains = env.task.get_domains()
    for goal in sample_goals(env_id, scale_sample_count(400)):
        for name, parts in goal.items():
            domain = domains[name]
            assert parts["info"].keys() >= set(domain.required)
            assert parts.get("reqt") or parts.get("book")
            assert parts["info"].keys().isdisjoint(parts.get("reqt", ()))
            for part in parts.keys() & {"info", "fail_info"} if domain.table else ():
                has_match = any(satisfies_constraints(domain, entity, parts[part]) for entity in list_entities(domain))
                assert has_match == (part == "info")
        env.reset(options={"goal": goal})
        assert env.goal() == goal


def test_goal_statistics_are_those_of_multiwoz():
    def compute_frequencies(env_id):
        count, counts = scale_sample_count(8000), collections.Counter()
        for goal in sample_goals(env_id, count):
            counts[len(goal)] += 1
            for name, parts in goal.items():
                counts.update([name] + [(name, "book")] * ("book" in parts))
                # `MultiWOZ-v0` links a taxi to the addresses of other domains.
                counts.update((name, "info", slot) for slot in parts["info"] if name != "taxi")
                counts.update((name, "reqt", slot) for slot in parts.get("reqt", ()) if slot != "address")
                counts.update(
                    (name, slot, parts["info"][slot]) for slot in parts["info"].keys() & {"area", "pricerange", "day"}
                )
        return {key: total / count for key, total in counts.items() if total > 0.02 * count}

    expected, actual = compute_frequencies("MultiWOZ-v0"), compute_frequencies("MultiWOZSchema-v0")
    assert len(expected) > 60
    assert {key: actual.get(key, 0.02) for key in expected} == pytest.approx(expected, abs=0.025 if JIT else 0.25)


def test_routes_have_distinct_endpoints_and_one_time():
    for goal in sample_goals("MultiWOZSchema-v0", scale_sample_count(2000), domains=["train", "taxi"]):
        for parts in goal.values():
            for constraints in filter(None, (parts["info"], parts.get("fail_info"))):
                assert constraints["departure"] != constraints["destination"]
                assert len(constraints.keys() & {"leaveAt", "arriveBy"}) == 1


def test_required_constraint_skips_rows_without_value():
    table = {"name": ["a", "b", "c"], "area": ["north", "", "n/a"], "size": ["", "big", "small"]}
    domain = Domain(name="shop", table=table, key="name", constraints=["area", "size"], required=["area"])
    goals = sample_goals("SchemaDialog-v0", 50, domains=domain)
    assert {str(goal["shop"]["info"]) for goal in goals} == {"{'area': 'north'}", "{'name': 'a', 'area': 'north'}"}
    assert (
        dialog_envs.evaluate(dialog_envs.expert("SchemaDialog-v0"), "SchemaDialog-v0", 50, domains=domain).success_rate
        == 1
    )


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({}, "1 to 7 domains"),
        ({"bar": {}}, "Unknown goal domain 'bar'"),
        ({"cafe": []}, "must be a dict"),
        ({"cafe": {"request": []}}, "Did you mean 'reqt'"),
        ({"cafe": {"reqt": "phone"}}, "list of slots"),
        ({"cafe": {"reqt": ["seats"]}}, "'reqt' 'seats'"),
        ({"cafe": {"info": {"phone": "111"}}}, "'info' 'phone'"),
        ({"cafe": {"info": {"area": "west"}}}, "No cafe matches"),
        ({"cafe": {"info": {"price": "2"}}}, "No cafe matches"),
        ({"cafe": {"info": {"price": "cheap"}}}, "must be a number or time"),
        ({"cafe": {"info": {"area": "dontcare"}}}, "specific value"),
        ({"cafe": {"info": {"area": None}}}, "non-empty text"),
        ({"cafe": {"book": {"day": "x" * 300}}}, "the limit is 256"),
    ],
)
def test_invalid_goal_raises_and_keeps_episode(cafe, goal, message):
    env = gym.make("SchemaDialog-v0", domains=cafe)
    env.reset(seed=0)
    expected = env.goal()
    with pytest.raises(ValueError, match=message):
        env.reset(options={"goal": goal})
    assert env.goal() == expected


def test_supplied_goal_ignores_letter_case_and_keeps_unknown_values(cafe):
    env = gym.make("SchemaDialog-v0", domains=cafe)
    parts = {"info": {"Area": "NORTH", "price": 7}, "fail_info": {"drink": "cocoa"}, "book": {"day": "sunday"}}
    parts["reqt"] = ["name", "drink"]  # not among the requests of sampled goals
    env.reset(options={"goal": {"Cafe": parts}})
    assert env.goal() == {"cafe": parts | {"info": {"area": "north", "price": "7"}}}
    result = dialog_envs.evaluate(env.task.expert(), "SchemaDialog-v0", goals=[{"cafe": parts}] * 30, domains=cafe)
    assert result.success_rate == 1


def test_expert_serves_goals_of_test_corpus(shared_data):
    env_id, path = "MultiWOZSchema-v0", shared_data / "multiwoz" / "test.json.zip"
    result = dialog_envs.evaluate(dialog_envs.expert(env_id), env_id, goals=path)
    assert result.episodes >= 990
    assert result.success_rate >= 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slot_count": 12}, "slot_count=13"),
        ({"slot_count": 33}, "slot_count must be from 1 to 32"),
        ({"error_rate": 1}, "error_rate must be from 0 to 0.9"),
        ({"user": "friendly"}, "Unknown user"),
        ({"reward": "final"}, "Unknown reward"),
        ({"initiative": 2}, "initiative must be"),
        ({"domains": []}, "number of domains"),
        ({"domains": ["hotel", "Hotel"]}, "distinct names"),
        ({"domains": "hotels"}, "neither a MultiWOZ domain"),
    ],
)
def test_invalid_option_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        gym.make("MultiWOZSchema-v0", **options)
