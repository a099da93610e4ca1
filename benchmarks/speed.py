"""Steps per second of every env and interface on one core, resets included, as ratios to CartPole.

python benchmarks/speed.py [ENV_ID ...]
"""

import sys
import time

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from timing import compare_with_cartpole, record_actions

import dialog_envs

FORMS = {  # the constructor, and the number of timed steps
    "`gym.make`": (gym.make, 20_000),
    "`make_vec`, 1,024": (lambda id: gym.make_vec(id, 1024), 200),
    "`make_vec`, 100,000": (lambda id: gym.make_vec(id, 100_000), 25),
    "`make_sb3_vec`, 64": (lambda id: dialog_envs.make_sb3_vec(id, 64), 1000),
}


def format_speed(env, actions, rounds: int = 5) -> str:
    speed, ratio = compare_with_cartpole(env, actions, rounds)
    return f"{ratio:.1f}× ({speed / 1e6:.2f}M/s)"


def measure_evaluation_seconds(env_id: str) -> float:
    """Time 1,000 dialogs of an MLP cloned from the expert, whose dialogs are as long as a trained policy's."""
    from dialog_bench.warm_start import clone_behaviour

    envs = dialog_envs.make_sb3_vec(env_id, 1)
    model = PPO("MlpPolicy", envs, seed=0)
    clone_behaviour(model, envs.reward_descriptor.record(episodes=3000), epochs=10)
    timings = []
    for seed in range(5):
        start_time = time.process_time()
        dialog_envs.evaluate(model, env_id, episodes=1000, seed=seed)
        timings.append(time.process_time() - start_time)
    return float(np.median(timings))


def main() -> None:
    torch.set_num_threads(1)
    env_ids, generator = sys.argv[1:] or dialog_envs.env_ids(), np.random.default_rng(1)
    print("| Env | Actions |", " | ".join(FORMS), "|\n|" + " --- |" * (len(FORMS) + 2))
    single = format_speed(gym.make("CartPole-v1"), generator.integers(2, size=20_000).tolist())
    vector = [
        format_speed(gym.make_vec("CartPole-v1", size), generator.integers(2, size=(25, size)))
        for size in (1024, 100_000)
    ]
    print("| CartPole-v1 | random |", " | ".join([single, *vector]), "| |")
    for env_id in env_ids:
        policies = {"random": dialog_envs.random_policy(env_id, seed=0), "expert": dialog_envs.expert(env_id)}
        for name, policy in policies.items():
            cells = []
            for make, steps in FORMS.values():
                env = make(env_id)
                cells.append(format_speed(env, record_actions(env, policy, steps), rounds=3 if steps < 100 else 7))
            print(f"| {env_id} | {name} |", " | ".join(cells), "|", flush=True)

    print("\n| Env | Bytes of state | `evaluate`, MLP, 1,000 dialogs |\n| --- | --- | --- |")
    for env_id in env_ids:
        state = gym.make(env_id).task.blank_row().itemsize
        print(f"| {env_id} | {state:,} | {measure_evaluation_seconds(env_id):.3f} s |", flush=True)


if __name__ == "__main__":
    main()
