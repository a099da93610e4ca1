"""Finding the runs under a set of directories."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from dialog_bench import runs
from dialog_bench.config import files
from dialog_bench.sweeps import manifest


class OmittedRun(NamedTuple):
    """A run that is not part of the results."""

    name: str
    status: Literal["failed", "interrupted", "missing", "excluded"]
    detail: str


def collect_runs(directories: Iterable[Path]) -> tuple[list[runs.Run], list[OmittedRun]]:
    """Return the finished runs in or below `directories`, and the runs that cannot be reported."""
    directories = list(directories)
    for directory in directories:
        if not directory.is_dir():
            raise NotADirectoryError(f"{directory} is not a directory.")
    finished_runs: list[runs.Run] = []
    omitted_runs: list[OmittedRun] = []
    visited: set[Path] = set()

    def visit(directory: Path) -> None:
        if directory.resolve() in visited:
            return
        visited.add(directory.resolve())
        if (directory / manifest.MANIFEST_FILE).exists():
            visit_sweep(directory)
        elif (directory / files.RECORD_FILE).exists():
            finished_runs.append(runs.read_run(directory))
        elif runs.is_interrupted(directory):
            omitted_runs.append(OmittedRun(directory.name, "interrupted", f"Its checkpoint is {directory}."))
        else:
            for subdirectory in sorted(directory.glob("[!.]*/")):
                visit(subdirectory)

    def visit_sweep(directory: Path) -> None:
        run_names = dict.fromkeys(manifest.read_manifest(directory))
        for name in run_names:
            if (directory / name).exists():
                finished_runs.append(runs.read_run(directory / name))
            else:
                omitted_runs.append(_describe_unfinished_run(directory, name))
        requested = {path.resolve() for path in directories}
        for path in sorted(directory.glob("[!.]*/")):
            is_output = (path / files.RECORD_FILE).exists() or (path / manifest.MANIFEST_FILE).exists()
            if is_output and path.name not in run_names and path.resolve() not in requested:
                detail = f"It is not in the latest sweep in {directory}. Pass {path} to include it."
                omitted_runs.append(OmittedRun(path.name, "excluded", detail))

    for directory in directories:
        visit(directory)
    if not finished_runs:
        statuses = "".join(f" {run.name}: {run.status}." for run in omitted_runs[:10])
        raise ValueError(f"There is no finished run in {', '.join(map(str, directories))}.{statuses}")
    return finished_runs, omitted_runs


def _describe_unfinished_run(sweep_directory: Path, name: str) -> OmittedRun:
    log_path = manifest.get_failure_log_path(sweep_directory, name)
    if log_path.is_file():
        last_line = log_path.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
        return OmittedRun(name, "failed", last_line[:300])
    status: Literal["interrupted", "missing"] = (
        "interrupted" if (sweep_directory / manifest.INTERRUPTED_DIRECTORY / name).exists() else "missing"
    )
    return OmittedRun(name, status, "It is not finished. Run the sweep again.")
