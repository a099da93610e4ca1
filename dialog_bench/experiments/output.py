"""The output directory of an experiment."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from dialog_bench.config.files import INTERRUPTED_RECORD_FILE
from dialog_bench.reporting.plots import encode_png
from dialog_bench.training.interrupts import defer_interrupts, keep_interrupted_output
from dialog_common import atomic_files

type Results = dict[str, Any]  # the content of `results.json`

RESULTS_FILE = "results.json"
REPORT_FILES = (RESULTS_FILE, "report.md", "figure.png")
PAIR_FILES = (RESULTS_FILE, "agent_0.zip", "agent_1.zip")


def list_experiment_files(directory: Path) -> tuple[str, ...]:
    """Return the files that a previous experiment wrote to `directory`."""
    try:
        keys = json.loads((directory / RESULTS_FILE).read_bytes()).keys()
    except FileNotFoundError, ValueError, AttributeError:
        return ()
    return REPORT_FILES if keys >= {"runs", "test_dialogs"} else PAIR_FILES if keys >= {"spec", "evaluation"} else ()


def run_and_save(
    directory: Path,
    overwrite: bool,
    header: Results,
    runs: Iterable[dict[str, Any]],
    format_report: Callable[[Results], str],
    plot_results: Callable[[Results], Figure],
) -> str:
    """Run an experiment, write `REPORT_FILES`, and return the report. After a signal, save the completed runs and exit.

    :param directory: the output directory.
    :param overwrite: whether a previous experiment in `directory` may be replaced.
    :param header: the entries of the results other than `runs`.
    :param runs: a lazy iterable that trains and evaluates one run per item.
    :param format_report: returns the Markdown report of complete results.
    :param plot_results: returns the figure of complete results.
    """
    results: Results = header | {"runs": []}
    output = atomic_files.create_directory(directory, overwrite, REPORT_FILES, list_experiment_files)
    with defer_interrupts() as should_stop, output as temporary_directory:
        for run in runs:
            results["runs"].append(run)
            if should_stop():
                (temporary_directory / INTERRUPTED_RECORD_FILE).write_text(json.dumps(results), encoding="utf-8")
                keep_interrupted_output(temporary_directory, directory)
                break
        else:
            report = format_report(results)
            results_path, report_path, figure_path = (temporary_directory / name for name in REPORT_FILES)
            atomic_files.write_file(results_path, json.dumps(results, separators=(",", ":")) + "\n")
            atomic_files.write_file(report_path, report)
            atomic_files.write_file(figure_path, encode_png(plot_results(results)))
    return report
