"""Demonstrations: recorded from a policy, read from a corpus or given as arrays."""

import os
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dialog_common.atomic_files import PathLike, expand_path
from dialog_common.validation import check_integer
from dialog_common.wrapper_chain import get_env_kind
from reward_wrappers import storage
from reward_wrappers.env_info import EnvInfo

DEFAULT_EPISODES = 1000
MAX_EPISODE_STEPS = 100_000
_FORMAT_KIND = "demonstrations"
_FIELDS = ("observations", "actions", "next_observations", "dones")


class Demonstrations:
    """Steps of a demonstrator, in episode order.

    :param observations: the observation before each action.
    :param actions: the integer actions.
    :param next_observations: the observation after each action. By default, the following row.
    :param dones: whether each step ended its episode. AIRL needs it, and fitting uses it to hold out whole episodes.
    :param source: a description of their origin, which a fitted model stores.
    """

    def __init__(
        self,
        observations: ArrayLike,
        actions: ArrayLike,
        next_observations: ArrayLike | None = None,
        dones: ArrayLike | None = None,
        source: str = "arrays",
    ) -> None:
        self.observations = _check_array("observations", observations)
        self.actions = _check_array("actions", actions)
        self.dones = None if dones is None else _check_array("dones", dones).astype(bool)
        self.next_observations = None
        if next_observations is not None:
            self.next_observations = _check_array("next_observations", next_observations)
        self.source = source
        self.env_signature: dict[str, Any] | None = None
        step_count = len(self.observations)
        for name, array, shape in (
            ("actions", self.actions, (step_count,)),
            ("dones", self.dones, (step_count,)),
            ("next_observations", self.next_observations, self.observations.shape),
        ):
            if array is not None and array.shape != shape:
                raise ValueError(f"{step_count} observations need {name} of shape {shape}, not {array.shape}")

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"<Demonstrations: {len(self):,} steps from {self.source}>"

    @classmethod
    def record(cls, env: Any, policy: Any = None, *, episodes: int = DEFAULT_EPISODES, seed: int = 0) -> Demonstrations:
        """Run a policy, and return its steps.

        :param env: a dialog env is not stepped, unless a wrapper transforms its observations or actions. Any other
            env is stepped, and must be a single env.
        :param policy: an object with SB3's `predict`, or a function from one observation to an action. By default,
            the task's expert.
        :param episodes: the number of episodes.
        :param seed: the seed of the first episode.
        """
        env_info = EnvInfo(env)
        episodes, seed = check_integer("episodes", episodes, 1), check_integer("seed", seed, 0)
        if policy is not None and env_info.unknown_wrappers:
            warnings.warn(
                f"the policy is recorded on {env_info} without the wrapper {', '.join(env_info.unknown_wrappers)}, "
                "so it receives the task's own observations; pass env.unwrapped to confirm this",
                stacklevel=2,
            )
        if policy is None or env_info.descriptor is not None:
            return _record_dialogs(env_info, policy, episodes, seed)
        for wrapper in env_info.wrappers:
            if wrapper.is_normalizer and "observations" in wrapper.signals:
                raise ValueError(f"the wrapper {wrapper.name} changes its scale over time; record on the env inside it")
        if get_env_kind(env) != "single":
            raise TypeError(
                f"recording on {env_info} through its wrappers needs a single env, not {type(env).__name__}"
            )
        steps = _run_episodes(env, _to_policy(policy), episodes, seed)
        return _create_for_env(env_info, steps, f"{episodes} episodes of a policy, seed {seed}")

    @classmethod
    def read(cls, env: Any, path: PathLike) -> Demonstrations:
        """Read a corpus or a saved file, and check that it matches an env.

        :param env: the env that the demonstrations are for.
        :param path: a corpus of the env's task, or a file that `save` wrote.
        """
        return resolve_demonstrations(EnvInfo(env), expand_path(path))

    @classmethod
    def load(cls, path: PathLike) -> Demonstrations:
        """Read a file that `save` wrote.

        :param path: the file.
        """
        arrays, metadata = storage.read_arrays(path, _FORMAT_KIND)
        demonstrations = cls(**arrays, source=metadata["source"])
        demonstrations.env_signature = metadata["env"]
        return demonstrations

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a `.safetensors` file.

        :param path: the output file.
        :param overwrite: whether an existing file may be replaced.
        """
        metadata = {"source": self.source, "env": self.env_signature}
        storage.write_arrays(path, _FORMAT_KIND, self.get_arrays(), metadata, overwrite)

    def get_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that are present, under the names of the constructor's parameters."""
        return {name: getattr(self, name) for name in _FIELDS if getattr(self, name) is not None}

    def compute_episode_indices(self) -> np.ndarray:
        """Return the episode of each step. Without `dones`, each step counts as one episode."""
        return np.arange(len(self)) if self.dones is None else self.dones.cumsum() - self.dones


type DemonstrationsLike = Demonstrations | Mapping[str, Any] | PathLike | None


def resolve_demonstrations(env_info: EnvInfo, source: DemonstrationsLike) -> Demonstrations:
    """Return demonstrations that match an env.

    :param env_info: the env.
    :param source: any value that `demonstrations=` accepts.
    """
    if source is None:
        demonstrations = _record_dialogs(env_info, None, DEFAULT_EPISODES, seed=0)
    elif isinstance(source, Demonstrations):
        demonstrations = source
    elif isinstance(source, Mapping):
        if not {"observations", "actions"} <= set(source) <= {*_FIELDS, "rewards"}:
            raise ValueError(
                "demonstrations need the keys observations and actions, and may have "
                f"next_observations and dones, but their keys are {list(source)}"
            )
        demonstrations = Demonstrations(**{name: source[name] for name in _FIELDS if name in source})
    elif not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"demonstrations must be a Demonstrations, a dict of arrays or a path, not {type(source).__name__}"
        )
    elif (path := expand_path(source)).suffix.lower() == storage.SUFFIX:
        demonstrations = Demonstrations.load(path)
    else:
        descriptor = env_info.require_descriptor("corpus reader", "pass a file from Demonstrations.save")
        demonstrations = _create_for_env(env_info, descriptor.read_corpus(path), path.name)
    if demonstrations.env_signature is not None:
        hint = "record or read it with this env"
        env_info.check_signature(demonstrations.env_signature, "this set of demonstrations", hint)
    env_info.features(demonstrations.observations[:1])
    env_info.check_actions(demonstrations.actions)
    return demonstrations


def _check_array(name: str, values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise TypeError(f"{name} must be an array of numbers with one row for each step, not {values!r:.60}")
    if array.size == 0:
        raise ValueError(f"the demonstrations are empty: {name} has shape {array.shape}")
    if array.dtype.kind == "f" and not max(array.max(), -array.min()) <= np.finfo(np.float32).max:
        raise ValueError(f"the demonstrations' {name} contain NaN or infinity")
    return array


def _create_for_env(env_info: EnvInfo, steps: Mapping[str, Any], source: str) -> Demonstrations:
    demonstrations = Demonstrations(**{name: steps[name] for name in _FIELDS}, source=source)
    demonstrations.env_signature = env_info.get_signature()
    return demonstrations


def _record_dialogs(env_info: EnvInfo, policy: Any, episodes: int, seed: int) -> Demonstrations:
    descriptor = env_info.require_descriptor("expert", "pass demonstrations, or a policy to record")
    steps = descriptor.record(None if policy is None else _to_policy(policy), episodes=episodes, seed=seed)
    demonstrator = "the expert" if policy is None else "a policy"
    return _create_for_env(env_info, steps, f"{episodes} episodes of {demonstrator}, seed {seed}")


class _FunctionPolicy:
    def __init__(self, select_action: Callable[[Any], int]) -> None:
        self._select_action = select_action

    def predict(self, observation: np.ndarray, *_: Any, **__: Any) -> tuple[np.ndarray, None]:
        return np.array([self._select_action(row) for row in observation]), None


def _to_policy(policy: Any) -> Any:
    if hasattr(policy, "predict"):
        return policy
    if callable(policy):
        return _FunctionPolicy(policy)
    raise TypeError(f"policy must have a predict method or be callable, not {policy!r}")


def _run_episodes(env: Any, policy: Any, episodes: int, seed: int) -> dict[str, np.ndarray]:
    normalizer = policy.get_vec_normalize_env() if hasattr(policy, "get_vec_normalize_env") else None
    steps = []
    for episode in range(episodes):
        observation = np.array(env.reset(seed=seed if episode == 0 else None)[0])
        state = None
        for turn in range(MAX_EPISODE_STEPS):
            inputs = observation[None] if normalizer is None else normalizer.normalize_obs(observation[None])
            actions, state = policy.predict(inputs, state, np.array([turn == 0]), deterministic=True)
            action = np.asarray(actions).item()
            next_observation, _, terminated, truncated, _ = env.step(action)
            next_observation = np.array(next_observation)
            steps.append((observation, action, next_observation, terminated or truncated))
            if terminated or truncated:
                break
            observation = next_observation
        else:
            raise ValueError(f"episode {episode} did not end in {MAX_EPISODE_STEPS:,} steps; give the env a TimeLimit")
    return dict(zip(_FIELDS, map(np.array, zip(*steps, strict=True)), strict=True))
