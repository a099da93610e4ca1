"""Reconstructing the observations and actions of one player from recorded games."""

from typing import NamedTuple

import numpy as np

from dialog_envs.core.jit import entry_point
from dialog_envs.core.state import Array
from dialog_envs.guesswhat.corpus.games import Games
from dialog_envs.guesswhat.game import belief, observations, scenes, tables
from dialog_envs.guesswhat.ontology import layout
from dialog_envs.guesswhat.ontology.questions import ANSWERS, N_QUESTIONS
from dialog_envs.guesswhat.ontology.state import ANSWERER, NO_INDEX, QUESTIONER


class ReplayedSteps(NamedTuple):
    """The steps of one player, ordered by game and then by round."""

    observations: Array
    actions: Array


def replay_games(blank_row: Array, games: Games, seat: int, final_action: int | None = None) -> ReplayedSteps:
    """Return the steps of the rounds whose question is in the question list, up to the round limit.

    :param blank_row: a row that holds the env options.
    :param games: the recorded games.
    :param seat: the player whose steps to return.
    :param final_action: an action to append to each game, with the observation after its last round.
    """
    is_matched = games.dialogs.questions != NO_INDEX
    if not is_matched.any():
        raise ValueError(f"games has {len(games):,} scenes, but no question that is in the question list.")
    game_indices, starts, lengths = np.unique(
        games.dialogs.dialog_indices[is_matched], return_index=True, return_counts=True
    )
    lengths = np.minimum(lengths, int(blank_row["max_rounds"]))
    rounds = np.stack([games.dialogs.questions[is_matched], games.dialogs.answers[is_matched]], axis=1).astype(np.int64)
    records = scenes.validate_scenes(games.scenes[game_indices])
    if (records["target"] < 0).any() or (rounds < 0).any() or (rounds >= (N_QUESTIONS, len(ANSWERS))).any():
        raise ValueError("games has a dialog without a target, or with a question or answer index out of range.")

    step_count = lengths.sum() + (0 if final_action is None else len(lengths))
    names = (
        layout.ANSWERER_OBSERVATION
        if seat == ANSWERER
        else layout.RAW_OBSERVATION
        if blank_row["is_raw"]
        else layout.FEATURES
    )
    steps = ReplayedSteps(np.empty((step_count, len(names)), np.float32), np.empty(step_count, np.int64))
    rows, constants = blank_row.reshape(1).copy(), tables.build_constants(float(blank_row["answer_noise"]))
    spans = np.column_stack([starts, starts + lengths])
    _write_steps(
        rows, constants, records, spans, rounds, seat, NO_INDEX if final_action is None else final_action, *steps
    )
    return steps


@entry_point
def _write_steps(
    rows: Array,
    constants: Array,
    records: Array,
    spans: Array,
    rounds: Array,
    seat: int,
    final_action: int,
    step_observations: Array,
    step_actions: Array,
) -> None:
    row, step = rows[0], 0
    row["seat"] = seat
    for game_index in range(len(records)):
        row["scene"] = records[game_index]
        belief.reset_belief(row)
        for round_index in range(spans[game_index, 0], spans[game_index, 1]):
            question, answer = rounds[round_index, 0], rounds[round_index, 1]
            row["questions"][row["round_index"]] = question
            observations.write_observation(row, constants[0], seat, step_observations[step])
            step_actions[step] = question if seat == QUESTIONER else answer
            step += 1
            belief.record_answer(row, constants[0], question, answer)
        if final_action != NO_INDEX:
            observations.write_observation(row, constants[0], seat, step_observations[step])
            step_actions[step] = final_action
            step += 1
