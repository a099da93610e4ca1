"""Partners, options and supplied goals."""

import copy
import warnings

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import dialog_envs
from dialog_envs.designworld import TablePolicy, hand_written
from tests.support.designworld_oracle import ID, INFORM, PROPOSE, REJECT, RELEASE


class PythonPartner:
    """Hides a `TablePolicy`'s type, so that the env calls it from Python."""

    def __init__(self, policy):
        self.policy, self.batch_sizes = policy, []

    def predict(self, observations):
        self.batch_sizes.append(len(observations))
        return self.policy.predict(observations)


@pytest.mark.parametrize("options", [{}, {"observation": "paper", "reward": "final", "float_observations": True}])
def test_aec_env_passes_pettingzoo_api_and_seed_tests(options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # PettingZoo warns about dict observations, which masks need.
        api_test(dialog_envs.make_aec(ID, **options), num_cycles=200)
        seed_test(lambda: dialog_envs.make_aec(ID, **options), num_cycles=100)


@pytest.mark.parametrize("seat", [0, 1, "random"])
def test_python_partner_matches_the_compiled_one(seat):
    table = hand_written("unrestricted").actions.copy()
    table[table == RELEASE] = PROPOSE  # This illegal action counts as release, and is not reported as the agent's.
    partners = ("unrestricted", TablePolicy(table), PythonPartner(TablePolicy(table)))
    traces = []
    for partner in partners:
        envs, generator = gym.make_vec(ID, 4, seat=seat, partner=partner), np.random.default_rng(0)
        traces.append([envs.reset(seed=0), *(envs.step(generator.integers(5, size=4)) for _ in range(80))])
    np.testing.assert_equal(traces[1], traces[0])
    np.testing.assert_equal(traces[2], traces[0])


def test_python_partner_receives_batches():
    partner = PythonPartner(hand_written("unrestricted"))
    envs = dialog_envs.make_sb3_vec(ID, 64, seed=0, partner=partner)
    envs.reset()
    for action in (PROPOSE, RELEASE):
        envs.step(np.full(64, action))
    assert partner.batch_sizes[0] == 64
    assert len(partner.batch_sizes) <= 4  # inform, reject, propose, release


def test_model_partner_survives_saving_and_needs_matching_spaces(tmp_path):
    model = PPO("MlpPolicy", gym.make(ID, seat=1), seed=0)
    model.save(tmp_path / "model.zip")
    results = [
        dialog_envs.evaluate(dialog_envs.expert(ID), ID, 5, partner=partner, max_actions=30)
        for partner in (model, PPO.load(tmp_path / "model.zip"))
    ]
    assert results[0] == results[1]
    with pytest.raises(ValueError, match=r"observation space has shape \(11,\), but the env's has shape \(5,\)"):
        gym.make(ID, partner=model, observation="paper")
    model.action_space = gym.spaces.Discrete(4)
    with pytest.raises(ValueError, match=r"action space is Discrete\(4\), but the env has 5"):
        gym.make(ID, partner=model)


def test_max_actions_stops_a_partner_that_never_releases():
    class NonReleasingPolicy:
        def predict(self, observations, action_masks):
            return (action_masks * np.array([2, 1, 3, 4, 0])).argmax(axis=1), None

    env = gym.make(ID, partner=NonReleasingPolicy(), max_actions=60)
    env.reset(seed=0)
    terminated = False
    while not terminated:
        _, _, terminated, _, info = env.step(REJECT)
    partner_turns = [turn for turn in env.transcript() if turn.speaker == "agent_1"]
    assert info["length"] == 60
    assert any(turn.text.startswith("(Cannot propose") for turn in partner_turns)
    assert not any(turn.text == "Over to you." for turn in partner_turns)


def test_seeded_rooms_are_independent_of_seat():
    goals, starts = [], {}
    for seat in (0, 1, "random"):
        envs = gym.make_vec(ID, 100, seat=seat)
        starts[seat] = envs.reset(seed=0)[0][:, 0].mean()  # in seat 1, the partner has already proposed
        goals.append([envs.goal(index) for index in range(0, 100, 10)])
    assert goals[0] == goals[1] == goals[2]
    assert starts == {0: 0, 1: 1, "random": pytest.approx(0.5, abs=0.15)}


@pytest.mark.parametrize("name", ["restricted", "unrestricted", "always_accept", "alternating"])
def test_pair_metrics_are_independent_of_seat(name):
    results = [dialog_envs.evaluate(hand_written(name, seat), ID, 20, seat=seat, partner=name) for seat in (0, 1)]
    for metric in ("mean_return", "score", "length"):
        assert results[0][metric] == pytest.approx(results[1][metric])


def test_dialog_can_terminate_before_the_first_agent_action():
    env = gym.make(ID, seat=1, max_actions=2)
    env.reset(seed=0)
    assert env.step(INFORM)[1:3] == (pytest.approx(-0.6), True)


def test_heading_omits_partner_preferences():
    env = gym.make(ID, seat=1, render_mode="ansi")
    env.reset(seed=0)
    for seat, preferences in enumerate(env.goal()["preferences"]):
        for preference in preferences:
            sentence = f"{preference['trigger']} I want {'a' if preference['wanted'] else 'no'} {preference['type']}"
            assert (sentence in env.render()) == (seat == 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"colours": 2, "types": 2}, "plan_size=5 needs that many distinct items, but .* give only 4"),
        ({"preferences": 41}, "cannot all be distinct: 20 items of 5 types allow at most 40"),
        ({"colours": 5, "types": 1}, "cannot all be distinct"),
        ({"colours": 10, "preferences": 51}, "preferences must be from 0 to 50"),
        ({"colours": 11}, "colours must be from 1 to 10"),
        ({"types": 2.0}, "types must be an integer"),
        ({"plan_size": 0}, "plan_size must be from 1 to 20"),
        ({"min_value": 11}, "max_value=10 must be at least min_value=11"),
        ({"max_penalty": 10**9}, "max_penalty must be from 0 to 10000"),
        ({"unwanted_share": 1.5}, "unwanted_share must be from 0 to 1"),
        ({"w2": float("nan")}, "w2 must be finite"),
        ({"w1": "1"}, "w1 must be a number"),
        ({"max_actions": 1001}, "max_actions must be from 1 to 1000"),
        ({"seat": 2}, "Unknown seat 2"),
        ({"partner": "restrcted"}, "Did you mean 'restricted'"),
        ({"partner": None}, "partner must be one of"),
        ({"observation": "bits"}, "Unknown observation"),
        ({"reward": "sparse"}, "Unknown reward"),
    ],
)
def test_invalid_option_error_names_the_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gym.make(ID, **options)


@pytest.mark.parametrize(
    ("mutate", "message"),
    [
        (lambda goal: goal.pop("values"), "goal must have 'values'"),
        (lambda goal: goal["values"].pop("red rug"), "must have 'red rug'"),
        (lambda goal: goal["values"].update({"red sofa": 1}), "Unknown key 'red sofa'"),
        (lambda goal: goal["values"].update({"red rug": 1.5}), r"goal\['values'\]\['red rug'\] must be an integer"),
        (lambda goal: goal["preferences"].pop(), "must be two lists"),
        (lambda goal: goal["preferences"][0].append("lamp"), r"goal\['preferences'\]\[0\]\[10\] must be a dict"),
        (lambda goal: goal["preferences"][1].append(goal["preferences"][0][0]), "each pair may occur once"),
        (lambda goal: goal["preferences"][1].extend([{}] * 50), r"len\(.*\[1\]\) must be from 0 to 50"),
        (lambda goal: goal["preferences"][0][0].update(trigger="red rug", type="rug"), "a type other than 'rug'"),
        (lambda goal: goal["preferences"][0][0].update(type="clock"), "Unknown type 'clock'"),
        (lambda goal: goal["preferences"][0][0].update(penalty=-1), r"'penalty'\] must be from 0"),
        (lambda goal: goal["preferences"][0][0].update(wanted="no"), "True or False"),
    ],
)
def test_invalid_goal_raises_and_preserves_the_state(mutate, message):
    env = gym.make(ID)
    env.reset(seed=0)
    goal = env.goal()
    mutate(invalid_goal := copy.deepcopy(goal))
    with pytest.raises((ValueError, TypeError), match=message):
        env.reset(options={"goal": invalid_goal})
    assert env.goal() == goal


def test_supplied_goal_applies_to_one_dialog():
    env, reference_env = gym.make(ID), gym.make(ID)
    env.reset(seed=1)
    env.reset(seed=0, options={"goal": env.goal() | {"preferences": [[], []]}})
    reference_env.reset(seed=0)
    assert env.goal() != reference_env.goal()
    env.reset()
    reference_env.reset()
    assert env.goal() == reference_env.goal()


@pytest.mark.parametrize("table", [[0] * 31, [5] * 32, [-2] * 32, [0.0] * 32, "restricted"])
def test_table_policy_rejects_invalid_actions(table):
    with pytest.raises(ValueError, match="actions must be 32 integers"):
        TablePolicy(table)


@pytest.mark.parametrize("shape", [(), (4,), (2, 392), (2, 2, 11)])
def test_expert_rejects_invalid_observation_shapes(shape):
    with pytest.raises(ValueError, match="Expected observations"):
        dialog_envs.expert(ID).predict(np.zeros(shape))


def test_table_policy_rejects_normalized_observations():
    envs = VecNormalize(dialog_envs.make_sb3_vec(ID, 8, seed=0, seat="random", float_observations=True))
    with pytest.raises(ValueError, match="observations must be 0 or 1"):
        dialog_envs.expert(ID).predict(envs.reset())
