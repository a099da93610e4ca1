"""Tabular policies over the paper's five bits, including the scripted ones."""

from typing import Any

import numpy as np

from dialog_envs.core import checks
from dialog_envs.core.policies import HandWritten
from dialog_envs.core.state import Array
from dialog_envs.designworld.rules import has_bit, is_legal
from dialog_envs.designworld.state import ANY_LEGAL, MAX_PLAN_SIZE, N_ACTIONS, N_BITS, N_STATES, Action, Bit

SCRIPTED_POLICY_NAMES = ("unrestricted", "restricted", "always_accept", "alternating", "random")
ACTION_MASKS = np.array(
    [[is_legal(state_bits, action) for action in range(N_ACTIONS)] for state_bits in range(N_STATES)]
)

_BIT_VALUES = np.array(list(Bit), np.uint8)


class TablePolicy(HandWritten):
    """A policy with one action for each of the 32 values of the five bits.

    It ignores the number of accepted items, so it works with either `observation` option. An env that has it as its
    partner copies the table at construction, and runs it in the compiled loop.

    :param actions: 32 actions, indexed by the bits with the first as the lowest. −1 draws a random legal action.
    :param seed: the seed of those draws in `predict`. As a partner, it uses the env's random stream.
    """

    observation_size = N_BITS

    def __init__(self, actions: Any, seed: int | None = None) -> None:
        table = np.array(actions)
        if table.shape != (N_STATES,) or table.dtype.kind not in "iu" or table.min() < -1 or table.max() >= N_ACTIONS:
            raise ValueError(f"actions must be {N_STATES} integers from -1 to {N_ACTIONS - 1}, not {actions!r}.")
        self.actions = table.astype(np.int64)
        self._generator = np.random.default_rng(seed)

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Array, None]:
        """Return `(actions, None)`, as SB3's `predict` does.

        :param observation: one observation, or a batch.
        :param state: unused, since the policy is not recurrent.
        :param episode_start: unused.
        :param deterministic: unused.
        """
        observations = np.asarray(observation)
        if observations.ndim and observations.shape[-1] <= N_BITS + MAX_PLAN_SIZE + 1:
            observations = observations[..., :N_BITS]
        return super().predict(observations)

    def choose(self, observations: Array) -> Array:
        """Return one action for each row.

        :param observations: the five bits, shape `(count, 5)`.
        """
        bits = observations != 0
        if (is_invalid := observations != bits).any():
            raise ValueError(
                f"observations must be 0 or 1, as the env returns them, not {observations[is_invalid][0]}."
            )
        states = bits @ _BIT_VALUES
        actions = self.actions[states]
        if len(random_indices := np.flatnonzero(actions == ANY_LEGAL)):
            priorities = self._generator.uniform(1, 2, (len(random_indices), N_ACTIONS))
            actions[random_indices] = (priorities * ACTION_MASKS[states[random_indices]]).argmax(axis=1)
        return actions


def hand_written(name: str, seat: int = 0, seed: int | None = None) -> TablePolicy:
    """Return a scripted policy.

    :param name: `"unrestricted"`, `"restricted"`, `"always_accept"`, `"alternating"` or `"random"`.
    :param seat: the index of the player that it controls.
    :param seed: the seed of the `"random"` policy.
    """
    checks.one_of("policy name", name, SCRIPTED_POLICY_NAMES)
    checks.check_integer("seat", seat, 0, 1)
    if name == "random":
        return TablePolicy(np.full(N_STATES, ANY_LEGAL), seed)
    proposes = seat == 0 or name in ("unrestricted", "alternating")
    negotiates = name in ("unrestricted", "restricted")
    return TablePolicy([_select_scripted_action(state_bits, proposes, negotiates) for state_bits in range(N_STATES)])


def _select_scripted_action(state_bits: int, proposes: bool, negotiates: bool) -> Action:
    if not has_bit(state_bits, Bit.PENDING_PROPOSAL):
        return Action.PROPOSE if proposes else Action.RELEASE
    if has_bit(state_bits, Bit.I_PROPOSED):
        return Action.RELEASE
    if negotiates and has_bit(state_bits, Bit.VIOLATED_PREFERENCE):
        return Action.INFORM
    if negotiates and has_bit(state_bits, Bit.PRIOR_VIOLATED_PREFERENCES):
        return Action.REJECT
    return Action.ACCEPT
