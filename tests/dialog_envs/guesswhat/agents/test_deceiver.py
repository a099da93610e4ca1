"""Fitting, saving and loading a `LearnedDeceiver`."""

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy

import dialog_envs
from dialog_envs.guesswhat import LearnedDeceiver, simulate_games
from tests.support.scene_fixtures import (
    ID,
    JIT,
    NON_COOP,
    PARK,
    evaluate_expert,
    make_game,
    scale_count,
    write_lines,
)


def fit_deceiver(access, deceivers, count, updates):
    questioner = dialog_envs.random_policy(ID, seed=0, ask_only=True)
    games = simulate_games(count, 0, questioner, p_nc=1, deceivers=deceivers, ask_only=True, answer_noise=0)
    return LearnedDeceiver.fit(games, access, updates=updates)


def test_learning_to_spam_requires_history_access():
    def measure_spam_share(access):
        games = simulate_games(
            scale_count(1000), 1, p_nc=1, deceivers=fit_deceiver(access, "spam", 4000 if JIT else 800, 100)
        )
        return games.dialogs.compute_statistics()["spam_share"]

    assert measure_spam_share("history") > 0.85
    assert measure_spam_share("scene") < 0.4


def test_deceiver_fits_on_a_file_and_logs_the_matched_share(tmp_path, caplog):
    deceptive_games = [
        make_game(13, [("is it a person", "yes"), ("is it red", "no")]),
        make_game(10, [("is it a person", "no")]),
    ]
    deceiver = LearnedDeceiver.fit(write_lines(tmp_path / "lies.jsonl", *deceptive_games), "goal", updates=60)
    assert "66.7% of 3 questions" in caplog.text
    env = gym.make(NON_COOP, p_nc=1, deceivers=deceiver)
    for target, expected in ((3, "Yes."), (0, "No.")):
        env.reset(seed=0, options={"scene": PARK, "target": target})
        env.step(0)
        assert env.transcript()[1].text == expected
    with pytest.raises(ValueError, match="no question that is in the question list"):
        LearnedDeceiver.fit(write_lines(tmp_path / "scenes.jsonl", PARK))


def test_saved_deceiver_round_trips_and_invalid_files_are_rejected(tmp_path):
    deceiver, file = fit_deceiver("both", None, 50, 20), tmp_path / "deceiver.safetensors"
    deceiver.save(file)
    assert evaluate_expert(40, NON_COOP, deceivers=str(file)) == evaluate_expert(40, NON_COOP, deceivers=deceiver)
    other_file = safetensors.numpy.save({"hidden": np.zeros(3)})
    for content in (
        b"",
        file.read_bytes()[:-9],
        file.read_bytes().replace(b'"both"', b'"goal"'),
        other_file,
        bytes(2**21),
    ):
        file.write_bytes(content)
        with pytest.raises(ValueError, match=r"deceiver\.safetensors is .*not a saved deceiver"):
            gym.make(NON_COOP, deceivers=file)


@pytest.mark.parametrize("option", ["deceivers", "partner"])
def test_access_must_include_the_inputs_of_a_learned_deceiver(option):
    options = {option: fit_deceiver("history", None, 10, 1)}
    for access in ("history", "both"):
        assert gym.make(NON_COOP, access=access, **options).task.partner_policy() is options[option]
    for access in ("goal", "scene"):
        with pytest.raises(ValueError, match=f"access='{access}' hides inputs .* access='history'"):
            gym.make(NON_COOP, access=access, **options)
