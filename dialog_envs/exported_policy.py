"""A trained MLP policy as NumPy arrays, to run where torch is not installed."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dialog_common import atomic_files, tensor_files
from dialog_common.validation import check_boolean, check_integer, one_of
from dialog_common.wrapper_chain import get_inner_attribute
from dialog_envs.core.model_inspection import find_observation_normalizer
from dialog_envs.core.policies import to_observation_batch
from dialog_envs.core.state import Array

FORMAT_VERSION = 2  # Version 1 has no env and no normalization.
MAX_FILE_BYTES = 2**30
_HEADER_KEY = "dialog_envs.policy"
_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "Identity": lambda values: values,
    "ReLU": lambda values: np.maximum(values, 0, out=values),
    "Tanh": lambda values: np.tanh(values, out=values),
}
_NON_TASK_ARGUMENTS = ("task", "render_mode", "render_style")

type Layer = tuple[Array, Array, str]  # weights of shape (inputs, outputs), bias, activation


class Normalization(NamedTuple):
    """The statistics of `VecNormalize`, each with one entry for each observation value."""

    mean: Array
    deviation: Array
    limit: Array


class ExportedPolicy:
    """The greedy policy of an SB3 model with discrete actions, in NumPy.

    :param layers: the weights, bias and activation name of each layer.
    :param uses_masks: whether the model was trained with action masks.
    :param normalization: the observation statistics that the model was trained with.
    :param env_id: the env that the model was trained on, if known.
    :param env_options: the options of that env.
    """

    def __init__(
        self,
        layers: Sequence[Layer],
        uses_masks: bool = False,
        normalization: Normalization | None = None,
        env_id: str | None = None,
        env_options: Mapping[str, Any] | None = None,
    ) -> None:
        if not (env_id is None or (isinstance(env_id, str) and env_id)):
            raise ValueError(f"env_id must be an env ID or None, not {env_id!r:.60}.")
        if not isinstance(env_options, Mapping | None):
            raise TypeError(f"env_options must be a dict, not {env_options!r:.60}.")
        if env_options and env_id is None:
            raise ValueError(f"env_options={env_options!r:.60} needs an env_id.")
        self.layers, self.normalization = list(layers), normalization
        self.uses_masks = check_boolean("uses_masks", uses_masks)
        self.env_id, self.env_options = env_id, dict(env_options or {})
        self.observation_size = width = len(self.layers[0][0])
        if normalization is not None:
            for name, array in normalization._asdict().items():
                _check_array(f"normalization.{name}", array, (width,))
                if name != "mean" and array.min() <= 0:
                    raise ValueError(f"normalization.{name} must be above 0, but it contains {array.min()}.")
        for index, (weights, bias, activation) in enumerate(self.layers):
            one_of(f"activation of layers[{index}]", activation, _ACTIVATIONS)
            _check_array(f"The bias of layers[{index}]", bias, (len(bias),))
            _check_array(f"The weight matrix of layers[{index}]", weights, (width, len(bias)))
            width = len(bias)

    @classmethod
    def from_model(
        cls, model: Any, env_id: str | None = None, env_options: Mapping[str, Any] | None = None
    ) -> ExportedPolicy:
        """Copy the MLP of a model, with its `VecNormalize` observation statistics.

        :param model: an A2C, PPO, MaskablePPO, TRPO, DQN, QRDQN or ARS model.
        :param env_id: the training env to record. By default, that of the model's env, unless one of its options,
            such as a partner model, is not JSON data.
        :param env_options: the options to record with `env_id`.
        """
        if env_id is None and not env_options:
            env_id, env_options = _get_training_env(model)
        normalization = None
        if (normalizer := find_observation_normalizer(model)) is not None:
            mean, variance = normalizer.obs_rms.mean, normalizer.obs_rms.var
            limit = np.full_like(mean, min(normalizer.clip_obs, np.finfo(np.float32).max))
            normalization = Normalization(mean.copy(), np.sqrt(variance + normalizer.epsilon), limit)
        uses_masks = type(model.policy).__name__.startswith("Maskable")
        return cls(_copy_layers(model.policy), uses_masks, normalization, env_id, env_options)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Array | None = None,
    ) -> tuple[Array, None]:
        """Return `(actions, None)`, as SB3's `predict` does.

        :param observation: one observation or a batch, as the env returns them.
        :param state: unused, since the policy is not recurrent.
        :param episode_start: unused.
        :param deterministic: unused, since the policy is always greedy.
        :param action_masks: applied only if the model was trained with masks.
        """
        values = to_observation_batch(observation, self.observation_size)
        if self.normalization is not None:
            mean, deviation, limit = self.normalization
            values = np.clip((values - mean) / deviation, -limit, limit)
        values = values.astype(np.float32)
        for weights, bias, activation in self.layers:
            values = values @ weights
            values += bias
            values = _ACTIVATIONS[activation](values)
        if self.uses_masks and action_masks is not None:
            values = np.where(action_masks, values, -np.inf)
        return values.argmax(axis=1).reshape(np.shape(observation)[:-1]), None

    def save(self, path: atomic_files.PathLike, overwrite: bool = False) -> None:
        """Write a `.safetensors` file.

        :param path: the output file.
        :param overwrite: whether an existing file may be replaced.
        """
        arrays = self.normalization._asdict() if self.normalization else {}
        for index, (weights, bias, _) in enumerate(self.layers):
            arrays |= {f"{index}.w": weights, f"{index}.b": bias}
        header = {
            "format": FORMAT_VERSION,
            "activations": [layer[2] for layer in self.layers],
            "masks": self.uses_masks,
            "env_id": self.env_id,
            "env_options": self.env_options,
        }
        metadata = {_HEADER_KEY: json.dumps(header, default=os.fspath)}
        atomic_files.write_file(path, tensor_files.serialize_tensors(arrays, metadata), overwrite)

    @classmethod
    def load(cls, path: atomic_files.PathLike) -> ExportedPolicy:
        """Read a file that `save` wrote.

        :param path: the file.
        """
        with tensor_files.read_tensors(path, "an exported policy", MAX_FILE_BYTES) as (arrays, metadata):
            header = json.loads(metadata[_HEADER_KEY])
            if check_integer("format", header["format"], 1) <= FORMAT_VERSION:
                activations = enumerate(header["activations"])
                layers = [(arrays.pop(f"{index}.w"), arrays.pop(f"{index}.b"), name) for index, name in activations]
                if unused_names := arrays.keys() - set(Normalization._fields):
                    raise ValueError(f"its header has no activation for the arrays {sorted(unused_names)}")
                statistics = Normalization(*(arrays[name] for name in Normalization._fields)) if arrays else None
                return cls(layers, header["masks"], statistics, header.get("env_id"), header.get("env_options"))
        raise ValueError(
            f"{path} has format {header['format']}, which is newer than this release. Upgrade dialog-envs."
        )


def _check_array(name: str, array: Array, shape: tuple[int, ...]) -> None:
    if array.shape != shape or array.dtype.kind not in "fiu":
        raise ValueError(f"{name} must be numbers of shape {shape}, not {array.dtype} of shape {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")


def _get_training_env(model: Any) -> tuple[str | None, dict[str, Any]]:
    envs = model.get_env()
    descriptor = None if envs is None else get_inner_attribute(envs, "reward_descriptor")
    if descriptor is None or descriptor.spec is None:
        return None, {}
    options = {name: value for name, value in descriptor.spec.kwargs.items() if name not in _NON_TASK_ARGUMENTS}
    try:
        return descriptor.spec.id, json.loads(json.dumps(options))
    except TypeError:  # Recording only the other options would describe a different env.
        return None, {}


def _copy_layers(policy: Any) -> list[Layer]:
    layers: list[Layer] = []
    for module in _list_modules(policy):
        name = type(module).__name__
        if name == "Linear":
            weights = module.weight.detach().cpu().numpy().T.copy()
            bias = np.zeros_like(weights[0]) if module.bias is None else module.bias.detach().cpu().numpy().copy()
            layers.append((weights, bias, "Identity"))
        elif name in _ACTIVATIONS:
            layers[-1] = (*layers[-1][:2], name)
        elif name not in ("Sequential", "FlattenExtractor", "Flatten"):
            raise ValueError(f"Only Linear, ReLU and Tanh layers can be exported, not {name}.")
    if type(policy).__name__ == "QRDQNPolicy":  # An action's value is the mean of its quantiles.
        weights, bias, activation = layers.pop()
        shape = policy.n_quantiles, -1
        layers.append((weights.reshape(len(weights), *shape).mean(1), bias.reshape(shape).mean(0), activation))
    return layers


def _list_modules(policy: Any) -> list[Any]:
    """Return the torch modules between an observation and the action scores, in order."""
    if not hasattr(policy.action_space, "n"):
        raise ValueError(f"Only a policy with discrete actions can be exported, not one with {policy.action_space}.")
    match type(policy).__name__:
        case "ActorCriticPolicy" | "MaskableActorCriticPolicy":
            parts = [policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net]
        case "DQNPolicy":
            parts = [policy.q_net.features_extractor, policy.q_net.q_net]
        case "QRDQNPolicy":
            parts = [policy.quantile_net.features_extractor, policy.quantile_net.quantile_net]
        case "ARSPolicy" | "ARSLinearPolicy":
            parts = [policy.features_extractor, policy.action_net]
        case class_name:
            raise ValueError(f"Only a plain MLP policy can be exported, not {class_name}.")
    return [module for part in parts for module in part.modules()]
