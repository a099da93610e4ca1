"""Inspection of the wrappers around a Gymnasium env, a Gymnasium vector env or an SB3 `VecEnv`."""

import re
import sys
from typing import Any, Literal, NamedTuple

import gymnasium as gym
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv, VectorEnv

type EnvKind = Literal["single", "vector", "sb3"]
type Signal = Literal["observations", "actions", "rewards"]

# Classes are matched by name, because a worker process reports only names, and importing SB3 loads torch.
_REWARDS = {"Vanilla", "OffGAN", "SeqAvg", "SeqPrd", "AIRL", "GAIL", "SingleAdapter", "VectorAdapter", "SB3Adapter"}
_TRANSFORMED_SIGNALS: dict[str, Signal] = {
    "ObservationWrapper": "observations",
    "VectorObservationWrapper": "observations",
    "FrameStackObservation": "observations",
    "MaxAndSkipObservation": "observations",
    "VecFrameStack": "observations",
    "ActionWrapper": "actions",
    "VectorActionWrapper": "actions",
    "Autoreset": "actions",  # It discards the action after the end of an episode.
    "RewardWrapper": "rewards",
    "VectorRewardWrapper": "rewards",
    "NormalizeReward": "rewards",
    **dict.fromkeys(_REWARDS, "rewards"),
}
_NORMALIZERS = {"VecNormalize", "NormalizeObservation", "NormalizeReward"}
_TRANSPARENT = {
    *("TimeLimit", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "RecordVideo"),
    *("RenderCollection", "HumanRendering", "Monitor", "VecMonitor", "VecCheckNan", "VecVideoRecorder", "VecNormalize"),
}


class WrapperInfo(NamedTuple):
    """What one wrapper does to the steps that pass through it.

    :param name: its class name.
    :param signals: what it is known to transform.
    :param is_normalizer: whether the transformation depends on running statistics.
    :param is_reward: whether it is one of the reward wrappers.
    :param is_known: False if its class does not show what it transforms.
    """

    name: str
    signals: frozenset[Signal]
    is_normalizer: bool
    is_reward: bool
    is_known: bool


def get_env_kind(env: object) -> EnvKind:
    """Return which of the three env interfaces `env` has, without importing SB3.

    :param env: the object to classify.
    """
    if isinstance(env, gym.Env):
        return "single"
    if isinstance(env, VectorEnv):
        return "vector"
    sb3 = sys.modules.get("stable_baselines3.common.vec_env")
    if sb3 is not None and isinstance(env, sb3.VecEnv):
        return "sb3"
    raise TypeError(f"env must be a gymnasium.Env, a Gymnasium VectorEnv or an SB3 VecEnv, not {env!r}.")


def get_inner_attribute(env: Any, name: str) -> Any:
    """Return an attribute of the innermost env, or of the first of several; None if it has no such attribute.

    :param env: any kind of env.
    :param name: the attribute's name.
    """
    inner = env.unwrapped
    if getattr(inner, "closed", False):
        return None
    if get_env_kind(env) == "sb3":
        return inner.get_attr(name, [0])[0] if inner.has_attr(name) else None
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
        # An async worker exits if it is asked for a missing attribute.
        return inner.get_attr(name)[0] if inner.call("has_wrapper_attr", name)[0] else None
    return getattr(inner, name, None)


def list_wrappers(env: Any) -> list[WrapperInfo]:
    """Describe the wrappers of `env` from the outside in, including those of a vector env's sub-envs.

    :param env: any kind of env.
    """
    wrappers = []
    while env is not env.unwrapped:
        wrappers.append(_describe_wrapper(type(env), vars(env)))
        env = env.venv if get_env_kind(env) == "sb3" else env.env
    if get_env_kind(env) != "single":
        wrappers += dict.fromkeys(_list_sub_env_wrappers(env))
    return wrappers


def _list_sub_env_wrappers(envs: Any) -> list[WrapperInfo]:
    if "envs" in vars(envs):
        return [wrapper for env in envs.envs for wrapper in list_wrappers(env)]
    if "processes" not in vars(envs) or envs.closed:
        return []
    # A wrapper's string is "<Outer<Inner<Env instance>>>" or "<Outer<Inner<Env<ID>>>>".
    texts = envs.call("__str__") if isinstance(envs, AsyncVectorEnv) else envs.env_method("__str__")
    names = [name for text in texts for name in re.findall(r"<(\w+)(?=<\w+[< ])", text)]
    return [_describe_wrapper(getattr(gym.wrappers, name, None) or type(name, (), {}), {}) for name in names]


def _describe_wrapper(wrapper_class: type, attributes: dict[str, Any]) -> WrapperInfo:
    base_names = {base.__name__ for base in wrapper_class.__mro__}
    signals = {_TRANSFORMED_SIGNALS[name] for name in base_names & _TRANSFORMED_SIGNALS.keys()}
    if "VecNormalize" in base_names:
        switches: dict[Signal, str] = {"observations": "norm_obs", "rewards": "norm_reward"}
        signals |= {signal for signal, switch in switches.items() if attributes[switch]}
    name = wrapper_class.__name__
    is_normalizer = bool(signals and base_names & _NORMALIZERS)
    is_known = bool(signals) or name in _TRANSPARENT
    return WrapperInfo(name, frozenset(signals), is_normalizer, bool(base_names & _REWARDS), is_known)
