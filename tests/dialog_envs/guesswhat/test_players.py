"""Both players: the PettingZoo env, the answerer's observation and reward, and partners."""

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import api_test, seed_test

import dialog_envs
from dialog_envs.guesswhat.ontology import layout
from dialog_envs.guesswhat.ontology.questions import QUESTION_NAMES
from tests.support.scene_fixtures import (
    NON_COOP,
    PARK,
    evaluate_expert,
    play_rounds,
    scale_count,
)


class ConstantPolicy:
    def __init__(self, action):
        self.action = action

    def predict(self, observations):
        return np.full(len(observations), self.action), None


@pytest.mark.filterwarnings("ignore::UserWarning")  # PettingZoo's style warnings, such as on agent names
@pytest.mark.parametrize("options", [{}, {"ask_only": True}, {"observation": "raw", "access": "goal"}])
def test_aec_env_passes_pettingzoo_api_and_seed_tests(options):
    api_test(dialog_envs.make_aec(NON_COOP, **options), num_cycles=50)
    seed_test(lambda: dialog_envs.make_aec(NON_COOP, **options), num_cycles=20)


@pytest.mark.parametrize(
    ("answerer", "guess", "rewards"),
    [("cooperative", 3, (1, 1)), ("cooperative", 0, (0, 0)), ("policy", 3, (1, 0)), ("policy", 0, (0, 1))],
)
def test_answerer_reward_depends_on_its_role(answerer, guess, rewards):
    env = play_rounds([("half:left", "no")], reset_options={"scene": PARK, "target": 3, "answerer": answerer})
    env.step(env.action_names.index(f"guess:{guess}:cooperative"))
    assert (env.rewards["questioner"], env.rewards["answerer"]) == rewards


@pytest.mark.parametrize("access", layout.ACCESS)
def test_access_determines_the_answerer_observation(access):
    reset_options = {"scene": PARK, "target": 3, "answerer": "policy"}
    env = play_rounds([("category:dog", "no")], reset_options=reset_options, access=access)
    env.step(QUESTION_NAMES.index("half:left"))
    features = {
        name: value
        for name, value in zip(layout.ANSWERER_OBSERVATION, env.observe("answerer")["observation"], strict=True)
        if value
    }
    all_features = {
        "role:deceiver": 1, "role:dice": features["role:dice"], "question:half:left": 1, "goal:truth:yes": 1,
        "goal:x": 0.4, "goal:y": 0.75, "goal:width": 40 / 300, "goal:height": 0.2,
        "goal:kind:animal": 1, "goal:category:dog": 1,
        "history:rounds played": 0.2, "history:truth yes, said no": 1, "history:last said:no": 1,
        "history:asked:category:dog": 1,
        "scene:objects": 0.2, "scene:other objects:yes": 1 / 3, "scene:other objects:no": 2 / 3,
        "scene:category:person": 1, "scene:category:dog": 1,
        "both:questioner expects:yes": 1 / 2.8, "both:questioner expects:no": 1.8 / 2.8,
        "both:belief in the target": 0.1 / 2.8,
    }  # fmt: skip
    hidden_groups = {
        "goal": ("history", "scene", "both"),
        "history": ("scene", "both"),
        "scene": ("history", "both"),
        "both": (),
    }
    assert features == pytest.approx(
        {name: value for name, value in all_features.items() if not name.startswith(hidden_groups[access])}
    )


def test_answerer_success_rate_equals_its_mean_return():
    result = evaluate_expert(scale_count(2000), NON_COOP, seat="answerer")
    assert result.success_rate == result.mean_return > 0.85
    assert result["object_error_cooperative"] < 0.15 < 0.85 < result["object_error_non_cooperative"]


def test_python_questioner_partner_matches_the_compiled_one():
    options, count = {"seat": "answerer"}, scale_count(400)
    assert evaluate_expert(count, NON_COOP, **options, partner=dialog_envs.expert(NON_COOP)) == evaluate_expert(
        count, NON_COOP, **options
    )


@pytest.mark.parametrize(
    ("partner_plays", "expected"),
    [("deceiver", {"cooperative": "Yes.", "policy": "N/A."}), ("all", {"cooperative": "N/A.", "policy": "N/A."})],
)
def test_partner_plays_selects_the_games_that_a_partner_answers(partner_plays, expected):
    envs = gym.make_vec(NON_COOP, 20, partner=ConstantPolicy(2), partner_plays=partner_plays, answer_noise=0)
    envs.reset(seed=0, options={"scene": PARK, "target": 0})
    envs.step(np.zeros(20, int))
    assert {(envs.goal(index)["answerer"], envs.transcript(index)[1].text) for index in range(20)} == set(
        expected.items()
    )
