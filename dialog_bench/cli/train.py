"""`dialog-bench train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dialog_bench.cli import options
from dialog_bench.config.assignments import parse_assignments
from dialog_common import atomic_files

if TYPE_CHECKING:
    from dialog_bench.config.spec import RunSpec
    from dialog_bench.runs import Run


def train_policy(
    env: options.Env = "MultiWOZ-v0",
    algorithm: options.Algorithm = "PPO",
    reward: options.Reward = "Vanilla",
    frames: options.Frames = None,
    seed: options.Seed = 0,
    overrides: options.PresetOverrides = None,
    env_options: options.EnvOptions = None,
    demonstrations: Annotated[
        str | None, typer.Option(help="A corpus, 'multiwoz:val' or a saved file, for warm starts, AIRL and GAIL.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The run directory. Default: a new one under runs/.")] = None,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Also log to TensorBoard.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train one policy, and save it with its settings, learning curve and a plot."""
    if out is None:
        options.reject_unused_options("without --out", overwrite=overwrite)
    from dialog_bench.policy_loading import EnvConfig
    from dialog_envs.evaluation import format_means

    fields = {"frames": frames, "demonstrations": demonstrations, "env_options": parse_assignments(env_options)}
    spec = options.resolve_spec_arguments(env, algorithm, reward, seed, overrides, **fields)
    out = out or atomic_files.find_unused_path(Path("runs", spec.name))
    run = train_and_save(spec, out, tensorboard, overwrite)
    result = format_means(spec.eval_episodes, run.final, run.intervals)
    print(f"\n{run.dialogs[0]}\n\n{EnvConfig(spec.env, spec.env_options)}: {result}")
    print(f"\nSaved in {out}. Next: dialog-bench play {out}")


def train_and_save(spec: RunSpec, directory: Path, tensorboard: bool = False, overwrite: bool = False) -> Run:
    """Train with a progress bar, and write the run directory. After a signal, save a checkpoint and exit."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    from dialog_bench import algorithms, policy_loading, runs
    from dialog_bench.config import files
    from dialog_bench.config.names import get_reward_class
    from dialog_bench.reporting import plots, summary
    from dialog_bench.training import interrupts, trainer
    from reward_wrappers import OnlineReward

    algorithms.use_one_thread()
    file_names = [files.RECORD_FILE, files.WEIGHTS_FILE, files.CURVE_FILE, files.MODEL_FILE, files.PLOT_FILE]
    if issubclass(get_reward_class(spec.reward), OnlineReward):
        file_names.append(files.REWARD_FILE)
    output = atomic_files.create_directory(directory, overwrite, file_names, runs.list_run_files)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with interrupts.defer_interrupts() as should_stop, output as temporary_directory:
        with Progress(*columns, "{task.fields[status]}") as progress:
            task_id = progress.add_task(f"{spec.preset} {spec.reward}", total=spec.frames, status="")

            def show_progress(point: runs.CurvePoint) -> None:
                status = f"success {point['success_rate']:.3f}, return {point['mean_return']:.2f}"
                progress.update(task_id, completed=min(point["frames"], spec.frames), status=status)
                if not progress.console.is_terminal:
                    print(f"{point['frames']:>9,} frames: {status}", flush=True)

            log_directory = temporary_directory / files.TENSORBOARD_DIRECTORY if tensorboard else None
            model, run, is_finished = trainer.train_model(spec, show_progress, log_directory, should_stop)
        runs.write_run(temporary_directory, run, model, is_finished)
        policy_loading.save_model(
            model,
            temporary_directory / files.MODEL_FILE,
            policy_loading.EnvConfig(spec.env, spec.env_options),
            exclude=["replay_buffer_kwargs"] if spec.warm_start == "buffer" else None,
        )
        figure = plots.plot_learning_curves([summary.Group([run])], "" if is_finished else "Interrupted")
        (temporary_directory / files.PLOT_FILE).write_bytes(plots.encode_png(figure))
        if not is_finished:
            interrupts.keep_interrupted_output(temporary_directory, directory)
    return run
