"""A server process for tests: `launcher.py serve POLICY [--env ID]`."""

import argparse
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3]))

import dialog_envs
from dialog_envs import serving
from dialog_envs.core import jit


class DiagnosticManager:
    """Replies with its act format, turn count and process ID. Prints on each turn."""

    def __init__(self, policy, act_format="default"):
        self.act_format, self.turn_count = act_format, 0

    def predict(self, acts):
        print("output of print", flush=True)
        os.write(1, b"output of a C library\n")
        self.turn_count += 1
        return [[self.act_format, str(self.turn_count), str(os.getpid()), "none"], *acts]


class LoggingInput:
    def readline(self, size):
        print("event: read", file=sys.stderr)
        return sys.stdin.buffer.readline(size)


def log_compilation(*args, compile_function=jit.compile_function):
    print("event: compile", file=sys.stderr)
    return compile_function(*args)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["serve"])
    parser.add_argument("policy")
    parser.add_argument("--env", default="MultiWOZ-v0")
    parser.add_argument("--log-events", action="store_true")
    arguments = parser.parse_args()
    input_stream = sys.stdin.buffer
    if arguments.log_events:
        input_stream, jit.compile_function = LoggingInput(), log_compilation
    with serving.reserve_standard_output() as output_stream:
        manager_factory = serving.get_manager_factory(arguments.env)
        if arguments.policy == "diagnostic":
            policy, manager_factory = None, DiagnosticManager
        elif arguments.policy == "expert":
            policy = dialog_envs.expert(arguments.env)
        else:
            policy = dialog_envs.ExportedPolicy.load(arguments.policy)
        serving.serve_policy(policy, input_stream, output_stream, manager_factory=manager_factory)
    print(f"torch loaded: {'torch' in sys.modules}")


if __name__ == "__main__":
    main()
