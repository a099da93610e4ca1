"""Rebuild the reward models that ship with the two MultiWOZ envs.

    python tools/fit_multiwoz_rewards.py [val.json.zip]

They are fitted on the validation dialogs of MultiWOZ (Budzianowski et al. 2018, MIT) as annotated by ConvLab, which
are downloaded unless a path is given. The test dialogs are never read.
"""

import sys
import time

import gymnasium as gym
import torch

from dialog_envs.multiwoz.corpus import download_corpus
from reward_wrappers import Demonstrations, OffGAN, SeqPrd

torch.set_num_threads(1)
corpus = sys.argv[1] if len(sys.argv) > 1 else download_corpus("val")
for env_id in ("MultiWOZ-v0", "MultiWOZConvLab-v0"):
    env = gym.make(env_id)
    demonstrations = Demonstrations.read(env, corpus)
    demonstrations.source = f"{demonstrations.source} of MultiWOZ (Budzianowski et al. 2018, MIT), annotated by ConvLab"
    for reward in (SeqPrd, OffGAN):
        start_time = time.process_time()
        path = env.unwrapped.reward_descriptor.weights / reward.get_file_name()
        reward.fit(env, demonstrations, seed=0).save(path, overwrite=True)
        print(f"{path}: {len(demonstrations):,} pairs, {time.process_time() - start_time:.0f} CPU-seconds", flush=True)
