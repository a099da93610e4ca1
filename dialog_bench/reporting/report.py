"""Writing a report directory: tables, learning curves and one self-contained HTML page."""

import base64
import csv
import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jinja2

from dialog_bench.reporting import plots, result_tables, summary
from dialog_bench.reporting.collection import OmittedRun
from dialog_bench.reporting.summary import Group
from dialog_bench.reporting.tables import Table
from dialog_bench.runs import Run
from dialog_common import atomic_files

PAGE_FILE = "report.html"
_TEXT_FILES = (PAGE_FILE, "results.md", "results.tex", "results.csv", "seeds.csv")


def _get_image_name(env: str) -> str:
    return re.sub(r"[^\w-]", "_", env) + ".png"


def _list_report_files(directory: Path) -> list[str]:
    """Return the files of a previous report. Its `results.csv` tells which images it wrote."""
    if not all((directory / name).is_file() for name in (PAGE_FILE, "results.csv")):
        return []
    lines = (directory / "results.csv").read_text(encoding="utf-8", errors="replace").splitlines()
    return [*_TEXT_FILES, *{_get_image_name(row["env"]) for row in csv.DictReader(lines) if row.get("env")}]


def _format_settings(run: Run) -> str:
    return json.dumps(vars(run.spec) | {"versions": run.versions})


def write_report(
    groups: Sequence[Group], omitted_runs: Sequence[OmittedRun], directory: Path, target: float, overwrite: bool = False
) -> str:
    """Write every file of a report, and return the content of `results.md`.

    :param groups: the finished runs.
    :param omitted_runs: the runs that are not in `groups`. Every file mentions them.
    :param directory: the output directory.
    :param target: the success rate of the "Frames to" column.
    :param overwrite: whether a previous report in `directory` may be replaced.
    """
    groups_by_env: dict[str, list[Group]] = {}
    for group in groups:
        groups_by_env.setdefault(group.env, []).append(group)
    show_versions = len({summary.compute_version_id(run) for group in groups for run in group.runs}) > 1
    results_table = result_tables.build_results_table(groups, target, show_versions)
    note_tables = result_tables.build_note_tables(groups, omitted_runs)
    notes = [f"{count} {status}" for status, count in Counter(run.status for run in omitted_runs).items()]
    footnotes = [f"Runs not shown: {', '.join(notes)}."] * bool(notes)
    footnotes += ["The runs are from different versions."] * show_versions

    file_names = [*_TEXT_FILES, *map(_get_image_name, groups_by_env)]
    with atomic_files.create_directory(directory, overwrite, file_names, _list_report_files) as temporary_directory:
        sections = []
        for env, env_groups in groups_by_env.items():
            image = plots.encode_png(plots.plot_learning_curves(env_groups, " ".join(footnotes)))
            (temporary_directory / _get_image_name(env)).write_bytes(image)
            header, rows = result_tables.build_results_table(env_groups, target, show_versions)
            table = Table(header[1:], [row[1:] for row in rows])  # the section's heading names the env
            sections.append(
                {"env": env, "groups": env_groups, "table": table, "image": base64.b64encode(image).decode()}
            )
        templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent),
            autoescape=True,
            trim_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        texts = {
            PAGE_FILE: templates.get_template(PAGE_FILE).render(
                sections=sections, note_tables=note_tables, target=target, format_settings=_format_settings
            ),
            "results.md": results_table.to_markdown()
            + "".join(f"\n{title}:\n\n{table.to_markdown()}" for title, table in note_tables.items()),
            "results.tex": results_table.to_latex()
            + "".join(f"\n{title}:\n\n{table.to_latex()}" for title, table in note_tables.items()),
            "results.csv": result_tables.build_group_csv_table(groups, omitted_runs, target).to_csv(),
            "seeds.csv": result_tables.build_seed_csv_table(groups, omitted_runs, target).to_csv(),
        }
        for name, text in texts.items():
            (temporary_directory / name).write_text(text, encoding="utf-8")
    return texts["results.md"]
