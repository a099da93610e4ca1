"""The constants that the compiled rules read."""

import functools
import json
import statistics
from pathlib import Path

import numpy as np

from dialog_envs.core.state import Array
from dialog_envs.guesswhat.ontology.categories import CATEGORIES, KIND_BY_CATEGORY
from dialog_envs.guesswhat.ontology.questions import MAX_OBJECTS
from dialog_envs.guesswhat.ontology.state import CONSTANTS, N_QUANTILES, PROBABILITY_STEPS

STATISTICS_PATH = Path(__file__).parents[1] / "scene_statistics.json"
STATISTICS_VERSION = 2


@functools.lru_cache(maxsize=8)
def build_constants(answer_noise: float) -> Array:
    """Return an array of one `CONSTANTS` record.

    :param answer_noise: the probability that an answer is inverted.
    """
    table = np.zeros(1, CONSTANTS)
    table["kind_by_category"] = KIND_BY_CATEGORY
    yes_probabilities = np.linspace(0.0, 1.0, PROBABILITY_STEPS + 1)
    table["entropy"] = _compute_entropy(yes_probabilities)
    answer_entropy = _compute_entropy(answer_noise + (1 - 2 * answer_noise) * yes_probabilities)
    table["gain"][0, 1:-1] = np.maximum(answer_entropy - _compute_entropy(np.array(answer_noise)), 0)[1:-1]
    table["normal_quantiles"] = [
        statistics.NormalDist().inv_cdf((step + 0.5) / N_QUANTILES) for step in range(N_QUANTILES)
    ]

    parameters = json.loads(STATISTICS_PATH.read_text(encoding="utf-8"))
    categories = [parameters["categories"][name] for name in CATEGORIES]
    table["count"] = compute_cdf(parameters["count"])
    table["category_count"] = compute_cdf(parameters["category_count"])
    table["primary_category"] = compute_cdf([category["primary_category"] for category in categories])
    table["secondary_category"] = compute_cdf([category["secondary_category"] for category in categories])
    table["primary_share"] = parameters["primary_share"]
    table["box_mean"] = [category["box_mean"] for category in categories]
    table["box_std"] = [category["box_std"] for category in categories]
    table["box_count_offset"][0, 1:] = np.outer(np.log(np.arange(1, MAX_OBJECTS + 1)), parameters["box_slope"])
    table["box_shared_weight"] = np.sqrt(parameters["box_correlation"])
    table["box_own_weight"] = np.sqrt(1 - np.array(parameters["box_correlation"]))
    return table


def compute_cdf(weights: object) -> Array:
    """Return cumulative probabilities along the last axis. They are exactly 1 from the last positive weight on.

    :param weights: non-negative weights.
    """
    sums = np.cumsum(np.asarray(weights, np.float64), axis=-1)
    return sums / np.maximum(sums[..., -1:], 1e-300)


def _compute_entropy(yes_probabilities: Array) -> Array:
    probabilities = np.stack([yes_probabilities, 1 - yes_probabilities])
    return np.abs((probabilities * np.log2(np.maximum(probabilities, 1e-300))).sum(axis=0))
