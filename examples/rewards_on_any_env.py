"""Fit and use every reward on an env from another package. Nothing here imports dialog_envs.

python examples/rewards_on_any_env.py
"""

import gymnasium as gym
import numpy as np

from reward_wrappers import AIRL, GAIL, Demonstrations, OffGAN, Reward, SeqAvg, SeqPrd, Transitions, Vanilla

ENV_ID = "CliffWalking-v1"
UP, RIGHT, DOWN, LEFT = range(4)


def select_safe_action(cell: int) -> int:
    """Step up from the start, follow the cliff's edge, and step down to the goal."""
    row, column = divmod(cell, 12)
    return UP if row == 3 else DOWN if column == 11 else RIGHT


class Eastward(Reward):
    """A custom reward is one method, and works on all three kinds of env."""

    def score(self, steps: Transitions) -> np.ndarray:
        return steps.next_observations % 12 > steps.observations % 12


def make_env() -> gym.Env:
    return gym.make(ENV_ID, max_episode_steps=50)


def compute_mean_learned_reward(env: gym.Env, policy) -> float:
    learned_rewards = []
    for seed in range(5):
        (cell, _), done = env.reset(seed=seed), False
        while not done:
            cell, _, terminated, truncated, info = env.step(policy(cell))
            learned_rewards.append(info["learned_reward"])
            done = terminated or truncated
    return float(np.mean(learned_rewards))


demonstrations = Demonstrations.record(make_env(), select_safe_action, episodes=20)

# Three classes for each action, from coarse to fine. Without them, every level is the action itself.
levels = [
    ("vertical", "back", "up"),
    ("horizontal", "on", "right"),
    ("vertical", "on", "down"),
    ("horizontal", "back", "left"),
]
multi_level = SeqPrd.fit(make_env(), demonstrations, action_levels=levels, updates=100)

envs = [
    Vanilla(make_env()),
    OffGAN(make_env(), model=OffGAN.fit(make_env(), demonstrations, updates=100)),
    SeqAvg(make_env(), model=multi_level),
    SeqPrd(make_env(), model=multi_level),
    AIRL(make_env(), demonstrations=demonstrations, pretrain=50),
    GAIL(make_env(), demonstrations=demonstrations, pretrain=50),
    Eastward(make_env()),
]
rng = np.random.default_rng(0)
print("Mean learned reward per step: the demonstrator, and a random policy")
for env in envs:
    demonstrator_mean, random_mean = (
        compute_mean_learned_reward(env, policy) for policy in (select_safe_action, lambda _: int(rng.integers(4)))
    )
    print(f"{type(env).__name__:<10}{demonstrator_mean:7.2f}{random_mean:7.2f}")
