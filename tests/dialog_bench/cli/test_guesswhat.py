import io
import json
import sys
from pathlib import Path

import numba
import pytest

import dialog_envs
from dialog_bench.experiments import guesswhat_experiment, guesswhat_questioner
from dialog_envs.guesswhat import Detector, LearnedDeceiver
from tests.dialog_bench.helpers import list_names, raise_signal_on_call
from tests.support.scene_fixtures import make_game, write_lines

EXPERIMENT = ["guesswhat", "experiment", "--out=out", "--seeds=1", "--updates=2", "--test-dialogs=1000", "--p-nc=0.4"]
requires_jit = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="runs too many dialogs for uncompiled rules")


def test_stats_prints_the_statistics_of_a_corpus(bench, home_directory):
    write_lines(home_directory / "games.jsonl", make_game(), make_game(qas=[("a dog?", "No")]))
    assert bench("guesswhat", "stats", "~/games.jsonl", "--json").parse_json()["no_share"] == 0.5
    assert "mean_length 2.0" in " ".join(bench("guesswhat", "stats", "~/games.jsonl").assert_success().split())


def test_fit_deceiver_does_not_replace_an_existing_file(bench, home_directory):
    write_lines(home_directory / "games.jsonl", make_game())
    command = "guesswhat", "fit-deceiver", "~/games.jsonl", "--out=~/deceiver.safetensors"
    bench(*command, "--access", "scene").assert_success()
    bench(*command).assert_error("--overwrite")
    assert LearnedDeceiver.load(home_directory / "deceiver.safetensors").access == "scene"


@requires_jit
def test_each_objective_reduces_its_own_error():
    def measure_errors(objective):
        detector, options = Detector(), {"deceivers": "contradiction", "rounds": 2}
        policy = guesswhat_questioner.Questioner(0).fine_tune(detector, 120, 0, options | {"objective": objective})
        return dialog_envs.evaluate(policy, "GuessWhatNonCoop-v0", 4000, ask_only=True, detector=detector, **options)

    object_result, cooperation_result = measure_errors("object"), measure_errors("cooperation")
    assert object_result["object_error_cooperative"] < cooperation_result["object_error_cooperative"] - 0.1
    assert cooperation_result["cooperation_error"] < object_result["cooperation_error"] - 0.1


@requires_jit
def test_experiment_writes_every_condition_and_prints_on_a_cp1252_console(bench, monkeypatch):
    monkeypatch.setattr(guesswhat_experiment, "_DETECTOR_BATCHES", 3)
    corpus = write_lines(Path("games.jsonl"), make_game(), make_game(10))
    console = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", errors="strict", write_through=True)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", console)
        bench(*EXPERIMENT, "--human-games", corpus, "-o", "rounds=5").assert_success()
    output, results = console.buffer.getvalue().decode("cp1252"), json.loads(Path("out/results.json").read_text())
    assert len({(run["deceiver"], run["strategy"]) for run in results["runs"]}) == 6 + 6 + 3
    (error,) = guesswhat_experiment.get_seed_values(results, "object_error", "history", 0.4, "random guess")
    assert error == pytest.approx(1 - 0.175, abs=0.04)
    assert f"| 0.4 | random guess | {error:.3f} |" in output
    assert "rounds=5" in output
    assert "Δ" in Path("out/report.md").read_text(encoding="utf-8")
    assert Path("out/figure.png").read_bytes().startswith(b"\x89PNG")


@requires_jit
def test_interrupted_experiment_keeps_its_completed_runs(bench, monkeypatch):
    raise_signal_on_call(monkeypatch, dialog_envs, "evaluate", 1)
    assert bench(*EXPERIMENT, "-o", "rounds=1").exit_code == 130
    assert list_names(Path()) == ["out.interrupted"]
    assert len(json.loads(Path("out.interrupted/interrupted.json").read_text())["runs"]) == 1


@pytest.mark.parametrize(
    ("arguments", "message"), [(("--p-nc", 0), "p_nc must be"), (("-o", "seat=answerer"), "Unknown env option")]
)
def test_invalid_argument_is_reported_and_nothing_is_written(bench, arguments, message):
    bench(*EXPERIMENT, *arguments).assert_error(message)
    assert not list_names(Path())
