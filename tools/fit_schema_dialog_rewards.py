"""Fit the frozen reward models that ship with both schema-driven tasks.

The expert labels states that a partly random policy reaches, in MultiWOZ's and in generated domains, at several error
rates and with both users. So the models also score the states after a mistake, and those of a new domain.

python tools/fit_schema_dialog_rewards.py
"""

import gymnasium as gym
import numpy as np
import torch

import dialog_envs
from dialog_envs.core.policies import HandWritten
from dialog_envs.schema_dialog import generate_domain
from reward_wrappers import Demonstrations, OffGAN, SeqPrd

RANDOM_ACTION_RATE = 0.15
EPISODES_BY_OPTIONS = [
    (2000, {}),
    (600, {"error_rate": 0.15}),
    (600, {"error_rate": 0.3}),
    (300, {"error_rate": 0.3, "user": "unfriendly"}),
]


class PerturbedPolicy(HandWritten):
    """Replaces some of a policy's actions by uniformly random ones."""

    def __init__(self, policy, n_actions: int, generator: np.random.Generator) -> None:
        self.observation_size = policy.observation_size
        self._policy, self._n_actions, self._generator = policy, n_actions, generator

    def choose(self, observations):
        is_random = self._generator.random(len(observations)) < RANDOM_ACTION_RATE
        random_actions = self._generator.integers(self._n_actions, size=len(observations))
        return np.where(is_random, random_actions, self._policy.choose(observations))


def record_demonstrations() -> Demonstrations:
    generator, parts = np.random.default_rng(0), []
    domains = [generate_domain(seed) for seed in range(300)]
    for env_id, domain_options in (("MultiWOZSchema-v0", {}), ("SchemaDialog-v0", {"domains": domains})):
        for episodes, options in EPISODES_BY_OPTIONS:
            env, expert = gym.make(env_id, **domain_options, **options), dialog_envs.expert(env_id, **options)
            policy = PerturbedPolicy(expert, env.action_space.n, generator)
            steps = Demonstrations.record(env, policy, episodes=episodes, seed=1000 + len(parts))
            parts.append((steps.observations, expert.choose(steps.observations), steps.dones))
    observations, actions, dones = map(np.concatenate, zip(*parts, strict=True))
    return Demonstrations(observations, actions, dones=dones, source="the expert's actions in perturbed dialogs")


if __name__ == "__main__":
    torch.set_num_threads(1)
    env, demonstrations = gym.make("MultiWOZSchema-v0"), record_demonstrations()
    for reward in (SeqPrd, OffGAN):
        model = reward.fit(env, demonstrations=demonstrations, seed=0, updates=1500, dropout=0, frequent_negatives=0.5)
        model.save(env.task.weights_folder() / reward.get_file_name(), overwrite=True)
