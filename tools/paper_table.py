"""Print Table 1 of Hou et al. (2021) beside our runs of it, in the paper's units, and test the paper's rankings.

python tools/paper_table.py runs/paper [runs/paper-grounded]
"""

import sys
from pathlib import Path

import numpy as np
from scipy import stats

from dialog_bench.reporting import collection, result_tables, summary
from dialog_bench.reporting.summary import Group
from dialog_bench.reporting.tables import Table

PAPER = {  # success rate, reward score, average turns
    "DQN Vanilla": (0.843, 55.18, 8.02),
    "DQN OffGAN": (0.964, 71.87, 5.86),
    "DQN SeqAvg": (0.981, 74.21, 5.57),
    "DQN SeqPrd": (0.990, 75.43, 5.40),
    "WDQN Vanilla": (0.678, 32.53, 10.84),
    "WDQN OffGAN": (0.760, 43.88, 9.33),
    "WDQN SeqAvg": (0.798, 40.01, 8.79),
    "WDQN SeqPrd": (0.960, 71.05, 6.09),
    "BC-PPO AIRL": (0.793, 50.63, 10.14),
    "BC-PPO GAIL": (0.832, 51.65, 10.01),
    "BC-PPO Vanilla": (0.861, 56.93, 8.30),
    "BC-PPO OffGAN": (0.860, 56.96, 8.20),
    "BC-PPO SeqPrd": (0.806, 49.86, 9.34),
    "BC-PPO SeqAvg": (0.879, 59.04, 8.07),
}
CLAIMS = [  # (better, worse), from the paper's sections 4.3 and 4.4
    *(
        (f"{learner} {reward}", f"{learner} Vanilla")
        for learner in ("DQN", "WDQN")
        for reward in ("OffGAN", "SeqAvg", "SeqPrd")
    ),
    *((f"{learner} SeqPrd", f"{learner} {other}") for learner in ("DQN", "WDQN") for other in ("OffGAN", "SeqAvg")),
    ("WDQN Vanilla", "DQN Vanilla"),
    *(("BC-PPO SeqAvg", f"BC-PPO {other}") for other in ("Vanilla", "OffGAN", "SeqPrd", "AIRL", "GAIL")),
    ("BC-PPO Vanilla", "BC-PPO AIRL"),
]


def format_row(group: Group, rank: int, include_paper: bool) -> list[str]:
    success = group.get_final_values("success_rate").mean()
    score, turns = (
        group.get_final_values("mean_return").mean() + 1,
        group.get_final_values("mean_turns").mean() + 1,
    )  # the paper's units
    cells = [f"{success:.3f}", f"{score:.2f}", f"{turns:.2f}"]
    if include_paper:
        cells = [
            f"{measured} ({published:.{digits}f})"
            for measured, published, digits in zip(cells, PAPER[group.name], (3, 2, 2), strict=True)
        ]
        cells[0] += " BELOW" * bool(success < PAPER[group.name][0])
    frames = (
        result_tables.format_frames(value)
        for value in (group.get_final_values("frames").max(), group.compute_median_frames_to_target(0.95))
    )
    return [
        group.name,
        *cells,
        f"{group.get_final_values('truthful_success_rate').mean():.3f}",
        *frames,
        f"{group.compute_mean_area():.3f}",
        str(rank),
    ]


def compare_areas(better: Group, worse: Group) -> str:
    """Apply Welch's test on the areas under the curves."""
    better_areas, worse_areas = ([summary.compute_area(run) for run in group.runs] for group in (better, worse))
    gap = np.mean(better_areas) - np.mean(worse_areas)
    is_significant = stats.ttest_ind(better_areas, worse_areas, equal_var=False).pvalue < 0.05
    return f"{'unclear' if not is_significant else 'holds' if gap > 0 else 'reversed'} ({gap:+.3f})"


def main() -> None:
    finished_runs, omitted_runs = collection.collect_runs([Path(directory) for directory in sys.argv[1:]])
    if omitted_runs:
        sys.exit(f"{len(omitted_runs)} runs are not finished, such as {omitted_runs[0].name}.")
    by_env: dict[str, dict[str, Group]] = {}
    for group in summary.group_runs(finished_runs):
        by_env.setdefault(group.env, {})[group.name] = group
    for env, groups in by_env.items():
        rows = []
        for name in PAPER:
            same_algorithm = [other for other in groups.values() if other.name.split()[0] == name.split()[0]]
            rank = 1 + sum(other.compute_mean_area() > groups[name].compute_mean_area() for other in same_algorithm)
            rows.append(format_row(groups[name], rank, include_paper=env == "MultiWOZConvLab-v0"))
        header = ["Run", "Success", "Score", "Turns", "Truthful", "Frames", "Frames to 0.95", "Area", "Rank"]
        print(f"{env}\n\n{Table(header, rows).to_markdown()}")
    rows = [
        [f"{better} beats {worse}", *(compare_areas(groups[better], groups[worse]) for groups in by_env.values())]
        for better, worse in CLAIMS
    ]
    print(Table(["The paper finds", *by_env], rows).to_markdown())


if __name__ == "__main__":
    main()
