"""Measuring a policy on the task reward."""

import contextlib
import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dialog_common.atomic_files import PathLike, expand_path
from dialog_envs.core import checks
from dialog_envs.core.policies import Policy
from dialog_envs.core.state import Array
from dialog_envs.core.task import Task
from dialog_envs.engine import rollout
from dialog_envs.engine.batch import Batch
from dialog_envs.registry import make_task

DEFAULT_EPISODES = 1000
_COMMON_METRICS = ("success_rate", "mean_return", "mean_turns")


@dataclass(frozen=True)
class Evaluation(Mapping[str, float]):
    """Means over episodes with their 95% intervals. It is also a mapping from each metric's name to its mean.

    :param episodes: the number of episodes.
    :param success_rate: the fraction of episodes that end with `is_success`.
    :param mean_return: the mean sum of task rewards.
    :param mean_turns: the mean number of the agent's actions.
    :param metrics: the task's own means. A metric that no episode measured is omitted.
    :param intervals: the interval of each mean, by name.
    """

    episodes: int
    success_rate: float
    mean_return: float
    mean_turns: float
    metrics: dict[str, float]
    intervals: dict[str, tuple[float, float]]

    def __getitem__(self, name: str) -> float:
        return getattr(self, name) if name in _COMMON_METRICS else self.metrics[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.intervals)

    def __len__(self) -> int:
        return len(self.intervals)

    def __str__(self) -> str:
        return format_means(self.episodes, self, self.intervals)


def format_means(episodes: int, means: Mapping[str, float], intervals: Mapping[str, tuple[float, float]]) -> str:
    """Return a text table of means and intervals.

    :param episodes: the number of episodes.
    :param means: the means by name.
    :param intervals: the intervals by name, in the order of the table.
    """
    width = max(map(len, intervals))
    rows = [f"{name:<{width}}  {means[name]:8.3f}  [{low:.3f}, {high:.3f}]" for name, (low, high) in intervals.items()]
    return "\n".join([f"{episodes:,} dialogs, with 95% intervals", *rows])


def evaluate(
    policy: Policy,
    id: str,
    episodes: int | None = None,
    seed: int = 0,
    *,
    deterministic: bool = True,
    goals: Sequence[Mapping[str, Any]] | PathLike | None = None,
    **env_kwargs: Any,
) -> Evaluation:
    """Run a policy for complete episodes, in batches, and measure it on the task reward.

    :param policy: any object with SB3's `predict`. It receives its recurrent state, and action masks if `predict`
        has an `action_masks` parameter. Box actions are decoded, and a model's `VecNormalize` statistics are applied.
    :param id: the env ID.
    :param episodes: the number of episodes. By default 1,000, or one for each of `goals`.
    :param seed: gives every policy the same tasks, from a stream that training never uses.
    :param deterministic: passed to `predict`. If False, `seed` also fixes the samples of an SB3 model.
    :param goals: goals to use in order instead of generated ones, in the format of `env.goal()`; or the path of a
        corpus that has them.
    :param env_kwargs: the task's options.
    """
    task = make_task(id, **env_kwargs)
    goal_list = None if goals is None else _load_goals(task, goals)
    if episodes is None:
        episodes = DEFAULT_EPISODES if goal_list is None else len(goal_list)
    elif goal_list is not None and checks.check_integer("episodes", episodes, 1) > len(goal_list):
        raise ValueError(f"episodes is {episodes}, but goals has only {len(goal_list)}.")
    chunks: dict[str, list[Array]] = {"outcome": [], "total_return": [], "turns": []}
    with contextlib.nullcontext() if deterministic else _seed_sampling(policy, checks.check_seed(seed)):
        for batch in rollout.iterate_batches(task, episodes, seed, held_out=True):
            if goal_list is not None:
                _write_goals(batch, goal_list)
            for _ in rollout.run_episodes(batch, policy, deterministic):
                pass
            for name, arrays in chunks.items():
                arrays.append(batch.rows[name].copy())
    outcomes, returns, turns = (np.concatenate(arrays) for arrays in chunks.values())
    samples = dict(zip(_COMMON_METRICS, (outcomes["is_success"], returns, turns), strict=True))
    samples |= {name: values for name, values in task.metrics(outcomes).items() if len(values)}
    means = {name: float(values.mean()) for name, values in samples.items()}
    success_rate, mean_return, mean_turns = map(means.pop, _COMMON_METRICS)
    intervals = {name: compute_interval(values) for name, values in samples.items()}
    return Evaluation(episodes, success_rate, mean_return, mean_turns, means, intervals)


def _load_goals(task: Task, goals: Any) -> Sequence[Mapping[str, Any]]:
    if isinstance(goals, str | os.PathLike):
        goals = task.read_goals(expand_path(goals))
    if not isinstance(goals, Sequence) or not goals:
        raise ValueError(f"goals must be a non-empty list of goals or a path, not {goals!r:.60}.")
    return goals


def _write_goals(batch: Batch, goals: Sequence[Mapping[str, Any]]) -> None:
    # A task without the reset option "goal" takes the parts of a goal as separate reset options.
    has_goal_option = "goal" in batch.task.reset_options
    for row_index, goal_index in enumerate(batch.rows["episode"].tolist()):
        goal = goals[goal_index]
        if not goal:  # Empty reset options would draw a goal.
            raise ValueError(f"goals[{goal_index}] is invalid: it is {goal!r}.")
        try:
            batch.write_given_fields(row_index, batch.parse_reset_options({"goal": goal} if has_goal_option else goal))
        except (TypeError, ValueError) as error:
            raise ValueError(f"goals[{goal_index}] is invalid: {error}") from None


@contextlib.contextmanager
def _seed_sampling(policy: Policy, seed: int) -> Iterator[None]:
    """Seed the generators that SB3 models sample from, and restore their states on exit."""
    numpy_seed, torch_seed, space_seed = np.random.SeedSequence(seed).generate_state(3).tolist()
    with contextlib.ExitStack() as stack:
        stack.callback(np.random.set_state, np.random.get_state())
        np.random.seed(numpy_seed)
        if torch := sys.modules.get("torch"):
            gpu_indices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
            stack.enter_context(torch.random.fork_rng(gpu_indices))
            for generator in [torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in gpu_indices)]:
                generator.manual_seed(torch_seed)
        if (space := getattr(policy, "action_space", None)) is not None:  # DQN explores with `space.sample()`.
            stack.callback(setattr, space, "_np_random", space._np_random)
            space.seed(space_seed)
        yield


def compute_interval(samples: Array) -> tuple[float, float]:
    """Return the 95% interval of a mean: Wilson's for booleans, Student's for numbers.

    :param samples: a one-dimensional array.
    """
    from scipy import special  # Importing `scipy.stats` takes longer than an evaluation.

    count, mean = len(samples), float(samples.mean())
    if samples.dtype == np.bool_:
        shrinkage = float(special.ndtri(0.975)) ** 2 / count
        center = (mean + shrinkage / 2) / (1 + shrinkage)
        half_width = math.sqrt(shrinkage * mean * (1 - mean) + shrinkage**2 / 4) / (1 + shrinkage)
        return min(max(center - half_width, 0.0), mean), max(min(center + half_width, 1.0), mean)
    if count < 2:
        return -math.inf, math.inf
    half_width = float(special.stdtrit(count - 1, 0.975) * samples.std(ddof=1)) / math.sqrt(count)
    return mean - half_width, mean + half_width
