"""`dialog-bench demo`."""

from pathlib import Path
from typing import Annotated

import typer

from dialog_bench.cli import options
from dialog_bench.cli.train import train_and_save
from dialog_common import atomic_files

_ENV_ID, _ALGORITHM, _REWARDS = "MultiWOZ-v0", "PPO", ("Vanilla", "SeqPrd")
_TARGET_SUCCESS_RATE = 0.95


def compare_rewards(
    out: Annotated[Path | None, typer.Option(help="The output directory. Default: a new one under runs/.")] = None,
    frames: options.Frames = None,
    seed: options.Seed = 0,
) -> None:
    """Train PPO on MultiWOZ with the task reward and with a learned reward, and plot both curves."""
    from dialog_bench.reporting import plots, summary
    from dialog_bench.reporting.result_tables import format_frames

    out = atomic_files.check_output_path(out or atomic_files.find_unused_path(Path("runs", "demo")))
    specs = [options.resolve_spec_arguments(_ENV_ID, _ALGORITHM, name, seed, None, frames=frames) for name in _REWARDS]
    print(f"Training {_ALGORITHM} on {_ENV_ID} from scratch, once for each of {' and '.join(_REWARDS)}.")
    runs = [train_and_save(spec, out / spec.reward) for spec in specs]
    plot_path = out / "race.png"
    atomic_files.write_file(plot_path, plots.encode_png(plots.plot_learning_curves(summary.group_runs(runs))))
    print(f"\n{runs[-1].dialogs[0]}\n")
    for run in runs:
        frame_count = format_frames(summary.count_frames_to_target(run, _TARGET_SUCCESS_RATE))
        print(
            f"{run.spec.reward:8} success {run.final['success_rate']:.3f} in {run.final['mean_turns']:.1f} turns "
            f"over {run.spec.eval_episodes:,} new dialogs; frames to {_TARGET_SUCCESS_RATE}: {frame_count}; "
            f"{run.seconds['total']:.0f} s"
        )
    print(f"\nThe curves are in {plot_path}. Next: dialog-bench play {out / _REWARDS[-1]}")
