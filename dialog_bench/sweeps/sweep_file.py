"""Reading a sweep file into validated run specs."""

import dataclasses
import itertools
import math
import tomllib
from pathlib import Path
from typing import Any

from dialog_bench.config import files, input_files
from dialog_bench.config.assignments import merge_tables
from dialog_bench.config.spec import FIELD_NAMES, IDENTITY_FIELD_NAMES, RunSpec
from dialog_bench.training.resolution import check_overrides_are_used, resolve_spec
from dialog_common import validation
from reward_wrappers.online.learner import OnlineSettings
from reward_wrappers.payment import Payment

MAX_BYTES, MAX_RUNS = 2**20, 10_000
_AXIS_DEFAULTS: dict[str, Any] = {"envs": None, "algorithms": None, "rewards": ["Vanilla"], "seeds": [0]}
_GRID_KEYS = [*_AXIS_DEFAULTS, *(name for name in FIELD_NAMES if name not in IDENTITY_FIELD_NAMES)]


def read_sweep_file(path: Path) -> list[RunSpec]:
    """Return the runs of a sweep file. Each `[[grid]]` is a product of envs, algorithms, rewards and seeds."""
    text = files.read_text(path, MAX_BYTES)
    try:
        return _expand_grids(tomllib.loads(text), path.parent)
    except RecursionError:
        raise ValueError(f"{path} is nested too deeply.") from None
    except (ValueError, TypeError, OSError) as error:
        raise ValueError(f"{path}: {error}") from None


def _expand_grids(defaults: dict[str, Any], base_directory: Path) -> list[RunSpec]:
    grids = defaults.pop("grid", [{}])
    if not isinstance(grids, list) or not grids or not all(isinstance(grid, dict) for grid in grids):
        raise ValueError(f"grid must be one or more [[grid]] tables, not {grids!r:.60}.")
    products, run_count = [], 0
    for grid in grids:
        overrides = merge_tables(defaults, grid)
        for key in overrides:
            validation.one_of("key", key, _GRID_KEYS if key in grid else [*_GRID_KEYS, "grid"])
        axes = [_parse_axis(name, overrides.pop(name, default)) for name, default in _AXIS_DEFAULTS.items()]
        run_count += math.prod(map(len, axes))
        if run_count > MAX_RUNS:
            raise ValueError(f"A sweep has at most {MAX_RUNS:,} runs, not {run_count:,} or more.")
        products.append((axes, input_files.resolve_paths(overrides, base_directory)))

    specs: dict[str, RunSpec] = {}
    for grid, (axes, overrides) in zip(grids, products, strict=True):
        grid_specs = [resolve_spec(*combination, **overrides) for combination in itertools.product(*axes)]
        check_overrides_are_used(grid, grid_specs)
        for spec in grid_specs:
            _check_reward_options(spec.reward_options)
            if specs.setdefault(spec.name, spec) != spec:
                raise ValueError(f"Two grids give {spec.name} different settings. Give them different labels.")
    check_overrides_are_used(defaults, list(specs.values()))
    return list(specs.values())


def _check_reward_options(options: dict[str, Any]) -> None:
    """Reject invalid shaping terms and learner settings before any run starts, without constructing a reward."""
    for valid_settings in (Payment(1, 1, "sum", 1), OnlineSettings()):
        dataclasses.replace(valid_settings, **{name: options[name] for name in vars(valid_settings) if name in options})


def _parse_axis(name: str, value: Any) -> list[Any]:
    if value is None or value == []:
        raise ValueError(f"{name} must list at least one value, but it is missing or empty.")
    if name == "seeds" and not isinstance(value, list):
        return list(range(validation.check_integer("seeds", value, 1, MAX_RUNS)))
    return value if isinstance(value, list) else [value]
