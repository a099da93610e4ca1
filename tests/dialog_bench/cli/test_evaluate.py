import resource
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import pytest
from stable_baselines3 import PPO

import dialog_envs
from tests.dialog_bench.helpers import SHORT_TRAINING, read_tree

RELEASED_DIRECTORY = Path(__file__).parents[2] / "released" / "0.1.0"


@pytest.fixture
def user_task_module(tmp_path, monkeypatch):
    """An importable module that registers Short-v0, whose dialogs have at most 3 turns."""
    path = tmp_path / "user_tasks.py"
    entry_point = gym.spec("MultiWOZ-v0").kwargs["task"]
    path.write_text(f"import dialog_envs\ndialog_envs.register('Short-v0', {entry_point!r}, patience=3)\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield path
    unload_user_task_module()


def unload_user_task_module():
    sys.modules.pop("user_tasks", None)
    gym.registry.pop("Short-v0", None)


@pytest.mark.parametrize("policy_file", ["exported.safetensors", "model.zip"])
def test_policy_file_is_evaluated_with_its_training_env_options(bench, run_directory, policy_file):
    shutil.copy(run_directory / "model.zip", ".")
    bench("export", "model.zip", "exported.safetensors").assert_success()
    shutil.rmtree(run_directory)
    result = bench("evaluate", policy_file, "--episodes", 20, "--json").parse_json()
    assert result["mean_turns"] <= 3
    assert (result["env"], result["env_options"], result["warnings"]) == ("MultiWOZ-v0", {"patience": 3}, [])


@pytest.mark.parametrize("command", [["evaluate"], ["play"], ["score-reward", "--episodes", 2, "--policy"]])
def test_output_shows_the_env_options_of_a_run(bench, run_directory, command):
    assert "MultiWOZ-v0 (patience=3)" in bench(*command, run_directory).assert_success()


@pytest.mark.parametrize(
    ("arguments", "expected_env"),
    [(["-o", "patience=5"], "MultiWOZ-v0 (patience=5)"), (["--env", "MultiWOZConvLab-v0"], "MultiWOZConvLab-v0")],
)
def test_evaluation_on_another_env_names_the_training_env(bench, run_directory, arguments, expected_env):
    output = bench("evaluate", "run", "--episodes", 2, *arguments).assert_success()
    assert f"trained on MultiWOZ-v0 (patience=3), and runs on {expected_env}." in output


def test_policy_file_without_a_recorded_env_requires_env(bench):
    PPO("MlpPolicy", gym.make("DesignWorld-v0")).save("model.zip")
    for path in ("model.zip", RELEASED_DIRECTORY / "policy.safetensors"):
        bench("evaluate", path).assert_error("--env")
        bench("score-reward", "--policy", path).assert_error("--env")
        bench("evaluate", path, "--env", "DesignWorld-v0", "--episodes", 2).assert_success()


def test_run_weights_outside_their_directory_are_not_reported_as_damaged(bench, run_directory):
    result = bench("evaluate", shutil.copy(run_directory / "policy.safetensors", "."))
    result.assert_error("Pass the directory of its run")
    assert "damaged" not in result.output


def test_file_that_is_not_a_model_is_rejected(bench):
    bench("evaluate", __file__).assert_error("not a model saved by")


def test_env_accepts_a_task_that_a_module_registers(bench, user_task_module):
    result = bench("evaluate", "random", "--env", "user_tasks:Short-v0", "--episodes", 5, "--json").parse_json()
    assert result["mean_turns"] <= 3
    assert "PPO: " in bench("presets", "--env", "user_tasks:Short-v0").assert_success()


def test_run_of_a_user_task_imports_its_module_and_detects_an_edit(bench, user_task_module):
    bench(*SHORT_TRAINING, "--env", "user_tasks:Short-v0").assert_success()
    unload_user_task_module()
    arguments = "evaluate", "runs/Short-v0_PPO_Vanilla_seed0", "--episodes", 5, "--json"
    assert bench(*arguments).parse_json()["warnings"] == []
    user_task_module.write_text(user_task_module.read_text().replace("patience=3", "patience=4"))
    assert "task source has changed" in bench(*arguments).parse_json()["warnings"][0]


def test_home_directory_is_expanded_in_partner(bench, home_directory):
    bench(*SHORT_TRAINING, "--env", "DesignWorld-v0", "--out", "home/partner").assert_success()
    bench("evaluate", "expert", "--env", "DesignWorld-v0", "--episodes", 2, "-o", "partner=~/partner").assert_success()


def test_goals_option_evaluates_each_goal_of_a_corpus(bench, shared_data, monkeypatch):
    shutil.copytree(shared_data / "multiwoz", "cache")  # so that nothing is downloaded
    monkeypatch.setenv("DIALOG_ENVS_CACHE", "cache")
    expected = dialog_envs.evaluate(dialog_envs.expert("MultiWOZ-v0"), "MultiWOZ-v0", goals="cache/test.json.zip")
    result = bench("evaluate", "expert", "--goals", "multiwoz:test", "--json").parse_json()
    assert result["goals"] == "multiwoz:test"
    assert (result["episodes"], result["mean_return"]) == (expected.episodes, expected.mean_return)
    output = bench("evaluate", "expert", "--goals", "cache/test.json.zip", "--episodes", 7).assert_success()
    assert "on the goals of cache/test.json.zip: 7 dialogs" in output


def test_export_does_not_replace_the_weights_of_a_run(bench, run_directory):
    before = read_tree(run_directory)
    bench("export", "run", "run/policy.safetensors", "--overwrite").assert_error("part of the run")
    assert read_tree(run_directory) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ["export", "run", "output.safetensors"],
        [*SHORT_TRAINING, "--out", "output"],
        ["report", "run", "--out", "output"],
    ],
)
def test_write_error_names_the_output_path(bench, run_directory, arguments):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
    try:
        result = bench(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    result.assert_error(str(arguments[-1]))
    assert list(Path().iterdir()) == [Path("run")]
