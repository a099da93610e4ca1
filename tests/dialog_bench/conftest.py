import shutil

import pytest

import dialog_envs
from reward_wrappers import Demonstrations
from tests.dialog_bench.helpers import SHORT_TRAINING, CommandResult, run_jobs_inline, run_main, write_sweep_file

_RUN_LOCAL_JOBS = "dialog_bench.sweeps.workers.run_local_jobs"


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    """A function that runs `dialog-bench` in this process, with `tmp_path` as the working directory."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        capsys.readouterr()
        code = run_main(monkeypatch, *arguments)
        output = "".join(capsys.readouterr())
        return CommandResult(1, output + code) if isinstance(code, str) else CommandResult(code, output)

    return run_command


@pytest.fixture
def inline_workers(monkeypatch):
    monkeypatch.setattr(_RUN_LOCAL_JOBS, run_jobs_inline)


@pytest.fixture
def home_directory(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    assert not (tmp_path / "~").exists()


@pytest.fixture(scope="session")
def demonstrations_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("demonstrations") / "expert.safetensors"
    Demonstrations.record(dialog_envs.make_sb3_vec("MultiWOZ-v0", 1), episodes=10).save(path)
    return str(path)


@pytest.fixture(scope="session")
def finished_outputs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("finished")
    write_sweep_file(directory, [0, 1])
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(_RUN_LOCAL_JOBS, run_jobs_inline)
        assert run_main(monkeypatch, *SHORT_TRAINING, "-o", "patience=3", "--out", directory / "run") == 0
        assert run_main(monkeypatch, "sweep", directory / "sweep.toml", "--out", directory / "results") == 0
    return directory


@pytest.fixture
def run_directory(finished_outputs, tmp_path):
    """A run at `tmp_path / "run"`, trained with patience=3, so that no dialog has more than 3 turns."""
    return shutil.copytree(finished_outputs / "run", tmp_path / "run")


@pytest.fixture
def sweep_directory(finished_outputs, tmp_path):
    """A finished sweep with seeds 0 and 1 at `tmp_path / "results"`, and its `sweep.toml`."""
    shutil.copy(finished_outputs / "sweep.toml", tmp_path)
    return shutil.copytree(finished_outputs / "results", tmp_path / "results")
