"""Evaluate served policies and ConvLab's rule policy with ConvLab's rule user and evaluator.

Run this script in the ConvLab environment (Python 3.8 or later), with `convlab_client.py` in the same directory:

    python evaluate_policy.py 2 rule expert policy.safetensors --command /path/to/venv/bin/dialog-bench
"""

import argparse
import collections
import contextlib
import importlib
import random
import statistics
import sys

import numpy as np
from convlab_client import ServedPolicy

PACKAGE_NAMES = {2: "convlab2", 3: "convlab"}
MAX_TURNS = 40  # the limit of ConvLab's Analyzer
METRIC_NAMES = ("success", "book_rate", "inform_f1", "user_turns")


def run_dialog(session, seed):
    """Return the metrics of one dialog. A metric that does not apply to its goal is None."""
    random.seed(seed)
    np.random.seed(seed)
    session.init_session()
    system_acts, is_terminated, turn_count = [], False, 0
    while not is_terminated and turn_count < MAX_TURNS:
        system_acts, _, is_terminated, _ = session.next_turn(system_acts)
        turn_count += 1
    return {
        "success": session.evaluator.task_success(),
        "book_rate": session.evaluator.book_rate(),
        "inform_f1": session.evaluator.inform_F1()[2],
        "user_turns": turn_count,
    }


def evaluate_session(session, seeds):
    """Return the metrics of each dialog, and the count of each exception. A dialog that raises is a failure."""
    results, exception_counts = [], collections.Counter()
    for seed in seeds:
        try:
            results.append(run_dialog(session, seed))
        except Exception as error:
            results.append({"success": 0})
            exception_counts[repr(error)] += 1
    return results, exception_counts


def format_mean(results, metric_name):
    values = [result[metric_name] for result in results if result.get(metric_name) is not None]
    return f"{statistics.fmean(values):.3f}" if values else "n/a"


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("version", type=int, choices=PACKAGE_NAMES, help="the major version of ConvLab")
    parser.add_argument("policies", nargs="+", help="'rule' for ConvLab's rule policy, or a POLICY to serve")
    parser.add_argument("--command", default="dialog-bench", help="the path of the dialog-bench executable")
    parser.add_argument("--env", help="the ID of the env that the served policies were trained on")
    parser.add_argument("--dialogs", type=int, default=1000, help="the number of dialogs for each policy")
    parser.add_argument("--seed", type=int, default=0, help="dialog i uses seed + i, so all policies get equal goals")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    package_name = PACKAGE_NAMES[arguments.version]
    agents = importlib.import_module(f"{package_name}.dialog_agent")
    trackers = importlib.import_module(f"{package_name}.dst.rule.multiwoz")
    rule_policies = importlib.import_module(f"{package_name}.policy.rule.multiwoz")
    evaluators = importlib.import_module(f"{package_name}.evaluator.multiwoz_eval")
    user_agent = agents.PipelineAgent(None, None, rule_policies.RulePolicy(character="usr"), None, "user")

    print("| Policy | Success | Book rate | Inform F1 | User turns | Crashes |\n" + "| --- " * 6 + "|")
    for policy_name in arguments.policies:
        with contextlib.ExitStack() as stack:
            if policy_name == "rule":
                policy = rule_policies.RulePolicy()
            else:
                policy = stack.enter_context(ServedPolicy(policy_name, arguments.command, arguments.env))
            system_agent = agents.PipelineAgent(None, trackers.RuleDST(), policy, None, "sys")
            session = agents.BiSession(system_agent, user_agent, None, evaluators.MultiWozEvaluator())
            seeds = range(arguments.seed, arguments.seed + arguments.dialogs)
            results, exception_counts = evaluate_session(session, seeds)
        means = " | ".join(format_mean(results, metric_name) for metric_name in METRIC_NAMES)
        print(f"| {policy_name} | {means} | {sum(exception_counts.values())} |", flush=True)
        for message, count in exception_counts.most_common(3):
            print(f"{policy_name}: {count} dialogs raised {message}", file=sys.stderr)


if __name__ == "__main__":
    main()
