"""Groups of runs that differ only in their seed, and their statistics."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from dialog_bench.config.assignments import format_assignments
from dialog_bench.runs import Run, list_differing_fields
from dialog_envs.core.state import Array
from dialog_envs.evaluation import compute_interval

_CONSECUTIVE_POINTS = 3


def get_series(run: Run, name: str) -> Array:
    """Return the values of `name` along the learning curve."""
    return np.array([point[name] for point in run.curve])


def find_threshold_index(success_rates: Sequence[float] | Array, target: float) -> float:
    """Return the first index of three consecutive rates of at least `target`, or infinity."""
    indices = range(len(success_rates) - _CONSECUTIVE_POINTS + 1)
    return next((i for i in indices if min(success_rates[i : i + _CONSECUTIVE_POINTS]) >= target), math.inf)


def count_frames_to_target(run: Run, target: float) -> float:
    """Return the frame count at `find_threshold_index`, or infinity."""
    index = find_threshold_index(get_series(run, "success_rate"), target)
    return index if math.isinf(index) else run.curve[int(index)]["frames"]


def compute_area(run: Run) -> float:
    """Return the mean success rate over training: the normalized area under the curve."""
    frames, success_rates = get_series(run, "frames"), get_series(run, "success_rate")
    return float(np.trapezoid(success_rates, frames) / frames[-1]) if frames[-1] else float(success_rates[-1])


def compute_version_id(run: Run) -> str:
    """Return a short hash of the source and library versions of `run`."""
    return "v" + hashlib.sha256(json.dumps(run.versions, sort_keys=True).encode()).hexdigest()[:7]


def compute_success_interval(success_rates: Array, dialog_count: int) -> tuple[float, float]:
    """Return the 95% interval of the mean of the seeds' `success_rates`, each measured on `dialog_count` dialogs.

    It spans the Clopper-Pearson interval of the pooled dialogs and Student's interval over seeds. The latter alone is
    too narrow when the seeds happen to agree more closely than their sampling error.
    """
    total = len(success_rates) * dialog_count
    successes = round(float(success_rates.mean()) * total)
    low = special.betaincinv(successes, total - successes + 1, 0.025) if successes > 0 else 0.0
    high = special.betaincinv(successes + 1, total - successes, 0.975) if successes < total else 1.0
    if len(success_rates) > 1:
        seed_low, seed_high = compute_interval(success_rates)
        low, high = min(low, seed_low), max(high, seed_high)
    return max(float(low), 0.0), min(float(high), 1.0)


@dataclass
class Group:
    """Runs that differ only in their seed."""

    runs: list[Run]
    version_suffix: str = ""  # distinguishes groups that differ only in their versions

    @property
    def env(self) -> str:
        return self.runs[0].spec.env

    @property
    def env_options(self) -> str:
        return format_assignments(self.runs[0].spec.env_options)

    @property
    def name(self) -> str:
        spec = self.runs[0].spec
        return " ".join(filter(None, [spec.preset, spec.reward, spec.label, self.version_suffix]))

    def get_final_values(self, metric: str) -> Array:
        """Return each seed's value of `metric` at the final checkpoint."""
        return np.array([run.final[metric] for run in self.runs], float)

    def compute_final_interval(self, metric: str) -> tuple[float, float]:
        """Return the 95% interval of the final mean, which covers the uncertainty over seeds and over dialogs."""
        values = self.get_final_values(metric)
        if len(values) == 1:
            return self.runs[0].intervals[metric]
        if metric == "success_rate":
            return compute_success_interval(values, self.runs[0].spec.eval_episodes)
        mean, (_, seed_high) = float(values.mean()), compute_interval(values)
        # Each seed is evaluated on its own dialogs, so the sampling errors add in quadrature.
        dialog_margins = [(high - low) / 2 for low, high in (run.intervals[metric] for run in self.runs)]
        margin = max(seed_high - mean, math.hypot(*dialog_margins) / len(values))
        return mean - margin, mean + margin

    def compute_mean_area(self) -> float:
        return float(np.mean([compute_area(run) for run in self.runs]))

    def compute_median_frames_to_target(self, target: float) -> float:
        return float(np.median([count_frames_to_target(run, target) for run in self.runs]))

    def compute_curve(self, metric: str) -> tuple[Array, Array, Array, Array]:
        """Return the frames, the mean over seeds, and the bounds of Student's 95% interval over seeds."""
        frames = get_series(self.runs[0], "frames")
        values = np.array([np.interp(frames, get_series(run, "frames"), get_series(run, metric)) for run in self.runs])
        if len(values) == 1:
            return frames, values[0], values[0], values[0]
        low, high = np.array([compute_interval(column) for column in values.T]).T
        return frames, values.mean(axis=0), low, high


def group_runs(runs: Iterable[Run], merge_versions: bool = False) -> list[Group]:
    """Return the groups in order of first appearance. A duplicate of a run is not a second sample, and is dropped.

    :param runs: finished runs. Runs with the same group name must have the same settings.
    :param merge_versions: whether runs of different source or library versions may share a group.
    """
    runs_by_key: dict[tuple[str, str, str], dict[int, Run]] = {}
    for run in runs:
        name, version_id = Group([run]).name, "" if merge_versions else compute_version_id(run)
        runs_by_seed = runs_by_key.setdefault((run.spec.env, name, version_id), {})
        if differing_fields := list_differing_fields(run, next(iter(runs_by_seed.values()), run)):
            raise ValueError(
                f"Runs of {name} on {run.spec.env} differ in {', '.join(differing_fields)}. "
                "Report them separately, or give them different labels."
            )
        if runs_by_seed.setdefault(run.spec.seed, run).versions != run.versions:
            raise ValueError(f"{run.spec.name} exists in two versions, so --merge-versions would count its seed twice.")
    version_counts = Counter((env, name) for env, name, _ in runs_by_key)
    return [
        Group(list(runs_by_seed.values()), f"({version_id})" if version_counts[env, name] > 1 else "")
        for (env, name, version_id), runs_by_seed in runs_by_key.items()
    ]
