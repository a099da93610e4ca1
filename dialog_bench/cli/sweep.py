"""`dialog-bench sweep` and `dialog-bench report`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from dialog_bench.cli import options
from dialog_common import atomic_files


def run_sweep(
    file: Annotated[Path, typer.Argument(help="A TOML file of envs, algorithms, rewards and seeds.")],
    out: Annotated[Path | None, typer.Option(help="The sweep directory. Default: runs/<the file's name>.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Local processes. Default: one per usable CPU.")] = None,
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster instead.")] = None,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Also log to TensorBoard.")] = False,
    outdated: Annotated[
        Literal["error", "retrain", "keep"],
        typer.Option(help="What to do with finished runs of other source or library versions. None is deleted."),
    ] = "error",
) -> None:
    """Run every combination in a sweep file. Run it again to resume."""
    if ray:
        options.reject_unused_options("with --ray", workers=workers)
    from dialog_bench.sweeps import manifest, runner, sweep_file

    out = out or Path("runs", file.stem)
    specs = sweep_file.read_sweep_file(file)
    unfinished_count = len(runner.run_sweep(specs, out, workers, ray, tensorboard, outdated))
    print(f"{len(specs) - unfinished_count} of {len(specs)} runs are finished. Next: dialog-bench report {out}")
    if unfinished_count:
        log_directory = out / manifest.FAILED_DIRECTORY
        print(f"{unfinished_count} failed; see {log_directory}. The same command retries them.", file=sys.stderr)
        raise typer.Exit(1)


def write_report(
    directories: Annotated[list[Path], typer.Argument(help="Sweep or run directories, or directories above them.")],
    out: Annotated[Path | None, typer.Option(help="The output directory. Default: a new one in the first.")] = None,
    target: Annotated[float, typer.Option(min=0, max=1, help="Count the frames to this success rate.")] = 0.95,
    merge_versions: Annotated[
        bool, typer.Option("--merge-versions", help="Average runs of different source or library versions.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write tables (Markdown, CSV, LaTeX), learning curves and one HTML page."""
    from dialog_bench.reporting import collection, report, summary
    from dialog_bench.training.interrupts import defer_interrupts

    runs, omitted_runs = collection.collect_runs(directories)
    groups = summary.group_runs(runs, merge_versions)
    if duplicate_count := len(runs) - sum(len(group.runs) for group in groups):
        options.print_warnings(
            [f"{duplicate_count} runs repeat the settings and seed of another, and are not counted."]
        )
    default_directory = directories[0] / "report"
    out = out or (default_directory if overwrite else atomic_files.find_unused_path(default_directory))
    with defer_interrupts():
        print(report.write_report(groups, omitted_runs, out, target, overwrite))
    print(f"Wrote {out / report.PAGE_FILE}, with the tables and curves next to it.")
