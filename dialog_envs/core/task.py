"""The interface between a task and the engine: compiled rules, options, spaces and text."""

import dataclasses
import hashlib
from abc import ABCMeta, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator

from dialog_envs.core import checks
from dialog_envs.core.policies import Policy
from dialog_envs.core.state import Array, Row, Tables


class Seat(NamedTuple):
    """The observations and actions of one player.

    :param name: the player's name in transcripts and in PettingZoo.
    :param observation_space: a one-dimensional space.
    :param observation_names: one name for each observation value.
    :param action_names: one name for each action.
    """

    name: str
    observation_space: spaces.Box | spaces.MultiBinary
    observation_names: Sequence[str]
    action_names: Sequence[str]


class Turn(NamedTuple):
    """One utterance.

    :param speaker: the player's name.
    :param acts: the dialog acts.
    :param text: the same in English.
    """

    speaker: str
    acts: list[list[str]]
    text: str


class _TaskMeta(ABCMeta):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        task = super().__call__(*args, **kwargs)
        task._is_constructed = True
        return task


@dataclass(kw_only=True)
class Task(metaclass=_TaskMeta):
    """A task with its options. A subclass adds options as dataclass fields, and validates them in `__post_init__`.

    The options are read-only after construction, because each env copies them into its rows.

    :param float_observations: return binary observations as a float32 `Box`, which `VecNormalize` and
        `VecFrameStack` need.
    """

    float_observations: bool = False

    rules: ClassVar[ModuleType]  # see `dialog_envs.engine.loops`
    final_info: ClassVar[tuple[str, ...]] = ("is_success",)  # outcome fields in `info`, zero until the last step
    step_info: ClassVar[tuple[str, ...]] = ()  # outcome fields in `info` that each step updates
    reset_options: ClassVar[tuple[str, ...]] = ()
    level_names: ClassVar[tuple[str, str, str]] = ("domain", "act", "slot")
    default_weight: ClassVar[float] = 1.0  # of a learned reward, relative to the task reward
    default_form: ClassVar[str | None] = None  # of the shipped learned rewards; None keeps each reward's own
    # Whether a frozen reward ignores a feature that is 0 in all demonstrations, instead of scoring 0 where it is set.
    ignores_unseen_features: ClassVar[bool] = False

    def __post_init__(self) -> None:
        checks.check_boolean("float_observations", self.float_observations)

    def __setattr__(self, name: str, value: Any) -> None:
        if "_is_constructed" in vars(self):
            reject_option_assignment(self, name, value)
        super().__setattr__(name, value)

    @abstractmethod
    def seats(self) -> Sequence[Seat]:
        """Return the one or two players."""

    @abstractmethod
    def blank_row(self) -> Array:
        """Return a zero-dimensional array of the task's `state_dtype`, with the options written into it."""

    @abstractmethod
    def tables(self) -> Tables:
        """Return the constant data that all rows share: an array, or a tuple of arrays."""

    @abstractmethod
    def expert(self) -> Policy:
        """Return the scripted policy for the agent."""

    @abstractmethod
    def goal(self, row: Row) -> dict[str, Any]:
        """Return the episode's goal as plain data.

        :param row: the episode's state.
        """

    @abstractmethod
    def transcript(self, row: Row) -> list[Turn]:
        """Return the dialog so far.

        :param row: the episode's state.
        """

    @abstractmethod
    def action_levels(self) -> Array:
        """Return each action's class at three levels, with shape `(n_actions, 3)`, for SeqAvg and SeqPrd."""

    def agent_seat(self) -> Seat:
        """Return the player whose spaces the env has. Rules that draw `row["agent"]` need equal spaces for both."""
        return self.seats()[int(self.blank_row()["agent"])]

    def layout(self) -> str:
        """Return a fingerprint of the agent's observation and action names, which saved reward models must match."""
        seat = self.agent_seat()
        return hashlib.sha256("\n".join([*seat.observation_names, *seat.action_names]).encode()).hexdigest()[:16]

    def partner_policy(self) -> Policy | None:
        """Return a Python policy for the other player, or None to use `rules.scripted_action`."""
        return None

    def given_fields(self, options: Mapping[str, Any]) -> dict[str, Any]:
        """Validate reset options, and return the row fields that they set.

        :param options: values for some of `reset_options`.
        """
        return {}

    def metrics(self, outcomes: Array) -> dict[str, Array]:
        """Return, by name, the samples whose means `evaluate` reports.

        :param outcomes: the `outcome` record of each episode.
        """
        return {}

    def describe_actions(self, row: Row) -> Sequence[str]:
        """Return the name of each action in the current state, for a person who selects one.

        :param row: the episode's state.
        """
        return self.agent_seat().action_names

    def heading(self, row: Row) -> str:
        """Return the text that rendering shows above the transcript, such as the goal.

        :param row: the episode's state.
        """
        return ""

    def picture(self, row: Row) -> Array | None:
        """Return an RGB image of constant size that rendering shows beside the transcript, or None.

        :param row: the episode's state.
        """
        return None

    def weights_folder(self) -> Path:
        """Return the directory of the task's shipped reward models."""
        return Path(str(self.rules.__file__)).with_name("weights")

    def read_corpus(self, path: str | Path) -> dict[str, Array]:
        """Return human dialogs as the arrays `observations`, `actions`, `next_observations` and `dones`.

        :param path: the corpus file.
        """
        raise ValueError(f"{type(self).__name__} has no corpus of human dialogs, so it cannot read {path}.")

    def read_goals(self, path: str | Path) -> list[dict[str, Any]]:
        """Return the goals in a file, for `evaluate`.

        :param path: the corpus or goal file.
        """
        raise ValueError(f"{type(self).__name__} has no file format for goals, so it cannot read goals={str(path)!r}.")

    def rewards_of_successes(self, dones: Array) -> Array | None:
        """Return the task rewards of recorded successful dialogs, or None if their ends do not determine them.

        :param dones: whether each step ends its dialog.
        """
        return None

    def observation_space(self, seat: Seat) -> spaces.Box | spaces.MultiBinary:
        """Return a new copy of the space that users see, so that seeding it affects no other env.

        :param seat: the player.
        """
        space = seat.observation_space
        if isinstance(space, spaces.Box):
            return spaces.Box(space.low, space.high, dtype=np.float32)
        if self.float_observations:
            return spaces.Box(0.0, 1.0, space.shape, np.float32)
        return spaces.MultiBinary(space.n)


def reject_option_assignment(task: Task, name: str, value: Any) -> None:
    """Raise if `name` is an option of `task`.

    :param task: a constructed task.
    :param name: the attribute that is being assigned.
    :param value: the assigned value, for the message.
    """
    if any(field.name == name for field in dataclasses.fields(task)):
        raise AttributeError(f"The option {name} is read-only. Make a new env with {name}={value!r:.60}.")


def build_task(entry_point: str, options: Mapping[str, Any]) -> Task:
    """Construct a task.

    :param entry_point: its class, as `"module:Class"`.
    :param options: values for its dataclass fields.
    """
    task_class: Any = load_env_creator(entry_point)
    for name in options:
        checks.one_of("option", name, [field.name for field in dataclasses.fields(task_class)], TypeError)
    return task_class(**options)
