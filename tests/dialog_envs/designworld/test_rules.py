"""The rules, against an independent implementation."""

import collections
import itertools

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dialog_envs
from dialog_envs.designworld import hand_written
from tests.support import designworld_oracle as oracle
from tests.support.designworld_oracle import ACCEPT, ID, INFORM, PROPOSE, REJECT, RELEASE
from tests.support.sizes import JIT


@st.composite
def generate_options(draw, max_colours=10, max_types=10):
    colours, types = draw(st.integers(1, max_colours)), draw(st.integers(1, max_types))
    items = colours * types
    selected = {
        "colours": colours,
        "types": types,
        "plan_size": draw(st.integers(1, min(items, 20))),
        "preferences": min(items * (types - 1) // 2, draw(st.sampled_from([10, 50, 3, 0]))),
        "unwanted_share": draw(st.sampled_from([0.5, 0.0, 1.0])),
        "w1": draw(st.sampled_from([1.0, 2.5])),
        "w2": draw(st.sampled_from([0.3, 0.0, 2.0])),
        "reward": draw(st.sampled_from(["stepwise", "final"])),
        "observation": draw(st.sampled_from(["progress", "paper"])),
        "max_actions": draw(st.sampled_from([60, 7, 1])),
    }
    for name in ("value", "penalty"):
        selected[f"min_{name}"], selected[f"max_{name}"] = draw(st.sampled_from([(1, 10), (3, 3), (0, 10_000)]))
    return selected


def compare_with_oracle(seed, **options):
    env, generator = dialog_envs.make_aec(ID, **options), np.random.default_rng(seed)
    env.reset(seed=seed)
    task, dialog, total = env.task, oracle.Dialog(env.goal()), 0.0
    for length in itertools.count(1):
        current_agent, previous_score, legal = (
            env.agent_selection,
            oracle.compute_score(dialog.goal, dialog.plan),
            dialog.get_action_mask(),
        )
        assert current_agent == f"agent_{dialog.seat}"
        assert env.observe(current_agent)["action_mask"].tolist() == legal
        action = int(generator.choice(np.flatnonzero(legal) if generator.random() < 0.9 else 5))
        env.step(action)
        dialog.step(action)
        assert env.infos[current_agent]["illegal_action"] == (not legal[action])
        counts = range(task.plan_size + 1) if task.observation == "progress" else []
        for seat, agent in enumerate(env.possible_agents):
            expected = dialog.get_bits(seat) + [count == len(dialog.plan) for count in counts]
            assert env.observe(agent)["observation"].tolist() == expected
        score, complete = oracle.compute_score(dialog.goal, dialog.plan), len(dialog.plan) == task.plan_size
        terminated, reward = complete or length == task.max_actions, env.rewards["agent_0"]
        total += reward
        assert env.rewards["agent_1"] == reward
        assert list(env.terminations.values()) == [terminated, terminated]
        if task.reward == "stepwise":
            assert reward == pytest.approx(task.w1 * (score - previous_score) - task.w2)
        elif not terminated:
            assert reward == 0
        if terminated:
            break
    assert total == pytest.approx(task.w1 * score - task.w2 * length)
    assert [env.infos[current_agent][key] for key in ("is_success", "score", "length")] == [complete, score, length]
    acts = [act for turn in env.transcript() for act in turn.acts]
    assert [act[1] for act in acts if act[0] == "accept"] == dialog.plan
    assert [(act[1], act[3]) for act in acts if act[0] == "inform"] == [
        (preference["trigger"], preference["type"]) for preference in dialog.shared
    ]


@pytest.mark.parametrize("seed", range(15))
def test_default_dialogs_match_the_oracle(seed):
    compare_with_oracle(seed)


@settings(max_examples=40)
@given(generate_options(), st.integers(0, 2**32))
def test_dialogs_match_the_oracle_under_any_options(options, seed):
    compare_with_oracle(seed, **options)


def test_state_holds_the_largest_room_and_longest_dialog():
    env = gym.make(ID, colours=10, types=10, plan_size=20, preferences=50, max_actions=1000, partner="restricted")
    env.reset(seed=0)
    steps = [env.step(RELEASE) for _ in range(500)]
    assert [step[2] for step in steps] == [False] * 499 + [True]
    assert steps[-1][4] == {"illegal_action": False, "is_success": False, "score": 0, "length": 1000}
    observation, terminated = env.reset()[0], False
    while not terminated:
        observation, _, terminated, _, info = env.step(hand_written("restricted").predict(observation)[0])
    assert info["score"] == oracle.compute_greedy_score(env.goal(), 20)


def test_dialog_matches_a_worked_example():
    goal = {
        "values": {"red couch": 9, "red lamp": 2, "green couch": 7, "green lamp": 1},
        "preferences": [
            [{"trigger": "green couch", "type": "lamp", "wanted": True, "penalty": 3}],
            [{"trigger": "red couch", "type": "lamp", "wanted": True, "penalty": 8}],
        ],
    }
    env = gym.make(ID, colours=2, types=2, plan_size=2, preferences=0, w2=0.5, render_mode="ansi")
    env.reset(options={"goal": goal})
    steps = [env.step(action) for action in (PROPOSE, RELEASE, ACCEPT, PROPOSE, RELEASE)]
    assert [step[1] for step in steps] == [-0.5, -2.5, 7 - 3 - 0.5, -0.5, 2 + 3 - 1.0]
    assert steps[1][0].tolist() == [1, 0, 1, 1, 0, 1, 0, 0]
    assert steps[-1][4] == {"illegal_action": False, "is_success": True, "score": 9, "length": 10}
    assert env.goal() == goal
    assert env.task.best_plan(goal) == (["red couch", "red lamp"], 11)
    assert env.render().splitlines() == [
        "You are agent_0. Agree on 2 of these items:",
        "  red: couch 9, lamp 2",
        "  green: couch 7, lamp 1",
        "  With the green couch I want a lamp, or we lose 3 points.",
        "Plan: green couch, red lamp. Score: 9.",
        "agent_0: How about the red couch (9 points)?",
        "agent_0: Over to you.",
        "agent_1: With the red couch I want a lamp, or we lose 8 points.",
        "agent_1: No, not the red couch.",
        "agent_1: How about the green couch (7 points)?",
        "agent_1: Over to you.",
        "agent_0: Yes, let's take the green couch.",
        "agent_0: How about the red lamp (2 points)?",
        "agent_0: Over to you.",
        "agent_1: Yes, let's take the red lamp.",
    ]


@pytest.mark.parametrize("action", [ACCEPT, REJECT, INFORM])
def test_illegal_action_counts_as_release_and_sets_info(action):
    env, reference_env = gym.make(ID), gym.make(ID)
    env.reset(seed=0)
    reference_env.reset(seed=0)
    illegal, release = env.step(action), reference_env.step(RELEASE)
    np.testing.assert_equal(illegal[:4], release[:4])
    assert release[4] == {"illegal_action": False, "is_success": False, "score": 0, "length": 0}
    assert illegal[4] == release[4] | {"illegal_action": True}
    assert env.transcript()[0].text == f"(Cannot {env.action_names[action]} now.) Over to you."
    assert env.step(ACCEPT)[4] == release[4]


@pytest.mark.parametrize("unwanted_share", [0.0, 0.5])
def test_restricted_pair_reaches_the_full_knowledge_greedy_score(unwanted_share):
    env, policy = gym.make(ID, partner="restricted", unwanted_share=unwanted_share), hand_written("restricted")
    env.reset(seed=0)
    for _ in range(500 if JIT else 20):
        observation, terminated = env.reset()[0], False
        while not terminated:
            observation, _, terminated, _, info = env.step(policy.predict(observation)[0])
        assert info["score"] == oracle.compute_greedy_score(env.goal())


# Score, length and length without releases, from a separate implementation on 50,000 other rooms.
REFERENCE = {
    "random": (31.44, 51.2, 21.1),
    "always_accept": (30.03, 19, 10),
    "restricted": (40.07, 28.5, 15.7),
    "unrestricted": (40.07, 27.8, 19.6),
}


@pytest.mark.parametrize("name", REFERENCE)
def test_scripted_pairs_match_an_independent_implementation(name):
    result = dialog_envs.evaluate(hand_written(name, seed=0), ID, 50_000 if JIT else 60, partner=name)
    metrics = ("score", "length", "length_without_releases", "best_score")
    for metric, expected in zip(metrics, (*REFERENCE[name], 41.96), strict=True):
        low, high = result.intervals[metric]
        assert result[metric] == pytest.approx(expected, abs=high - low + 0.05)
    assert result.mean_return == pytest.approx(result["score"] - 0.3 * result["length"])
    assert result["regret"] == pytest.approx(result["best_score"] - result["score"])
    assert (result.success_rate, result["illegal_actions"]) == (1, 0)


def test_room_distribution_matches_the_options():
    envs = gym.make_vec(ID, 200, min_value=2, max_value=4, min_penalty=7, max_penalty=9, unwanted_share=0.25)
    envs.reset(seed=0)
    goals = [envs.goal(index) for index in range(200)]
    preferences = [
        preference for goal in goals for own_preferences in goal["preferences"] for preference in own_preferences
    ]
    assert len(preferences) == 200 * 2 * 10
    for drawn, expected in [
        ([value for goal in goals for value in goal["values"].values()], dict.fromkeys((2, 3, 4), 1 / 3)),
        ([preference["penalty"] for preference in preferences], dict.fromkeys((7, 8, 9), 1 / 3)),
        ([preference["wanted"] for preference in preferences], {True: 0.75, False: 0.25}),
        (
            [preference["type"] for preference in preferences],
            dict.fromkeys(("couch", "lamp", "table", "chair", "rug"), 0.2),
        ),
        ([preference["trigger"] for preference in preferences], dict.fromkeys(goals[0]["values"], 0.05)),
    ]:
        shares = {value: count / len(drawn) for value, count in collections.Counter(drawn).items()}
        assert shares == pytest.approx(expected, abs=0.025)


def test_maximum_preference_count_uses_every_pair_once():
    env = gym.make(ID, preferences=40)
    env.reset(seed=0)
    pairs = {
        (preference["trigger"], preference["type"])
        for own_preferences in env.goal()["preferences"]
        for preference in own_preferences
    }
    assert len(pairs) == 80
    assert not any(trigger.endswith(type_) for trigger, type_ in pairs)


@settings(max_examples=30)
@given(generate_options(max_colours=3, max_types=4), st.integers(0, 2**32))
def test_best_plan_matches_exhaustive_search(options, seed):
    env = gym.make(ID, **options)
    env.reset(seed=seed)
    goal = env.goal()
    best = max(
        oracle.compute_score(goal, plan) for plan in itertools.combinations(goal["values"], options["plan_size"])
    )
    plan = env.task.best_plan(goal)
    assert plan.score == oracle.compute_score(goal, plan.items) == best
    assert len(set(plan.items)) == options["plan_size"]


def test_best_score_metric_uses_the_episode_room():
    envs = gym.make_vec(ID, 20, seat="random")
    envs.reset(seed=0)
    best_scores = envs.task.metrics(envs._batch.rows["outcome"])["best_score"]
    assert best_scores.tolist() == [envs.task.best_plan(envs.goal(index)).score for index in range(20)]


def test_regret_is_omitted_above_the_search_limit():
    large_options = {"colours": 10, "plan_size": 10}
    assert "regret" not in dialog_envs.evaluate(dialog_envs.expert(ID), ID, 2, **large_options)
    env = gym.make(ID, **large_options)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="at most 1,000,000 are searched"):
        env.task.best_plan(env.goal())
