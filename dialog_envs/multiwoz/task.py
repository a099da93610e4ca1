"""The two MultiWOZ tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from dialog_envs.core import checks
from dialog_envs.core.policies import Policy
from dialog_envs.core.state import Array, Row
from dialog_envs.core.task import Seat, Task, Turn
from dialog_envs.multiwoz import corpus, rules
from dialog_envs.multiwoz.language import templates
from dialog_envs.multiwoz.language.transcript import build_transcript
from dialog_envs.multiwoz.ontology import layout
from dialog_envs.multiwoz.ontology.schema import ACTION_NAMES, ACTIONS, DOMAIN_OF, GOAL_DOMAINS
from dialog_envs.multiwoz.ontology.tables import load_tables
from dialog_envs.multiwoz.system.expert import Expert
from dialog_envs.multiwoz.user import agenda, goal_format

_SEAT = Seat("system", spaces.MultiBinary(layout.N_BITS), layout.NAMES, ACTION_NAMES)
_DEFAULT_PATIENCE = 20


@dataclass(kw_only=True)
class MultiWOZConvLab(Task):
    """`MultiWOZConvLab-v0`: the simulator of ConvLab (Lee et al. 2019), for comparison with published tables.

    Spaces, rewards and termination are those of `MultiWOZ`. This user accepts any answer and any booking, and lookups
    ignore a train's route. `info["is_truthful"]` reports whether the venues satisfied the goal.
    """

    grounded: ClassVar[bool] = False
    rules: ClassVar[ModuleType] = rules
    final_info = ("is_success", "is_truthful")
    reset_options = ("goal",)

    def seats(self) -> Sequence[Seat]:
        return [_SEAT]

    def blank_row(self) -> Array:
        row = np.zeros((), rules.STATE)
        row["tracker"]["grounded"] = self.grounded
        row["allowed_domains"], row["patience"], row["max_slots"] = -1, _DEFAULT_PATIENCE, agenda.MAX_UTTERANCE_SLOTS
        return row

    def tables(self) -> Array:
        return load_tables()

    def expert(self) -> Policy:
        return Expert(self.grounded, confirm_constraints=bool(self.blank_row()["error_rate"]))

    def given_fields(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return goal_format.encode_goal(options["goal"], self.grounded)

    def goal(self, row: Row) -> dict[str, Any]:
        return goal_format.decode_goal(row)

    def heading(self, row: Row) -> str:
        return templates.render_goal(self.goal(row))

    def transcript(self, row: Row) -> list[Turn]:
        return build_transcript(self, row)

    def metrics(self, outcomes: Array) -> dict[str, Array]:
        metrics = {"truthful_success_rate": outcomes["is_success"] & outcomes["is_truthful"]}
        for name, total_name in (("unnamed_booking", "bookings"), ("early_answer", "answers")):
            metrics[f"{name}_rate"] = np.arange(outcomes[total_name].sum()) < outcomes[f"{name}s"].sum()
        for name in GOAL_DOMAINS:
            domain = 1 << DOMAIN_OF[name]
            metrics[f"success_rate.{name}"] = outcomes["domains_met"][outcomes["domains"] & domain != 0] & domain != 0
        return metrics

    def action_levels(self) -> Array:
        """An action's classes are its sets of domains, of intents and of slots."""
        sets = [
            (
                frozenset(act["domain"] for act in action),
                frozenset(act["intent"] for act in action),
                frozenset(slot for act in action for slot in act["slots"]) - {"none"},
            )
            for action in ACTIONS
        ]
        levels = []
        for level in zip(*sets, strict=True):
            classes = {members: index for index, members in enumerate(dict.fromkeys(level))}
            levels.append([classes[members] for members in level])
        return np.array(levels).T

    def rewards_of_successes(self, dones: Array) -> Array:
        return rules.TURN_REWARD + rules.SUCCESS_REWARD * dones

    def weights_folder(self) -> Path:
        return super().weights_folder() / ("grounded" if self.grounded else "convlab")

    def read_corpus(self, path: str | Path) -> dict[str, Array]:
        return corpus.read_corpus(path, self.grounded)

    def read_goals(self, path: str | Path) -> list[dict[str, Any]]:
        return corpus.read_goals(path, self.grounded)


@dataclass(kw_only=True)
class MultiWOZ(MultiWOZConvLab):
    """`MultiWOZ-v0`: help a simulated tourist find and book venues in Cambridge. Only true answers count.

    Observation: `MultiBinary(392)`, the tracker's state; see `observation_names`.
    Action: `Discrete(300)`, a set of dialog acts whose values come from the venue tables; see `action_names`.
    Reward: −1 a turn, and at the end +80 if every request is answered and every booking made, or else −40.
    Termination: the goal is complete, the system wrongly reports no match, or the turn limit is reached.
    Reset option: `goal`, in the format that `goal()` returns, or as MultiWOZ and ConvLab store it.

    :param error_rate: the probability that the tracker records an informed value as another value of its slot.
    :param patience: the turn limit, from 2 to 100.
    :param max_slots: the maximum number of slots in a user turn.
    :param domains: the domains that sampled goals can contain.
    """

    error_rate: float = 0.0
    patience: int = _DEFAULT_PATIENCE
    max_slots: int | None = None
    domains: Sequence[str] | None = None

    grounded = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.real_number("error_rate", self.error_rate, 0, 1)
        checks.check_integer("patience", self.patience, 2, rules.MAX_PATIENCE)
        if self.max_slots is not None:
            checks.check_integer("max_slots", self.max_slots, 1)
        if self.domains is not None:
            self.domains = (self.domains,) if isinstance(self.domains, str) else tuple(self.domains)
            if not self.domains:
                raise ValueError(f"domains must name at least one of {GOAL_DOMAINS}, not {self.domains!r}.")
            for name in self.domains:
                checks.one_of("domain", name, GOAL_DOMAINS)

    def layout(self) -> str:
        return f"{super().layout()}-grounded"  # The match and booking bits differ between the rule sets.

    def blank_row(self) -> Array:
        row = super().blank_row()
        row["error_rate"], row["patience"] = self.error_rate, self.patience
        if self.max_slots is not None:
            row["max_slots"] = min(self.max_slots, agenda.MAX_UTTERANCE_SLOTS)
        if self.domains is not None:
            row["allowed_domains"] = sum(1 << DOMAIN_OF[name] for name in set(self.domains))
        return row
