"""The expert, and any trained policies, on generated scenes and on the held-out real ones.

python benchmarks/guesswhat_scenes.py SCENES.jsonl [RUN_DIRECTORY ...]
"""

import argparse
from pathlib import Path

import numpy as np

import dialog_envs
from dialog_bench import algorithms, runs
from dialog_bench.reporting.summary import group_runs

DIALOGS = 20_000
EXPERT_CASES = [
    ("GuessWhat-v0", {"answer_noise": 0}),
    ("GuessWhat-v0", {}),
    ("GuessWhatNonCoop-v0", {}),
    ("GuessWhatNonCoop-v0", {"objective": "mixed"}),
]


def print_row(name: str, env_id: str, options: dict, policies: list, scenes: dict[str, dict]) -> None:
    """Print means over `policies`, with their range if there are several."""
    cells = []
    for metric in ("object_error_cooperative", "cooperation_error"):
        for scene_options in scenes.values():
            accuracies = [
                1 - dialog_envs.evaluate(each, env_id, DIALOGS, **options, **scene_options)[metric] for each in policies
            ]
            spread = f" ({min(accuracies):.3f}–{max(accuracies):.3f})" if len(accuracies) > 1 else ""
            cells.append(
                ""
                if metric == "cooperation_error" and "NonCoop" not in env_id
                else f"{np.mean(accuracies):.3f}{spread}"
            )
    print(
        f"| {name} | {env_id} |",
        ", ".join(f"{key}={value}" for key, value in options.items()),
        "|",
        " | ".join(cells),
        "|",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path)
    parser.add_argument("runs", type=Path, nargs="*")
    arguments = parser.parse_args()
    algorithms.use_one_thread()
    scenes = {"generated": {}, "real": {"scenes": arguments.scenes, "split": "test"}}
    for name, scene_options in scenes.items():
        result = dialog_envs.evaluate(dialog_envs.expert("GuessWhat-v0"), "GuessWhat-v0", DIALOGS, **scene_options)
        print(f"{name}: {result['objects']:.2f} objects, chance rate {result['chance_rate']:.3f}")
    print("\n| Policy | Env | Options | Object, generated | Object, real | Verdict, generated | Verdict, real |")
    print("| --- " * 7 + "|")
    for env_id, options in EXPERT_CASES:
        print_row("expert", env_id, options, [dialog_envs.expert(env_id, **options)], scenes)
    records = [runs.read_run(directory) for directory in arguments.runs]
    directories = {run.spec.name: directory for run, directory in zip(records, arguments.runs, strict=True)}
    for group in group_runs(records):
        models = [runs.load_model(directories[run.spec.name]) for run in group.runs]
        print_row(group.name, group.env, group.runs[0].spec.env_options, models, scenes)


if __name__ == "__main__":
    main()
