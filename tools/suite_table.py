"""Print each algorithm's final return on each task, beside the random policy and the expert.

python tools/suite_table.py runs/suite
"""

import sys
from pathlib import Path

import dialog_envs
from dialog_bench.reporting import collection, result_tables, summary
from dialog_bench.reporting.tables import Table

EPISODES = 5000


def main() -> None:
    groups = summary.group_runs(collection.collect_runs([Path(sys.argv[1])])[0])
    envs = list(dict.fromkeys(group.env for group in groups))
    rows, random_upper_bounds = {"Random": [], "Expert": []}, {}
    for env in envs:
        for name, policy in (("Random", dialog_envs.random_policy(env, seed=0)), ("Expert", dialog_envs.expert(env))):
            result = dialog_envs.evaluate(policy, env, EPISODES)
            low, high = result.intervals["mean_return"]
            rows[name].append(f"{result.mean_return:.2f} [{low:.2f}, {high:.2f}]")
            random_upper_bounds.setdefault(env, high)
    for group in groups:
        marker = "" if group.compute_final_interval("mean_return")[0] > random_upper_bounds[group.env] else " ✗"
        frames, seconds = group.get_final_values("frames").max(), group.get_final_values("seconds").max()
        cost = f"{result_tables.format_frames(frames)}, {seconds:.0f} s"
        rows.setdefault(group.runs[0].spec.preset, []).append(
            f"{result_tables.format_estimate(group, 'mean_return', 2)}{marker} ({cost})"
        )
    print(Table(["Policy", *envs], [[name, *cells] for name, cells in rows.items()]).to_markdown())


if __name__ == "__main__":
    main()
