"""Running a fixed number of episodes to their ends, one in each row, so that short ones are not over-counted."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dialog_envs.core import checks
from dialog_envs.core.model_inspection import check_observation_bounds
from dialog_envs.core.policies import Policy, PolicyRunner
from dialog_envs.core.state import Array, Row
from dialog_envs.core.task import Task
from dialog_envs.engine.batch import Batch
from dialog_envs.engine.loops import NO_ACTION

_MAX_BATCH_SIZE = 2048


class BatchStep(NamedTuple):
    """One step of the rows `row_indices`. The other fields cover every row of the batch."""

    row_indices: Array
    observations: Array
    actions: Array
    rewards: Array
    next_observations: Array
    dones: Array


def iterate_batches(task: Task, episodes: int, seed: int, held_out: bool) -> Iterator[Batch]:
    """Yield batches whose rows, in order, are about to run the first episodes of a seed.

    :param task: the task.
    :param episodes: the total number of rows.
    :param seed: the seed of the episode sequence.
    :param held_out: whether to use the evaluation stream instead of the training stream.
    """
    checks.check_integer("episodes", episodes, 1)
    for first_episode in range(0, episodes, _MAX_BATCH_SIZE):
        batch = Batch(task, min(_MAX_BATCH_SIZE, episodes - first_episode))
        batch.rows["seed"] = checks.check_seed(seed)
        batch.rows["episode"] = first_episode + batch.all_indices
        batch.rows["held_out"] = held_out
        yield batch


def restart_episode(task: Task, row: Row) -> Batch:
    """Return a batch of one row at the start of the episode of `row`, in which the same actions have the same results.

    :param task: a task whose `reset` keeps the row's goal if it is `given`.
    :param row: the episode's state.
    """
    batch = Batch(task, 1)
    batch.rows.view(np.uint8)[:] = np.frombuffer(row.tobytes(), np.uint8)
    batch.rows["episode"] -= 1
    batch.rows["given"] = True
    batch.reset_rows(batch.all_indices, batch.allocate_observations())
    return batch


def run_episodes(batch: Batch, policy: Policy, deterministic: bool = True) -> Iterator[BatchStep]:
    """Run one episode in each row, and yield each step.

    :param batch: the rows.
    :param policy: any object with SB3's `predict`.
    :param deterministic: passed to `predict`.
    """
    runner = PolicyRunner(policy, batch.observation_size, batch.n_actions, deterministic)
    check_observation_bounds(policy, batch.task.agent_seat().observation_space)
    observations = batch.allocate_observations()
    batch.reset_rows(batch.all_indices, observations)
    active_rows, is_first_step = batch.all_indices, True
    while len(active_rows):
        # Only a recurrent policy knows the layout of its state, so it keeps receiving every row.
        queried_rows = active_rows if runner.state is None else batch.all_indices
        masks = batch.get_action_masks(queried_rows) if runner.accepts_masks else None
        episode_starts = np.full(len(queried_rows), is_first_step)
        selected_actions = runner.select_actions(
            batch.cast_observations(observations[queried_rows]), episode_starts, masks
        )
        actions = np.full(batch.size, NO_ACTION, np.int64)
        actions[active_rows] = selected_actions if queried_rows is active_rows else selected_actions[active_rows]
        next_observations, rewards, terminated = batch.step(actions)
        yield BatchStep(active_rows, observations, actions, rewards, next_observations, terminated)
        observations, active_rows, is_first_step = next_observations, active_rows[~terminated[active_rows]], False


def record_transitions(task: Task, policy: Policy, episodes: int, seed: int) -> dict[str, Array]:
    """Return the transitions of complete episodes from the training stream, in episode order.

    :param task: the task.
    :param policy: any object with SB3's `predict`.
    :param episodes: the number of episodes.
    :param seed: the seed of the episode sequence.
    """
    chunks: dict[str, list[Array]] = {name: [] for name in BatchStep._fields[1:]}
    for batch in iterate_batches(task, episodes, seed, held_out=False):
        steps = [
            BatchStep(step.row_indices, *(field[step.row_indices] for field in step[1:]))
            for step in run_episodes(batch, policy)
        ]
        order = np.concatenate([step.row_indices for step in steps]).argsort(kind="stable")
        for name, arrays in chunks.items():
            field = np.concatenate([getattr(step, name) for step in steps])[order]
            arrays.append(batch.cast_observations(field) if name.endswith("observations") else field)
    return {name: np.concatenate(arrays) for name, arrays in chunks.items()}
