"""Plots of learning curves and reward scores."""

import io
import itertools
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from dialog_bench.reporting.summary import Group

_METRIC_TITLES = {"success_rate": "Success rate", "mean_return": "Task return"}
_MAX_CURVES_PER_ROW = 10  # the length of Matplotlib's colour cycle
_MAX_CURVES_WITHOUT_SPLIT = 7
_LEGEND_COLUMNS = 36
_ROW_INCHES, _LEGEND_LINE_INCHES = 3.2, 0.2


def encode_png(figure: Figure, dpi: int = 100) -> bytes:
    """Return `figure` as a PNG file."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=dpi)
    return image.getvalue()


def _split_into_rows(groups: Sequence[Group]) -> list[tuple[Group, ...]]:
    groups_by_preset: dict[str, list[Group]] = {}
    for group in groups:
        groups_by_preset.setdefault(group.runs[0].spec.preset, []).append(group)
    split_by_preset = len(groups) > max(_MAX_CURVES_WITHOUT_SPLIT, len(groups_by_preset))
    sections = groups_by_preset.values() if split_by_preset else [groups]
    return [row for section in sections for row in itertools.batched(section, _MAX_CURVES_PER_ROW, strict=False)]


def _format_legend_label(group: Group) -> str:
    label = f"{group.name} ({group.env_options})" if group.env_options else group.name
    return textwrap.fill(label, _LEGEND_COLUMNS).replace("$", r"\$")


def plot_learning_curves(groups: Sequence[Group], footnote: str = "") -> Figure:
    """Plot the groups of one env: means over seeds with 95% intervals. Each row has its legend beside the axes."""
    rows = _split_into_rows(groups)
    line_counts = [sum(1 + _format_legend_label(group).count("\n") for group in row) for row in rows]
    heights = [max(_ROW_INCHES, _LEGEND_LINE_INCHES * (line_count + 4)) for line_count in line_counts]
    figure = Figure(figsize=(12, sum(heights) + 0.4), layout="constrained")
    grid = figure.subplots(len(rows), 3, squeeze=False, height_ratios=heights, width_ratios=[4, 4, 3])
    figure.suptitle(f"{groups[0].env}\n{footnote}".strip(), parse_math=False)
    for row, (*panels, legend_panel) in zip(rows, grid, strict=True):
        for panel, (metric, title) in zip(panels, _METRIC_TITLES.items(), strict=True):
            for index, group in enumerate(row):
                frames, mean, low, high = group.compute_curve(metric)
                panel.plot(frames, mean, color=f"C{index}")
                panel.fill_between(frames, low, high, color=f"C{index}", alpha=0.15, linewidth=0)
            panel.set(xlabel="Frames", ylabel=title)
            panel.xaxis.set_major_formatter(EngFormatter(sep=""))
            panel.grid(alpha=0.3)
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].set_ylim(0, 1.02)
        legend_panel.set_axis_off()
        labels = list(map(_format_legend_label, row))
        legend_panel.legend(list(panels[0].lines), labels, loc="upper left", fontsize="small", frameon=False)
    return figure


def plot_score_histograms(scores_by_reward: Mapping[str, Any], title: str) -> Figure:
    """Plot each reward's scores of demonstrated actions and of negatives."""
    from reward_wrappers.frozen.classification import HISTOGRAM_EDGES

    figure = Figure(figsize=(max(3.6 * len(scores_by_reward), 5), 3.5), layout="constrained")
    figure.suptitle(title, parse_math=False, wrap=True)
    panels = figure.subplots(1, len(scores_by_reward), sharey=True, squeeze=False)[0]
    for panel, (name, (positives, negatives)) in zip(panels, scores_by_reward.items(), strict=True):
        panel.hist(positives, HISTOGRAM_EDGES, alpha=0.6, label="demonstrated action")
        panel.hist(negatives, HISTOGRAM_EDGES, alpha=0.6, label="wrong action")
        panel.set(title=name, xlabel="Score")
    panels[0].set_ylabel("Pairs")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, frameon=False)
    return figure
