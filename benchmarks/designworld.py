"""The CPU time of DesignWorld's partners and Monte Carlo learner on one core, against CartPole in the same run.

python benchmarks/designworld.py
"""

import time

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from timing import compare_with_cartpole, record_actions

import dialog_envs
from dialog_envs.designworld import monte_carlo

ENV_ID = "DesignWorld-v0"
FORMS = {  # the constructor, and the number of timed steps
    "`gym.make`": (lambda **options: gym.make(ENV_ID, **options), 3000),
    "`make_sb3_vec`, 64": (lambda **options: dialog_envs.make_sb3_vec(ENV_ID, 64, **options), 200),
    "`make_vec`, 1,024": (lambda **options: gym.make_vec(ENV_ID, 1024, **options), 100),
}


def train_partner() -> PPO:
    envs = dialog_envs.make_sb3_vec(ENV_ID, 32, seed=0, seat=1)
    return PPO("MlpPolicy", envs, 3e-3, n_steps=32, batch_size=512, n_epochs=4, ent_coef=0.2, seed=0).learn(30_000)


def measure_monte_carlo_seconds(seed: int) -> float:
    start_time = time.process_time()
    first, second = monte_carlo(seed).policies
    dialog_envs.evaluate(first, ENV_ID, 5000, partner=second)
    return time.process_time() - start_time


def main() -> None:
    torch.set_num_threads(1)
    partners = {"scripted": "unrestricted", "learned table": monte_carlo().policies[1], "MLP": train_partner()}
    print("| Partner |", " | ".join(FORMS), "|\n|", "--- | " * (len(FORMS) + 1))
    for name, partner in partners.items():
        cells = []
        for make, steps in FORMS.values():
            env = make(partner=partner)
            speed, ratio = compare_with_cartpole(env, record_actions(env, dialog_envs.expert(ENV_ID), steps))
            cells.append(f"{ratio:.2f}× ({speed / 1e6:.2f}M/s)")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
    seconds = np.median([measure_monte_carlo_seconds(seed) for seed in range(5)])
    print(f"\nOne seed of the paper's experiment, 40,000 training and 5,000 test dialogs: {seconds:.2f} s")


if __name__ == "__main__":
    main()
