"""Generation of a corpus by simulation."""

from typing import Any

import numpy as np

from dialog_envs.core.policies import Policy
from dialog_envs.engine import rollout
from dialog_envs.guesswhat.corpus.games import Dialogs, Games
from dialog_envs.guesswhat.ontology.state import MAX_ROUNDS
from dialog_envs.guesswhat.task import GuessWhat


def simulate_games(count: int, seed: int = 0, policy: Policy | None = None, **options: Any) -> Games:
    """Return the games that a policy plays.

    :param count: the number of games.
    :param seed: the env seed.
    :param policy: the agent's policy; by default, the expert.
    :param options: the env options. With `p_nc=1`, every answerer is deceptive.
    """
    task = GuessWhat(**options)
    scenes, lengths, questions, answers, successes = [], [], [], [], []
    for batch in rollout.iterate_batches(task, count, seed, held_out=False):
        for _ in rollout.run_episodes(batch, task.expert() if policy is None else policy, deterministic=False):
            pass
        round_mask = np.arange(MAX_ROUNDS) < batch.rows["round_index"][:, None]
        scenes.append(batch.rows["scene"].copy())
        lengths.append(round_mask.sum(axis=1))
        questions.append(batch.rows["questions"][round_mask].astype(np.int8))
        answers.append(batch.rows["answers"][round_mask].astype(np.int8))
        successes.append(batch.rows["outcome"]["object_right"].copy())
    dialogs = Dialogs(np.concatenate(lengths), np.concatenate(questions), np.concatenate(answers))
    return Games(np.concatenate(scenes), dialogs, is_successful=np.concatenate(successes))
