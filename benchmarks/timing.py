"""Timing shared by the benchmarks: CPU time on one core, against CartPole in the same run."""

import statistics
import time
from collections.abc import Callable

import gymnasium as gym
import numpy as np

Job = Callable[[], int]  # runs a workload, and returns its frame count


def measure_seconds_per_frame(job: Job) -> float:
    start_time = time.process_time()
    frames = job()
    return (time.process_time() - start_time) / frames


def make_stepping_job(env, actions, seed: int = 0) -> Job:
    """Return a job that replays `actions` on a single, Gymnasium vector or SB3 env, resets included."""

    def step_single_env() -> int:
        env.reset(seed=seed)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    def step_vector_env() -> int:
        for batch in actions:
            env.step(batch)
        return actions.size

    return step_single_env if isinstance(env, gym.Env) else step_vector_env


def reset_env(env, seed: int = 0):
    """Seed and reset any kind of env, and return the observation."""
    if isinstance(env, gym.Env | gym.vector.VectorEnv):
        return env.reset(seed=seed)[0]
    env.seed(seed)
    return env.reset()


def record_actions(env, policy, steps: int):
    """Return the actions of `policy` after `reset_env(env)`, so that timing a replay excludes the policy."""
    observation, actions = reset_env(env), []
    for _ in range(steps):
        actions.append(policy.predict(observation)[0])
        observation, _, terminated, *_ = env.step(actions[-1])
        if isinstance(env, gym.Env) and terminated:
            observation, _ = env.reset()
    return np.array(actions).tolist() if isinstance(env, gym.Env) else np.array(actions)


def compare_with_cartpole(env, actions, rounds: int = 5) -> tuple[float, float]:
    """Return frames per second and the ratio to `gym.make("CartPole-v1")`, as medians of interleaved rounds."""
    cartpole = make_stepping_job(gym.make("CartPole-v1"), np.random.default_rng(0).integers(2, size=5000).tolist())
    job, costs, ratios = make_stepping_job(env, actions), [], []
    for _ in range(rounds):
        reset_env(env)
        costs.append(measure_seconds_per_frame(job))
        ratios.append(measure_seconds_per_frame(cartpole) / costs[-1])
    return 1 / statistics.median(costs), statistics.median(ratios)
