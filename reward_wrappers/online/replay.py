"""An SB3 replay buffer whose rewards follow an online learner."""

from typing import Any, Protocol

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.common.vec_env import VecNormalize

from reward_wrappers.online.learner import Learner
from reward_wrappers.payment import Payment


class _Rescorer(Protocol):
    learner: Learner
    payment: Payment
    batches_paid: int

    def __call__(self, *steps: np.ndarray) -> np.ndarray: ...


class RescoringReplayBuffer(ReplayBuffer):
    """Stores the task reward, and adds the learned reward when a step is sampled.

    Use it as `DQN("MlpPolicy", env, **env.rescoring())`.
    """

    def __init__(self, *args: Any, rescorer: _Rescorer, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not isinstance(self.action_space, spaces.Discrete):
            raise TypeError(f"rescoring needs the Discrete actions of the reward wrapper, not {self.action_space}")
        if self.optimize_memory_usage:
            raise ValueError("rescoring needs each episode's last observation, which optimize_memory_usage drops")
        self.rescorer = rescorer
        self._batches_seen = (rescorer, rescorer.batches_paid)

    def add(
        self,
        obs: np.ndarray,
        next_obs: np.ndarray,
        action: np.ndarray,
        reward: np.ndarray,
        done: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        """Store a step of each env, with its task reward."""
        if (self.rescorer, self.rescorer.batches_paid) == self._batches_seen:
            raise ValueError(
                "this buffer rescores with another reward than the env's, or with a copy; pass **env.rescoring() to "
                "the model's load(), and after load_replay_buffer() set model.replay_buffer.rescorer = env.rescorer"
            )
        task_rewards, learned_rewards = np.array([(info["task_reward"], info["learned_reward"]) for info in infos]).T
        if not (
            abs(self.rescorer.payment.combine_rewards(task_rewards, learned_rewards) - reward)
            <= 1e-4 * (1 + abs(reward))
        ).all():
            raise ValueError(
                "a wrapper outside the reward changes its result, and rescoring would undo that; "
                "use the reward's scale= option or VecNormalize instead"
            )
        super().add(obs, next_obs, action, task_rewards, done, infos)
        self._batches_seen = (self.rescorer, self.rescorer.batches_paid)

    def _get_samples(self, batch_inds: np.ndarray, env: VecNormalize | None = None) -> ReplayBufferSamples:
        samples = super()._get_samples(batch_inds)
        observations, actions, next_observations, terminated, task_rewards = (
            field.cpu().numpy() for field in samples[:5]
        )
        shape = (-1, *self.rescorer.learner.features.shape)
        learned_rewards = self.rescorer(
            observations.reshape(shape),
            actions[:, 0].astype(np.int64),
            next_observations.reshape(shape),
            terminated[:, 0] > 0,
        )
        rewards = self.rescorer.payment.combine_rewards(task_rewards, learned_rewards[:, None]).astype(np.float32)
        return samples._replace(
            observations=self.to_torch(np.asarray(self._normalize_obs(observations, env))),
            next_observations=self.to_torch(np.asarray(self._normalize_obs(next_observations, env))),
            rewards=self.to_torch(self._normalize_reward(rewards, env)),
        )
