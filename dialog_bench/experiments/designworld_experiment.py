"""The experiment of English and Heeman (2005): both agents learn, then play each other and scripted partners."""

import itertools
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import dialog_envs
from dialog_bench.config.assignments import format_assignments
from dialog_bench.config.names import match_name
from dialog_bench.experiments.output import Results
from dialog_bench.reporting.tables import Table
from dialog_bench.runs import get_versions
from dialog_common import validation
from dialog_envs.core.policies import Policy
from dialog_envs.designworld import hand_written, monte_carlo
from dialog_envs.designworld.monte_carlo_learning import reject_player_options
from dialog_envs.designworld.policies import SCRIPTED_POLICY_NAMES
from dialog_envs.designworld.state import ENV_ID
from dialog_envs.registry import make_task

FORMAT_VERSION = 1
METHODS: dict[str, dict[str, Any]] = {"paper": {}, "forgetful": {"epsilon": 0.6, "memory": 0.95}}
_SCRIPTED_PARTNERS = ("restricted", "unrestricted")
_RETURN_TOLERANCE = 0.25  # a return within this distance of the best scripted pair's counts as equal


def evaluate_pair(
    policy: Policy, partner: Policy | str, dialog_count: int, seed: int, env_options: Mapping[str, Any]
) -> dialog_envs.Evaluation:
    """Evaluate `policy` as agent 0 with `partner` as agent 1."""
    reject_player_options(dict(env_options))
    make_task(ENV_ID, **env_options)  # rejects a key that `evaluate` would take as its own parameter
    return dialog_envs.evaluate(policy, ENV_ID, dialog_count, seed, partner=partner, **env_options)


def evaluate_scripted_pairs(
    dialog_count: int, seed: int, env_options: Mapping[str, Any]
) -> dict[str, dialog_envs.Evaluation]:
    """Evaluate each scripted policy with itself as the partner."""
    return {
        name: evaluate_pair(hand_written(name, 0, seed), name, dialog_count, seed, env_options)
        for name in SCRIPTED_POLICY_NAMES
    }


def prepare_experiment(
    w2_values: Sequence[float],
    methods: Sequence[str],
    seed_count: int,
    epochs: int,
    dialogs: int,
    test_dialogs: int,
    env_options: Mapping[str, Any],
) -> Results:
    """Validate the settings, and return them with the results of the scripted pairs."""
    validation.check_integer("seeds", seed_count, 1)
    validation.check_integer("test_dialogs", test_dialogs, 1)
    if "w2" in env_options:
        raise ValueError(f"The experiment varies w2: pass --w2 {env_options['w2']}, not an env option.")
    for w2 in w2_values:
        make_task(ENV_ID, **env_options, w2=w2)
    methods = [match_name("method", method, METHODS) for method in methods]
    w2_values, baselines = sorted(set(w2_values)), []
    for w2 in w2_values:
        evaluations = evaluate_scripted_pairs(test_dialogs, 0, {**env_options, "w2": w2})
        baselines.append({"w2": w2, "pairs": {name: _extract_metrics(result) for name, result in evaluations.items()}})
    return {
        "format": FORMAT_VERSION,
        "versions": get_versions(),
        "w2": w2_values,
        "method": [method for method in METHODS if method in methods],
        "seeds": seed_count,
        "epochs": epochs,
        "dialogs": dialogs,
        "test_dialogs": test_dialogs,
        "options": env_options,
        "baselines": baselines,
    }


def iterate_runs(header: Results) -> Iterator[dict[str, Any]]:
    """Train a pair for each w2, method and seed of `header`. All pairs are evaluated on the same held-out rooms."""
    for w2, method, seed in itertools.product(header["w2"], header["method"], range(header["seeds"])):
        env_options = {**header["options"], "w2": w2}
        settings = {"epochs": header["epochs"], "dialogs": header["dialogs"], **METHODS[method]}
        first, second = monte_carlo(seed, **settings, **env_options).policies
        pairs = {"learned + learned": (first, second)}
        for name in _SCRIPTED_PARTNERS:
            pairs[f"learned + {name}"] = first, hand_written(name, 1)
            pairs[f"{name} + learned"] = hand_written(name, 0), second
        metrics = {
            name: _extract_metrics(evaluate_pair(*pair, header["test_dialogs"], 0, env_options))
            for name, pair in pairs.items()
        }
        tables = [first.actions.tolist(), second.actions.tolist()]
        yield {"w2": w2, "method": method, "seed": seed, "tables": tables, "pairs": metrics}


def _extract_metrics(result: dialog_envs.Evaluation) -> dict[str, float]:
    return {name: round(result[name], 4) for name in ("score", "length", "mean_return", "success_rate")}


def get_baselines(results: Results, w2: float) -> dict[str, dict[str, float]]:
    """Return the metrics of each scripted pair at `w2`."""
    return next(entry["pairs"] for entry in results["baselines"] if entry["w2"] == w2)


def get_best_baseline(results: Results, w2: float) -> tuple[str, float]:
    """Return the name and the return of the best scripted pair at `w2`."""
    returns = {name: metrics["mean_return"] for name, metrics in get_baselines(results, w2).items()}
    return max(returns.items(), key=lambda item: item[1])


def get_seed_values(
    results: Results, w2: float, method: str, metric: str, pair: str = "learned + learned"
) -> list[float]:
    """Return each seed's value of `metric`."""
    return [run["pairs"][pair][metric] for run in results["runs"] if (run["w2"], run["method"]) == (w2, method)]


def format_report(results: Results) -> str:
    """Return the tables of the experiment in Markdown."""
    pairs = list(results["runs"][0]["pairs"])
    titles = ["Score", "Length", "Return", "Worst seed", "Best hand-written", f"Seeds within {_RETURN_TOLERANCE}"]
    learned_table, partner_table = Table(["Method", "w2", *titles], []), Table(["Method", "w2", *pairs], [])
    for method, w2 in itertools.product(results["method"], results["w2"]):
        scores, lengths, returns = (
            get_seed_values(results, w2, method, metric) for metric in ("score", "length", "mean_return")
        )
        best_name, best_return = get_best_baseline(results, w2)
        match_count = sum(value >= best_return - _RETURN_TOLERANCE for value in returns)
        cells = [f"{value:.2f}" for value in (*map(statistics.fmean, (scores, lengths, returns)), min(returns))]
        cells += [f"{best_return:.2f} ({best_name})", f"{match_count} of {len(returns)}"]
        learned_table.rows.append([method, w2, *cells])
        partner_table.rows.append([method, w2, *(_format_pair_cell(results, w2, method, pair) for pair in pairs)])
    env_options = f" Env options: {format_assignments(results['options'])}." if results["options"] else ""
    return (
        f"# Monte Carlo learning on both conversants\n\nMeans over {results['seeds']} seeds of {results['epochs']} "
        f"epochs of {results['dialogs']} dialogs, tested on the same {results['test_dialogs']:,} rooms.{env_options}"
        f"\n\n## Learned pairs\n\n{learned_table.to_markdown()}\n## With hand-written partners\n\n"
        "Each cell is score / length for agent 0 + agent 1, with the share of dialogs cut off at the limit, if any.\n\n"
        f"{partner_table.to_markdown()}"
    )


def _format_pair_cell(results: Results, w2: float, method: str, pair: str) -> str:
    score, length, success_rate = (
        statistics.fmean(get_seed_values(results, w2, method, metric, pair))
        for metric in ("score", "length", "success_rate")
    )
    return f"{score:.1f} / {length:.1f}" + (f" ({100 * (1 - success_rate):.2g}%)" if success_rate < 1 else "")
