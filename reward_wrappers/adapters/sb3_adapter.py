"""Connect a reward to a Stable-Baselines3 vector env."""

import inspect
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecMonitor, is_vecenv_wrapped
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from reward_wrappers.adapters.base import BaseAdapter
from reward_wrappers.transitions import Transitions

_DELEGATING_METHODS = (
    *("seed", "set_options", "close", "render", "get_images", "has_attr", "get_attr", "set_attr", "env_method"),
    *("__getattr__", "_get_all_attributes", "getattr_recursive", "getattr_depth_check"),
)
# `EvalCallback` requires one `VecEnvWrapper` in the evaluation env for each one in the training env. The evaluation
# env needs no reward, so this base class has the methods of `VecEnvWrapper` without being its subclass.
_DelegatingVecEnv: Any = type(
    "_DelegatingVecEnv", (VecEnv,), {name: getattr(VecEnvWrapper, name) for name in _DELEGATING_METHODS}
)


class SB3Adapter(BaseAdapter, _DelegatingVecEnv):
    """Scores the steps of an SB3 `VecEnv`, which resets on the step that ends an episode."""

    def __init__(self, env: VecEnv) -> None:
        self.venv = env
        self.class_attributes = dict(inspect.getmembers(type(self)))
        super().__init__(env.num_envs, env.observation_space, env.action_space)
        self._initialize()
        self._actions = np.zeros(env.num_envs, np.int64)

    @property
    def unwrapped(self) -> VecEnv:
        return self.venv.unwrapped

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        has_monitor = wrapper_class is Monitor and is_vecenv_wrapped(self.venv, VecMonitor)
        return [has_monitor or is_wrapped for is_wrapped in self.venv.env_is_wrapped(wrapper_class, indices)]

    def reset(self) -> Any:
        observations = self.venv.reset()
        self._cache.observations = np.array(observations)
        self.on_reset(self._env_indices)
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._cache.get()
        self.venv.step_async(actions)
        self._actions[:] = np.reshape(actions, -1)

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        previous_observations = self._cache.get()
        observations, task_rewards, dones, infos = self.venv.step_wait()
        self._cache.observations = np.array(observations)
        if self._unknown_wrappers:
            self._verify_step(self._actions, task_rewards, self._env_indices)
        next_observations, terminated = self._cache.observations.copy(), dones.copy()
        for row in dones.nonzero()[0].tolist():
            next_observations[row] = infos[row]["terminal_observation"]
            if infos[row].get("TimeLimit.truncated"):
                terminated[row] = False
        learned_rewards = self.compute_learned_reward(
            Transitions(
                previous_observations, self._actions.copy(), next_observations, terminated, dones, self._env_indices
            )
        )
        for info, task_reward, learned_reward in zip(
            infos, task_rewards.tolist(), learned_rewards.tolist(), strict=True
        ):
            info["task_reward"] = task_reward
            info["learned_reward"] = learned_reward
        return observations, self._compute_total_rewards(task_rewards, learned_rewards), dones, infos
