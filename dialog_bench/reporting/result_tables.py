"""The tables of a report."""

import math
from collections import Counter
from collections.abc import Sequence

from dialog_bench.config.assignments import format_assignments
from dialog_bench.reporting import summary
from dialog_bench.reporting.collection import OmittedRun
from dialog_bench.reporting.summary import Group
from dialog_bench.reporting.tables import Table
from dialog_bench.runs import MAIN_METRICS

_CSV_DIGITS = 4


def format_frames(frames: float) -> str:
    """Return a frame count, in thousands from 10,000."""
    return "not reached" if math.isinf(frames) else f"{frames / 1000:,.0f}k" if frames >= 10_000 else f"{frames:,.0f}"


def _round_estimate(group: Group, metric: str, digits: int) -> tuple[float, float, float]:
    """Return the mean and its interval. The bounds are rounded outward, so that rounding never narrows it."""
    scale, (low, high) = 10**digits, group.compute_final_interval(metric)
    if math.isfinite((high - low) * scale):
        low, high = math.floor(round(low * scale, 6)) / scale, math.ceil(round(high * scale, 6)) / scale
    return round(float(group.get_final_values(metric).mean()), digits), low, high


def format_estimate(group: Group, metric: str, digits: int) -> str:
    """Return the final value of `metric` as `mean [low, high]`."""
    mean, low, high = _round_estimate(group, metric, digits)
    return f"{mean:.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"


def _format_version_ids(group: Group) -> str:
    return " ".join(dict.fromkeys(map(summary.compute_version_id, group.runs)))


def build_results_table(groups: Sequence[Group], target: float, show_versions: bool = False) -> Table:
    """Return one row per group. The column of env options appears if any group has one."""
    columns: dict[str, list[str]] = {
        "Env": [group.env for group in groups],
        "Run": [group.name for group in groups],
        "Env options": [group.env_options for group in groups],
        "Version": [_format_version_ids(group) if show_versions else "" for group in groups],
        "Seeds": [str(len(group.runs)) for group in groups],
        "Frames": [format_frames(group.get_final_values("frames").max()) for group in groups],
        "Success": [format_estimate(group, "success_rate", 3) for group in groups],
        "Return": [format_estimate(group, "mean_return", 2) for group in groups],
        "Turns": [format_estimate(group, "mean_turns", 2) for group in groups],
        "Area": [f"{group.compute_mean_area():.3f}" for group in groups],
        f"Frames to {target:g}": [format_frames(group.compute_median_frames_to_target(target)) for group in groups],
    }
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    return Table(list(columns), [list(row) for row in zip(*columns.values(), strict=True)])


def build_note_tables(groups: Sequence[Group], omitted_runs: Sequence[OmittedRun]) -> dict[str, Table]:
    """Return, by title, a table of the omitted runs if there are any, and one of the versions if there are several."""
    tables = {}
    if omitted_runs:
        tables["Runs that are not in the results"] = Table(["Run", "Status", "Detail"], list(map(list, omitted_runs)))
    runs = [run for group in groups for run in group.runs]
    run_counts = Counter(map(summary.compute_version_id, runs))
    if len(run_counts) > 1:
        versions = {summary.compute_version_id(run): run.versions for run in runs}
        names = {name: None for entry in versions.values() for name in entry}
        differing_names = [name for name in names if len({entry.get(name) for entry in versions.values()}) > 1]
        differences = {
            version_id: format_assignments({name: entry.get(name, "unrecorded") for name in differing_names})
            for version_id, entry in versions.items()
        }
        rows = [[version_id, count, differences[version_id]] for version_id, count in run_counts.items()]
        tables["The runs are from different versions"] = Table(["Version", "Runs", "Differences"], rows)
    return tables


def _build_csv_table(records: list[dict[str, object]], omitted_runs: Sequence[OmittedRun]) -> Table:
    records = [record | {"status": "finished"} for record in records]
    records += [{"run": run.name, "status": run.status} for run in omitted_runs]
    trailing_names = ["env_options", "version", "status"]
    header = [*{name: None for record in records for name in record if name not in trailing_names}, *trailing_names]
    return Table(header, [[record.get(name, "") for name in header] for record in records])


def build_group_csv_table(groups: Sequence[Group], omitted_runs: Sequence[OmittedRun], target: float) -> Table:
    """Return unformatted numbers: one row per group, and one per omitted run."""
    records = []
    for group in groups:
        record: dict[str, object] = {"env": group.env, "run": group.name, "seeds": len(group.runs)}
        for metric in MAIN_METRICS:
            names = metric, f"{metric}_low", f"{metric}_high"
            record.update(zip(names, _round_estimate(group, metric, _CSV_DIGITS), strict=True))
        record["area"] = round(group.compute_mean_area(), _CSV_DIGITS)
        record[f"frames_to_{target:g}"] = group.compute_median_frames_to_target(target)
        records.append(record | {"env_options": group.env_options, "version": _format_version_ids(group)})
    return _build_csv_table(records, omitted_runs)


def build_seed_csv_table(groups: Sequence[Group], omitted_runs: Sequence[OmittedRun], target: float) -> Table:
    """Return unformatted numbers: one row per run. CPU times are left out, because they are not reproducible."""
    records = []
    for group in groups:
        for run in group.runs:
            values = {name: value for name, value in run.final.items() if name != "seconds"}
            values["area"] = summary.compute_area(run)
            values[f"frames_to_{target:g}"] = summary.count_frames_to_target(run, target)
            record: dict[str, object] = {"env": group.env, "run": group.name, "seed": run.spec.seed}
            record.update((name, round(value, _CSV_DIGITS)) for name, value in values.items())
            records.append(record | {"env_options": group.env_options, "version": summary.compute_version_id(run)})
    return _build_csv_table(records, omitted_runs)
