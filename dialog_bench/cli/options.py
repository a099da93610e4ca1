"""Options, argument checks and messages that several commands share."""

import functools
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dialog_bench.config.assignments import flatten_table, merge_tables, parse_assignments
from dialog_common.atomic_files import expand_path

if TYPE_CHECKING:
    from dialog_bench.config.spec import RunSpec

POLICY_HELP = "A run directory, an SB3 .zip, an exported .safetensors, 'expert' or 'random'."

Env = Annotated[str, typer.Option(help="The env ID; 'module:ID' imports the module first.")]
PolicyEnv = Annotated[
    str | None,
    typer.Option(help="The env ID, or 'module:ID'. Default: the policy's own; MultiWOZ-v0 for 'expert' and 'random'."),
]
EnvOptions = Annotated[
    list[str] | None, typer.Option("--option", "-o", metavar="KEY=VALUE", help="An option of the env. Repeatable.")
]
Algorithm = Annotated[str, typer.Option("--algorithm", "--algo", help="An algorithm or preset; see `presets`.")]
Reward = Annotated[str, typer.Option(help="Vanilla, OffGAN, SeqAvg, SeqPrd, AIRL or GAIL.")]
Frames = Annotated[int | None, typer.Option(help="The number of env steps per model. Default: the preset's.")]
PresetOverrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override the preset: gamma=0.9, reward_options.weight=2."),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the previous output.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def create_app(description: str, commands: Mapping[str, Callable[..., None]]) -> typer.Typer:
    """Return a group of commands. A leading `~` is expanded in every `Path` argument."""
    app = typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, command in commands.items():
        app.command(name)(_expand_path_arguments(command))
    return app


def _expand_path_arguments(command: Callable[..., None]) -> Callable[..., None]:
    def expand(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(expand, value))
        return expand_path(value) if isinstance(value, Path) else value

    @functools.wraps(command)
    def run_command(**arguments: Any) -> None:
        command(**{name: expand(value) for name, value in arguments.items()})

    return run_command


def reject_unused_options(reason: str, **options: Any) -> None:
    """Raise if any of `options` was given, that is, is neither None nor False."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise ValueError(f"--{name}{'' if value is True else f' {value}'} has no effect {reason}.")


def print_warnings(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def resolve_spec_arguments(
    env: str, algorithm: str, reward: str, seed: int, assignments: list[str] | None, **fields: Any
) -> RunSpec:
    """Return the validated spec of a training command.

    :param assignments: the values of `--set`.
    :param fields: the `RunSpec` fields that have an option of their own. None means that it was not given.
    """
    from dialog_bench.config.input_files import resolve_paths
    from dialog_bench.config.spec import IDENTITY_FIELD_NAMES
    from dialog_bench.training.resolution import check_overrides_are_used, resolve_spec

    fields, overrides = (
        {name: value for name, value in fields.items() if value is not None},
        parse_assignments(assignments),
    )
    if names := overrides.keys() & IDENTITY_FIELD_NAMES:
        raise ValueError(f"--set cannot change {min(names)!r}. See --help for the command's own options.")
    field_values = flatten_table(fields)
    for name, value in flatten_table(overrides).items():
        if field_values.get(name, value) != value:
            raise ValueError(f"--set {name}={value} conflicts with the value {field_values[name]} of another option.")
    overrides = resolve_paths(merge_tables(fields, overrides), Path())
    spec = resolve_spec(env, algorithm, reward, seed, **overrides)
    check_overrides_are_used(overrides, [spec])
    return spec
