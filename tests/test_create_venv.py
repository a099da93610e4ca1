"""`tools/create_venv.sh`, with mock interpreters and a mock uv."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
VERSION = (ROOT / ".python-version").read_text().strip()
# It answers the script's queries, and creates a venv whose interpreter is a copy of itself, without torch.
MOCK_PYTHON = """#!/bin/sh
case "$2" in
    *version_info*) echo {version} ;;
    *executable*) echo "$0" ;;
    venv) mkdir -p "$3/bin" && cp "$0" "$3/bin/python" && echo "$0" > "$3/pyvenv.cfg" ;;
    *) exit 1 ;;
esac
"""
MOCK_UV = """#!/bin/sh
echo "$@" >> {directory}/uv.log
case "$1 $2" in
    "python install") cp {directory}/download {directory}/installed ;;
    "python find") ls {directory}/installed ;;
    *) [ -e {directory}/download ] ;;
esac
"""
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the CPU build of torch is selected on Linux only")


def write_executable(path, text):
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def run_script(tmp_path):
    for directory in ("tools", "bin"):
        (tmp_path / directory).mkdir()
    shutil.copy(ROOT / "tools" / "create_venv.sh", tmp_path / "tools")
    shutil.copy(ROOT / ".python-version", tmp_path)
    for program in ("sh", "cat", "cp", "dirname", "head", "ls", "mkdir", "mktemp", "rm", "uname"):
        (tmp_path / "bin" / program).symlink_to(shutil.which(program))
    write_executable(tmp_path / "bin" / "python3", MOCK_PYTHON.format(version="3.15"))
    write_executable(tmp_path / "bin" / "uv", MOCK_UV.format(directory=tmp_path))

    def run(**variables):
        environment = {"PATH": str(tmp_path / "bin"), **variables}
        return subprocess.run(
            ["sh", "tools/create_venv.sh"], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def test_required_version_on_path_is_preferred_and_missing_cpu_build_is_not_fatal(run_script, tmp_path):
    write_executable(tmp_path / "bin" / f"python{VERSION}", MOCK_PYTHON.format(version=VERSION))
    result = run_script()
    assert result.returncode == 0, result.stderr
    assert (tmp_path / ".venv/pyvenv.cfg").read_text().strip().endswith(f"bin/python{VERSION}")
    assert "--torch-backend cpu" in (tmp_path / "uv.log").read_text()
    assert "using the default build" in result.stdout


def test_missing_version_is_installed_with_uv_and_gpu_keeps_default_torch(run_script, tmp_path):
    write_executable(tmp_path / "download", MOCK_PYTHON.format(version=VERSION))
    write_executable(tmp_path / "bin" / "nvidia-smi", "#!/bin/sh\n")
    assert run_script().returncode == 0
    assert (tmp_path / ".venv/pyvenv.cfg").read_text().strip() == str(tmp_path / "installed")
    assert "torch" not in (tmp_path / "uv.log").read_text()


@pytest.mark.parametrize(
    ("variables", "message"), [({}, "make PYTHON="), ({"PYTHON": "python3"}, f"PYTHON=python3 is not Python {VERSION}")]
)
def test_unavailable_version_gives_instructions(run_script, tmp_path, variables, message):
    result = run_script(**variables)
    assert result.returncode == 1 and message in result.stderr
    assert not (tmp_path / ".venv").exists()


def test_venv_of_other_version_is_reported_and_preserved(run_script, tmp_path):
    subprocess.run([tmp_path / "bin" / "python3", "-m", "venv", tmp_path / ".venv"], check=True)
    result = run_script()
    assert result.returncode == 1 and "Delete .venv" in result.stderr
    assert (tmp_path / ".venv/bin/python").exists()
