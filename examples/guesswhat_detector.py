"""The paper's set-up with unmodified PPO: the policy only asks, and a detector is trained on the same dialogs."""

from stable_baselines3 import PPO

import dialog_envs
from dialog_envs.guesswhat import Detector

detector = Detector()
options = {"ask_only": True, "objective": "mixed", "detector": detector}

envs = dialog_envs.make_sb3_vec("GuessWhatNonCoop-v0", 256, **options)
model = PPO(
    "MlpPolicy", envs, gamma=1.0, gae_lambda=0.4, learning_rate=5e-3, n_steps=16, batch_size=1024, n_epochs=4, seed=0
)
model.learn(600_000, callback=detector.callback)

print(dialog_envs.evaluate(model, "GuessWhatNonCoop-v0", episodes=5000, **options))
