"""Fit the frozen reward models that ship with DesignWorld.

python tools/fit_designworld_rewards.py
"""

import gymnasium as gym
import torch

import dialog_envs  # noqa: F401
from reward_wrappers import OffGAN, SeqPrd


def main() -> None:
    torch.set_num_threads(1)
    # A random partner makes the expert visit states that a deterministic partner never reaches.
    env = gym.make("DesignWorld-v0", seat="random", partner="random")
    for reward in (SeqPrd, OffGAN):  # SeqAvg reads SeqPrd's model
        path = env.unwrapped.reward_descriptor.weights / reward.get_file_name()
        reward.fit(env, seed=0).save(path, overwrite=True)
        print(f"Wrote {path} ({path.stat().st_size:,} bytes)")


if __name__ == "__main__":
    main()
