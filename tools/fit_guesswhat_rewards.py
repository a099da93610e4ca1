"""Fit the frozen reward models that ship with GuessWhat.

python tools/fit_guesswhat_rewards.py
"""

import gymnasium as gym
import torch

from dialog_envs.guesswhat import GuessWhat
from reward_wrappers import OffGAN, SeqPrd
from reward_wrappers.demonstrations import Demonstrations

if __name__ == "__main__":
    torch.set_num_threads(1)
    env = gym.make("GuessWhatNonCoop-v0")  # It includes cooperative games, so the models apply to both IDs.
    demonstrations = Demonstrations.record(env, episodes=4000, seed=0)
    for reward in (SeqPrd, OffGAN):
        model = reward.fit(env, demonstrations=demonstrations, seed=0)
        model.save(GuessWhat().weights_folder() / reward.get_file_name(), overwrite=True)
