"""The `dialog-bench` command. Commands import their dependencies when they run, so that `--help` loads no NumPy.

To add a command, write its function in a module of this package, and add it to `_COMMANDS`.
"""

import io
import os
import sys
from collections.abc import Callable

import typer

from dialog_bench.cli import (
    demo,
    designworld,
    domain,
    evaluate,
    export,
    guesswhat,
    play,
    presets,
    rewards,
    serve,
    sweep,
    train,
)
from dialog_bench.cli.options import create_app

_COMMANDS: dict[str, Callable[..., None]] = {
    "train": train.train_policy,
    "demo": demo.compare_rewards,
    "evaluate": evaluate.evaluate_policy,
    "play": play.play_dialogs,
    "sweep": sweep.run_sweep,
    "report": sweep.write_report,
    "export": export.export_policy,
    "serve": serve.serve_policy,
    "domain": domain.print_domain,
    "presets": presets.print_presets,
    "fit-reward": rewards.fit_rewards,
    "score-reward": rewards.score_rewards,
}

app: typer.Typer = create_app("Train, evaluate and compare dialog policies.", _COMMANDS)
app.add_typer(designworld.app, name="designworld")
app.add_typer(guesswhat.app, name="guesswhat")


def main() -> None:
    """Run the command in `sys.argv`. Invalid input ends the process with a message instead of a traceback."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # NumPy reads it on import, here and in workers
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console's encoding may lack a character
    try:
        app()
    except (ValueError, TypeError, OSError, ImportError) as error:
        sys.exit(f"Error: {error}")
