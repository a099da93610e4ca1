"""The inference weights of a fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dialog_common.atomic_files import PathLike
from reward_wrappers import storage
from reward_wrappers.kernels.blocks import BLOCK_SIZE
from reward_wrappers.kernels.compiling import copy_aligned

MULTI_LEVEL = "multilevel"
OFFGAN = "offgan"
# These strings are stored in files and compared on loading, so they are part of the format.
DESCRIPTIONS = {MULTI_LEVEL: "a SeqAvg and SeqPrd model", OFFGAN: "an OffGAN model"}


@dataclass(frozen=True, eq=False, repr=False)
class FrozenModel:
    """The encoders and discriminators of a fit, with adjacent linear layers multiplied out.

    :param kind: `"multilevel"` for SeqAvg and SeqPrd, which share a model, or `"offgan"`.
    :param encoder: the first layers of all levels side by side: one row for each feature, then the bias.
    :param discriminator: for each level, one row for each hidden unit of the encoder, one row for each action, the
        output weights, and a row that starts with the output bias.
    :param familiar: whether each feature is nonzero in some demonstration. In a state with any other feature, all
        actions score 0, so only the task reward distinguishes them.
    :param about: the env, the demonstrations and the settings of the fit.
    """

    kind: str
    encoder: np.ndarray
    discriminator: np.ndarray
    familiar: np.ndarray
    about: dict[str, Any]

    def __post_init__(self) -> None:
        # The compiled scorer checks no bounds.
        env, level_count = self.about["env"], len(self.about["level_names"])
        hidden_size = self.encoder.shape[-1] // level_count
        if (
            self.encoder.shape != (env["features"] + 1, level_count * hidden_size)
            or self.discriminator.shape[:-1] != (level_count, hidden_size + env["actions"] + 2)
            or self.familiar.shape != (env["features"],)
            or min(hidden_size, self.discriminator.shape[-1]) < BLOCK_SIZE
        ):
            raise ValueError(
                f"encoder, discriminator and familiar have the shapes {self.encoder.shape}, "
                f"{self.discriminator.shape} and {self.familiar.shape}, which do not match the env {env}"
            )
        for name in ("encoder", "discriminator"):
            weights = getattr(self, name)
            if weights.dtype != np.float32 or not np.isfinite(weights).all():
                raise ValueError(f"{name} must hold finite float32 numbers; its dtype is {weights.dtype}")
            object.__setattr__(self, name, copy_aligned(weights))

    def __repr__(self) -> str:
        return f"<FrozenModel: {self.kind}, fitted on {self.about['demonstrations']}>"

    @classmethod
    def load(cls, path: PathLike, kind: str) -> FrozenModel:
        """Read a file that `save` wrote.

        :param path: the file.
        :param kind: the expected kind of model.
        """
        arrays, about = storage.read_arrays(path, DESCRIPTIONS[kind])
        return cls(kind, arrays["encoder"], arrays["discriminator"], arrays["familiar"], about)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a `.safetensors` file.

        :param path: the output file.
        :param overwrite: whether an existing file may be replaced.
        """
        arrays = {"encoder": self.encoder, "discriminator": self.discriminator, "familiar": self.familiar}
        storage.write_arrays(path, DESCRIPTIONS[self.kind], arrays, self.about, overwrite)
