"""The `dialog-bench guesswhat` commands."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from dialog_bench.cli import options
from dialog_bench.config.assignments import parse_assignments
from dialog_common import atomic_files

_DEFAULT_P_NC_VALUES = (0.1, 0.2, 0.3, 0.4, 0.5)
_SIMULATED_GAME_COUNT = 10_000


def run_experiment(
    out: Annotated[Path, typer.Option(help="The directory for results.json, report.md and figure.png.")],
    p_nc: Annotated[
        list[float] | None, typer.Option(help="The probability of a deceiver. Repeatable.", show_default="0.1 to 0.5")
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="The number of seeds.")] = 3,
    first_seed: Annotated[int, typer.Option(min=0, help="The first of the consecutive seeds.")] = 0,
    updates: Annotated[int, typer.Option(help="The number of REINFORCE updates, on 512 dialogs each.")] = 600,
    test_dialogs: Annotated[int, typer.Option(help="The number of dialogs per evaluation.")] = 20_000,
    human_games: Annotated[Path | None, typer.Option(help="Clone the questioner from this corpus.")] = None,
    deceptive_games: Annotated[Path | None, typer.Option(help="Fit the deceivers on this corpus.")] = None,
    env_options: Annotated[
        list[str] | None,
        typer.Option("--option", "-o", metavar="KEY=VALUE", help="rounds, answer_noise, scenes or split. Repeatable."),
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Compare the three RL objectives with no RL and with random baselines, against learned deceivers."""
    from dialog_bench import algorithms
    from dialog_bench.experiments import guesswhat_experiment as experiment
    from dialog_bench.experiments import guesswhat_figure, output

    algorithms.use_one_thread()
    config = experiment.ExperimentConfig(
        p_ncs=p_nc or _DEFAULT_P_NC_VALUES,
        seeds=list(range(first_seed, first_seed + seeds)),
        updates=updates,
        test_dialogs=test_dialogs,
        human_games=str(human_games) if human_games else None,
        deceptive_games=str(deceptive_games) if deceptive_games else None,
        env_options=parse_assignments(env_options),
    )
    header, runs = experiment.build_header(config), experiment.iterate_runs(config, _print_progress)
    report = output.run_and_save(out, overwrite, header, runs, experiment.format_report, guesswhat_figure.plot_results)
    print(f"{report}\nSaved in {out}")


def _print_progress(completed_count: int, total_count: int) -> None:
    end = "\n" if completed_count == total_count else "\r"
    print(f"Run {completed_count} of {total_count}", end=end, file=sys.stderr, flush=True)


def print_statistics(
    games: Annotated[Path, typer.Argument(help="A .jsonl or .jsonl.gz file of games.")],
    as_json: options.AsJson = False,
) -> None:
    """Show a corpus's dialog lengths, its answer and spam shares, and the share of questions that the env has."""
    from dialog_envs.guesswhat import read_dialogs

    statistics = read_dialogs(games).compute_statistics()
    lines = (f"{name:<26}{round(value, 3):,}" for name, value in statistics.items())
    print(json.dumps(statistics) if as_json else "\n".join(lines))


def fit_deceiver(
    out: Annotated[Path, typer.Option(help="The .safetensors file to write, for the env option `deceivers`.")],
    games: Annotated[Path | None, typer.Argument(help="A corpus of deceptive games. Default: simulated games.")] = None,
    access: Annotated[str, typer.Option(help="goal, history, scene or both.")] = "history",
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit a deceiver that imitates the answerers of a corpus."""
    from dialog_bench import algorithms
    from dialog_bench.experiments.guesswhat_questioner import DemonstrationPolicy
    from dialog_bench.training.interrupts import defer_interrupts
    from dialog_envs.guesswhat import LearnedDeceiver, simulate_games

    if out.suffix.lower() != ".safetensors":
        raise ValueError(f"--out must end in .safetensors, not {out}.")
    atomic_files.check_output_path(out, overwrite)
    algorithms.use_one_thread()
    corpus = games or simulate_games(_SIMULATED_GAME_COUNT, seed, DemonstrationPolicy(seed), p_nc=1.0, ask_only=True)
    with defer_interrupts():  # a signal takes effect after the deceiver is saved
        LearnedDeceiver.fit(corpus, access, seed).save(out, overwrite)
        print(f"Wrote {out}. Use it with --option deceivers={out}")


app = options.create_app(
    "GuessWhat: the paper's experiment, corpus statistics and deceivers.",
    {"experiment": run_experiment, "stats": print_statistics, "fit-deceiver": fit_deceiver},
)
