"""Run directories: the record of a run, its weights, and the versions of the code that produced it."""

import csv
import dataclasses
import functools
import importlib.metadata
import io
import json
import math
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

import dialog_common
import dialog_envs
import reward_wrappers
from dialog_bench.config import files, input_files
from dialog_bench.config.spec import RunSpec
from dialog_common import tensor_files
from dialog_common.atomic_files import PathLike, expand_path
from dialog_common.source_digest import compute_source_digest
from dialog_common.validation import real_number

FORMAT_VERSION = 1
MAIN_METRICS = ("success_rate", "mean_return", "mean_turns")
_CURVE_RANGES = {
    "frames": (0, 2**63),
    "seconds": (0, math.inf),
    "success_rate": (0, 1),
    "mean_return": (-math.inf, math.inf),
    "mean_turns": (0, math.inf),
}
_MAX_RECORD_BYTES, _MAX_WEIGHTS_BYTES = 2**26, 2**30
_DISTRIBUTIONS = ("dialog-envs", "stable-baselines3", "sb3-contrib", "torch", "gymnasium", "numba", "numpy")

# `frames`, the CPU `seconds` so far, and every mean that `evaluate` returns
CurvePoint = dict[str, Annotated[int, Field(gt=-(2**63), lt=2**63)] | float]


@dataclass
class Run:
    """The record of a training run."""

    spec: RunSpec
    curve: Annotated[list[CurvePoint], Field(min_length=1)]  # the last point is the final checkpoint
    intervals: dict[str, tuple[float, float]]  # of the last point, over its dialogs
    seconds: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]]  # CPU time: total, envs, evaluation
    versions: dict[str, str]  # see `get_versions`
    dialogs: list[str]
    inputs: dict[str, str]  # checksums of the input files

    def __post_init__(self) -> None:
        for index, point in enumerate(self.curve):
            for name, limits in _CURVE_RANGES.items():
                if not math.isfinite(point.get(name, math.nan)):
                    raise ValueError(f"curve[{index}].{name} must be a finite number, not {point.get(name)}")
                real_number(f"curve[{index}].{name}", point[name], *limits)
            if point["frames"] % 1:
                raise ValueError(f"curve[{index}].frames must be an integer, not {point['frames']}")
        for name in (*MAIN_METRICS, *self.intervals):
            low, high = self.intervals.get(name, (math.nan, math.nan))
            if low > high or (name in MAIN_METRICS and not low <= high):  # A task's own metric can be NaN.
                raise ValueError(f"intervals.{name} must be an interval, not {self.intervals.get(name)}")

    @property
    def final(self) -> CurvePoint:
        """The evaluation of the final checkpoint."""
        return self.curve[-1]


_RUN_ADAPTER = TypeAdapter(Run)


@functools.cache
def get_versions() -> dict[str, str]:
    """Return the versions of Python and the libraries, and a digest of this project's source as `source`."""
    package_files = dialog_common.__file__, dialog_envs.__file__, reward_wrappers.__file__, __file__
    return {
        "python": platform.python_version(),
        **{name: importlib.metadata.version(name) for name in _DISTRIBUTIONS},
        "source": compute_source_digest(Path(file).parent for file in package_files)[:16],
    }


def format_version_changes(old: Mapping[str, str], new: Mapping[str, str]) -> str:
    """Return the entries that differ between two results of `get_versions`."""
    return ", ".join(
        f"{name} {old.get(name, 'unrecorded')} (now {new.get(name, 'unrecorded')})"
        for name in {**new, **old}
        if old.get(name) != new.get(name)
    )


def list_differing_fields(run: Run, other: Run) -> list[str]:
    """Return the fields other than `seed` in which two runs differ. Input files are compared by checksum."""
    fields, other_fields = (
        input_files.strip_paths(record.spec, record.inputs) | {"input files": record.inputs} for record in (run, other)
    )
    return [name for name in fields if name != "seed" and fields[name] != other_fields[name]]


def write_run(directory: Path, run: Run, model: Any, is_finished: bool = True) -> None:
    """Write the record, curve and weights to `directory`. An unfinished run gets no `run.json`."""
    weights = {name: tensor.detach().cpu().numpy() for name, tensor in model.policy.state_dict().items()}
    (directory / files.WEIGHTS_FILE).write_bytes(tensor_files.serialize_tensors(weights, {}))
    envs = model.get_env()
    while envs is not None and not isinstance(envs, reward_wrappers.OnlineReward):
        envs = vars(envs).get("venv")
    if envs is not None:
        envs.save(directory / files.REWARD_FILE)
    record = json.dumps({"format": FORMAT_VERSION, **dataclasses.asdict(run)}, indent=1)
    (directory / (files.RECORD_FILE if is_finished else files.INTERRUPTED_RECORD_FILE)).write_text(record, "utf-8")
    table = io.StringIO()
    writer = csv.DictWriter(table, list({name: None for point in run.curve for name in point}), lineterminator="\n")
    writer.writeheader()
    writer.writerows(run.curve)
    (directory / files.CURVE_FILE).write_text(table.getvalue(), encoding="utf-8")


def is_interrupted(directory: Path) -> bool:
    """Whether `directory` holds the output of a command that a signal stopped."""
    return (directory / files.INTERRUPTED_RECORD_FILE).is_file() and not (directory / files.RECORD_FILE).is_file()


def read_run(directory: Path, allow_interrupted: bool = False) -> Run:
    """Return the validated record of a run directory."""
    use_checkpoint = allow_interrupted and is_interrupted(directory)
    path = directory / (files.INTERRUPTED_RECORD_FILE if use_checkpoint else files.RECORD_FILE)
    if not path.is_file():
        raise FileNotFoundError(f"{directory} is not the directory of a finished run: it has no {files.RECORD_FILE}.")
    return files.read_versioned_json(path, _RUN_ADAPTER, FORMAT_VERSION, _MAX_RECORD_BYTES)


def list_run_files(directory: Path) -> list[str]:
    """Return the relative paths of the files that the run in `directory` wrote, starting with its record."""
    was_interrupted = is_interrupted(directory)
    if not (was_interrupted or (directory / files.RECORD_FILE).is_file()):
        return []
    spec = read_run(directory, allow_interrupted=True).spec
    names = [files.INTERRUPTED_RECORD_FILE if was_interrupted else files.RECORD_FILE]
    names += [files.WEIGHTS_FILE, files.CURVE_FILE]
    if (directory / files.PLOT_FILE).exists():  # `train` writes both files, and `sweep` writes neither
        names += [files.MODEL_FILE, files.PLOT_FILE]
    if issubclass(reward_wrappers.REWARDS.get(spec.reward.lower(), object), reward_wrappers.OnlineReward):
        names.append(files.REWARD_FILE)
    logs = directory.glob(f"{files.TENSORBOARD_DIRECTORY}/*/events.out.tfevents.*")
    return names + [log.relative_to(directory).as_posix() for log in logs if log.parent.name.startswith(spec.name)]


def load_model(directory: PathLike) -> Any:
    """Return the trained SB3 model of a run, without unpickling. Call `set_env` before training it further.

    :param directory: the directory of a finished or interrupted run.
    """
    import torch

    from dialog_bench import algorithms

    directory = expand_path(directory)
    spec = read_run(directory, allow_interrupted=True).spec
    env_options = {name: value for name, value in spec.env_options.items() if name != "partner"}
    envs = dialog_envs.make_sb3_vec(spec.env, spec.n_envs, **env_options)  # only its spaces are used
    with torch.random.fork_rng():
        model = algorithms.build_model(spec, algorithms.wrap_actions(envs, spec))
    weights_path = directory / files.WEIGHTS_FILE
    with tensor_files.read_tensors(weights_path, "the weights of this run", _MAX_WEIGHTS_BYTES) as (weights, _):
        model.policy.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
    model.env = None  # it lacks the run's reward wrappers
    return model
