"""The two schema-driven tasks."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from dialog_common.atomic_files import PathLike
from dialog_envs.core import checks
from dialog_envs.core.policies import Policy
from dialog_envs.core.state import Array, Row, Tables
from dialog_envs.core.task import Seat, Task, Turn
from dialog_envs.core.text_buffers import pack_texts, unpack_texts
from dialog_envs.multiwoz.corpus.goal_reader import read_valid_goals
from dialog_envs.schema_dialog import corpus, rules
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.domains.generator import generate_pool
from dialog_envs.schema_dialog.domains.loading import load_domains
from dialog_envs.schema_dialog.domains.multiwoz_domains import MULTIWOZ_DOMAIN_NAMES
from dialog_envs.schema_dialog.language import templates
from dialog_envs.schema_dialog.language.transcript import build_transcript
from dialog_envs.schema_dialog.ontology import layout
from dialog_envs.schema_dialog.ontology.layout import SystemIntent
from dialog_envs.schema_dialog.ontology.tables import build_tables
from dialog_envs.schema_dialog.rules import FailureReason
from dialog_envs.schema_dialog.system import expert
from dialog_envs.schema_dialog.system.observation import split_action
from dialog_envs.schema_dialog.user import goal_format

_USERS = {"standard": (0.6, 1.0), "unfriendly": (0.1, 0.3)}  # initiative and correction rate
_DENSE_FRACTIONS = {"dense": rules.DENSE_FRACTION, "sparse": 0.0}
_MAX_ERROR_RATE = 0.9
_MAX_DOMAINS_WITH_METRICS = 32
_PHASES = {
    SystemIntent.REQMORE: 1,
    SystemIntent.INFORM: 1,
    SystemIntent.BOOK: 1,
    SystemIntent.OFFER: 2,
    SystemIntent.NOOFFER: 2,
}


@dataclass(kw_only=True)
class SchemaDialog(Task):
    """`SchemaDialog-v0`: help a simulated user find, ask about and book entities of any table.

    Observation: a float32 `Box` of 21 global features and 12 for each slot of the active domain.
    Action: `Discrete(4 + 3 * slot_count)`, one dialog act. `inform` and `book` do not end the system's turn.
    Reward: −0.02 a turn and a redundant act, and +1 for success. A failure is charged its remaining turns.
    Termination: the goal is complete, a booking is wrong, or there are 14 turns in one domain or 4 redundant acts.
    Reset option: `goal`, in the format that `goal()` returns.

    :param domains: one or more of what `load_domain` takes. By default, `generate_domain` of the seeds 0 to 63.
    :param slot_count: the number of slots that the spaces have room for, up to 32.
    :param error_rate: the probability that an informed value is misheard, up to 0.9.
    :param user: `"standard"`, or `"unfriendly"`, who volunteers little and rarely says why it rejects an offer.
    :param initiative: the probability that the user volunteers a value. By default, that of `user`.
    :param correction_rate: the probability that a rejection comes with a correction. By default, that of `user`.
    :param reward: `"dense"` pays half of the +1 in equal parts for each accepted offer, answer and booking.
        `"sparse"` pays it all at the end.
    """

    domains: Sequence[PathLike | Domain] | PathLike | Domain | None = None
    slot_count: int = layout.DEFAULT_SLOT_COUNT
    error_rate: float = 0.0
    user: str = "standard"
    initiative: float | None = None
    correction_rate: float | None = None
    reward: str = "dense"

    rules: ClassVar[ModuleType] = rules
    final_info = ("is_success", "failure_reason")
    reset_options = ("goal",)
    level_names = ("phase", "act", "slot")
    # A score from 0 to 1 at this weight is no penalty that quitting would end, and no more than a turn costs.
    default_weight = 0.02
    default_form = "sum"
    ignores_unseen_features = True

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.real_number("error_rate", self.error_rate, 0, _MAX_ERROR_RATE)
        checks.one_of("user", self.user, _USERS)
        checks.one_of("reward", self.reward, _DENSE_FRACTIONS)
        for name in ("initiative", "correction_rate"):
            if getattr(self, name) is not None:
                checks.real_number(name, getattr(self, name), 0, 1)
        self._domains = self._load_default_domains() if self.domains is None else load_domains(self.domains)
        layout.check_slot_count(self.slot_count, self._domains)

    def _load_default_domains(self) -> tuple[Domain, ...]:
        return generate_pool()

    def get_domains(self) -> dict[str, Domain]:
        """Return the loaded domains by name."""
        return {domain.name: domain for domain in self._domains}

    def seats(self) -> Sequence[Seat]:
        return [_create_seat(self.slot_count)]

    def blank_row(self) -> Array:
        row = np.zeros((), rules.STATE)
        row["error_rate"], row["dense_fraction"] = self.error_rate, _DENSE_FRACTIONS[self.reward]
        for name, default in zip(("initiative", "correction_rate"), _USERS[self.user], strict=True):
            row["user"][name] = default if getattr(self, name) is None else getattr(self, name)
        return row

    def tables(self) -> Tables:
        return build_tables(self._domains)

    def expert(self) -> Policy:
        is_corrective = self.blank_row()["user"]["correction_rate"] > 0.65
        return expert.Expert(self.slot_count, expert.THRESHOLDS["standard" if is_corrective else "unfriendly"])

    def given_fields(self, options: Mapping[str, Any]) -> dict[str, Any]:
        custom_texts: list[str] = []
        goal = goal_format.encode_goal(options["goal"], self._domains, custom_texts)
        return {"goal": goal, "custom_texts": pack_texts(custom_texts)}

    def goal(self, row: Row) -> dict[str, Any]:
        return goal_format.decode_goal(row["goal"], self._domains, unpack_texts(row["custom_texts"]))

    def heading(self, row: Row) -> str:
        return templates.render_goal(self.goal(row), self.get_domains())

    def transcript(self, row: Row) -> list[Turn]:
        return build_transcript(self, row, self._domains, unpack_texts(row["custom_texts"]))

    def describe_actions(self, row: Row) -> Sequence[str]:
        slots = self._domains[row["tracker"]["domain"]].slots
        return layout.list_action_names([*slots, *range(len(slots), self.slot_count)])

    def metrics(self, outcomes: Array) -> dict[str, Array]:
        metrics = {
            "mean_turns": outcomes["turn_count"],
            "mean_acts": outcomes["act_count"],
            "mean_redundant_acts": outcomes["redundant_count"],
        }
        for reason in list(FailureReason)[1:]:
            metrics[f"failure_rate.{reason.name.lower()}"] = outcomes["failure_reason"] == reason
        positions = np.arange(layout.MAX_GOAL_DOMAINS)
        is_in_goal = positions < outcomes["domain_count"][:, None]
        is_completed = positions < outcomes["completed_domain_count"][:, None]
        for index, domain in enumerate(self._domains if len(self._domains) <= _MAX_DOMAINS_WITH_METRICS else ()):
            metrics[f"success_rate.{domain.name}"] = is_completed[is_in_goal & (outcomes["domains"] == index)]
        return metrics

    def action_levels(self) -> Array:
        """An action's classes are whether it asks, serves or proposes; its intent; and the action itself."""
        intents = [split_action(action)[0] for action in range(len(self.agent_seat().action_names))]
        return np.array(
            [(_PHASES.get(SystemIntent(intent), 0), intent, action) for action, intent in enumerate(intents)]
        )

    def read_corpus(self, path: str | Path) -> dict[str, Array]:
        return corpus.read_corpus(path, self.slot_count)

    def read_goals(self, path: str | Path) -> list[dict[str, Any]]:
        return read_valid_goals(path, lambda goal: self.given_fields({"goal": goal}))


@dataclass(kw_only=True)
class MultiWOZSchema(SchemaDialog):
    """`MultiWOZSchema-v0`: `SchemaDialog-v0` with MultiWOZ's seven domains and their goal statistics by default."""

    def _load_default_domains(self) -> tuple[Domain, ...]:
        return load_domains(MULTIWOZ_DOMAIN_NAMES)


@functools.cache
def _create_seat(slot_count: int) -> Seat:
    names = layout.list_observation_names(slot_count)
    return Seat(
        "system", spaces.Box(0.0, 1.0, (len(names),), np.float32), names, layout.list_action_names(range(slot_count))
    )
