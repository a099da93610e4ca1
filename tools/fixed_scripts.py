"""The best fixed script that a search finds for each task: a sequence of actions that ignores every observation.

Coordinate ascent replaces one action at a time, on 1,000 training dialogs. It starts from the expert's most frequent
action at each step, and from the expert's actions in some single dialogs. It is measured on 10,000 other dialogs.

python tools/fixed_scripts.py [ENV_ID ...]
"""

import sys

import numpy as np

import dialog_envs
from dialog_envs.engine import rollout
from dialog_envs.engine.batch import Batch
from dialog_envs.engine.loops import NO_ACTION
from dialog_envs.registry import make_task

DIALOG_COUNT, SCRIPT_LENGTH, MAX_SWEEPS = 1000, 24, 4
MAX_STARTS, MAX_ACTIONS_WITH_RESTARTS = 6, 50  # A task with more actions has one start, to bound the time.


class ScriptPolicy:
    """Plays the actions of a script in order, and then repeats it."""

    def __init__(self, script: np.ndarray) -> None:
        self._script, self._step_index = script, 0

    def predict(self, observations, episode_start):
        self._step_index = 0 if episode_start.all() else self._step_index + 1
        return np.full(len(observations), self._script[self._step_index % len(self._script)]), None


def advance_rows(batch: Batch, action: int) -> None:
    batch.step(np.where(batch.rows["over"], NO_ACTION, action))


def score_suffix(batch: Batch, rows: np.ndarray, script: np.ndarray, first_index: int) -> tuple[int, float]:
    """Return the successes and the total return of finishing the dialogs in `rows` from `first_index` of `script`."""
    batch.rows.view(np.uint8)[:] = rows
    step_index = first_index
    while not batch.rows["over"].all():
        advance_rows(batch, script[step_index % len(script)])
        step_index += 1
    return int(batch.rows["outcome"]["is_success"].sum()), float(batch.rows["total_return"].sum())


def improve_script(task, script: np.ndarray) -> None:
    """Run one sweep of coordinate ascent in place."""
    (prefix,) = rollout.iterate_batches(task, DIALOG_COUNT, 100, held_out=False)
    prefix.reset_rows(prefix.all_indices, prefix.allocate_observations())
    for index in range(len(script)):
        if prefix.rows["over"].all():
            break
        rows = prefix.rows.view(np.uint8).reshape(prefix.size, -1)[~prefix.rows["over"]]
        batch, scores = Batch(task, len(rows)), {}
        for action in dict.fromkeys([int(script[index]), *range(prefix.n_actions)]):  # A tie keeps the current one.
            script[index] = action
            scores[action] = score_suffix(batch, rows.ravel(), script, index)
        script[index] = max(scores, key=scores.__getitem__)
        advance_rows(prefix, script[index])


def list_initial_scripts(task) -> list[np.ndarray]:
    steps = rollout.record_transitions(task, task.expert(), DIALOG_COUNT, seed=100)
    dialogs = [
        np.resize(actions, SCRIPT_LENGTH)
        for actions in np.split(steps["actions"], np.flatnonzero(steps["dones"])[:-1] + 1)
    ]
    modes = np.array([np.bincount(actions).argmax() for actions in np.transpose(dialogs)])
    return [modes, *dialogs][: MAX_STARTS if len(task.agent_seat().action_names) <= MAX_ACTIONS_WITH_RESTARTS else 1]


def search_script(env_id: str) -> np.ndarray:
    task = make_task(env_id)
    scripts = list_initial_scripts(task)
    for script in scripts:
        for _ in range(MAX_SWEEPS):
            previous_script = script.copy()
            improve_script(task, script)
            if (script == previous_script).all():
                break
    results = [dialog_envs.evaluate(ScriptPolicy(script), env_id, 2000, seed=100) for script in scripts]
    return scripts[
        max(range(len(scripts)), key=lambda index: (results[index].success_rate, results[index].mean_return))
    ]


def main() -> None:
    print("| Env | Random | Best fixed script | Expert |\n" + "| --- " * 4 + "|")
    for env_id in sys.argv[1:] or dialog_envs.env_ids():
        policies = dialog_envs.random_policy(env_id, 0), ScriptPolicy(search_script(env_id)), dialog_envs.expert(env_id)
        results = [dialog_envs.evaluate(policy, env_id, 10_000) for policy in policies]
        cells = " | ".join(f"{result.success_rate:.3f} ({result.mean_return:.2f})" for result in results)
        print(f"| {env_id} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
