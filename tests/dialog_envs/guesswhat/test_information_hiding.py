"""Before termination, the questioner's inputs depend on the target and the answerer only through the answers."""

import collections
import itertools
import pickle

import gymnasium as gym
import numpy as np
import pytest

import dialog_envs
from tests.support.scene_fixtures import (
    ID,
    NON_COOP,
    PARK,
    compute_tolerance,
    make_game,
    play_rounds,
    scale_count,
    write_lines,
)

ANSWERERS = ("cooperative", "spam", "contradiction", "alternate")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"observation": "raw"},
        {"ask_only": True, "objective": "mixed"},
        {"partner": dialog_envs.expert(ID, seat="answerer")},
    ],
)
def test_equal_answers_give_equal_questioner_inputs(options):
    env = gym.make(NON_COOP, render_mode="ansi", answer_noise=0.3, **options)
    inputs_by_answers, hidden_states_by_answers = collections.defaultdict(set), collections.defaultdict(set)
    questions = [env.action_names.index(name) for name in ("half:left", "category:cat", "rank:top", "size:small")]
    for seed, (target, answerer, _) in enumerate(itertools.product(range(4), ANSWERERS, range(4))):
        step = env.reset(seed=seed, options={"scene": PARK, "target": target, "answerer": answerer})
        for question in [*questions, None]:
            answers = tuple(turn.text for turn in env.transcript())
            inputs_by_answers[answers].add(
                pickle.dumps((step[0].tolist(), step[1:], env.action_masks().tolist(), env.render()))
            )
            hidden_states_by_answers[answers].add((target, answerer))
            step = env.step(question) if question is not None else None
    assert all(len(inputs) == 1 for inputs in inputs_by_answers.values())
    assert (
        sum(len(states) > 1 for states in hidden_states_by_answers.values()) > 10
    )  # The groups contain distinct hidden states.


@pytest.mark.parametrize("seed", range(3))
def test_observation_and_picture_are_independent_of_hidden_state(seed):
    rounds = [("half:left", "yes"), ("rank:top", "n/a"), ("category:person", "no")]
    scene = play_rounds([], seed).goal()["scene"]
    inputs = set()
    for target, answerer in itertools.product(range(3), ANSWERERS[:2]):
        reset_options = {"scene": scene, "target": target, "answerer": answerer}
        env = play_rounds(rounds, target, reset_options, render_mode="rgb_array")
        observation = env.observe("questioner")
        inputs.add(
            (
                observation["observation"].tobytes(),
                observation["action_mask"].tobytes(),
                str(env.infos),
                env.render().tobytes(),
            )
        )
    assert len(inputs) == 1


def test_final_rendering_reveals_target_and_answerer():
    env = gym.make(NON_COOP, render_mode="ansi")
    env.reset(options={"scene": PARK, "target": 3, "answerer": "spam"})
    env.step(env.action_names.index("guess:0:deceptive"))
    assert "It was object 3 dog, and I was deceptive (spam)." in env.render()


def test_corpus_target_keeps_its_box_and_gets_a_uniform_index(tmp_path):
    count = scale_count(2000)
    envs = gym.make_vec(ID, count, scenes=write_lines(tmp_path / "one.jsonl", make_game(target=13)))
    envs.reset(seed=0)
    goals = [envs.goal(index) for index in range(count)]
    assert all(goal["scene"]["objects"][goal["target"]] == PARK["objects"][3] for goal in goals)
    assert np.bincount([goal["target"] for goal in goals]) / count == pytest.approx(
        [0.25] * 4, abs=compute_tolerance(count)
    )


@pytest.mark.parametrize("index", [0, 2])
def test_constant_guess_succeeds_at_the_chance_rate(index):
    class ConstantGuess:
        def predict(self, observations):
            return np.full(len(observations), 118 + 2 * index), None

    result = dialog_envs.evaluate(ConstantGuess(), ID, count := scale_count(20_000))
    assert result.success_rate == pytest.approx(result["chance_rate"], abs=compute_tolerance(count))
