"""The two warm starts, from plain Python. Pass a corpus's path to `load_demonstrations` to use human dialogs."""

from stable_baselines3 import DQN, PPO

import dialog_envs
from dialog_bench.warm_start import DemonstrationBuffer, clone_behaviour, load_demonstrations

envs = dialog_envs.make_sb3_vec("MultiWOZ-v0", 16, seed=0)
demonstrations = load_demonstrations(envs)

ppo = PPO("MlpPolicy", envs, seed=0)
clone_behaviour(ppo, demonstrations)
print("PPO after cloning:", dialog_envs.evaluate(ppo, "MultiWOZ-v0").success_rate)

wdqn = DQN(
    "MlpPolicy",
    envs,
    gamma=0.7,
    learning_rate=1e-3,
    buffer_size=50_000,
    train_freq=1,
    target_update_interval=1000,
    replay_buffer_class=DemonstrationBuffer,
    replay_buffer_kwargs={"demonstrations": demonstrations},
    seed=0,
)
wdqn.learn(100_000)
print("WDQN:", dialog_envs.evaluate(wdqn, "MultiWOZ-v0").success_rate)
