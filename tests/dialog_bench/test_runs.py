import shutil
from pathlib import Path

import pytest

import dialog_bench
from dialog_bench import runs
from dialog_common.source_digest import compute_source_digest


def test_load_model_accepts_str_path_and_home_directory(run_directory, home_directory):
    shutil.copytree(run_directory, home_directory / "run")
    assert callable(runs.load_model(str(run_directory)).predict)
    assert callable(runs.load_model("~/run").predict)


def test_run_records_the_source_digest_of_all_four_packages(run_directory):
    root = Path(dialog_bench.__file__).parents[1]
    packages = "dialog_common", "dialog_envs", "reward_wrappers", "dialog_bench"
    assert (
        runs.read_run(run_directory).versions["source"] == compute_source_digest(root / name for name in packages)[:16]
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:-40], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace('"success_rate"', '"other"'), "success_rate must be a finite number"),
        (lambda text: text.replace('"seed": 0', '"seed": "0"'), "spec.seed must be a valid integer, not '0'"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "Upgrade"),
    ],
)
def test_invalid_or_newer_record_is_rejected_with_its_path(run_directory, edit, message):
    path = run_directory / "run.json"
    path.write_text(edit(path.read_text()))
    with pytest.raises(ValueError, match=rf"run\.json.*{message}"):
        runs.read_run(run_directory)
