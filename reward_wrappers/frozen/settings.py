"""The options of fitting a frozen reward."""

from dataclasses import dataclass

from dialog_common.validation import check_boolean, check_integer, check_positive, real_number


@dataclass(frozen=True)
class FitSettings:
    """Keyword options of `fit`. The four switches exist for ablations.

    :param seed: the seed of the held-out split, the initial weights and all sampling.
    :param updates: the number of updates of the auto-encoder, and then of the discriminators. The default grows with
        the square root of the number of steps.
    :param held_out: the fraction of episodes that select the best checkpoint and calibrate it.
    :param dropout: the fraction of the encoders' hidden units that are dropped. A lower one suits many consistent
        demonstrations, such as a scripted policy's.
    :param frequent_negatives: the fraction of wrong actions that are drawn by their frequency in the demonstrations,
        and not uniformly.
    :param autoencoder: train the encoders first. If False, they train with the discriminators.
    :param generator: use the generator's pairs, new and replayed, as negatives.
    :param mismatched: use demonstrated states with wrong actions as negatives.
    :param calibrate: rescale the discriminators' logits on the held-out episodes.
    """

    seed: int = 0
    updates: int | None = None
    held_out: float = 0.1
    dropout: float = 0.5
    frequent_negatives: float = 0.0
    autoencoder: bool = True
    generator: bool = True
    mismatched: bool = True
    calibrate: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", check_integer("seed", self.seed, 0))
        if self.updates is not None:
            object.__setattr__(self, "updates", check_integer("updates", self.updates, 1))
        object.__setattr__(self, "held_out", check_positive("held_out", self.held_out))
        if self.held_out >= 1:
            raise ValueError(f"held_out is a fraction, so it must be below 1, not {self.held_out}")
        object.__setattr__(self, "dropout", real_number("dropout", self.dropout, 0, 0.9))
        object.__setattr__(self, "frequent_negatives", real_number("frequent_negatives", self.frequent_negatives, 0, 1))
        for switch in ("autoencoder", "generator", "mismatched", "calibrate"):
            object.__setattr__(self, switch, check_boolean(switch, getattr(self, switch)))
        if not (self.generator or self.mismatched):
            raise ValueError("with generator and mismatched both False, there are no negatives")
