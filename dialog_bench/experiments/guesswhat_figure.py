"""The figure of the GuessWhat experiment."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dialog_bench.config.assignments import format_assignments
from dialog_bench.experiments.guesswhat_experiment import MAIN_DECEIVER, METRICS, STRATEGIES, get_seed_values
from dialog_bench.experiments.output import Results
from dialog_envs.guesswhat.ontology.layout import ACCESS

_COLOURS = ("black", "grey", "C4", "C0", "C1", "C2")


def plot_results(results: Results) -> Figure:
    """Plot each metric against p_NC, and the object error by deceiver. Dots are seeds."""
    figure = Figure(figsize=(12, 7), layout="constrained")
    if results["env_options"]:
        figure.suptitle(format_assignments(results["env_options"]), parse_math=False)
    *panels, deceiver_panel = figure.subplots(2, 3).flat
    for panel, metric in zip(panels, METRICS, strict=True):
        _plot_metric(panel, results, metric)
    _plot_deceivers(deceiver_panel, results)
    handles, labels = panels[list(METRICS).index("cooperation_error")].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    return figure


def _plot_metric(panel: Axes, results: Results, metric: str) -> None:
    p_nc_values = sorted(set(results["p_ncs"]))
    for strategy, colour in zip(STRATEGIES, _COLOURS, strict=True):
        values = np.array([get_seed_values(results, metric, MAIN_DECEIVER, p_nc, strategy) for p_nc in p_nc_values])
        is_fine_tuned = strategy in STRATEGIES[-3:]
        label = f"RL: {strategy}" if is_fine_tuned else strategy
        panel.plot(p_nc_values, values.mean(axis=1), "-" if is_fine_tuned else "--", color=colour, label=label)
        panel.plot(p_nc_values, values, ".", color=colour, alpha=0.5)
    if metric == "cooperation_error":
        panel.plot(
            p_nc_values, np.minimum(p_nc_values, 1 - np.array(p_nc_values)), ":", color="C3", label="majority class"
        )
    panel.set(title=METRICS[metric], xlabel="p_NC", xticks=p_nc_values)
    panel.grid(alpha=0.3)


def _plot_deceivers(panel: Axes, results: Results) -> None:
    p_nc, names, metric = max(results["p_ncs"]), [*ACCESS, "scripted"], "object_error_non_cooperative"
    values = np.array([get_seed_values(results, metric, name, p_nc, "object") for name in names])
    panel.plot(names, values, ".", color="C0", alpha=0.5)
    panel.plot(names, values.mean(axis=1), "_", color="C0", markersize=24)
    panel.set(title=f"{METRICS[metric]}, by deceiver", xlabel=f"RL: object, at p_NC {p_nc:g}")
    panel.margins(0.15)
    panel.grid(alpha=0.3)
