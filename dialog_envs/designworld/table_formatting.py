"""Formatting of policies as a table of actions by state."""

import itertools
from typing import Any

import numpy as np

from dialog_envs.core.policies import Policy, PolicyRunner
from dialog_envs.designworld.policies import ACTION_MASKS, TablePolicy
from dialog_envs.designworld.rules import has_bit
from dialog_envs.designworld.state import ANY_LEGAL, ENV_ID, N_ACTIONS, N_BITS, N_STATES, Action, Bit
from dialog_envs.registry import make_task


def _is_reachable(state_bits: int) -> bool:
    if not has_bit(state_bits, Bit.PENDING_PROPOSAL):
        return state_bits in (0, Bit.I_PROPOSED)
    return has_bit(state_bits, Bit.PRIOR_VIOLATED_PREFERENCES) or not has_bit(state_bits, Bit.VIOLATED_PREFERENCE)


REACHABLE_STATES = sorted(
    filter(_is_reachable, range(N_STATES)), key=lambda state_bits: [has_bit(state_bits, bit) for bit in Bit]
)
_HEADINGS = ("Pending", "I proposed", "Violated", "Prior violated", "Better alternative")


def policy_table(policies: dict[str, Policy], **options: Any) -> str:
    """Return a Markdown table of each policy's action in the 14 reachable states of the five bits.

    If the action depends on the number of accepted items, the cell lists the ranges: `reject (0-3), accept (4)`. An
    asterisk marks an illegal action, which counts as release.

    :param policies: policies by column heading.
    :param options: the options of `DesignWorld-v0` that determine the observation.
    """
    task = make_task(ENV_ID, **options)
    progress_size = len(task.agent_seat().observation_names) - N_BITS
    columns = [_format_column(policy, progress_size, task.float_observations) for policy in policies.values()]
    rows = [[*_HEADINGS, *policies]]
    for state_bits, *cells in zip(REACHABLE_STATES, *columns, strict=True):
        rows.append([*("yes" if has_bit(state_bits, bit) else "-" for bit in Bit), *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths, strict=False))} |" for row in rows)


def _format_column(policy: Policy, progress_size: int, as_floats: bool) -> list[str]:
    if isinstance(policy, TablePolicy):
        return [_format_action(state_bits, int(policy.actions[state_bits])) for state_bits in REACHABLE_STATES]
    item_counts = range(max(progress_size - 1, 1))  # A complete plan ends the dialog.
    states, accepted_counts = np.array(list(itertools.product(REACHABLE_STATES, item_counts))).T
    observations = np.hstack(
        [(states[:, None] >> np.arange(N_BITS)) & 1, accepted_counts[:, None] == np.arange(progress_size)]
    )
    runner = PolicyRunner(policy, N_BITS + progress_size, N_ACTIONS)
    actions = runner.select_actions(
        observations.astype(np.float32 if as_floats else np.int8),
        np.ones(len(observations), np.bool_),
        ACTION_MASKS[states],
    )
    return [
        _format_cell(state_bits, row)
        for state_bits, row in zip(REACHABLE_STATES, actions.reshape(len(REACHABLE_STATES), -1).tolist(), strict=True)
    ]


def _format_cell(state_bits: int, actions: list[int]) -> str:
    if len(set(actions)) == 1:
        return _format_action(state_bits, actions[0])
    parts = []
    for action, run in itertools.groupby(range(len(actions)), actions.__getitem__):
        first, *rest = run
        parts.append(f"{_format_action(state_bits, action)} ({first}{f'-{rest[-1]}' if rest else ''})")
    return ", ".join(parts)


def _format_action(state_bits: int, action: int) -> str:
    if action == ANY_LEGAL:
        return "any legal"
    return Action(action).name.lower() + ("" if ACTION_MASKS[state_bits, action] else "*")
