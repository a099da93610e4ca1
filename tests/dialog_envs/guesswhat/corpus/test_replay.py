"""Demonstrations and training data from recorded games."""

import gymnasium as gym
import numpy as np
import pytest

from dialog_envs.guesswhat import GuessWhat, LearnedDeceiver, read_dialogs, read_games, simulate_games
from dialog_envs.guesswhat.corpus.replay import replay_games
from dialog_envs.guesswhat.ontology import layout
from dialog_envs.guesswhat.ontology.questions import QUESTION_NAMES, QUESTIONS
from dialog_envs.guesswhat.ontology.state import ANSWERER
from reward_wrappers import Demonstrations
from tests.support.scene_fixtures import ID, PARK, make_game, play_rounds, write_lines


def test_corpus_demonstrations_match_env_transitions(tmp_path):
    qas = [("is it a person", "no"), ("is it red", "no"), ("a cat?", "no")]
    file = write_lines(tmp_path / "a.jsonl", make_game(13, qas), make_game(qas=qas[1:2]), make_game(13, qas[:1]))
    env = gym.make(ID, answer_noise=0)
    steps = env.reward_descriptor.read_corpus(file)
    names = ["category:person", "category:cat", "guess:likeliest:cooperative"]
    assert [env.action_names[action] for action in steps["actions"]] == names + names[::2]
    for index, action in enumerate(steps["actions"]):
        if index in (0, 3):
            observation, _ = env.reset(options={"scene": PARK, "target": 3})
        np.testing.assert_equal(steps["observations"][index], observation)
        observation, _, terminated, _, _ = env.step(action)
        np.testing.assert_equal((steps["next_observations"][index], steps["dones"][index]), (observation, terminated))


def write_games_with_statuses(path, statuses):
    """Write one game for each status. Game `index` asks about the category at `index`."""
    lines = [
        make_game(qas=[(QUESTIONS[index].text, "no")]) | {"status": status} for index, status in enumerate(statuses)
    ]
    return write_lines(path, *lines)


def test_demonstrations_exclude_unsuccessful_games(tmp_path, caplog):
    path = write_games_with_statuses(tmp_path / "games.jsonl", ["failure", "success", "incomplete", " Success", None])
    env = gym.make(ID)
    guess = env.action_names.index("guess:likeliest:cooperative")
    assert Demonstrations.read(env, path).actions.tolist() == [1, guess, 3, guess, 4, guess]
    assert "skipped 2 games whose status is not 'success'" in caplog.text


def test_unsuccessful_games_give_scenes_statistics_and_deceivers_but_no_demonstrations(tmp_path):
    path = write_games_with_statuses(tmp_path / "games.jsonl", ["failure", "incomplete"])
    assert read_games(path).is_successful.tolist() == [False, False]
    assert read_dialogs(path).compute_statistics()["dialogs"] == 2
    env = gym.make(ID, p_nc=1, scenes=path, deceivers=LearnedDeceiver.fit(path, "goal", updates=60))
    env.reset(seed=0)
    env.step(0)
    assert env.transcript()[1].text == "No."  # The target is a person, so only the corpus teaches this answer.
    with pytest.raises(ValueError, match=r"None of the 2 games in .*games\.jsonl has the status 'success'"):
        Demonstrations.read(env, path)


def test_replayed_answerer_observations_match_the_env(tmp_path):
    rounds = [("category:person", "no"), ("half:left", "yes"), ("category:person", "n/a")]
    qas = [(QUESTIONS[QUESTION_NAMES.index(name)].text, answer) for name, answer in rounds]
    games = read_games(write_lines(tmp_path / "games.jsonl", make_game(13, qas)))
    steps = replay_games(GuessWhat().blank_row(), games, ANSWERER)
    assert steps.actions.tolist() == [1, 0, 2]
    for round_index, (name, _) in enumerate(rounds):
        env = play_rounds(rounds[:round_index], reset_options={"scene": PARK, "target": 3})
        env.step(QUESTION_NAMES.index(name))
        expected = env.observe("answerer")["observation"]
        np.testing.assert_array_equal(
            steps.observations[round_index, layout.TRUE_ANSWER :], expected[layout.TRUE_ANSWER :]
        )


@pytest.mark.parametrize(("field", "value"), [("questions", 118), ("answers", 3), ("answers", -1)])
def test_replay_rejects_indices_out_of_range(field, value):
    games = simulate_games(2)
    getattr(games.dialogs, field)[0] = value
    with pytest.raises(ValueError, match="question or answer index out of range"):
        LearnedDeceiver.fit(games)
