"""Sweeps in real worker processes and on Ray."""

import contextlib
import multiprocessing
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from dialog_bench import runs
from dialog_bench.config import input_files
from dialog_bench.sweeps import workers
from dialog_bench.training.resolution import resolve_spec
from tests.dialog_bench.helpers import run_jobs_inline, write_sweep_file

TIMEOUT_SECONDS = 240
SWEEP = """
envs = ["MultiWOZ-v0"]
algorithms = ["BC-PPO"]
rewards = ["Vanilla", "SeqPrd"]
seeds = 2
frames = 4096
eval_every = 2048
eval_episodes = 40
cloning_epochs = 1
demonstrations = "expert.safetensors"
"""


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def start_sweep(*arguments):
    """Run `dialog-bench sweep` in its own process group, with temporary files in `scratch`."""
    Path("scratch").mkdir()
    command = [sys.executable, "-m", "dialog_bench.cli", "sweep", "sweep.toml", "--out", "out", *arguments]
    environment = os.environ | {"TMPDIR": str(Path("scratch").absolute())}
    with subprocess.Popen(command, env=environment, start_new_session=True) as driver:
        try:
            yield driver
        finally:
            driver.kill()  # the workers exit with their driver


def read_report_tables(bench, directory):
    bench("report", directory, "--out", "report", "--overwrite").assert_success()
    return [Path("report", name).read_text() for name in ("results.md", "seeds.csv")]


@pytest.fixture
def expected_tables(bench, demonstrations_path, monkeypatch):
    """Writes `sweep.toml`, and returns the report of running it in this process."""
    Path("sweep.toml").write_text(SWEEP)
    shutil.copy(demonstrations_path, "expert.safetensors")
    with monkeypatch.context() as patch:
        patch.setattr(workers, "run_local_jobs", run_jobs_inline)
        bench("sweep", "sweep.toml", "--out", "expected").assert_success()
    return read_report_tables(bench, "expected")


def test_running_sweep_locks_its_directory_and_resumes_after_sigkill(bench, expected_tables):
    with start_sweep("--workers=1") as driver:
        wait_until(lambda: Path("out/sweep.json").exists() or driver.poll() is not None)
        bench("sweep", "sweep.toml", "--out", "out").assert_error("in use by another sweep")
        wait_until(lambda: any(Path("out").glob("M*/run.json")) or driver.poll() is not None)
    modification_times = {path: path.stat().st_mtime_ns for path in Path("out").glob("M*/run.json")}
    assert 0 < len(modification_times) < 4
    assert "not finished" in bench("report", "out", "--out", "partial").assert_success()

    bench("sweep", "sweep.toml", "--out", "out", "--workers", 2).assert_success()
    assert {path: path.stat().st_mtime_ns for path in modification_times} == modification_times
    assert read_report_tables(bench, "out") == expected_tables


def assert_only_a_checkpoint_exists():
    (checkpoint,) = Path("out/interrupted").iterdir()
    assert runs.read_run(checkpoint, allow_interrupted=True).final["frames"] > 0
    assert callable(runs.load_model(checkpoint).predict)
    assert not [*Path("out").rglob("run.json"), *Path("out").glob("failed/*")]


@pytest.mark.parametrize(("send_signal", "signal_number"), [(os.kill, signal.SIGINT), (os.killpg, signal.SIGTERM)])
def test_signal_saves_a_checkpoint_of_the_run_in_progress(bench, tmp_path, send_signal, signal_number):
    write_sweep_file(tmp_path, [0, 1], frames=10**9)
    with start_sweep("--workers=1", "--tensorboard") as driver:
        wait_until(lambda: any(b"train/" in path.read_bytes() for path in Path("scratch").rglob("events.*")))
        send_signal(driver.pid, signal_number)
        assert driver.wait(TIMEOUT_SECONDS) == 128 + signal_number
    assert_only_a_checkpoint_exists()


def test_failed_job_or_killed_worker_does_not_affect_other_jobs(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    specs = [
        resolve_spec("MultiWOZ-v0", batch_size=1),
        resolve_spec("MultiWOZ-v0", frames=10**9),
        resolve_spec("MultiWOZ-v0", frames=10, eval_episodes=2),
    ]
    other_processes, poll = set(multiprocessing.active_children()), workers.concurrent.futures.wait

    def kill_training_worker_and_poll(*args):
        if any(tmp_path.rglob("events.*")):
            (worker,) = set(multiprocessing.active_children()) - other_processes
            worker.kill()
            shutil.rmtree(next(tmp_path.rglob("tensorboard")))
        return poll(*args)

    monkeypatch.setattr(workers.concurrent.futures, "wait", kill_training_worker_and_poll)
    jobs = [workers.Job(spec, {}, tensorboard=spec is specs[1]) for spec in specs]
    failed, killed, finished = (result for _, result in workers.run_local_jobs(jobs, 1))
    assert "batch_size" in failed
    assert "was killed" in killed
    assert "run.json" in finished


@pytest.fixture
def ray_cluster(monkeypatch):
    """The address of a Ray head node that has its own working directory and uses only the loopback interface."""
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # loopback only, on Linux too
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_AUTH_MODE", "token")
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    pytest.importorskip("ray")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # short enough for Ray's socket paths
        # Without this file, Ray asks cloud metadata servers where it runs, even with usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
        monkeypatch.setenv("HOME", home)
        options = [f"--port={port}", "--num-cpus=1", "--include-dashboard=false", f"--temp-dir={home}", "--block"]
        start = [Path(sys.executable).with_name("ray"), "start", "--head", *options]
        pipes = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | {"PYTHONUNBUFFERED": "1"}}
        with subprocess.Popen(start, cwd=home, **pipes) as head:
            try:
                assert any("Ray runtime started" in line for line in head.stdout)
                yield f"127.0.0.1:{port}"
            finally:
                head.terminate()


def test_ray_gives_the_same_tables_and_saves_a_checkpoint_on_a_signal(bench, expected_tables, request, monkeypatch):
    """Both checks share one cluster, because a Ray client keeps its first authentication token."""
    contents = {"demonstrations": {"expert.safetensors": Path("expert.safetensors").read_bytes()}}
    poll = workers.concurrent.futures.wait

    def remove_file_and_return_contents(spec):  # a worker that read the driver's file would fail
        Path("expert.safetensors").unlink(missing_ok=True)
        return contents

    def send_signal_during_training_and_poll(*args):
        if any(b"train/" in path.read_bytes() for path in Path(scratch).glob("*/run/tensorboard/*/events.*")):
            monkeypatch.setattr(workers.concurrent.futures, "wait", poll)
            signal.raise_signal(signal.SIGTERM)
        return poll(*args)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        monkeypatch.setenv("TMPDIR", scratch)  # Ray's workers inherit it
        address = request.getfixturevalue("ray_cluster")
        with monkeypatch.context() as patch:
            patch.setattr(input_files, "read_inputs", remove_file_and_return_contents)
            bench("sweep", "sweep.toml", "--out", "ray", "--ray", address).assert_success()
        assert read_report_tables(bench, "ray") == expected_tables

        monkeypatch.setattr(workers.concurrent.futures, "wait", send_signal_during_training_and_poll)
        write_sweep_file(Path(), [0, 1], frames=10**9)
        assert bench("sweep", "sweep.toml", "--out", "out", "--ray", address, "--tensorboard").exit_code == 143
    assert_only_a_checkpoint_exists()
