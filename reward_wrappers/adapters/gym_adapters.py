"""Connect a reward to a Gymnasium env or vector env."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper

from reward_wrappers.adapters.base import BaseAdapter
from reward_wrappers.transitions import Transitions

_FLAGS = np.array([[False], [True]])
_FLAGS.flags.writeable = False
_FALSE, _TRUE = _FLAGS


class SingleAdapter(BaseAdapter, gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Scores the steps of one env, as batches of one."""

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        self._initialize()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._cache.observations = np.array(observation)[None]
        self.on_reset(self._env_indices)
        return observation, {**info, "task_reward": 0.0, "learned_reward": 0.0}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        previous_observations = self._cache.get()
        observation, task_reward, terminated, truncated, info = self.env.step(action)
        next_observations = self._cache.observations = np.array(observation)[None]
        transitions = Transitions(
            previous_observations,
            np.array(action, np.int64, ndmin=1),
            next_observations,
            _TRUE if terminated else _FALSE,
            _TRUE if terminated or truncated else _FALSE,
            self._env_indices,
        )
        task_reward = float(task_reward)
        if self._unknown_wrappers:
            self._verify_step(transitions.actions, task_reward, self._env_indices)
        learned_reward = self.compute_learned_reward(transitions).item()
        info = {**info, "task_reward": task_reward, "learned_reward": learned_reward}
        return observation, self.payment.combine_rewards(task_reward, learned_reward), terminated, truncated, info


class VectorAdapter(BaseAdapter, VectorWrapper):
    """Scores the steps of a Gymnasium vector env under any autoreset mode, and skips the dummy steps."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self._initialize()
        # Sync and async vector envs share `metadata` with their env class, so it can be stale.
        mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        self._autoreset_mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)
        self._needs_reset = np.zeros(env.num_envs, bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        mask = np.array((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        observations, infos = self.env.reset(seed=seed, options=options)
        self._cache.observations = np.array(observations)
        self._needs_reset[mask] = False
        self.on_reset(self._env_indices[mask])
        return observations, _add_reward_keys(infos, np.zeros(self.num_envs), np.zeros(self.num_envs), mask)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        previous_observations = self._cache.get()
        observations, task_rewards, terminated, truncated, infos = self.env.step(actions)
        next_observations = self._cache.observations = np.array(observations)
        actions, dones = np.asarray(actions, np.int64), terminated | truncated
        stepped_rows = np.flatnonzero(~self._needs_reset)
        if self._unknown_wrappers:
            self._verify_step(actions, task_rewards, stepped_rows)
        if self._autoreset_mode is AutoresetMode.SAME_STEP and dones.any():
            next_observations = next_observations.copy()
            for row in np.flatnonzero(dones):
                next_observations[row] = infos["final_obs"][row]
        transitions = Transitions(
            previous_observations, actions, next_observations, terminated, dones, self._env_indices
        )
        if len(stepped_rows) == len(dones):
            learned_rewards = self.compute_learned_reward(transitions)
        else:
            learned_rewards = np.zeros(len(dones))
            if len(stepped_rows):
                stepped = Transitions(*[field.take(stepped_rows, axis=0) for field in transitions])
                learned_rewards[stepped_rows] = self.compute_learned_reward(stepped)
        if self._autoreset_mode is AutoresetMode.NEXT_STEP:
            self._needs_reset[:] = dones
        infos = _add_reward_keys(infos, task_rewards, learned_rewards, np.ones(len(dones), bool))
        if "final_info" in infos:
            infos["final_info"] = _add_reward_keys(infos["final_info"], task_rewards, learned_rewards, dones)
        return observations, self._compute_total_rewards(task_rewards, learned_rewards), terminated, truncated, infos


def _add_reward_keys(
    infos: dict[str, Any], task_rewards: np.ndarray, learned_rewards: np.ndarray, mask: np.ndarray
) -> dict[str, Any]:
    return {
        **infos,
        "task_reward": task_rewards.copy(),
        "_task_reward": mask,
        "learned_reward": learned_rewards,
        "_learned_reward": mask,
    }
