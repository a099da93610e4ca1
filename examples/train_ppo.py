"""Train stock PPO on MultiWOZ with a learned reward, evaluate it, and show one dialog."""

import gymnasium as gym
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

import dialog_envs
from reward_wrappers import SeqPrd

envs = VecNormalize(SeqPrd(dialog_envs.make_sb3_vec("MultiWOZ-v0", 128)), norm_obs=False, gamma=0.85)
model = PPO(
    "MlpPolicy",
    envs,
    gamma=0.85,
    gae_lambda=0.6,
    learning_rate=lambda remaining: 0.01 * remaining,
    n_steps=16,
    batch_size=512,
    n_epochs=3,
    ent_coef=0.04,
    policy_kwargs={"net_arch": [100]},
    seed=0,
)
model.learn(350_000)
print(dialog_envs.evaluate(model, "MultiWOZ-v0", episodes=1000, seed=0))

env = gym.make("MultiWOZ-v0", render_mode="ansi")
observation, _ = env.reset(seed=1)
terminated = False
while not terminated:
    action, _ = model.predict(observation, deterministic=True)
    observation, reward, terminated, _, info = env.step(action)
print(env.render())
