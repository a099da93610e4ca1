"""Fit the scene generator's statistics, excluding the GuessWhat?! test images.

python tools/fit_guesswhat_scenes.py SCENES.jsonl
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from dialog_common.atomic_files import write_file
from dialog_envs.core.state import Array
from dialog_envs.guesswhat import read_games
from dialog_envs.guesswhat.game.tables import STATISTICS_PATH, STATISTICS_VERSION
from dialog_envs.guesswhat.ontology.categories import CATEGORIES, KIND_BY_CATEGORY, N_CATEGORIES
from dialog_envs.guesswhat.ontology.questions import MAX_OBJECTS

PRIOR_WEIGHT = 5  # the number of pseudo-observations that shrink a category towards its supercategory
SAME_KIND = np.equal.outer(KIND_BY_CATEGORY, KIND_BY_CATEGORY)


def read_training_scenes(path: Path) -> Array:
    held_out = {boxes.tobytes() for boxes in read_games(path, split="test").scenes["boxes"]}
    scenes = read_games(path).scenes
    return scenes[[boxes.tobytes() not in held_out for boxes in scenes["boxes"]]]


def fit_categories(scenes: Array) -> dict[str, Any]:
    counts = np.array([np.bincount(scene["categories"][: scene["count"]], minlength=N_CATEGORIES) for scene in scenes])
    is_present = counts > 0
    is_most_frequent = counts == counts.max(axis=1, keepdims=True)
    primary_weights = is_most_frequent / is_most_frequent.sum(
        axis=1, keepdims=True
    )  # Tied categories get equal weights.
    category_counts = np.zeros((MAX_OBJECTS + 1, MAX_OBJECTS + 1), np.int64)
    np.add.at(category_counts, (scenes["count"], is_present.sum(axis=1)), 1)

    secondary_weights = primary_weights.T @ is_present
    np.fill_diagonal(secondary_weights, 0)
    kind_weights = SAME_KIND @ secondary_weights + 0.01
    np.fill_diagonal(kind_weights, 0)
    secondary_weights += PRIOR_WEIGHT * kind_weights / kind_weights.sum(axis=1, keepdims=True)

    repeats = (counts - is_present)[is_present.sum(axis=1) > 1]
    return {
        "count": category_counts.sum(axis=1),
        "category_count": category_counts,
        "primary_share": repeats.max(axis=1).sum() / repeats.sum(),
        "primary_category": (primary_weights.sum(axis=0) + 0.5) / (len(scenes) + 0.5 * N_CATEGORIES),
        "secondary_category": secondary_weights / secondary_weights.sum(axis=1, keepdims=True),
    }


def fit_boxes(scenes: Array) -> dict[str, Any]:
    """Fit a normal distribution to each category's x, y, log side and log aspect. Its mean is linear in log count."""
    scene_index, object_index = np.nonzero(np.arange(MAX_OBJECTS) < scenes["count"][:, None])
    x, y, width, height = scenes["boxes"][scene_index, object_index].astype(np.float64).T
    values = np.column_stack([x, y, np.log(width * height) / 2, np.log(width / height) / 2])
    category, log_object_count = (
        scenes["categories"][scene_index, object_index],
        np.log(scenes["count"][scene_index].astype(np.float64)),
    )
    one_hot = np.eye(N_CATEGORIES)[category]

    def compute_category_means(samples: Array) -> Array:
        sums, sizes = one_hot.T @ samples, one_hot.sum(axis=0)[:, None]
        return (sums + PRIOR_WEIGHT * (SAME_KIND @ sums) / (SAME_KIND @ sizes)) / (sizes + PRIOR_WEIGHT)

    slope = np.linalg.lstsq(np.column_stack([log_object_count, one_hot]), values)[0][0]
    values -= np.outer(log_object_count, slope)
    mean = compute_category_means(values)
    std = np.sqrt(compute_category_means((values - mean[category]) ** 2))

    z_scores = (values - mean[category]) / std[category]
    _, group, sizes = np.unique(scene_index * N_CATEGORIES + category, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(group, column) for column in z_scores.T])
    has_peers = sizes[group] > 1
    peer_means = (sums[group] - z_scores)[has_peers] / (sizes[group][has_peers, None] - 1)
    correlation = np.clip(
        (z_scores[has_peers] * peer_means).mean(axis=0) / (z_scores[has_peers] ** 2).mean(axis=0), 0, 1
    )
    return {"box_slope": slope, "box_correlation": correlation, "box_mean": mean, "box_std": std}


def fit_statistics(path: Path) -> str:
    """Return the text of the statistics file."""
    scenes = read_training_scenes(path)
    parameters = fit_categories(scenes) | fit_boxes(scenes)
    rounded = {name: (np.round(values, 4) + 0).tolist() for name, values in parameters.items()}
    by_category = {
        name: rounded.pop(name) for name in ("primary_category", "box_mean", "box_std", "secondary_category")
    }
    source = f"{len(scenes)} scenes of COCO val2017 (Lin et al. 2014, CC BY 4.0)"
    header = {"version": STATISTICS_VERSION, "fitted_on": source, **rounded}
    lines = [f' "{name}": {json.dumps(value)},' for name, value in header.items()]
    categories = [
        f'  "{category}": {json.dumps({name: values[index] for name, values in by_category.items()})}'
        for index, category in enumerate(CATEGORIES)
    ]
    return "\n".join(["{", *lines, ' "categories": {', ",\n".join(categories), " }", "}", ""])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", type=Path)
    write_file(STATISTICS_PATH, fit_statistics(parser.parse_args().scenes), overwrite=True)
