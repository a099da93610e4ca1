"""The two warm starts of Hou et al. (2021), for unmodified SB3 models.

demonstrations = load_demonstrations(envs, "val.json.zip")  # or None, for the task's expert
clone_behaviour(ppo, demonstrations)
DQN("MlpPolicy", envs, replay_buffer_class=DemonstrationBuffer, replay_buffer_kwargs={"demonstrations": ...})
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from dialog_common import validation
from dialog_envs.core import checks
from dialog_envs.core.state import Array
from reward_wrappers import Demonstrations

_BUFFER_FIELDS = ("observations", "actions", "next_observations", "dones", "rewards")


def load_demonstrations(envs: VecEnv, source: str | Path | None = None, seed: int = 0) -> dict[str, Array]:
    """Return transitions as arrays by name. They include `rewards` if the task can compute them.

    :param envs: the vector env that the demonstrations are for.
    :param source: a corpus or a saved `Demonstrations` file, whose dialogs count as successes. None records 1,000
        dialogs of the expert.
    :param seed: the seed of the recorded dialogs.
    """
    descriptor = envs.get_attr("reward_descriptor", 0)[0]
    if source is None:
        return descriptor.record(seed=seed)
    transitions = Demonstrations.read(envs, source).get_arrays()
    rewards = descriptor.task.rewards_of_successes(transitions["dones"]) if "dones" in transitions else None
    return transitions if rewards is None else transitions | {"rewards": rewards}


def clone_behaviour(
    model: Any,
    demonstrations: Mapping[str, Array],
    epochs: int = 10,
    batch_size: int = 128,
    learning_rate: float = 3e-3,
    seed: int = 0,
) -> None:
    """Fit a model's policy to the demonstrated actions.

    :param model: an A2C, PPO, MaskablePPO or TRPO model.
    :param demonstrations: `observations` and `actions`.
    :param epochs: the number of passes over the demonstrations.
    :param batch_size: the number of transitions per update.
    :param learning_rate: Adam's learning rate.
    :param seed: the seed of the shuffling.
    """
    policy, generator = model.policy, np.random.default_rng(seed)
    observations = torch.as_tensor(demonstrations["observations"], device=policy.device)
    actions = torch.as_tensor(demonstrations["actions"], device=policy.device)
    if not len(actions) or observations.shape != (len(actions), *model.observation_space.shape):
        raise ValueError(
            f"demonstrations must hold one or more observations of shape {model.observation_space.shape} and as many "
            f"actions, not observations of shape {tuple(observations.shape)} and {len(actions)} actions."
        )
    checks.check_actions(demonstrations["actions"], len(actions), int(model.action_space.n))
    optimizer = torch.optim.Adam(policy.parameters(), learning_rate, fused=True)
    for _ in range(validation.check_integer("epochs", epochs, 1)):
        for indices in torch.as_tensor(generator.permutation(len(actions))).split(batch_size):
            optimizer.zero_grad()
            (-policy.get_distribution(observations[indices]).log_prob(actions[indices]).mean()).backward()
            optimizer.step()


class DemonstrationBuffer(ReplayBuffer):
    """WDQN's replay buffer, which appends as many demonstration transitions to each sampled batch.

    :param args: positional arguments of SB3's `ReplayBuffer`.
    :param demonstrations: `observations`, `actions`, `next_observations`, `dones`, and `rewards` on the scale of the
        training env's rewards.
    :param kwargs: keyword arguments of SB3's `ReplayBuffer`.
    """

    def __init__(self, *args: Any, demonstrations: Mapping[str, Array], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if missing_names := [name for name in _BUFFER_FIELDS if name not in demonstrations]:
            raise ValueError(
                f"DemonstrationBuffer needs {' and '.join(missing_names)}, but demonstrations has only "
                f"{', '.join(demonstrations)}."
            )
        self._demonstrations = demonstrations

    def sample(self, batch_size: int, env: VecNormalize | None = None) -> ReplayBufferSamples:
        """Return `batch_size` transitions of the agent, followed by `batch_size` of the demonstrations.

        :param batch_size: the number of transitions from each source.
        :param env: the `VecNormalize` wrapper that normalizes the samples, if any.
        """
        agent_batch, transitions = super().sample(batch_size, env), self._demonstrations
        indices = np.random.randint(len(transitions["actions"]), size=batch_size)  # SB3 seeds the global generator
        demonstration_batch = {
            "observations": self._normalize_obs(transitions["observations"][indices], env),
            "actions": transitions["actions"][indices, None],
            "next_observations": self._normalize_obs(transitions["next_observations"][indices], env),
            "dones": transitions["dones"][indices, None],
            "rewards": self._normalize_reward(transitions["rewards"][indices, None], env),
        }
        tensors = {}
        for name, array in demonstration_batch.items():
            agent_tensor = getattr(agent_batch, name)
            demonstration_tensor = self.to_torch(np.asarray(array), copy=False).to(agent_tensor.dtype)
            tensors[name] = torch.cat([agent_tensor, demonstration_tensor])
        return agent_batch._replace(**tensors)
