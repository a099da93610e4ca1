import csv
import itertools
import json
import math
import re
import shutil
import time
from pathlib import Path

import pytest

from dialog_bench.reporting import collection, plots, report, summary
from tests.dialog_bench.helpers import edit_record, list_names, write_sweep_file
from tests.dialog_bench.reporting.run_factory import make_run

TEXT_FILES = ["report.html", "results.csv", "results.md", "results.tex", "seeds.csv"]
SEED_1_RUN = "MultiWOZ-v0_PPO_Vanilla_seed1"


def read_csv(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8").splitlines()))


def assert_every_format_contains(pattern):
    for name in TEXT_FILES:
        assert re.search(pattern, Path("report", name).read_text(encoding="utf-8").partition("Sample dialogs")[0]), name


def test_differing_seeds_get_students_interval_and_a_duplicate_is_not_counted(tmp_path):
    runs = [make_run([0, rate, rate, rate], seed) for seed, rate in enumerate([0.4, 0.5, 0.6])]
    markdown = report.write_report(summary.group_runs([*runs, runs[0]]), [], tmp_path, 0.5)
    (row,) = read_csv(tmp_path / "results.csv")
    margin = 4.3027 * 0.1 / math.sqrt(3)
    values = [float(row[f"success_rate{suffix}"]) for suffix in ("_low", "", "_high")]
    assert values == pytest.approx([0.5 - margin, 0.5, 0.5 + margin], abs=1e-4)
    assert (row["seeds"], row["frames_to_0.5"]) == ("3", "100.0")
    assert "| 0.500 [0.251, 0.749] |" in markdown


def test_text_of_a_run_is_escaped_and_the_page_is_self_contained(tmp_path):
    runs = [make_run([0, 1], env="../<b>$x^$", preset="=1+1|50%_", env_options={"a": "<u>$^$"}), make_run([0, 1])]
    omitted_runs = [collection.OmittedRun("<i>", "failed", "<em>")]
    report.write_report(summary.group_runs(runs), omitted_runs, tmp_path / "out", 0.95)
    page, _, markdown, latex, seeds = ((tmp_path / "out" / name).read_text() for name in TEXT_FILES)
    assert not any(tag in page for tag in ("<script", "<b>", "<i>", "<u>", "<em>", "href", 'src="http'))
    assert page.count('src="data:image/png') == 2
    assert ",'=1+1" in seeds
    assert r"50\%\_" in latex
    assert r"=1+1\|50" in markdown
    assert list_names(tmp_path) == ["out"]


@pytest.mark.parametrize("preset_count", [1, 3, 18])
def test_legends_of_18_groups_are_inside_the_figure_and_cover_no_axes(preset_count):
    runs = [
        make_run([0, 1], preset=f"P{index % preset_count}", label=f"{index}{'W' * 30}", env_options={"error_rate": 0.1})
        for index in range(18)
    ]
    figure = plots.plot_learning_curves(summary.group_runs(runs))
    figure.draw_without_rendering()
    legends = [axes.get_legend() for axes in figure.axes if axes.get_legend()]
    labels = [text.get_text() for legend in legends for text in legend.get_texts()]
    assert len(labels) == 18 and all("error_rate=0.1" in label for label in labels)
    boxes = [legend.get_window_extent() for legend in legends]
    assert all(figure.bbox.count_contains(box.corners()) == 4 for box in boxes)
    boxes += [axes.bbox for axes in figure.axes if axes.lines]
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_every_format_lists_env_options(bench, run_directory):
    bench("report", "run", "--out", "report").assert_success()
    assert_every_format_contains("patience=3")


def test_turns_column_has_an_interval(bench, sweep_directory):
    bench("report", "results", "--out", "report").assert_success()
    header, _, row = (line.split(" | ") for line in Path("report/results.md").read_text().splitlines())
    assert re.fullmatch(r"\S+ \[\S+, \S+\]", row[header.index("Turns")])


@pytest.mark.parametrize("status", ["failed", "missing"])
def test_every_format_lists_an_unfinished_run(bench, sweep_directory, status):
    shutil.rmtree(sweep_directory / SEED_1_RUN)
    if status == "failed":
        (sweep_directory / "failed").mkdir()
        (sweep_directory / "failed" / f"{SEED_1_RUN}.txt").write_text("Traceback\nValueError: loss is NaN\n")
    output = bench("report", "results", "--out", "report").assert_success()
    assert_every_format_contains(f"seed1.*{status}")
    assert ("loss is NaN" in output) == (status == "failed")


def test_run_of_an_earlier_sweep_is_listed_as_excluded(bench, sweep_directory, tmp_path):
    write_sweep_file(tmp_path, [0])
    bench("sweep", "sweep.toml", "--out", "results").assert_success()
    assert "seed1" in bench("report", "results", "--out", "report").assert_success()
    assert_every_format_contains("seed1.*excluded")
    bench("report", "results", sweep_directory / SEED_1_RUN, "--out", "both").assert_success()
    assert [row["status"] for row in read_csv("both/seeds.csv")] == ["finished", "finished"]


def test_nested_sweep_is_included(bench, sweep_directory, tmp_path):
    shutil.copytree(min(sweep_directory.glob("*seed0")), "runs/single")
    sweep_directory.rename(tmp_path / "runs" / "nested_sweep")
    assert "1 runs repeat" in bench("report", "runs", "--out", "report").assert_success()
    assert [row["seed"] for row in read_csv("report/seeds.csv")] == ["0", "1"]


@pytest.mark.parametrize(("arguments", "seed_counts"), [([], ["1", "1"]), (["--merge-versions"], ["2"])])
def test_every_format_shows_differing_versions(bench, sweep_directory, arguments, seed_counts):
    edit_record(sweep_directory / SEED_1_RUN, lambda record: record["versions"].pop("source"))
    assert "source=unrecorded" in bench("report", "results", "--out", "report", *arguments).assert_success()
    assert [row["seeds"] for row in read_csv("report/results.csv")] == seed_counts
    for run in collection.collect_runs([sweep_directory])[0]:
        assert_every_format_contains(summary.compute_version_id(run))


def test_overwrite_removes_the_previous_plots_and_keeps_user_files(tmp_path):
    report.write_report(summary.group_runs([make_run([0, 1], env="Old-v0")]), [], tmp_path, 0.95)
    (tmp_path / "user.png").write_bytes(b"user file")
    report.write_report(summary.group_runs([make_run([0, 1])]), [], tmp_path, 0.95, overwrite=True)
    assert list_names(tmp_path) == ["E-v0.png", *TEXT_FILES, "user.png"]


def test_report_time_is_linear_in_run_count(bench, run_directory):
    record = json.loads((run_directory / "run.json").read_text(encoding="utf-8"))

    def measure_cpu_seconds(run_count):
        for seed in range(run_count):
            directory = Path(f"runs_{run_count}", f"seed{seed}")
            directory.mkdir(parents=True)
            record["spec"]["seed"] = seed
            (directory / "run.json").write_text(json.dumps(record), encoding="utf-8")
        start_time = time.process_time()
        bench("report", f"runs_{run_count}").assert_success()
        return time.process_time() - start_time

    small_seconds, large_seconds = measure_cpu_seconds(150), measure_cpu_seconds(750)
    assert large_seconds <= 5 * small_seconds
