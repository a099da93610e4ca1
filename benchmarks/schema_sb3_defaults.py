"""The frames that SB3's PPO and DQN need, with all their defaults and SeqPrd, to reach 0.95 on `MultiWOZSchema-v0`.

Every 20,000 frames the policy plays 1,000 dialogs. If it succeeds in 0.95, 10,000 other dialogs must confirm it.

python benchmarks/schema_sb3_defaults.py [--algorithms PPO DQN] [--seeds 0 1 2]
"""

import argparse
import time

import gymnasium as gym
import stable_baselines3
from stable_baselines3.common.callbacks import BaseCallback

import dialog_envs
from dialog_bench.algorithms import use_one_thread
from reward_wrappers import SeqPrd

ENV_ID, TARGET, MAX_FRAMES, EVALUATION_INTERVAL = "MultiWOZSchema-v0", 0.95, 500_000, 20_000


class StopAtTarget(BaseCallback):
    def __init__(self) -> None:
        super().__init__()
        self.curve: list[float] = []

    def _on_step(self) -> bool:
        if self.num_timesteps % EVALUATION_INTERVAL:
            return True
        success_rate = dialog_envs.evaluate(self.model, ENV_ID, 1000, seed=0).success_rate
        if success_rate >= TARGET:
            success_rate = dialog_envs.evaluate(self.model, ENV_ID, 10_000, seed=self.num_timesteps).success_rate
        self.curve.append(success_rate)
        return success_rate < TARGET and self.num_timesteps < MAX_FRAMES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algorithms", nargs="+", default=["PPO", "DQN"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    arguments = parser.parse_args()
    use_one_thread()
    print("| Algorithm | Seed | Frames | Success | CPU time | Every 100k frames |\n" + "| --- " * 6 + "|")
    for name in arguments.algorithms:
        for seed in arguments.seeds:
            start_time, callback = time.process_time(), StopAtTarget()
            model = getattr(stable_baselines3, name)("MlpPolicy", SeqPrd(gym.make(ENV_ID)), seed=seed)
            model.learn(MAX_FRAMES, callback)
            curve = ", ".join(f"{success_rate:.2f}" for success_rate in callback.curve[4::5])
            print(
                f"| {name} | {seed} | {model.num_timesteps // 1000}k | {callback.curve[-1]:.3f} | "
                f"{time.process_time() - start_time:.0f} s | {curve} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
