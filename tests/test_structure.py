"""The size of each directory, and the contents of a wheel. import-linter checks the imports."""

import shutil
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ("dialog_common", "dialog_envs", "reward_wrappers", "dialog_bench")


def test_no_directory_has_more_than_16_modules():
    roots = [ROOT / name for name in (*PACKAGES, "tests", "benchmarks", "tools", "examples")]
    module_counts = Counter(path.parent for root in roots for path in root.rglob("*.py"))
    assert len(module_counts) > len(roots)
    assert {directory: count for directory, count in module_counts.items() if count > 16} == {}


def test_wheel_contains_every_package_file(tmp_path):
    source = tmp_path / "source"
    for package in PACKAGES:
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    expected = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE", "CREDITS.md"):
        shutil.copy(ROOT / name, source)
    build = f"from setuptools import build_meta; build_meta.build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected
    assert sum((source / name).stat().st_size for name in expected if name.endswith(".safetensors")) <= 5_000_000
