import json
from pathlib import Path

import numba
import pytest

import dialog_envs
from dialog_bench import policy_loading
from dialog_bench.experiments import designworld_experiment
from dialog_envs.adapters.sb3_env import DialogVecEnv
from dialog_envs.designworld import TablePolicy
from tests.dialog_bench.helpers import SMALL_PPO, list_names, raise_signal_on_call

ENV_ID = "DesignWorld-v0"
EXPERIMENT = ["designworld", "experiment", "--seeds=2", "--epochs=2", "--dialogs=3", "--test-dialogs=3"]
EXPERIMENT += ["-o", "max_actions=40", "--out", "out"]
JOINT_TRAINING = ["designworld", "together", *SMALL_PPO, "-o", "max_actions=30", "--out", "out"]


def find_table_row(output, prefix):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in output.splitlines()]
    return next(row for row in rows if row[: len(prefix)] == prefix)


def test_pairs_prints_the_analytic_values_of_a_room_without_preferences(bench):
    command = "designworld pairs --dialogs 4 -o preferences=0 -o min_value=10 -o w2=1"
    output = bench(*command.split()).assert_success()
    assert "(preferences=0, min_value=10, w2=1)" in output
    assert find_table_row(output, ["restricted"])[1:] == [
        "50.00 ± 0.00",
        "19.00 ± 0.00",
        "10.00 ± 0.00",
        "31.00 ± 0.00",
    ]
    assert find_table_row(output, ["alternating"])[4] == "35.00 ± 0.00"
    assert find_table_row(output, ["best possible plan"])[1] == "50.00 ± 0.00"


def test_saved_policy_tables_reproduce_the_experiment_results(bench):
    output = bench(*EXPERIMENT, "--w2", 0.5, "--w2", 0.1).assert_success()
    results = json.loads(Path("out/results.json").read_text())
    assert Path("out/figure.png").read_bytes().startswith(b"\x89PNG")
    assert Path("out/report.md").read_text() in output
    assert "max_actions=40" in output
    assert len(results["runs"]) == 2 * 2 * 2
    returns = []
    for run in results["runs"]:
        if (run["method"], run["w2"]) == ("paper", 0.5):
            first, second = map(TablePolicy, run["tables"])
            pairs = {"learned + learned": (first, 0, second), "restricted + learned": (second, 1, "restricted")}
            for name, (policy, seat, partner) in pairs.items():
                result = dialog_envs.evaluate(policy, ENV_ID, 3, seat=seat, partner=partner, w2=0.5, max_actions=40)
                assert run["pairs"][name]["mean_return"] == pytest.approx(result.mean_return, abs=1e-4)
            returns.append(run["pairs"]["learned + learned"]["mean_return"])
    assert find_table_row(output, ["paper", "0.5"])[4:6] == [f"{sum(returns) / 2:.2f}", f"{min(returns):.2f}"]
    bench(*EXPERIMENT).assert_error("--overwrite")


def test_overwrite_replaces_only_the_files_of_a_previous_experiment(bench):
    bench(*JOINT_TRAINING, "--frames", 16).assert_success()
    Path("out/report.md").write_text("user file")
    bench(*EXPERIMENT, "--w2", 0.5, "--overwrite").assert_error("out/report.md exists")
    Path("out/report.md").rename("out/notes.md")
    for _ in range(2):
        bench(*EXPERIMENT, "--w2", 0.5, "--overwrite").assert_success()
        assert list_names(Path("out")) == ["figure.png", "notes.md", "report.md", "results.json"]


def test_interrupted_experiment_keeps_its_completed_runs(bench, monkeypatch):
    raise_signal_on_call(monkeypatch, designworld_experiment, "monte_carlo", 2)
    assert bench(*EXPERIMENT, "--w2", 0.5).exit_code == 130
    assert (list_names(Path()), list_names(Path("out.interrupted"))) == (["out.interrupted"], ["interrupted.json"])
    assert len(json.loads(Path("out.interrupted/interrupted.json").read_text())["runs"]) == 2


def test_interrupted_joint_training_keeps_both_models(bench, monkeypatch):
    raise_signal_on_call(monkeypatch, DialogVecEnv, "step_wait", 20)
    assert bench(*JOINT_TRAINING, "--frames", 10**7).exit_code == 130
    assert list_names(Path()) == ["out.interrupted"]
    assert list_names(Path("out.interrupted")) == ["agent_0.zip", "agent_1.zip", "interrupted.json"]
    assert "Warning" in bench("evaluate", "out.interrupted/agent_0.zip", "--episodes", 2).assert_success()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("experiment --w2 0.3 --w2 -1", "w2 must be from 0"),
        ("experiment -o w2=1", "pass --w2 1"),
        ("experiment -o partner=random", "partner"),
        ("experiment --method forgetfull", "Did you mean 'forgetful'"),
        ("experiment --seeds 0", "seeds must be at least 1"),
        ("experiment --test-dialogs 0", "test_dialogs must be at least 1"),
        ("together -o seat=1", "seat"),
        ("together --set warm_start=cloning", "starts from scratch"),
        ("together --set seed=3", "--set cannot change 'seed'"),
    ],
)
def test_invalid_argument_is_reported_and_nothing_is_written(bench, command, message):
    bench("designworld", *command.split(), "--out", "out").assert_error(message)
    assert not list_names(Path())


@pytest.mark.parametrize("reward", ["Vanilla", "GAIL"])
def test_jointly_trained_models_reproduce_their_evaluation_and_can_be_tabulated(bench, reward):
    if reward != "Vanilla" and numba.config.DISABLE_JIT:
        pytest.skip("records many expert dialogs")
    bench(*JOINT_TRAINING, "--frames", 32, "--reward", reward).assert_success()
    paths = [Path("out", f"agent_{seat}.zip") for seat in range(2)]
    first, second = (policy_loading.load_policy(path).policy for path in paths)
    expected = json.loads(Path("out/results.json").read_text())["evaluation"]["mean_return"]
    assert dialog_envs.evaluate(first, ENV_ID, 5, partner=second, max_actions=30).mean_return == expected
    assert bench("evaluate", paths[0], "--episodes", 5, "--json").parse_json()["mean_return"] == expected
    table = bench("designworld", "policy", "restricted", *paths).assert_success()
    assert find_table_row(table, ["Pending"])[5:] == ["restricted", *map(str, paths)]
    assert find_table_row(table, ["yes", "-", "yes"])[5] == "inform"


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="runs tens of thousands of dialogs")
@pytest.mark.parametrize(("arguments", "expected"), [([], "inform"), (["-o", "w2=1"], "accept")])
def test_monte_carlo_pair_informs_only_if_actions_are_cheap(bench, arguments, expected):
    table = bench("designworld", "policy", *arguments).assert_success()
    assert find_table_row(table, ["yes", "-", "yes", "yes", "yes"])[5:] == [expected, expected]
