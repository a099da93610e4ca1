"""Reward shaping: how a score between 0 and 1 is combined with the task reward."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dialog_common.validation import check_positive, one_of, real_number
from reward_wrappers.kernels.compiling import compiled

FORMS = ("sum", "contrast", "log", "logit")
_CONTRAST, _LOG, _LOGIT = range(1, 4)
# A steeper slope learns faster, but at a discount of 0.9 it makes an early failure better than a poor dialog.
CONTRAST_SLOPE = 4.0
LOG_FLOOR = -16.0
LOGIT_LIMIT = 8.0


@dataclass
class Payment:
    """The terms of `scale * (task_weight * task reward + weight * form(score))`. Assignments are validated.

    :param weight: the weight of the score.
    :param task_weight: the weight of the task reward.
    :param form: `"sum"`, `"contrast"`, `"log"` or `"logit"`.
    :param scale: multiplies the whole reward.
    """

    weight: float
    task_weight: float
    form: str
    scale: float

    def __setattr__(self, name: str, value: Any) -> None:
        one_of("field of payment", name, self.__dataclass_fields__, AttributeError)
        if name == "form":
            one_of(name, value, FORMS)
        else:
            value = check_positive(name, value) if name == "scale" else real_number(name, value, 0)
        super().__setattr__(name, value)

    def shape_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return `weight * form(score)`, or raise if a score is not finite.

        :param scores: one score for each step.
        """
        return _shape_scores(scores, FORMS.index(self.form), self.weight)

    def combine_rewards(self, task_rewards: Any, learned_rewards: Any) -> Any:
        """Return the rewards that the agent receives.

        :param task_rewards: a float or an array.
        :param learned_rewards: the corresponding results of `shape_scores`.
        """
        return self.scale * (self.task_weight * task_rewards + learned_rewards)


@compiled
def _shape_scores(scores: np.ndarray, form: int, weight: float) -> np.ndarray:
    learned_rewards = np.empty(len(scores))
    for row in range(len(scores)):
        score = float(scores[row])
        if not np.isfinite(score):
            raise ValueError("a reward's score is NaN or infinite; check the observations")
        if form == _CONTRAST:
            score = 1 + CONTRAST_SLOPE * (score - 1)
        elif form == _LOG:
            score = np.log(max(score, np.exp(LOG_FLOOR)))
        elif form == _LOGIT:
            margin = 1 / (1 + np.exp(LOGIT_LIMIT))
            score = min(max(score, margin), 1 - margin)
            score = np.log(score / (1 - score)) / (2 * LOGIT_LIMIT)
        learned_rewards[row] = weight * score
    return learned_rewards
