"""A frozen reward as a classifier of demonstrated against wrong actions (Hou et al. 2021, Table 2)."""

from typing import NamedTuple

import numpy as np
from scipy import spatial, stats

from dialog_common.validation import check_integer, one_of
from reward_wrappers.demonstrations import DemonstrationsLike, resolve_demonstrations
from reward_wrappers.frozen.rewards import FrozenReward

NEGATIVES = ("other-domain", "same-domain")
THRESHOLD = 0.5
HISTOGRAM_EDGES = np.linspace(0, 1, 21)


class ClassifierScores(NamedTuple):
    """The scores of one level.

    :param positives: of the demonstrated pairs.
    :param negatives: of the same states with wrong actions.
    """

    positives: np.ndarray
    negatives: np.ndarray

    def compute_metrics(self) -> dict[str, float]:
        """Return accuracy, precision, recall and F1 at 0.5, AUC, and the histograms' Jensen–Shannon divergence."""
        positive_count, negative_count = map(len, self)
        true_positives, false_positives = (int((scores >= THRESHOLD).sum()) for scores in self)
        histograms = [np.histogram(scores, HISTOGRAM_EDGES)[0] for scores in self]
        return {
            "accuracy": (true_positives + negative_count - false_positives) / (positive_count + negative_count),
            "precision": true_positives / max(true_positives + false_positives, 1),
            "recall": true_positives / positive_count,
            "f1": 2 * true_positives / (positive_count + true_positives + false_positives),
            "auc": float(stats.mannwhitneyu(*self, method="asymptotic").statistic / (positive_count * negative_count)),
            "js": float(spatial.distance.jensenshannon(*histograms) ** 2),  # in nats
        }


def score_pairs(
    reward: FrozenReward, demonstrations: DemonstrationsLike, negatives: str = "other-domain", seed: int = 0
) -> dict[str, ClassifierScores]:
    """Score each demonstrated pair and one negative for it, at each level and as `"score"`.

    :param reward: the reward to measure.
    :param demonstrations: the positive pairs. A pair whose action has no negative is omitted.
    :param negatives: `"other-domain"` samples uniformly from the actions of other first-level classes, as in the
        paper, and `"same-domain"` from the other actions of the same class.
    :param seed: the seed of that sampling.
    """
    one_of("negatives", negatives, NEGATIVES)
    steps = resolve_demonstrations(reward.env_info, demonstrations)
    rng = np.random.default_rng(check_integer("seed", seed, 0))
    domains = np.array(reward.model.about["action_levels"])[:, 0]
    negative_actions = np.full(len(steps), -1)
    for action in np.unique(steps.actions):
        candidates = (domains == domains[action]) == (negatives == "same-domain")
        candidates[action] = False
        if candidates.any():
            mask = steps.actions == action
            negative_actions[mask] = rng.choice(np.flatnonzero(candidates), mask.sum())
    has_negative = negative_actions >= 0
    if not has_negative.any():
        raise ValueError(f"no demonstrated action has {negatives} negatives under the model's action levels")
    observations = steps.observations[has_negative]
    positive_scores = reward.level_scores(observations, steps.actions[has_negative])
    negative_scores = reward.level_scores(observations, negative_actions[has_negative])
    return {name: ClassifierScores(scores, negative_scores[name]) for name, scores in positive_scores.items()}
