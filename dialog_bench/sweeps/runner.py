"""Running or resuming a sweep in one directory."""

import contextlib
import dataclasses
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import filelock
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from dialog_bench import runs
from dialog_bench.config import files, input_files
from dialog_bench.config.spec import RunSpec
from dialog_bench.sweeps import manifest, workers
from dialog_common import atomic_files

type OutdatedAction = Literal["error", "retrain", "keep"]


def run_sweep(
    specs: Sequence[RunSpec],
    directory: Path,
    worker_count: int | None = None,
    ray_address: str | None = None,
    tensorboard: bool = False,
    outdated: OutdatedAction = "error",
) -> list[str]:
    """Train the runs that `directory` lacks, and return the names of those that did not finish.

    :param specs: all runs of the sweep.
    :param directory: the sweep directory, which is locked during the call.
    :param worker_count: the number of local processes. The default is the number of CPUs that this process may use.
    :param ray_address: the Ray cluster to use instead of local processes.
    :param tensorboard: whether to write TensorBoard logs.
    :param outdated: what to do with finished runs of other source or library versions.
    """
    directory.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(directory / manifest.LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise BlockingIOError(f"{directory} is in use by another sweep. Wait for it, or pass another --out.") from None
    with lock:
        _handle_outdated_runs(_read_finished_runs(specs, directory), directory, outdated)
        manifest.write_manifest(directory, [spec.name for spec in specs])
        pending_specs = [spec for spec in specs if not (directory / spec.name).exists()]
        if pending_specs:
            jobs = (workers.Job(spec, input_files.read_inputs(spec), tensorboard) for spec in pending_specs)
            if ray_address:
                results = workers.run_ray_jobs(jobs, ray_address)
            else:
                worker_count = min(worker_count or os.process_cpu_count() or 1, len(pending_specs))
                results = workers.run_local_jobs(jobs, worker_count)
            progress = Progress("Runs", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
            with contextlib.closing(results), progress:
                task_id = progress.add_task("", total=len(specs), completed=len(specs) - len(pending_specs))
                for spec, result in results:
                    status = _store_result(result, directory, spec.name)
                    progress.console.print(f"{spec.name}: {status}", markup=False, highlight=False, soft_wrap=True)
                    progress.advance(task_id)
        return [spec.name for spec in specs if not (directory / spec.name).exists()]


def _read_finished_runs(specs: Sequence[RunSpec], directory: Path) -> list[runs.Run]:
    """Raise if a finished run has other settings or input files than its spec."""
    finished_runs = []
    for spec in specs:
        if (run_directory := directory / spec.name).exists():
            run = runs.read_run(run_directory)
            expected = dataclasses.replace(run, spec=spec, inputs=input_files.compute_input_checksums(spec))
            if names := runs.list_differing_fields(run, expected) + ["seed"] * (run.spec.seed != spec.seed):
                raise ValueError(
                    f"{run_directory} was trained with other {', '.join(names)}. "
                    "Use another --out or label, or move that run."
                )
            finished_runs.append(run)
    return finished_runs


def _handle_outdated_runs(finished_runs: Sequence[runs.Run], directory: Path, action: OutdatedAction) -> None:
    outdated_runs = [run for run in finished_runs if run.versions != runs.get_versions()]
    if not outdated_runs:
        return
    archive_directory = directory / manifest.OUTDATED_DIRECTORY
    message = (
        f"{len(outdated_runs)} finished runs in {directory} are from other versions. {outdated_runs[0].spec.name} has "
        f"{runs.format_version_changes(outdated_runs[0].versions, runs.get_versions())}."
    )
    if action == "error":
        raise ValueError(
            f"{message} Pass --outdated retrain to move them to {archive_directory} and train them again, "
            "--outdated keep to keep them, or another --out."
        )
    if action == "retrain":
        archive_directory = atomic_files.find_unused_path(archive_directory)
        archive_directory.mkdir()
        for run in outdated_runs:
            (directory / run.spec.name).rename(archive_directory / run.spec.name)
        message += f" They were moved to {archive_directory}."
    print(f"Warning: {message}", file=sys.stderr)


def _store_result(result: workers.JobResult, directory: Path, run_name: str) -> str:
    """Write a job's result to the sweep directory, and return its status line."""
    log_path = manifest.get_failure_log_path(directory, run_name)
    if isinstance(result, str):
        atomic_files.write_file(log_path, result, overwrite=True)
        return f"failed: {result.strip().splitlines()[-1]}"
    if not result:
        return "not started"
    is_finished, run_directory = files.RECORD_FILE in result, directory / run_name
    if not is_finished:
        run_directory = atomic_files.find_unused_path(directory / manifest.INTERRUPTED_DIRECTORY / run_name)
    with atomic_files.create_directory(run_directory) as temporary_directory:
        for name, content in result.items():
            (temporary_directory / name).parent.mkdir(parents=True, exist_ok=True)
            (temporary_directory / name).write_bytes(content)
    log_path.unlink(missing_ok=True)
    if not is_finished:
        return f"interrupted; its checkpoint is in {run_directory}"
    final = runs.read_run(run_directory).final
    return f"success {final['success_rate']:.3f}, return {final['mean_return']:.2f}, {final['seconds']:.0f} s"
