"""The CPU time of training with online rewards, and of fitting a frozen reward.

python benchmarks/rewards_speed.py ppo       PPO under an online reward, against Vanilla
python benchmarks/rewards_speed.py fitting   time and memory of a fit, on 7,000 and 70,000 pairs
"""

import functools
import multiprocessing
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
from timing import measure_seconds_per_frame

import dialog_envs
from reward_wrappers import AIRL, GAIL, Demonstrations, SeqPrd, Vanilla

ENV_ID = "MultiWOZ-v0"


def print_ppo_table() -> None:
    from stable_baselines3 import PPO

    from dialog_bench import algorithms
    from dialog_bench.training import resolution, wrappers

    def build_default(envs):
        return PPO("MlpPolicy", envs, n_steps=64, seed=0, device="cpu")

    def build_preset(envs):
        return algorithms.build_model(run, wrappers.wrap_for_algorithm(envs, run), seed=0)

    algorithms.use_one_thread()
    run = resolution.resolve_spec(ENV_ID, "PPO")
    print("| PPO | Vanilla, frames/s | GAIL, time against Vanilla | AIRL |\n|---|---|---|---|")
    for name, build, frames in (
        ("SB3's defaults, n_steps=64", build_default, 4096),
        ("The preset", build_preset, 16_384),
    ):
        models = [build(reward(dialog_envs.make_sb3_vec(ENV_ID, run.n_envs))) for reward in (Vanilla, GAIL, AIRL)]
        jobs = [functools.partial(train_frames, model, frames) for model in models]
        costs = np.array([[measure_seconds_per_frame(job) for job in jobs] for _ in range(7)])
        _, gail, airl = np.median(costs / costs[:, :1], axis=0)
        print(f"| {name} | {1 / np.median(costs[:, 0]):,.0f} | {gail:.2f} | {airl:.2f} |", flush=True)


def train_frames(model, frames: int) -> int:
    return model.learn(frames).num_timesteps


def get_peak_megabytes() -> float:
    """Return the peak as Linux reports it. `ru_maxrss` would start from the peak of the parent process."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def measure_fit(pairs: int) -> tuple[float, float]:
    """Return CPU seconds, and the peak megabytes above those of a process that has made a tiny fit."""
    import torch

    torch.set_num_threads(1)
    env = gym.make(ENV_ID)
    SeqPrd.fit(env, Demonstrations.record(env, episodes=10), updates=1)
    before = get_peak_megabytes()
    recorded = Demonstrations.record(env, episodes=pairs // 4).get_arrays()
    start_time = time.process_time()
    model = SeqPrd.fit(env, {name: array[:pairs] for name, array in recorded.items()})
    assert model.about["steps"] == pairs
    return time.process_time() - start_time, get_peak_megabytes() - before


def print_fitting_table() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        small, large = pool.map(measure_fit, [7_000, 70_000], chunksize=1)
    print(f"7,000 pairs: {small[0]:.0f} s, {small[1]:.0f} MB\n70,000 pairs: {large[0]:.0f} s, {large[1]:.0f} MB")
    print(f"Ratios: {large[0] / small[0]:.1f} in time, {large[1] / small[1]:.1f} in memory")


if __name__ == "__main__":
    tables = {"ppo": print_ppo_table, "fitting": print_fitting_table}
    for table_name in sys.argv[1:] or tables:
        tables[table_name]()
