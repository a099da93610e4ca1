"""The figure of DesignWorld's Monte Carlo experiment."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dialog_bench.config.assignments import format_assignments
from dialog_bench.experiments.designworld_experiment import get_baselines, get_best_baseline, get_seed_values
from dialog_bench.experiments.output import Results

_PARTNER_PANEL_W2 = 0.3  # the partner panel uses the nearest w2 of the results


def plot_results(results: Results) -> Figure:
    """Plot the scores, the return relative to the best scripted pair, and the scores with scripted partners."""
    figure = Figure(figsize=(13, 4), layout="constrained")
    if results["options"]:
        figure.suptitle(format_assignments(results["options"]), parse_math=False)
    score_axes, gap_axes, partner_axes = figure.subplots(1, 3)
    _plot_scores(score_axes, results)
    _plot_gaps(gap_axes, results)
    _plot_partners(partner_axes, results)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*score_axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure


def _plot_scores(axes: Axes, results: Results) -> None:
    w2_values = results["w2"]
    for index, method in enumerate(results["method"]):
        means = [np.mean(get_seed_values(results, w2, method, "score")) for w2 in w2_values]
        axes.plot(w2_values, means, "o-", color=f"C{index}", label=f"learned, {method}")
    for name, style in (("unrestricted", "--"), ("alternating", ":")):
        score = get_baselines(results, w2_values[0])[name]["score"]
        axes.axhline(score, color="grey", linestyle=style, zorder=1, label=f"hand-written, {name}")
    axes.set(title="Plan quality, mean of the seeds", xlabel="w2, the cost of an action", ylabel="score")


def _plot_gaps(axes: Axes, results: Results) -> None:
    w2_values = results["w2"]
    for index, method in enumerate(results["method"]):
        gaps = [
            np.array(get_seed_values(results, w2, method, "mean_return")) - get_best_baseline(results, w2)[1]
            for w2 in w2_values
        ]
        axes.plot(w2_values, np.mean(gaps, axis=1), color=f"C{index}")
        axes.plot(w2_values, gaps, "o", color=f"C{index}", alpha=0.3, markersize=5)
    axes.axhline(0, color="grey", linewidth=0.8, zorder=1)
    axes.set(title="Against the best hand-written pair, by seed", xlabel="w2", ylabel="difference in return")


def _plot_partners(axes: Axes, results: Results) -> None:
    w2, method = min(results["w2"], key=lambda value: abs(value - _PARTNER_PANEL_W2)), results["method"][0]
    pairs = list(results["runs"][0]["pairs"])
    means = [np.mean(get_seed_values(results, w2, method, "score", pair)) for pair in pairs]
    axes.bar_label(axes.barh(pairs, means, color="C0"), fmt="%.1f", padding=-32, color="white")
    axes.axvline(get_baselines(results, w2)["unrestricted"]["score"], color="grey", linestyle="--")
    axes.invert_yaxis()
    axes.set(title=f"Agent 0 + agent 1, at w2 = {w2:g}", xlabel="score")
