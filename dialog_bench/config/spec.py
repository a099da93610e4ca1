"""The fields that determine a training run."""

import dataclasses
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config

from dialog_bench.config.files import format_validation_error

MAX_ENVS = 100_000


def _check_label(label: str) -> str:
    if not re.fullmatch(r"([A-Za-z0-9][A-Za-z0-9.=+-]{0,59})?", label):
        raise ValueError(f"it is part of a directory name, so use up to 60 letters, digits and . = + -, not {label!r}")
    return label


Count = Annotated[int, Field(ge=1, le=10**15)]
Name = Annotated[str, Field(min_length=1)]


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True, kw_only=True)
class RunSpec:
    """The configuration of a run, as JSON-compatible data. `training.resolution.resolve_spec` creates a valid one."""

    env: Name  # an env ID, or `module:ID`
    preset: Name
    algorithm: Name
    reward: Name = "Vanilla"
    seed: Annotated[int, Field(ge=0, lt=2**64)] = 0
    label: Annotated[str, AfterValidator(_check_label)] = ""  # distinguishes runs that differ only in settings
    frames: Count = 100_000
    n_envs: Annotated[int, Field(ge=1, le=MAX_ENVS)] = 16
    reward_scale: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0  # evaluation uses the unscaled task reward
    normalize_reward: bool = False  # with `VecNormalize`
    warm_start: Literal["buffer", "cloning"] | None = None
    cloning_epochs: Count = 10
    demonstrations: Name | None = None  # a path, for the warm start and online rewards; None records the expert
    eval_every: Count = 10_000
    eval_episodes: Count = 1000
    settings: dict[str, Any] = field(default_factory=dict)  # arguments of the SB3 algorithm
    env_options: dict[str, Any] = field(default_factory=dict)
    reward_options: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The name of the run's directory."""
        env_id = self.env.rpartition(":")[2].replace("/", "-")
        return "_".join(filter(None, [env_id, self.preset, self.reward, self.label, f"seed{self.seed}"]))


FIELD_NAMES = [spec_field.name for spec_field in dataclasses.fields(RunSpec)]
IDENTITY_FIELD_NAMES = ("env", "preset", "algorithm", "reward", "seed")  # these select a preset and cannot override it
_ADAPTER = TypeAdapter(RunSpec)


def parse_spec(values: Mapping[str, Any]) -> RunSpec:
    """Return the `RunSpec` with these field values, after checking each value's type and range."""
    for name, value in values.items():
        try:
            json.dumps(value, allow_nan=False)
        except TypeError, ValueError:
            raise ValueError(
                f"{name} must hold finite numbers, strings, lists or tables, not {value!r:.200}."
            ) from None
    try:
        return _ADAPTER.validate_json(json.dumps(values), strict=True)
    except ValidationError as error:
        raise ValueError(format_validation_error(error)) from None
