"""DesignWorld's options, and its implementation of the `Task` interface."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from dialog_envs.core import checks
from dialog_envs.core.policies import Policy
from dialog_envs.core.state import MAX_SEATS, Array, Row
from dialog_envs.core.task import Seat, Task, Turn
from dialog_envs.designworld import goals, language, plan_search, rules, state
from dialog_envs.designworld.policies import SCRIPTED_POLICY_NAMES, TablePolicy, hand_written
from dialog_envs.designworld.state import Action, Bit

ACTION_NAMES = tuple(action.name.lower() for action in Action)
BIT_NAMES = tuple(bit.name.lower() for bit in Bit)

_MAX_SEARCHED_PLANS = 1_000_000
_ACTION_LEVELS = {  # function (plan or turn), move (open, answer, explain or yield), and action
    Action.PROPOSE: (0, 0, 0),
    Action.ACCEPT: (0, 1, 1),
    Action.REJECT: (0, 1, 2),
    Action.INFORM: (0, 2, 3),
    Action.RELEASE: (1, 3, 4),
}


class Plan(NamedTuple):
    """A complete plan.

    :param items: the item names.
    :param score: the plan's score.
    """

    items: list[str]
    score: int


@dataclass(kw_only=True)
class DesignWorld(Task):
    """Two agents agree on the furniture for a room (English and Heeman 2005).

    Both know every item's value. Each has private preferences such as "with the red couch I want a lamp" or "...
    I want no rug". A plan's score S is its items' values, less the penalty of each violated preference.

    Actions, `Discrete(5)`:
        0 propose   with nothing pending: offer the unused item that scores best as far as I know
        1 accept    add the partner's proposal to the plan
        2 reject    drop the partner's proposal; the item stays available
        3 inform    share all my private preferences that the proposal would newly violate, if there are any
        4 release   pass the turn, which no other action does
        An illegal action counts as release and sets `info["illegal_action"]`. `action_masks()` gives the legal ones.

    Observation, `MultiBinary(11)`:
        0 pending_proposal
        1 i_proposed                   the latest proposal, pending or not, was mine
        2 violated_preference          I could inform
        3 prior_violated_preferences   I could when the pending proposal was made
        4 better_alternative           I know an item that scores strictly better than the pending one
        5-10 accepted_0 to accepted_5  the size of the plan, one-hot

    Reward: both agents get w1·S − w2·L over a dialog, where L counts the actions of both.

    Termination: agent 0 starts. The dialog terminates when the plan is complete, which is a success, or after
    `max_actions` with the partial plan scored. The last `info` sets `is_success`, `score` and `length`.

    `reset(options={"goal": goal})` plays a room of your own, in the format of `env.goal()`.

    :param seat: the agent's player index: 0, 1, or `"random"` for a new draw in each dialog.
    :param partner: `"unrestricted"`, `"restricted"`, `"always_accept"`, `"alternating"`, `"random"`, or any policy
        with `predict`.
    :param observation: `"progress"`, or `"paper"` for the first five bits only.
    :param reward: `"stepwise"` gives −w2 for each action and w1 times each change in score; `"final"` gives the
        same total at the end, as in the paper.
    :param w1: the weight of the score, 0 to 1,000,000.
    :param w2: the cost of an action, 0 to 1,000,000.
    :param colours: the number of colours, 1 to 10. There is one item for each colour and type.
    :param types: the number of furniture types, 1 to 10.
    :param plan_size: the number of items in a complete plan: 1 to 20, and at most the number of items.
    :param min_value: the smallest item value, 0 to 10,000. Values are uniformly distributed integers.
    :param max_value: the largest item value, `min_value` to 10,000.
    :param preferences: the number of preferences of each agent, 0 to 50. No pair of trigger and type occurs twice.
    :param min_penalty: the smallest penalty, 0 to 10,000. Penalties are uniformly distributed integers.
    :param max_penalty: the largest penalty, `min_penalty` to 10,000.
    :param unwanted_share: the probability that a preference says "I want no ...". 0 gives only the paper's form.
    :param max_actions: the limit on the actions of both agents, 1 to 1,000.
    :param float_observations: return observations as a float32 `Box`.
    """

    seat: int | str = 0
    partner: str | Policy = "unrestricted"
    observation: str = "progress"
    reward: str = "stepwise"
    w1: float = 1.0
    w2: float = 0.3
    colours: int = 4
    types: int = 5
    plan_size: int = 5
    min_value: int = 1
    max_value: int = 10
    preferences: int = 10
    min_penalty: int = 5
    max_penalty: int = 15
    unwanted_share: float = 0.5
    max_actions: int = 500

    rules: ClassVar[ModuleType] = rules
    final_info = ("is_success", "score", "length")
    step_info = ("illegal_action",)
    reset_options = ("goal",)
    level_names = ("function", "move", "act")

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.one_of("seat", self.seat, (0, 1, "random"))
        if isinstance(self.partner, str):
            checks.one_of("partner", self.partner, SCRIPTED_POLICY_NAMES)
        elif not callable(getattr(self.partner, "predict", None)):
            raise TypeError(f"partner must be one of {SCRIPTED_POLICY_NAMES} or have predict(), not {self.partner!r}.")
        checks.one_of("observation", self.observation, ("progress", "paper"))
        checks.one_of("reward", self.reward, ("stepwise", "final"))
        checks.real_number("w1", self.w1, 0, 10**6)
        checks.real_number("w2", self.w2, 0, 10**6)
        checks.check_integer("max_actions", self.max_actions, 1, state.MAX_ACTIONS)
        self._check_room()

    def _check_room(self) -> None:
        checks.check_integer("colours", self.colours, 1, state.MAX_COLOURS)
        checks.check_integer("types", self.types, 1, state.MAX_TYPES)
        checks.check_integer("plan_size", self.plan_size, 1, state.MAX_PLAN_SIZE)
        if self.n_items < self.plan_size:
            raise ValueError(
                f"plan_size={self.plan_size} needs that many distinct items, but colours={self.colours} and "
                f"types={self.types} give only {self.n_items}."
            )
        pair_count = self.n_items * (self.types - 1)
        if MAX_SEATS * checks.check_integer("preferences", self.preferences, 0) > pair_count:
            raise ValueError(
                f"preferences={self.preferences} for each agent cannot all be distinct: {self.n_items} items of "
                f"{self.types} types allow at most {pair_count // MAX_SEATS}."
            )
        checks.check_integer("preferences", self.preferences, 0, state.MAX_PREFERENCES)
        checks.real_number("unwanted_share", self.unwanted_share, 0, 1)
        for name in ("value", "penalty"):
            low = checks.check_integer(f"min_{name}", getattr(self, f"min_{name}"), 0, state.MAX_POINTS)
            high = checks.check_integer(f"max_{name}", getattr(self, f"max_{name}"), 0, state.MAX_POINTS)
            if high < low:
                raise ValueError(f"max_{name}={high} must be at least min_{name}={low}.")

    @property
    def default_weight(self) -> float:  # type: ignore[override]
        """Half the cost of an action, so that no learned reward makes stalling profitable."""
        return self.w2 / 2

    @property
    def n_items(self) -> int:
        """The number of items in a room."""
        return self.colours * self.types

    def seats(self) -> list[Seat]:
        item_counts = range(self.plan_size + 1) if self.observation == "progress" else ()
        names = (*BIT_NAMES, *(f"accepted_{item_count}" for item_count in item_counts))
        return [Seat(speaker, spaces.MultiBinary(len(names)), names, ACTION_NAMES) for speaker in language.SPEAKERS]

    def blank_row(self) -> Array:
        row = np.zeros((), state.STATE)
        row["options"] = tuple(getattr(self, name) for name in state.OPTIONS.names or ())
        row["agent"] = self.seat == 1
        row["has_random_seat"] = self.seat == "random"
        row["has_final_reward"] = self.reward == "final"
        row["has_policy_partner"] = self.partner_policy() is not None
        row["n_items"] = self.n_items
        row["type_by_item"] = np.arange(state.MAX_ITEMS) % self.types
        return row

    def tables(self) -> Array:
        """Return the compiled partner's action, indexed by player and state."""
        partner_table = np.zeros((MAX_SEATS, state.N_STATES), np.int8)
        for seat in range(MAX_SEATS):
            partner = hand_written(self.partner, seat) if isinstance(self.partner, str) else self.partner
            if type(partner) is TablePolicy:
                partner_table[seat] = partner.actions
        return partner_table

    def partner_policy(self) -> Policy | None:
        return None if isinstance(self.partner, str) or type(self.partner) is TablePolicy else self.partner

    def expert(self) -> TablePolicy:
        return hand_written("unrestricted")

    def action_levels(self) -> Array:
        return np.array([_ACTION_LEVELS[action] for action in Action])

    def goal(self, row: Row) -> dict[str, Any]:
        return goals.decode_goal(row)

    def given_fields(self, options: Mapping[str, Any]) -> dict[str, Any]:
        fields = goals.encode_goal(options["goal"], self.blank_row())
        if self._n_plans <= _MAX_SEARCHED_PLANS:
            fields["given_best_score"] = self.best_plan(options["goal"]).score
        return fields

    def transcript(self, row: Row) -> list[Turn]:
        return language.build_transcript(row)

    def heading(self, row: Row) -> str:
        return language.format_heading(row)

    def metrics(self, outcomes: Array) -> dict[str, Array]:
        samples = {
            "score": outcomes["score"],
            "length": outcomes["length"],
            "length_without_releases": outcomes["length"] - outcomes["releases"],
            "illegal_actions": outcomes["illegal_actions"],
        }
        if self._n_plans <= _MAX_SEARCHED_PLANS:
            best_scores = plan_search.compute_best_scores(self.blank_row(), outcomes["room_stream_state"])
            best_scores = np.where(outcomes["is_room_given"], outcomes["given_best_score"], best_scores)
            samples |= {"best_score": best_scores, "regret": best_scores - outcomes["score"]}
        return samples

    def best_plan(self, goal: Mapping[str, Any]) -> Plan:
        """Return the complete plan with the highest score.

        :param goal: a room in the format of `env.goal()`.
        """
        if self._n_plans > _MAX_SEARCHED_PLANS:
            raise ValueError(
                f"plan_size={self.plan_size} with {self.n_items} items gives {self._n_plans:,} plans; "
                f"at most {_MAX_SEARCHED_PLANS:,} are searched."
            )
        row = self.blank_row()
        for name, value in goals.encode_goal(goal, row).items():
            row[name] = value
        items, score = plan_search.find_best_plan(row)
        return Plan([goals.get_item_names(row)[item] for item in items], score)

    @property
    def _n_plans(self) -> int:
        return math.comb(self.n_items, self.plan_size)
