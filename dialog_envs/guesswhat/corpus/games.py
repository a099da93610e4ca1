"""Scenes and dialogs, read from a file or simulated."""

from dataclasses import dataclass, field

import numpy as np

from dialog_envs.core.state import Array
from dialog_envs.guesswhat.ontology.questions import ANSWERS
from dialog_envs.guesswhat.ontology.state import NO_INDEX


@dataclass(frozen=True, eq=False)
class Dialogs:
    """The concatenated rounds of several dialogs.

    :param lengths: the number of rounds in each dialog.
    :param questions: each round's index in the question list, or -1 if its question is not in the list.
    :param answers: each round's answer: 0 for yes, 1 for no, 2 for n/a.
    """

    lengths: Array
    questions: Array
    answers: Array

    @property
    def dialog_indices(self) -> Array:
        """The index of each round's dialog."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def matched_share(self) -> float:
        """The fraction of the questions that are in the question list."""
        return float(np.count_nonzero(self.questions != NO_INDEX) / max(len(self.questions), 1))

    def compute_statistics(self) -> dict[str, float]:
        """Return dialog lengths, answer frequencies and the fraction of spam: dialogs whose answers are all equal."""
        if not len(self.answers):
            raise ValueError(f"Statistics need at least one question, but the {len(self.lengths)} dialogs have none.")
        answer_counts = np.zeros((len(self.lengths), len(ANSWERS)), np.int64)
        np.add.at(answer_counts, (self.dialog_indices, self.answers), 1)
        is_spam, has_several_rounds = np.count_nonzero(answer_counts, axis=1) == 1, self.lengths > 1
        return {
            "dialogs": len(self.lengths),
            "questions": len(self.answers),
            "mean_length": float(self.lengths.mean()),
            "median_length": float(np.median(self.lengths)),
            "max_length": int(self.lengths.max()),
            **{f"{name}_share": float(np.mean(self.answers == answer)) for answer, name in enumerate(ANSWERS)},
            "spam_share": float(is_spam.mean()),
            **(
                {"spam_share_of_two_or_more": float(is_spam[has_several_rounds].mean())}
                if has_several_rounds.any()
                else {}
            ),
            "matched_share": self.matched_share,
        }


@dataclass(frozen=True, eq=False)
class Games:
    """Scenes, each with its target and dialog if it has them.

    :param scenes: `SCENE` records.
    :param dialogs: one dialog for each scene.
    :param skipped: the number of skipped scenes, by reason.
    :param is_successful: whether each game ended with the correct object. A game without a `status` counts as
        successful, and None means that all do.
    """

    scenes: Array
    dialogs: Dialogs
    skipped: dict[str, int] = field(default_factory=dict)
    is_successful: Array | None = None

    def select_successful(self) -> Games:
        """Return the games that ended with the correct object."""
        if (mask := self.is_successful) is None:
            return self
        round_mask, dialogs = mask[self.dialogs.dialog_indices], self.dialogs
        selected = Dialogs(dialogs.lengths[mask], dialogs.questions[round_mask], dialogs.answers[round_mask])
        return Games(self.scenes[mask], selected, dict(self.skipped), mask[mask])

    def __len__(self) -> int:
        return len(self.scenes)

    def __str__(self) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())
        return f"{len(self):,} scenes kept" + (f"; skipped: {reasons}" if reasons else "")
