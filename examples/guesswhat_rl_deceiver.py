"""Train a deceiver by RL against the expert questioner, and compare it with the scripted deceivers."""

from stable_baselines3 import PPO

import dialog_envs

envs = dialog_envs.make_sb3_vec("GuessWhatNonCoop-v0", 128, seat="answerer", p_nc=1.0)
deceiver = PPO("MlpPolicy", envs, gamma=1.0, learning_rate=3e-3, n_steps=16, batch_size=512, n_epochs=4, seed=0)
deceiver.learn(100_000)

expert = dialog_envs.expert("GuessWhatNonCoop-v0")
for name, partner in {"scripted deceivers": None, "RL deceiver": deceiver}.items():
    result = dialog_envs.evaluate(expert, "GuessWhatNonCoop-v0", episodes=5000, partner=partner)
    print(f"{name}: the expert misses {result['object_error_non_cooperative']:.1%} of objects when deceived")
