"""The three frozen rewards."""

import os
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from dialog_common.atomic_files import PathLike, expand_path
from reward_wrappers import storage
from reward_wrappers.demonstrations import DemonstrationsLike
from reward_wrappers.env_info import REFIT_HINT, EnvInfo
from reward_wrappers.frozen import gating
from reward_wrappers.frozen.model import DESCRIPTIONS, MULTI_LEVEL, OFFGAN, FrozenModel
from reward_wrappers.kernels.layers import compute_level_rewards
from reward_wrappers.reward import Reward
from reward_wrappers.transitions import Transitions


class FrozenReward(Reward):
    """A reward whose model is fitted before training.

    :param env: the env to wrap.
    :param model: a `FrozenModel`, its file, or a directory that holds the file under `get_file_name()`. By default, the
        model that ships with the task.
    :param demonstrations: fit a model on these now, with the default settings of `fit`.
    :param options: `weight`, `task_weight`, `form` and `scale`, as for `Reward`.
    """

    default_form = "contrast"
    kind: ClassVar[str]
    _accepts_task_form = True
    _gating: ClassVar[gating.Gating]
    _read_only_attributes = frozenset({"payment", "model"})

    def __init__(
        self,
        env: Any,
        *,
        model: FrozenModel | PathLike | None = None,
        demonstrations: DemonstrationsLike = None,
        **options: Any,
    ) -> None:
        super().__init__(env, **options)
        if demonstrations is not None:
            if model is not None:
                raise ValueError(f"pass model or demonstrations, not both; model is {model!r}")
            model = self.fit(env, demonstrations)
        self.model = model if isinstance(model, FrozenModel) else self._load_model(model)
        if self.model.kind != self.kind:
            raise ValueError(
                f"{type(self).__name__} needs {DESCRIPTIONS[self.kind]}, not {DESCRIPTIONS[self.model.kind]}"
            )
        self.env_info.check_signature(self.model.about["env"])

    @classmethod
    def get_file_name(cls) -> str:
        """Return the name of this reward's file in a directory of models."""
        return cls.kind + storage.SUFFIX

    @classmethod
    def fit(
        cls,
        env: Any,
        demonstrations: DemonstrationsLike = None,
        *,
        action_levels: ArrayLike | None = None,
        **settings: Any,
    ) -> FrozenModel:
        """Fit a model. SeqAvg and SeqPrd can use each other's.

        :param env: the env that the model is for. It is not stepped.
        :param demonstrations: a `Demonstrations`, a dict of its arrays, a saved file or a corpus. By default,
            episodes of the task's expert.
        :param action_levels: three classes for each action, from coarse to fine, as integers or names. By default,
            the task's.
        :param settings: the fields of `FitSettings`, such as `seed`.
        """
        from reward_wrappers.frozen.fitting import fit_model  # Imports torch.

        return fit_model(cls.kind, EnvInfo(env), demonstrations, action_levels, settings)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model to a `.safetensors` file, which `model=` reads.

        :param path: the output file.
        :param overwrite: whether an existing file may be replaced.
        """
        self.model.save(path, overwrite=overwrite)

    def score(self, steps: Transitions) -> np.ndarray:
        return self._gating.combine(self._compute_levels(steps.observations, steps.actions))

    def level_scores(self, observation: ArrayLike, action: ArrayLike) -> dict[str, Any]:
        """Return each level's gated reward under the level's name, and their combination as `"score"`.

        The values are floats for one pair and arrays for a batch. The env is not stepped.

        :param observation: one observation, or a batch.
        :param action: the action for each observation.
        """
        observations, actions = np.asarray(observation), np.asarray(action)
        is_single = actions.ndim == 0
        if is_single:
            observations, actions = observations[None], actions[None]
        if observations.shape[:1] != actions.shape:
            raise ValueError(
                f"observation has shape {observations.shape}, which does not match action with shape {actions.shape}"
            )
        levels = self._compute_levels(observations, self.env_info.check_actions(actions))
        scores = dict(zip(self.model.about["level_names"], levels.T, strict=True))
        scores["score"] = self._gating.combine(levels)
        return {name: values.item() if is_single else values for name, values in scores.items()}

    def _compute_levels(self, observations: np.ndarray, actions: np.ndarray) -> np.ndarray:
        rows, model = self.env_info.features(observations), self.model
        return compute_level_rewards(
            rows, actions, model.encoder, model.discriminator, model.familiar, self._gating.sharpness
        )

    def _load_model(self, path: PathLike | None) -> FrozenModel:
        if path is None:
            path = expand_path(self.env_info.require_descriptor("shipped model", REFIT_HINT).weights)
            if not (path / self.get_file_name()).exists():
                raise ValueError(f"{self.env_info} ships no {type(self).__name__} model; {REFIT_HINT}")
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"model must be a path or {DESCRIPTIONS[self.kind]}, not {type(path).__name__}")
        path = expand_path(path)
        return FrozenModel.load(path / self.get_file_name() if path.is_dir() else path, self.kind)


class OffGAN(FrozenReward):
    """One discriminator on a VAE's embedding of the state, and the action (Li et al. 2020)."""

    kind = OFFGAN
    _gating = gating.SINGLE_LEVEL


class SeqPrd(FrozenReward):
    """The slot reward, gated by the act reward, which is gated by the domain reward (Hou et al. 2021, Eq. 10)."""

    kind = MULTI_LEVEL
    _gating = gating.PRODUCT


class SeqAvg(FrozenReward):
    """The mean of the domain, act and slot rewards, each gated by the one before (Hou et al. 2021, Eq. 10)."""

    kind = MULTI_LEVEL
    _gating = gating.AVERAGE
