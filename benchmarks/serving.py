"""Wall-clock round trip of a served turn through a pipe, against an echo process in the same run.

python benchmarks/serving.py [POLICY.safetensors]

Without an argument, the script trains and exports the default presets of both MultiWOZ tasks first.
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import gymnasium as gym
import numpy as np

from dialog_envs import ExportedPolicy
from dialog_envs.serving.convlab_client import ServedPolicy

DIALOG_COUNT = 10_000
SERVER_SOURCE = """
import sys
from dialog_envs import ExportedPolicy, serving
with serving.reserve_standard_output() as output_stream:
    policy = ExportedPolicy.load(sys.argv[-1])
    manager_factory = serving.get_manager_factory(policy.env_id)
    serving.serve_policy(policy, sys.stdin.buffer, output_stream, manager_factory=manager_factory)
"""
ECHO_SOURCE = """
import sys
for line in sys.stdin.buffer:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
"""

type Dialog = list[list[list[str]]]  # the acts of each user turn


def record_dialogs(policy: ExportedPolicy) -> list[Dialog]:
    """Return the user turns of `DIALOG_COUNT` simulated dialogs with `policy`."""
    env = gym.make(policy.env_id).unwrapped
    dialogs = []
    for seed in range(DIALOG_COUNT):
        observation, _ = env.reset(seed=seed)
        terminated = False
        while not terminated:
            observation, _, terminated, _, _ = env.step(policy.predict(observation)[0])
        dialogs.append([turn.acts for turn in env.transcript() if turn.speaker == "user"])
    return dialogs


def generate_requests(dialogs: list[Dialog], open_count: int) -> Iterator[dict]:
    """Yield the requests of `dialogs`, interleaving the turns of `open_count` dialogs at a time."""
    for first_index in range(0, len(dialogs), open_count):
        group = {str(index): turns for index, turns in enumerate(dialogs[first_index : first_index + open_count])}
        yield from ({"op": "start", "dialog": dialog_id} for dialog_id in group)
        for turn_index in range(max(map(len, group.values()))):
            for dialog_id, turns in group.items():
                if turn_index < len(turns):
                    yield {"op": "turn", "dialog": dialog_id, "acts": turns[turn_index]}
        yield from ({"op": "end", "dialog": dialog_id} for dialog_id in group)


def measure_pipe(command: list[str], requests: Iterator[dict]) -> list[float]:
    """Return the seconds of each turn request, including JSON encoding and decoding."""
    durations = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for request in requests:
            start_time = time.perf_counter()
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            reply = json.loads(process.stdout.readline())
            if request["op"] == "turn":
                durations.append(time.perf_counter() - start_time)
            if "error" in reply:
                raise RuntimeError(f"Request {request} failed: {reply}.")
    return durations


def measure_client(policy_path: str, dialogs: list[Dialog]) -> list[float]:
    """Return the seconds of each `ServedPolicy.predict`. The first call of a dialog includes its start request."""
    durations = []
    with ServedPolicy(policy_path, [sys.executable, "-c", SERVER_SOURCE], act_format="convlab2") as client:
        for turns in dialogs:
            client.init_session()
            for acts in turns:
                start_time = time.perf_counter()
                client.predict({"user_action": acts})
                durations.append(time.perf_counter() - start_time)
    return durations


@contextlib.contextmanager
def train_default_policy(env_id: str) -> Iterator[str]:
    """Yield the path of a temporary export of the default preset."""
    with tempfile.TemporaryDirectory() as directory:
        run_directory, policy_path = Path(directory, "run"), Path(directory, "policy.safetensors")
        for arguments in (["train", "--env", env_id, "--out", run_directory], ["export", run_directory, policy_path]):
            subprocess.run([sys.executable, "-m", "dialog_bench.cli", *arguments], check=True, stdout=sys.stderr)
        yield str(policy_path)


def print_latencies(policy_context: contextlib.AbstractContextManager[str]) -> None:
    with policy_context as policy_path:
        policy = ExportedPolicy.load(policy_path)
        dialogs = record_dialogs(policy)
        server_command = [sys.executable, "-c", SERVER_SOURCE, policy_path]
        durations = {
            "Echo process": measure_pipe([sys.executable, "-c", ECHO_SOURCE], generate_requests(dialogs, 1)),
            "Server, 1 open dialog": measure_pipe(server_command, generate_requests(dialogs, 1)),
            f"Server, {DIALOG_COUNT:,} open dialogs": measure_pipe(
                server_command, generate_requests(dialogs, DIALOG_COUNT)
            ),
            "`ServedPolicy.predict`": measure_client(policy_path, dialogs),
        }
    for name, seconds in durations.items():
        median, percentile_99 = np.percentile(seconds, [50, 99]) * 1000
        print(f"| {policy.env_id} | {name} | {len(seconds):,} | {median:.3f} ms | {percentile_99:.3f} ms |")


def main() -> None:
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # for the subprocesses, as dialog-bench does
    print("| Env | Round trip | Turns | Median | 99th percentile |\n" + "| --- " * 5 + "|")
    trained_policies = map(train_default_policy, ["MultiWOZ-v0", "MultiWOZSchema-v0"])
    for policy_context in [contextlib.nullcontext(sys.argv[1])] if sys.argv[1:] else trained_policies:
        print_latencies(policy_context)


if __name__ == "__main__":
    main()
