"""`MultiWOZConvLab-v0` against recordings and measurements of ConvLab's own simulator."""

import json
import math

import gymnasium as gym
import numpy as np
import pytest

import dialog_envs
from dialog_envs.multiwoz.ontology.schema import SCHEMA
from tests.support import multiwoz_oracle as oracle
from tests.support.sizes import scale_sample_count

ENV_ID = "MultiWOZConvLab-v0"


def test_recorded_dialogs_replay_bit_for_bit():
    env = gym.make(ENV_ID)
    assert len(oracle.load_recorded_dialogs()) == 1600
    for dialog in oracle.load_recorded_dialogs():
        observation, _ = env.reset(options={"goal": dialog["goal"]})
        assert np.flatnonzero(observation).tolist() == dialog["obs"]
        for index, turn in enumerate(dialog["turns"], 1):
            observation, reward, terminated, _, info = env.step(turn["action"])
            assert np.flatnonzero(observation).tolist() == turn["obs"]
            assert terminated == (index == len(dialog["turns"]))
            assert reward == -1 + terminated * (80 if dialog["success"] else -40)
        assert info["is_success"] == dialog["success"]
        assert [turn.acts for turn in env.transcript()[::2]] == [turn["user"] for turn in [dialog, *dialog["turns"]]]


def test_grounded_acts_equal_the_recorded_acts():
    def filter_deterministic_acts(acts):  # references and taxis are random, and the recordings keep empty acts
        return sorted(act for act in acts if act[2] not in ("Ref", "none") and act[1] not in ("Taxi", "Booking"))

    # The recorded simulator's tables lack these fields.
    added_values = {
        ("Hospital", "Addr"): "Hills Rd, Cambridge",
        ("Hospital", "Post"): "cb20qq",
        ("Police", "Post"): "cb11jg",
    }

    env = gym.make(ENV_ID)
    for dialog in oracle.load_recorded_dialogs()[: scale_sample_count(1600)]:
        env.reset(options={"goal": dialog["goal"]})
        for turn in dialog["turns"]:
            env.step(turn["action"])
        for actual, turn in zip(env.transcript()[1::2], dialog["turns"], strict=True):
            expected = [
                act
                for act in filter_deterministic_acts(turn["system"])
                if act[2] in oracle.SLOTS[act[1].lower()]["system"]
            ]
            expected = [
                [*act[:3], added_values.get((act[1], act[2]), "N/A")] if act[3] == "N/A" else act for act in expected
            ]
            assert filter_deterministic_acts(actual.acts) == expected


def test_observation_names_and_schema_equal_the_reference():
    assert list(gym.make(ENV_ID).observation_names) == json.loads((oracle.REFERENCE / "observation.json").read_text())
    assert {name: schema._asdict() for name, schema in SCHEMA.items()} == oracle.SLOTS


def test_action_levels_have_the_papers_sizes():
    assert (gym.make(ENV_ID).reward_descriptor.action_levels.max(axis=0) + 1).tolist() == [17, 34, 82]


def assert_mean_matches(samples, measured, measured_count, rounding=0.0005):
    samples = np.array(samples, float)
    deviation = math.sqrt(measured * (1 - measured)) if measured < 1 else samples.std()
    error = deviation * math.sqrt(1 / len(samples) + 1 / measured_count)
    assert samples.mean() == pytest.approx(measured, abs=3.5 * error + rounding)


@pytest.fixture(scope="module")
def goals():
    envs = gym.make_vec(ENV_ID, scale_sample_count(30_000))
    envs.reset(seed=0)
    return [envs.goal(index) for index in range(envs.num_envs)]


def test_goal_statistics_match_convlab(goals):
    for size, fraction in {1: 0.327, 2: 0.520, 3: 0.154}.items():
        assert_mean_matches([len(goal) == size for goal in goals], fraction, 20_000)
    fractions = {
        "info": {"restaurant": 0.444, "hotel": 0.407, "train": 0.393, "attraction": 0.336, "taxi": 0.195}
        | {"hospital": 0.028, "police": 0.024},
        "book": {"hotel": 0.181, "restaurant": 0.160, "train": 0.115},
        "fail_info": {"restaurant": 0.086, "hotel": 0.069, "attraction": 0.033},
    }
    for part, by_domain in fractions.items():
        for domain, fraction in by_domain.items():
            assert_mean_matches([part in goal.get(domain, {}) for goal in goals], fraction, 20_000)
    for part, mean in {"info": 4.35, "reqt": 2.69}.items():
        assert_mean_matches(
            [sum(len(domain_goal.get(part, ())) for domain_goal in goal.values()) for goal in goals],
            mean,
            20_000,
            0.005,
        )


def test_random_policy_results_match_convlab():
    steps = gym.make(ENV_ID).reward_descriptor.record(
        dialog_envs.random_policy(ENV_ID, seed=0), scale_sample_count(10_000)
    )
    assert_mean_matches(steps["rewards"][steps["dones"]] > 0, 0.063, 3000)
    assert_mean_matches(np.diff(np.flatnonzero(steps["dones"]), prepend=-1), 18.4, 3000, rounding=0.05)
