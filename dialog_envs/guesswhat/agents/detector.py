"""Classification of a finished dialog as cooperative or deceptive."""

import multiprocessing
import os
import uuid
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dialog_common.wrapper_chain import list_wrappers
from dialog_envs.core import checks
from dialog_envs.core.jit import inlined
from dialog_envs.core.state import Array
from dialog_envs.guesswhat.game.observations import check_observation_range
from dialog_envs.guesswhat.ontology import layout

_MIN_CLIP_OBS = 10.0  # the default of `VecNormalize`


@inlined
def predict_deception(features: Array, weights: Array) -> bool:
    """Return whether a linear classifier, with `weights` for the summary features and a bias, detects deception."""
    score = weights[layout.N_SUMMARY]
    for index in range(layout.N_SUMMARY):
        score += weights[index] * features[index]
    return score > 0.0


def compute_bayes_weights(p_nc: float, deceiver_probabilities: Sequence[float]) -> Array:
    """Return the weights of the Bayes-optimal detector against the scripted deceivers.

    :param p_nc: the probability of a deceiver.
    :param deceiver_probabilities: of spam, contradiction and alternate goal, given a deceiver.
    """
    spam, contradiction, alternate = (p_nc * probability for probability in deceiver_probabilities)
    weights = np.zeros(layout.N_SUMMARY + 1)
    # Over all targets, answers about an alternate goal are exactly as probable as honest ones.
    weights[layout.FIT_HONEST] = alternate - (1.0 - p_nc)
    weights[layout.FIT_CONTRADICTION], weights[layout.FIT_SPAM] = contradiction, spam
    return weights


class Detector:
    """A logistic regression on the summary features of a dialog, trained by supervision while the questioner learns.

    An env created with `detector=` uses the current weights, if it runs in the same process. A deep copy of an env or
    of its spec shares the detector; `copy.deepcopy(detector)` returns an independent one.

    :param memory: the decay constant: approximately the number of recent dialogs that it fits.
    """

    def __init__(self, memory: int = 20_000) -> None:
        self.memory = checks.check_integer("memory", memory, 100)
        self._weights = np.zeros(layout.N_SUMMARY + 1)
        self._hessian = np.zeros((len(self.weights),) * 2)
        self._identity, self._process_id = uuid.uuid4(), os.getpid()  # A pickled or forked copy keeps both.
        self._validated_start_time: int | None = None

    @property
    def weights(self) -> Array:
        """One weight for each summary feature, then the bias."""
        return self._weights

    @weights.setter
    def weights(self, values: Any) -> None:
        values = np.asarray(values, np.float64)
        if values.shape != self._weights.shape or not np.isfinite(values).all():
            raise ValueError(f"weights must be {len(self._weights)} finite numbers, not {values!r}.")
        self._weights[:] = values  # Envs hold a reference to this array.

    def __deepcopy__(self, memo: dict[int, Any]) -> Detector:
        if memo:  # An enclosing object is being copied, as Gymnasium does with the kwargs of a spec.
            return self
        duplicate = Detector(self.memory)
        duplicate.weights, duplicate._hessian = self.weights, self._hessian.copy()
        return duplicate

    def warn_if_in_worker(self) -> None:
        """Warn if this is a copy in a worker process, which the original's updates do not reach."""
        if self._process_id != os.getpid() and multiprocessing.parent_process() is not None:
            warnings.warn(
                f"detector is a copy in a worker process, so updates in process {self._process_id} do not reach this "
                "env. To train it, create the envs in one process, with make_sb3_vec or gym.make_vec.",
                stacklevel=2,
            )

    def learn(self, final_observations: Any, non_cooperative: Any) -> None:
        """Take one online Newton step on finished dialogs.

        :param final_observations: the last observation of each dialog, shape `(n, 151)`.
        :param non_cooperative: whether each dialog's answerer was deceptive, shape `(n,)`.
        """
        observations, labels = np.asarray(final_observations, np.float64), np.asarray(non_cooperative)
        if labels.ndim != 1 or observations.shape != (len(labels), layout.N_FEATURES):
            raise ValueError(
                f"final_observations and non_cooperative must have shapes (n, {layout.N_FEATURES}) and (n,), "
                f"not {observations.shape} and {labels.shape}."
            )
        if labels.dtype != np.bool_:
            raise ValueError(f"non_cooperative must hold booleans, not {labels.dtype}.")
        check_observation_range(observations)
        inputs = np.column_stack([observations[:, : layout.N_SUMMARY], np.ones(len(labels))])
        probabilities = 0.5 + 0.5 * np.tanh(0.5 * inputs @ self.weights)
        self._hessian *= np.exp(-len(labels) / self.memory)
        self._hessian += (inputs.T * np.maximum(probabilities * (1.0 - probabilities), 0.01)) @ inputs
        self.weights -= np.linalg.solve(self._hessian + np.eye(len(self.weights)), inputs.T @ (probabilities - labels))

    def callback(self, variables: Mapping[str, Any], _: object) -> bool:
        """Train on each dialog that terminates. Pass this method as `callback=` to the `learn` of an SB3 model.

        :param variables: the local variables of the training loop, which SB3 passes.
        :param _: its global variables, which are unused.
        """
        model = variables["self"]
        if "infos" not in variables:
            raise TypeError(f"{type(model).__name__} passes no infos to its callback. Call detector.learn() instead.")
        if model.start_time != self._validated_start_time:  # once for each call of `model.learn`
            self._check_envs(model)
            self._validated_start_time = model.start_time
        # A truncated episode does not reveal its answerer.
        final_infos = [
            info
            for info in variables["infos"]
            if "terminal_observation" in info and not info.get("TimeLimit.truncated")
        ]
        if final_infos:
            observations = np.stack([info["terminal_observation"] for info in final_infos])
            if normalizer := model.get_vec_normalize_env():
                observations = normalizer.unnormalize_obs(observations).clip(0.0, 1.0)
            self.learn(observations, [info["non_cooperative"] for info in final_infos])
        return True

    def _check_envs(self, model: Any) -> None:
        envs, normalizer = model.get_env(), model.get_vec_normalize_env()
        detectors = [task.detector for task in envs.get_attr("task") if task.detector is not None]
        if any(detector is not self and detector._identity == self._identity for detector in detectors):
            raise ValueError(
                "The envs hold a copy of detector, from a worker process or a pickle, which its updates do not reach. "
                "Create them in this process, with make_sb3_vec(..., detector=detector)."
            )
        transformers = [wrapper.name for wrapper in list_wrappers(envs) if "observations" in wrapper.signals]
        if normalizer is not None and normalizer.norm_obs:
            transformers.remove(type(normalizer).__name__)
            if normalizer.clip_obs < _MIN_CLIP_OBS:
                raise ValueError(
                    f"VecNormalize(clip_obs={normalizer.clip_obs}) discards values that detector reads. "
                    f"Use clip_obs={_MIN_CLIP_OBS} or more, or norm_obs=False."
                )
        if transformers:
            raise ValueError(
                f"detector reads the env's own observations, but the wrapper {transformers[0]} transforms them. "
                "Remove it, or call detector.learn() with the original observations."
            )
