"""`dialog-bench export`."""

from pathlib import Path
from typing import Annotated

import typer

from dialog_bench.cli import options


def export_policy(
    policy: Annotated[Path, typer.Argument(help="A run directory or an SB3 .zip.")],
    out: Annotated[Path, typer.Argument(help="The .safetensors file to write.")],
    overwrite: options.Overwrite = False,
) -> None:
    """Save an MLP policy, with its env ID and options, in a form that runs without torch."""
    import dialog_envs
    from dialog_bench import policy_loading, runs

    if out.suffix.lower() != ".safetensors":
        raise ValueError(f"OUT must end in .safetensors, not {out}.")
    if out.exists() and out.name in runs.list_run_files(out.parent):
        raise FileExistsError(f"{out} is part of the run in {out.parent}. Choose another path.")
    model, training_env, warnings = policy_loading.load_policy(policy)
    if isinstance(model, dialog_envs.ExportedPolicy):
        raise ValueError(f"POLICY must be a run directory or an SB3 .zip, but {policy} is already exported.")
    dialog_envs.ExportedPolicy.from_model(model, *training_env or ()).save(out, overwrite)
    options.print_warnings(warnings)
    print(f"Wrote {out}, for {training_env or 'an unrecorded env'}.")
