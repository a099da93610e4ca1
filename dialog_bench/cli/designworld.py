"""The `dialog-bench designworld` commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dialog_bench.cli import options
from dialog_bench.config.assignments import flatten_table, parse_assignments
from dialog_common import atomic_files

_DEFAULT_W2_VALUES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 1.0)
_PAIR_METRIC_TITLES = {
    "score": "Score",
    "length": "Length",
    "length_without_releases": "Without releases",
    "mean_return": "Return",
}


def evaluate_pairs(
    dialogs: Annotated[int, typer.Option(min=1, help="The number of dialogs per pair.")] = 50_000,
    seed: options.Seed = 0,
    env_options: options.EnvOptions = None,
) -> None:
    """Measure the scripted pairs and the optimal plan."""
    from dialog_bench.experiments.designworld_experiment import ENV_ID, evaluate_scripted_pairs
    from dialog_bench.policy_loading import EnvConfig
    from dialog_bench.reporting.tables import Table

    env = EnvConfig(ENV_ID, parse_assignments(env_options))
    results = evaluate_scripted_pairs(dialogs, seed, env.options)

    def format_cell(pair: str, metric: str) -> str:
        mean, (_, high) = results[pair][metric], results[pair].intervals[metric]
        return f"{mean:.2f} ± {high - mean:.2f}"

    rows = [[pair, *(format_cell(pair, metric) for metric in _PAIR_METRIC_TITLES)] for pair in results]
    if "best_score" in results["random"]:
        rows.append(["best possible plan", format_cell("random", "best_score"), "", "", ""])
    table = Table(["Pair", *_PAIR_METRIC_TITLES.values()], rows)
    print(f"{env}: {dialogs:,} rooms, with 95% intervals\n\n{table.to_markdown()}", end="")


def run_experiment(
    out: Annotated[Path, typer.Option(help="The directory for results.json, report.md and figure.png.")],
    w2: Annotated[list[float] | None, typer.Option(help="Action cost. Repeatable.", show_default="0.1 to 1")] = None,
    method: Annotated[list[str] | None, typer.Option(help="paper or forgetful.", show_default="both")] = None,
    seeds: Annotated[int, typer.Option(help="The number of seeds, counted from 0.")] = 10,
    epochs: Annotated[int, typer.Option(help="The number of training epochs.")] = 200,
    dialogs: Annotated[int, typer.Option(help="The number of dialogs per epoch.")] = 200,
    test_dialogs: Annotated[int, typer.Option(help="The number of dialogs per evaluation.")] = 5000,
    env_options: options.EnvOptions = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Run and plot the paper's Monte Carlo experiment over seeds and w2, with learned and scripted partners."""
    from dialog_bench.experiments import designworld_experiment as experiment
    from dialog_bench.experiments import designworld_figure, output

    atomic_files.check_output_path(out, overwrite)
    methods = method or list(experiment.METHODS)
    header = experiment.prepare_experiment(
        w2 or _DEFAULT_W2_VALUES, methods, seeds, epochs, dialogs, test_dialogs, parse_assignments(env_options)
    )
    runs = experiment.iterate_runs(header)
    report = output.run_and_save(
        out, overwrite, header, runs, experiment.format_report, designworld_figure.plot_results
    )
    print(f"{report}\nSaved in {out}")


def print_policy_table(
    names: Annotated[
        list[str] | None,
        typer.Argument(help="Scripted policies, run directories or model files. Default: train a Monte Carlo pair."),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="The seed of the Monte Carlo pair. Default: 0.")] = None,
    method: Annotated[str | None, typer.Option(help="The Monte Carlo method: paper (default) or forgetful.")] = None,
    env_options: options.EnvOptions = None,
) -> None:
    """Show the action of each policy in each state."""
    from dialog_bench import policy_loading
    from dialog_bench.config.names import match_name
    from dialog_bench.experiments.designworld_experiment import ENV_ID, METHODS, SCRIPTED_POLICY_NAMES
    from dialog_envs.designworld import hand_written, monte_carlo, policy_table

    explicit_options = parse_assignments(env_options)
    policies: dict[str, Any] = {}
    table_options = dict(explicit_options)
    if names:
        options.reject_unused_options("with named policies", seed=seed, method=method)
    else:
        settings = METHODS[match_name("method", method or "paper", METHODS)]
        policies["agent 0"], policies["agent 1"] = monte_carlo(seed or 0, **settings, **explicit_options).policies
    for name in names or ():
        if name in SCRIPTED_POLICY_NAMES:
            policies[name] = hand_written(name, int(explicit_options.get("seat") == 1))
            continue
        policies[name], env, warnings = policy_loading.select_policy(name, ENV_ID, explicit_options, None)
        options.print_warnings(warnings)
        if env.options:
            print(f"{name}: {env}")
        table_options |= env.options
    table_options.pop("partner", None)  # the table does not depend on it
    if explicit_options:
        print(policy_loading.EnvConfig(ENV_ID, explicit_options))
    print(policy_table(policies, **table_options))


def train_pair(
    out: Annotated[Path, typer.Option(help="The directory for agent_0.zip, agent_1.zip and results.json.")],
    algorithm: options.Algorithm = "PPO",
    reward: options.Reward = "Vanilla",
    frames: options.Frames = None,
    seed: options.Seed = 0,
    overrides: options.PresetOverrides = None,
    env_options: options.EnvOptions = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train two Stable-Baselines3 models from scratch, each as the other's partner."""
    from dialog_bench.experiments.designworld_experiment import ENV_ID
    from dialog_bench.experiments.designworld_joint_training import train_and_save_pair
    from dialog_bench.policy_loading import EnvConfig

    if eval_every := flatten_table(parse_assignments(overrides)).get("eval_every"):
        options.reject_unused_options("here, because no curve is recorded", set=f"eval_every={eval_every}")
    spec = options.resolve_spec_arguments(
        ENV_ID, algorithm, reward, seed, overrides, frames=frames, env_options=parse_assignments(env_options)
    )
    result = train_and_save_pair(spec, out, overwrite)
    print(f"{EnvConfig(spec.env, spec.env_options)}: {result}\n")
    print(f"Saved in {out}. Next: dialog-bench designworld policy {out}/agent_0.zip {out}/agent_1.zip")


app = options.create_app(
    "DesignWorld: experiments in which both agents learn.",
    {"pairs": evaluate_pairs, "experiment": run_experiment, "policy": print_policy_table, "together": train_pair},
)
