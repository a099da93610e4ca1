import errno
import os
import shutil
import sys
from pathlib import Path

import pytest

from dialog_bench import runs
from dialog_bench.sweeps import runner, workers
from dialog_bench.sweeps.sweep_file import read_sweep_file
from tests.dialog_bench.helpers import edit_record, list_names, read_tree, run_jobs_inline, write_sweep_file

pytestmark = pytest.mark.usefixtures("inline_workers")

SWEEP = ["sweep", "sweep.toml", "--out", "results"]
RUN_NAMES = ["MultiWOZ-v0_PPO_Vanilla_seed0", "MultiWOZ-v0_PPO_Vanilla_seed1"]
VERSION_EDITS = {
    "dialog-envs 0.0.1": lambda record: record["versions"].update({"dialog-envs": "0.0.1"}),
    "torch 1.0": lambda record: record["versions"].update(torch="1.0"),
    "source 0123": lambda record: record["versions"].update(source="0123"),
    "source unrecorded": lambda record: record["versions"].pop("source"),
}


@pytest.mark.parametrize("difference", VERSION_EDITS)
def test_resuming_rejects_a_run_of_another_version(bench, sweep_directory, difference):
    edit_record(sweep_directory / RUN_NAMES[0], VERSION_EDITS[difference])
    before, result = read_tree(sweep_directory), bench(*SWEEP)
    result.assert_error(difference)
    result.assert_error("--outdated retrain")
    assert read_tree(sweep_directory) == before


def test_outdated_retrain_archives_and_retrains_only_the_outdated_run(bench, sweep_directory):
    edit_record(sweep_directory / RUN_NAMES[0], VERSION_EDITS["source 0123"])
    outdated_files, current_files = (read_tree(sweep_directory / name) for name in RUN_NAMES)
    bench(*SWEEP, "--outdated", "retrain").assert_success()
    assert runs.read_run(sweep_directory / RUN_NAMES[0]).versions == runs.get_versions()
    assert read_tree(sweep_directory / "outdated" / RUN_NAMES[0]) == outdated_files
    assert read_tree(sweep_directory / RUN_NAMES[1]) == current_files


def test_outdated_keep_warns_and_trains_only_missing_runs(bench, sweep_directory):
    edit_record(sweep_directory / RUN_NAMES[0], VERSION_EDITS["source 0123"])
    shutil.rmtree(sweep_directory / RUN_NAMES[1])
    assert "other versions" in bench(*SWEEP, "--outdated", "keep").assert_success()
    sources = [runs.read_run(sweep_directory / name).versions["source"] for name in RUN_NAMES]
    assert sources == ["0123", runs.get_versions()["source"]]


def test_resuming_rejects_other_settings(bench, sweep_directory):
    Path("sweep.toml").write_text(Path("sweep.toml").read_text().replace("n_steps = 8", "n_steps = 16"))
    bench(*SWEEP).assert_error("trained with other settings")


def test_resuming_compares_input_files_by_content(bench, tmp_path, demonstrations_path):
    write_sweep_file(tmp_path, [0])
    template = Path("sweep.toml").read_text() + "warm_start = 'cloning'\ndemonstrations = '{path}'"
    for path in (demonstrations_path, shutil.copy(demonstrations_path, "moved.safetensors")):
        Path("sweep.toml").write_text(template.replace("{path}", path))
        assert "1 of 1" in bench(*SWEEP).assert_success()
    Path("moved.safetensors").write_bytes(b"other content")
    bench(*SWEEP).assert_error("trained with other input files")


def test_failed_run_is_logged_and_retried(bench, sweep_directory, monkeypatch):
    shutil.rmtree(sweep_directory / RUN_NAMES[1])
    log_path = sweep_directory / "failed" / f"{RUN_NAMES[1]}.txt"
    with monkeypatch.context() as patch:
        patch.setattr(workers.trainer, "train_model", lambda *args, **kwargs: 1 / 0)
        bench(*SWEEP).assert_error("1 failed")
    assert "ZeroDivisionError" in log_path.read_text()
    assert "2 of 2" in bench(*SWEEP).assert_success()
    assert not log_path.exists()


def test_home_directory_is_expanded_in_file_and_out(bench, sweep_directory, home_directory):
    sweep_directory.rename(home_directory / "results")
    shutil.move("sweep.toml", home_directory)
    assert "seed0" not in bench("sweep", "~/sweep.toml", "--out=~/results").assert_success()  # nothing is trained


@pytest.mark.skipif(sys.platform != "linux", reason="requires CPU affinity")
def test_default_worker_count_respects_cpu_affinity(bench, tmp_path, monkeypatch):
    write_sweep_file(tmp_path, [0, 1])
    worker_counts, affinity = [], os.sched_getaffinity(0)
    monkeypatch.setattr(
        workers, "run_local_jobs", lambda jobs, count: worker_counts.append(count) or run_jobs_inline(jobs, count)
    )
    os.sched_setaffinity(0, [min(affinity)])
    try:
        bench(*SWEEP).assert_success()
    finally:
        os.sched_setaffinity(0, affinity)
    assert worker_counts == [1]


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_error_during_a_write_keeps_the_finished_runs(finished_outputs, tmp_path, monkeypatch, error):
    specs, write_bytes = read_sweep_file(finished_outputs / "sweep.toml"), Path.write_bytes
    results = [(spec, read_tree(finished_outputs / "results" / spec.name)) for spec in specs]

    def write_bytes_or_raise(path, content):
        if RUN_NAMES[1] in str(path) and path.name == "policy.safetensors":
            raise error
        return write_bytes(path, content)

    monkeypatch.setattr(workers, "run_local_jobs", lambda *_: (result for result in results))
    monkeypatch.setattr(Path, "write_bytes", write_bytes_or_raise)
    with pytest.raises(type(error)):
        runner.run_sweep(specs, tmp_path)
    assert [name for name in list_names(tmp_path) if name != ".lock"] == [RUN_NAMES[0], "sweep.json"]
    assert read_tree(tmp_path / RUN_NAMES[0]) == results[0][1]
