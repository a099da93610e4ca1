"""The Gymnasium, Stable-Baselines3 and PettingZoo interfaces over a batch."""
