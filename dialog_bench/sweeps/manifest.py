"""The layout of a sweep directory, and the manifest that lists its runs."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TypedDict

from pydantic import TypeAdapter

from dialog_bench.config import files
from dialog_bench.config.spec import Name
from dialog_common import atomic_files

FORMAT_VERSION = 1
MANIFEST_FILE = "sweep.json"
LOCK_FILE = ".lock"
FAILED_DIRECTORY = "failed"  # the traceback of each failed run
INTERRUPTED_DIRECTORY = "interrupted"  # checkpoints of runs that a signal stopped
OUTDATED_DIRECTORY = "outdated"  # runs of other code versions that were retrained
_MAX_MANIFEST_BYTES = 2**24


class _Manifest(TypedDict):
    runs: list[Name]


_ADAPTER = TypeAdapter(_Manifest)


def read_manifest(directory: Path) -> list[str]:
    """Return the names of the runs of the sweep in `directory`, finished or not."""
    manifest = files.read_versioned_json(directory / MANIFEST_FILE, _ADAPTER, FORMAT_VERSION, _MAX_MANIFEST_BYTES)
    return [Path(name).name for name in manifest["runs"]]


def write_manifest(directory: Path, run_names: Iterable[str]) -> None:
    """Create or replace the manifest of the sweep in `directory`."""
    text = json.dumps({"format": FORMAT_VERSION, "runs": list(run_names)}, indent=1)
    atomic_files.write_file(directory / MANIFEST_FILE, text, overwrite=True)


def get_failure_log_path(directory: Path, run_name: str) -> Path:
    """Return the path of the traceback of a failed run."""
    return directory / FAILED_DIRECTORY / f"{run_name}.txt"
