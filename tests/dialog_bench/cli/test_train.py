import csv
import json
import shutil
import signal
from pathlib import Path

import pytest
from stable_baselines3 import PPO

import dialog_envs
from dialog_bench import runs
from dialog_envs.adapters.sb3_env import DialogVecEnv
from dialog_envs.multiwoz.corpus import download
from tests.dialog_bench.helpers import SHORT_TRAINING, SMALL_PPO, list_names, raise_signal_on_call, read_tree

RUN_FILES = ["curve.csv", "curve.png", "model.zip", "policy.safetensors", "run.json"]
SHORT_GAIL_TRAINING = [*SHORT_TRAINING, "--reward", "gail", "--set", "reward_options.pretrain=1"]


def test_every_saved_form_of_a_policy_reproduces_the_final_evaluation(bench):
    arguments = ["--frames", 512, "--set", "n_envs=8", "--set", "batch_size=128", "--set", "eval_episodes=30"]
    output = bench(
        "train", "--algo", "ppo", "--seed", 3, "-o", "patience=9", "--out", "run", *arguments
    ).assert_success()
    assert "user: " in output
    assert "MultiWOZ-v0 (patience=9): 30 dialogs" in output
    assert list_names(Path("run")) == RUN_FILES
    assert [row["frames"] for row in csv.DictReader(Path("run/curve.csv").read_text().splitlines())] == ["0", "512"]
    expected = dialog_envs.evaluate(PPO.load("run/model.zip"), "MultiWOZ-v0", 30, 3, patience=9)
    assert runs.read_run(Path("run")).final["mean_return"] == expected.mean_return

    bench("export", "run", "exported.safetensors").assert_success()
    for policy in ("run", "run/model.zip", "run/policy.safetensors", "exported.safetensors"):
        result = bench("evaluate", policy, "--episodes", 30, "--seed", 3, "--json").parse_json()
        assert (result["mean_return"], result["mean_turns"]) == (expected.mean_return, expected.mean_turns)


def test_rerun_gives_equal_results_in_a_new_directory(bench):
    for _ in range(2):
        bench(*SHORT_TRAINING).assert_success()
    first, second = sorted(Path("runs").iterdir())
    assert (first / "policy.safetensors").read_bytes() == (second / "policy.safetensors").read_bytes()
    assert runs.read_run(first).final | {"seconds": 0} == runs.read_run(second).final | {"seconds": 0}


def test_existing_run_is_replaced_only_with_overwrite(bench, run_directory):
    (run_directory / "notes.txt").write_text("user file")
    before = read_tree(run_directory)
    bench(*SHORT_TRAINING, "--out", "run", "--seed", 1).assert_error("--overwrite")
    assert read_tree(run_directory) == before
    bench(*SHORT_TRAINING, "--out", "run", "--seed", 1, "--overwrite").assert_success()
    assert (runs.read_run(run_directory).spec.seed, (run_directory / "notes.txt").read_text()) == (1, "user file")
    assert (run_directory / "policy.safetensors").read_bytes() != before["policy.safetensors"]


def test_overwrite_removes_the_reward_and_logs_of_the_previous_run(bench):
    bench(*SHORT_GAIL_TRAINING, "--tensorboard", "--out", "run").assert_success()
    assert Path("run/reward.safetensors").exists()
    (log_path,) = Path("run/tensorboard").rglob("events.*")
    assert b"eval/success_rate" in log_path.read_bytes()
    bench(*SHORT_TRAINING, "--out", "run", "--overwrite").assert_success()
    assert list_names(Path("run")) == RUN_FILES


@pytest.mark.parametrize("directory", ["output", "run"])
def test_overwrite_preserves_a_reward_file_that_no_run_wrote(bench, run_directory, directory):
    user_file = Path(directory, "reward.safetensors")
    user_file.parent.mkdir(exist_ok=True)
    user_file.write_bytes(b"user file")
    bench(*SHORT_TRAINING, "--out", directory, "--overwrite").assert_success()
    assert user_file.read_bytes() == b"user file"
    bench(*SHORT_GAIL_TRAINING, "--out", directory, "--overwrite").assert_error(f"{directory}/reward.safetensors")
    assert user_file.read_bytes() == b"user file"


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_saves_a_checkpoint_that_is_not_a_finished_run(bench, run_directory, monkeypatch, signal_number):
    before = read_tree(run_directory)
    raise_signal_on_call(monkeypatch, DialogVecEnv, "step_wait", 20, signal_number)
    exit_code, output = bench("train", "--frames", 10**7, *SMALL_PPO, "--out", "run", "--overwrite")
    assert exit_code == 128 + signal_number
    assert "run.interrupted" in output
    assert list_names(Path()) == ["run", "run.interrupted"]  # no temporary directory remains
    assert read_tree(run_directory) == before
    assert not Path("run.interrupted/run.json").exists()
    assert json.loads(Path("run.interrupted/interrupted.json").read_text())["curve"][-1]["frames"] == 40
    assert "interrupted after 40 of" in bench("evaluate", "run.interrupted", "--episodes", 2).assert_success()
    bench("report", "run.interrupted").assert_error("no finished run")
    assert "| run.interrupted | interrupted |" in bench("report", ".").assert_success()


@pytest.mark.parametrize("reward", ["Vanilla", "SeqPrd"])
def test_unused_demonstrations_are_an_error(bench, demonstrations_path, reward):
    result = bench(*SHORT_TRAINING, "--reward", reward, "--demonstrations", demonstrations_path, "--out", "run")
    result.assert_error(f"demonstrations={demonstrations_path!r} has no effect on PPO with {reward}")


def test_set_accepts_features_extractor_class_by_name(bench):
    bench(*SHORT_TRAINING, "--set", "policy_kwargs.features_extractor_class=FlattenExtractor").assert_success()


def test_set_accepts_float_for_parameter_with_integer_default(bench):
    settings = ["alive_bonus_offset=0.5", "n_envs=2", "n_delta=2", "n_top=2", "n_eval_episodes=2", "eval_episodes=5"]
    bench("train", "--algorithm", "ARS", "--frames", 16, *(f"--set={setting}" for setting in settings)).assert_success()


def test_home_directory_is_expanded_in_every_path(bench, home_directory, demonstrations_path):
    shutil.copy(demonstrations_path, home_directory)
    bench(*SHORT_GAIL_TRAINING, "--demonstrations=~/expert.safetensors", "--out=~/run").assert_success()
    bench("export", "~/run", "~/exported.safetensors").assert_success()
    bench("evaluate", "~/exported.safetensors", "--episodes", 2).assert_success()
    bench("report", "~/run", "--out=~/report").assert_success()
    bench("score-reward", "--reward=SeqPrd", "--demonstrations=~/expert.safetensors", "--plot=~/a.png").assert_success()
    assert list_names(home_directory) == ["a.png", "expert.safetensors", "exported.safetensors", "report", "run"]


def test_public_corpus_is_accepted_by_name(bench, shared_data, monkeypatch):
    shutil.copytree(shared_data / "multiwoz", "cache")  # so that nothing is downloaded
    monkeypatch.setenv("DIALOG_ENVS_CACHE", "cache")
    arguments = ["--demonstrations", "MultiWOZ:val", "--frames", 16, "--set", "eval_episodes=2"]
    bench("train", "--algorithm", "WDQN", "--out", "run", *arguments).assert_success()
    assert runs.read_run(Path("run")).inputs["demonstrations"] == download.SHA256["val"]


def test_demo_trains_two_runs_and_writes_a_plot(bench):
    assert bench("demo", "--frames", 100).assert_success().count(" turns over ") == 2
    assert Path("runs/demo/race.png").read_bytes().startswith(b"\x89PNG")
