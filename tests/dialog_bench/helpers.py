"""Shared arguments and functions of the `dialog-bench` tests."""

import itertools
import json
import signal
import sys
from typing import NamedTuple

from dialog_bench import cli

SMALL_PPO = ["--set", "n_envs=2", "--set", "n_steps=8", "--set", "batch_size=16", "--set", "eval_episodes=5"]
SHORT_TRAINING = ["train", "--frames", 16, *SMALL_PPO]
SMALL_SWEEP = """
envs = ["MultiWOZ-v0"]
algorithms = ["PPO"]
seeds = {seeds}
frames = {frames}
n_envs = 2
eval_episodes = 5
env_options = {{ patience = 3 }}
settings = {{ n_steps = 8, batch_size = 16 }}
"""


class CommandResult(NamedTuple):
    exit_code: int
    output: str  # stdout and stderr

    def assert_success(self):
        assert self.exit_code == 0, self.output
        return self.output

    def assert_error(self, message):
        assert self.exit_code == 1, self.output
        assert message in self.output.strip().splitlines()[-1]

    def parse_json(self):
        return json.loads(self.assert_success())


def run_main(monkeypatch, *arguments):
    """Run the console script's function in this process, and return the argument of its `SystemExit`."""
    monkeypatch.setattr("dialog_bench.algorithms.use_one_thread", lambda: None)  # other tests share this process
    monkeypatch.setattr(sys, "argv", ["dialog-bench", *map(str, arguments)])
    try:
        cli.main()
    except SystemExit as exit_exception:
        return exit_exception.code or 0
    raise AssertionError("main() did not exit")


def run_jobs_inline(jobs, worker_count):
    """Replaces `run_local_jobs` in tests that need no worker process."""
    from dialog_bench.sweeps import workers

    return ((job.spec, workers.run_job(job)) for job in jobs)


def write_sweep_file(directory, seeds, frames=16):
    (directory / "sweep.toml").write_text(SMALL_SWEEP.format(seeds=seeds, frames=frames), encoding="utf-8")


def edit_record(run_directory, edit):
    path = run_directory / "run.json"
    record = json.loads(path.read_text(encoding="utf-8"))
    edit(record)
    path.write_text(json.dumps(record), encoding="utf-8")


def raise_signal_on_call(monkeypatch, owner, name, call_number, signal_number=signal.SIGINT):
    """Send this process a signal before the `call_number`-th call of `owner.name`."""
    function, counter = getattr(owner, name), itertools.count(1)

    def call_function(*args, **kwargs):
        if next(counter) == call_number:
            signal.raise_signal(signal_number)
        return function(*args, **kwargs)

    monkeypatch.setattr(owner, name, call_function)


def read_tree(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_bytes() for path in directory.rglob("*") if path.is_file()
    }


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())
