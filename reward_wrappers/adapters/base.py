"""The base class of the adapters for the three kinds of env."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from dialog_common.wrapper_chain import get_env_kind
from reward_wrappers.env_info import EnvInfo
from reward_wrappers.payment import Payment
from reward_wrappers.transitions import Transitions


class ObservationCache:
    """The latest observations. It is separate because an assignment to a reward passes through `__setattr__`."""

    observations: np.ndarray | None = None

    def get(self) -> np.ndarray:
        """Return the observations before the next step."""
        if self.observations is None:
            raise gym.error.ResetNeeded("call reset() on the reward wrapper before step()")
        return self.observations


class BaseAdapter:
    """Passes each step to a reward. `Reward` supplies the annotated members."""

    env_info: EnvInfo
    payment: Payment
    compute_learned_reward: Callable[[Transitions], np.ndarray]
    on_reset: Callable[[np.ndarray], None]
    unwrapped: Any

    def _initialize(self) -> None:
        self._cache = ObservationCache()
        self._env_indices = np.arange(self.env_info.n_envs)
        self._env_indices.flags.writeable = False
        self._unknown_wrappers = self.env_info.unknown_wrappers

    def _compute_total_rewards(self, task_rewards: np.ndarray, learned_rewards: np.ndarray) -> np.ndarray:
        total = self.payment.combine_rewards(task_rewards, learned_rewards)
        return total.astype(np.float32) if task_rewards.dtype == np.float32 else total

    def _verify_step(self, actions: Any, rewards: Any, row_indices: np.ndarray) -> None:
        """Raise if the step that the wrappers reported differs from the step that the dialog env took."""
        inner = self.unwrapped
        if hasattr(inner, "get_last_step"):
            expected = inner.get_last_step()
        else:
            call_envs = inner.env_method if get_env_kind(inner) == "sb3" else inner.call
            expected = [np.concatenate(field) for field in zip(*call_envs("get_last_step"), strict=True)]
        matches = {
            "observations": np.array_equal(self._cache.get(), expected[0]),
            "actions": (actions == expected[1])[row_indices].all(),
            "rewards": (abs(rewards - expected[2]) <= 1e-6 * (1 + abs(rewards)))[row_indices].all(),
        }
        if changed := [signal for signal, is_match in matches.items() if not is_match]:
            raise ValueError(
                f"the wrapper {' or '.join(self._unknown_wrappers)} transforms the {' and '.join(changed)} of "
                f"{self.env_info}; put the reward inside that wrapper"
            )
