"""What reward wrappers read from an env. They depend on these member names, not on this class."""

from dataclasses import dataclass
from pathlib import Path

from gymnasium.envs.registration import EnvSpec

from dialog_envs.core.policies import Policy
from dialog_envs.core.state import Array
from dialog_envs.core.task import Task
from dialog_envs.engine import rollout


@dataclass(frozen=True)
class RewardDescriptor:
    """A task's layout, action levels, shipped weights and demonstrations.

    :param task: the task.
    :param spec: the env's spec, if it was made by ID.
    """

    task: Task
    spec: EnvSpec | None

    @property
    def name(self) -> str:
        return self.spec.id if self.spec else type(self.task).__name__

    @property
    def layout(self) -> str:
        return self.task.layout()

    @property
    def space_sizes(self) -> tuple[tuple[int], int]:
        """The shape of an observation, and the number of actions."""
        seat = self.task.agent_seat()
        return (len(seat.observation_names),), len(seat.action_names)

    @property
    def action_levels(self) -> Array:
        return self.task.action_levels()

    @property
    def level_names(self) -> tuple[str, str, str]:
        return self.task.level_names

    @property
    def weights(self) -> Path:
        return self.task.weights_folder()

    @property
    def default_weight(self) -> float:
        return self.task.default_weight

    @property
    def default_form(self) -> str | None:
        return self.task.default_form

    @property
    def ignores_unseen_features(self) -> bool:
        return self.task.ignores_unseen_features

    def record(self, policy: Policy | None = None, episodes: int = 1000, seed: int = 0) -> dict[str, Array]:
        """Return the transitions of a policy, in episode order.

        :param policy: by default, the task's expert.
        :param episodes: the number of episodes.
        :param seed: the seed of the episode sequence.
        """
        return rollout.record_transitions(self.task, self.task.expert() if policy is None else policy, episodes, seed)

    def read_corpus(self, path: str | Path) -> dict[str, Array]:
        """Return the transitions of human dialogs.

        :param path: the corpus file.
        """
        return self.task.read_corpus(path)
