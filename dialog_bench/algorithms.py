"""Construction of unmodified Stable-Baselines3 and sb3-contrib algorithms from JSON-compatible settings."""

import copy
import functools
import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import sb3_contrib
import stable_baselines3 as sb3
import torch
from pydantic import ConfigDict, TypeAdapter, ValidationError
from stable_baselines3.common import buffers, torch_layers
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

import dialog_envs
from dialog_bench.config.spec import FIELD_NAMES, RunSpec
from dialog_common import validation

ALGORITHMS: dict[str, Any] = {name: getattr(sb3, name) for name in ("A2C", "PPO", "DQN", "SAC", "TD3", "DDPG")} | {
    name: getattr(sb3_contrib, name)
    for name in ("MaskablePPO", "RecurrentPPO", "QRDQN", "TRPO", "ARS", "TQC", "CrossQ")
}
_CONTINUOUS_ALGORITHMS = ("SAC", "TD3", "DDPG", "TQC", "CrossQ")
_RESERVED_PARAMETERS = ("env", "seed", "tensorboard_log", "observation_space", "action_space", "lr_schedule")
_CLASS_MODULES = {  # where the class name of each parameter is looked up
    "activation_fn": torch.nn,
    "optimizer_class": torch.optim,
    "features_extractor_class": torch_layers,
    "replay_buffer_class": buffers,
    "rollout_buffer_class": buffers,
}
_RANGES = (  # any other number must be at least 0
    dict.fromkeys(("gamma", "gae_lambda", "tau"), (0, 1))
    | dict.fromkeys(("gradient_steps", "sde_sample_freq"), (-1, math.inf))
    | dict.fromkeys(("alive_bonus_offset", "target_entropy", "log_std_init"), (-math.inf, math.inf))
)
_SCHEDULE_PREFIX = "lin_"


@functools.cache
def get_parameters(cls: type) -> dict[str, Any]:
    """Return the type annotation of each public constructor parameter, following `**kwargs` into base classes."""
    annotations: dict[str, Any] = {}
    for base in cls.__mro__[:-1]:
        if "__init__" in vars(base):
            parameters = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
            for parameter in parameters:
                if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
                    is_annotated = parameter.annotation is not parameter.empty
                    annotations.setdefault(parameter.name, parameter.annotation if is_annotated else Any)
            if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
                break
    return {name: annotation for name, annotation in annotations.items() if not name.startswith("_")}


@functools.cache
def _get_type_adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(strict=True, arbitrary_types_allowed=True))


def _convert_value(name: str, value: Any, action_shape: tuple[int, ...]) -> Any:
    """Return the object that SB3 expects for a JSON value."""
    if name in _CLASS_MODULES and value is not None:
        validation.one_of(name, value, [member for member in dir(_CLASS_MODULES[name]) if member[0].isupper()])
        return getattr(_CLASS_MODULES[name], value)
    if isinstance(value, str) and value.startswith(_SCHEDULE_PREFIX):
        try:
            start = validation.real_number(name, float(value.removeprefix(_SCHEDULE_PREFIX)), 0)
        except ValueError:
            raise ValueError(f"A schedule for {name} must have the form lin_0.01, not {value!r}.") from None
        return LinearSchedule(start, 0.0, 1.0)
    if name == "action_noise" and value is not None:
        return NormalActionNoise(np.zeros(action_shape), np.full(action_shape, validation.real_number(name, value, 0)))
    if type(value) in (int, float):
        validation.real_number(name, value, *_RANGES.get(name, (0, math.inf)))
    return tuple(value) if name == "train_freq" and isinstance(value, list) else copy.deepcopy(value)


def _convert_arguments(cls: type, values: Mapping[str, Any], action_shape: tuple[int, ...]) -> dict[str, Any]:
    """Return the constructor arguments of `cls`. SB3 would detect a wrong type only during training, if at all."""
    annotations, arguments = get_parameters(cls), {}
    for name, value in values.items():
        choices = [choice for choice in annotations if choice not in _RESERVED_PARAMETERS]
        validation.one_of(f"setting of {cls.__name__}", name, choices)
        arguments[name] = _convert_value(name, value, action_shape)
        try:
            _get_type_adapter(annotations[name]).validate_python(arguments[name])
        except ValidationError:
            expected = inspect.formatannotation(annotations[name])
            raise TypeError(f"{name} of {cls.__name__} must have the type {expected}, not {value!r:.60}.") from None
    return arguments


def _convert_settings(spec: RunSpec, action_shape: tuple[int, ...] = ()) -> dict[str, Any]:
    validation.one_of("algorithm", spec.algorithm, ALGORITHMS)
    algorithm = ALGORITHMS[spec.algorithm]
    if misplaced_names := spec.settings.keys() & FIELD_NAMES:
        raise ValueError(f"{min(misplaced_names)!r} is a field of the run, not a key of its settings table.")
    defaults = {"device": "cpu", "policy": "MlpLstmPolicy" if spec.algorithm == "RecurrentPPO" else "MlpPolicy"}
    arguments: dict[str, Any] = defaults | _convert_arguments(algorithm, spec.settings, action_shape)
    validation.one_of("policy", arguments["policy"], algorithm.policy_aliases)
    if arguments.get("policy_kwargs"):
        policy_class = algorithm.policy_aliases[arguments["policy"]]
        arguments["policy_kwargs"] = _convert_arguments(policy_class, arguments["policy_kwargs"], action_shape)
    return arguments


def check_settings(spec: RunSpec) -> None:
    """Raise unless the algorithm of `spec` accepts its `settings` and its `warm_start`."""
    _convert_settings(spec)
    if spec.warm_start == "buffer" and not supports_custom_buffer(spec):
        raise ValueError(
            "warm_start='buffer' is for DQN and QRDQN with n_steps=1, "
            f"not {spec.algorithm} with n_steps={spec.settings.get('n_steps', 1)}."
        )
    supports_cloning = issubclass(ALGORITHMS[spec.algorithm], OnPolicyAlgorithm) and spec.algorithm != "RecurrentPPO"
    if spec.warm_start == "cloning" and not supports_cloning:
        raise ValueError(f"warm_start='cloning' is for A2C, PPO, MaskablePPO and TRPO, not {spec.algorithm}.")


def get_timesteps_per_frame(spec: RunSpec) -> int:
    """Return how much `num_timesteps` increases per frame. ARS adds `n_envs` for each step of each env."""
    return spec.n_envs if spec.algorithm == "ARS" else 1


def supports_custom_buffer(spec: RunSpec) -> bool:
    """Whether this project's replay buffers apply: they hold discrete actions, and SB3 would ignore `n_steps`."""
    return spec.algorithm in ("DQN", "QRDQN") and spec.settings.get("n_steps", 1) == 1


def wrap_actions(envs: VecEnv, spec: RunSpec) -> VecEnv:
    """Return `envs` with Box actions if the algorithm of `spec` needs them."""
    return dialog_envs.BoxActions(envs) if spec.algorithm in _CONTINUOUS_ALGORITHMS else envs


def build_model(spec: RunSpec, envs: VecEnv, **extra_arguments: Any) -> BaseAlgorithm:
    """Return the untrained model of `spec`. `extra_arguments` are passed to the constructor unchanged."""
    arguments = _convert_settings(spec, envs.action_space.shape or ())
    if conflicting_names := arguments.keys() & extra_arguments.keys():
        raise ValueError(f"{spec.preset} with {spec.reward} sets {min(conflicting_names)}. Remove it from settings.")
    try:
        return ALGORITHMS[spec.algorithm](env=envs, **arguments, **extra_arguments)
    except AssertionError as error:  # SB3 validates most arguments with `assert`
        raise ValueError(f"{spec.algorithm} rejects these settings: {error}") from error


def use_one_thread() -> None:
    """Configure torch for a process of dialog-bench. Small networks are fastest, and deterministic, on one thread."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Adam's moments for rare features decay into denormals, which are slow
    torch.distributions.Distribution.set_default_validate_args(False)
