"""A third-party env whose correct action is known: it equals the cue in the observation."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from reward_wrappers import Demonstrations, Transitions

N_ACTIONS = 6
LEVELS = [(action // 3, action % 3, action) for action in range(N_ACTIONS)]
SPACES = {
    "bits": spaces.MultiBinary(N_ACTIONS + 2),
    "floats": spaces.Box(-np.inf, np.inf, (2, N_ACTIONS), np.float64),
    "discrete": spaces.Discrete(N_ACTIONS, start=10),
    "multi": spaces.MultiDiscrete([N_ACTIONS, 3]),
}


class Cue(gym.Env):
    """Three correct actions end an episode; five steps truncate it. It reuses its observation array."""

    def __init__(self, kind="bits"):
        self.kind, self.observation_space, self.action_space = kind, SPACES[kind], spaces.Discrete(N_ACTIONS)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.turn_count = self.correct_count = 0
        self.buffer = np.zeros(self.observation_space.shape, self.observation_space.dtype)
        return self.sample_observation(), {}

    def step(self, action):
        is_correct = action == self.cue
        self.turn_count, self.correct_count = self.turn_count + 1, self.correct_count + is_correct
        terminated = bool(self.correct_count == 3)
        return (
            self.sample_observation(),
            0.1 if is_correct else -0.3,
            terminated,
            self.turn_count == 5 and not terminated,
            {},
        )

    def sample_observation(self):
        self.cue = int(self.np_random.integers(N_ACTIONS))
        if self.kind == "discrete":
            return self.cue + 10
        one_hot = np.arange(N_ACTIONS) == self.cue
        if self.kind == "bits":
            self.buffer[:] = [*one_hot, self.np_random.integers(2), 0]  # The last bit is never set.
        elif self.kind == "floats":  # Far from 0, and on a small scale.
            self.buffer[:] = [500 + 0.1 * one_hot, 1000 * self.np_random.normal(size=N_ACTIONS)]
        else:
            self.buffer[:] = [self.cue, self.np_random.integers(3)]
        return self.buffer


def get_correct_action(observation):
    observation = np.asarray(observation)
    if observation.ndim == 0:
        return int(observation) - 10
    return int(observation[0]) if observation.shape == (2,) else int(observation.ravel()[:N_ACTIONS].argmax())


def record_demonstrations(kind="bits", episodes=100, seed=0):
    return Demonstrations.record(Cue(kind), get_correct_action, episodes=episodes, seed=seed)


def to_transitions(demonstrations, actions=None):
    actions = demonstrations.actions if actions is None else actions
    env_indices = np.zeros(len(demonstrations), int)
    return Transitions(
        demonstrations.observations,
        actions,
        demonstrations.next_observations,
        demonstrations.dones,
        demonstrations.dones,
        env_indices,
    )


def step_randomly(env, steps, seed=0):
    """Step a single env at random, and return the learned rewards."""
    env.reset(seed=seed)
    learned_rewards = []
    for action in np.random.default_rng(seed).integers(env.action_space.n, size=steps):
        _, _, terminated, truncated, info = env.step(action)
        learned_rewards.append(info["learned_reward"])
        if terminated or truncated:
            env.reset()
    return learned_rewards
