"""The dialog manager: user acts in, system acts out."""

import copy
from typing import Any

from dialog_envs.core import checks
from dialog_envs.core.policies import Policy, PolicyRunner
from dialog_envs.core.state import Array
from dialog_envs.multiwoz.manager.act_formats import ACT_FORMATS
from dialog_envs.multiwoz.manager.reply_generation import Reserve
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.domains.generator import generate_pool
from dialog_envs.schema_dialog.domains.loading import load_domains
from dialog_envs.schema_dialog.domains.multiwoz_domains import MULTIWOZ_DOMAIN_NAMES, MultiWOZDomain
from dialog_envs.schema_dialog.language.acts import NONE, Act
from dialog_envs.schema_dialog.manager import user_input
from dialog_envs.schema_dialog.manager.convlab_acts import ConvLabConverter
from dialog_envs.schema_dialog.manager.system_state import SystemState, UserAct
from dialog_envs.schema_dialog.ontology import layout
from dialog_envs.schema_dialog.ontology.layout import SystemIntent, UserIntent

NATIVE_FORMAT = "native"
_TASK_INTENTS = (UserIntent.INFORM, UserIntent.REQUEST, UserIntent.REQALTS, UserIntent.BOOK)


class DialogManager:
    """Runs a policy of a schema-driven task on the user acts of one dialog. It has the interface of a ConvLab policy.

    :param policy: any object with SB3's `predict`, such as an `ExportedPolicy`, which needs no torch.
    :param domains: as for the env. By default, those that an `ExportedPolicy` records, or else MultiWOZ's seven.
    :param reserve: a booking system: `reserve(domain, entity, details)` returns a reference, or None to refuse.
        Without one, each booking succeeds, and its reference is the entity's table index as eight digits.
    :param act_format: `"native"` for the acts of transcripts, or for MultiWOZ's domains also `"convlab2"`, which is
        their default, or `"convlab3"`.
    """

    def __init__(
        self, policy: Policy, domains: Any = None, reserve: Reserve | None = None, act_format: str | None = None
    ) -> None:
        if reserve is not None and not callable(reserve):
            raise TypeError(f"reserve must be a function of (domain, entity, details) or None, not {reserve!r}.")
        self._domains = _load_policy_domains(policy) if domains is None else load_domains(domains)
        is_multiwoz = all(isinstance(domain, MultiWOZDomain) for domain in self._domains)
        act_formats = [*ACT_FORMATS, NATIVE_FORMAT] if is_multiwoz else [NATIVE_FORMAT]
        self._act_format, self._reserve = act_formats[0] if act_format is None else act_format, reserve
        checks.one_of("act_format", self._act_format, act_formats)
        self._slot_count = _get_slot_count(policy)
        layout.check_slot_count(self._slot_count, self._domains)
        self._policy_runner = PolicyRunner(policy, *layout.get_space_sizes(self._slot_count))
        self.init_session()
        # Calling all compiled code now means that no user turn waits for the compiler.
        state, domain = self._state.copy(), self._domains[0]
        state.update(domain, [])
        state.observe(domain)
        state.apply_action(domain, SystemIntent.REQMORE.value)

    def init_session(self, **kwargs: Any) -> None:
        """Start a new dialog.

        :param kwargs: ignored. ConvLab's agents forward their own arguments, such as the user's goal.
        """
        self._state = SystemState(self._domains, self._slot_count)
        self._converter = None if self._act_format == NATIVE_FORMAT else ConvLabConverter(self._domains)
        self._references: dict[tuple[Any, ...], str] = {}
        self._policy_runner.reset()
        self.observations: list[Array] = []  # the policy's inputs in the last turn

    def predict(self, state: Any) -> list[Act]:
        """Return the system acts for one user turn. If an exception is raised, the dialog's state is unchanged.

        :param state: a list of `[intent, domain, slot, value]`. A native act can have its confidence as a fifth
            item. In ConvLab's formats it can also be a ConvLab state, whose `user_action` is read.
        """
        system, runner = self._state.copy(), copy.copy(self._policy_runner)
        converter, observations = self._converter and self._converter.copy(), list[Array]()
        if converter:
            user_acts = converter.parse_user_acts(state, system)
        else:
            user_acts = user_input.parse_user_acts(state, self._domains, system.active_domain)
        reply = [
            act
            for domain in update_domains(system, user_acts)
            for act in self._run_turn(system, domain, runner, observations)
        ]
        says_bye = any(act.intent == UserIntent.BYE for act in user_acts)
        reply = reply or [["bye" if says_bye else "reqmore", "general", NONE, NONE]]
        reply = converter.format_system_acts(reply, system, self._act_format) if converter else reply
        self._state, self._policy_runner, self._converter, self.observations = system, runner, converter, observations
        return reply

    def _run_turn(
        self, system: SystemState, domain: Domain, runner: PolicyRunner, observations: list[Array]
    ) -> list[Act]:
        reply, ends_turn = list[Act](), False
        while not ends_turn:
            observation, mask = system.observe(domain)
            observations.append(observation)
            action = runner.select_action(observation, mask.copy)
            system_acts, ends_turn = system.apply_action(domain, action)
            # A redundant booking was not asked for, and a redundant `nooffer` is false.
            if action == SystemIntent.BOOK:
                reply += self._make_booking(system, domain, system_acts) if mask[action] else []
            elif action != SystemIntent.NOOFFER or mask[action]:
                reply += system_acts
        return reply

    def _make_booking(self, system: SystemState, domain: Domain, system_acts: list[Act]) -> list[Act]:
        row, details = (
            system.get_accepted_row(domain),
            {act[2]: act[3] for act in system_acts if act[2] in domain.booking},
        )
        entity = (
            system.get_constraints(domain)
            if row is None
            else {slot: cells[row] for slot, cells in domain.table.items()}
        )
        key = domain.name, row, *entity.values(), *details.values()
        if key not in self._references:  # It is never rolled back, so a repeated turn cannot book twice.
            reference = f"{row or 0:08}" if self._reserve is None else self._reserve(domain.name, entity, details)
            if reference is None:
                return [["nobook", domain.name, NONE, NONE]]
            self._references[key] = str(reference)
        return [*system_acts, ["book", domain.name, "ref", self._references[key]]]


def update_domains(system: SystemState, user_acts: list[UserAct]) -> list[Domain]:
    """Apply one user turn, and return the domains in which the system must act."""
    says_bye = any(act.intent == UserIntent.BYE for act in user_acts)
    domains = list(dict.fromkeys(act.domain for act in user_acts)) or list(filter(None, [system.active_domain]))
    for domain in domains:
        system.update(domain, [act for act in user_acts if act.domain is domain])
    task_domains = {act.domain for act in user_acts if act.intent in _TASK_INTENTS}
    return [domain for domain in domains if domain in task_domains] or ([] if says_bye else domains[-1:])


def _load_policy_domains(policy: Policy) -> tuple[Domain, ...]:
    if (domains := getattr(policy, "env_options", {}).get("domains")) is not None:
        return load_domains(domains)
    is_generated = str(getattr(policy, "env_id", None)).endswith("SchemaDialog-v0")
    return generate_pool() if is_generated else load_domains(MULTIWOZ_DOMAIN_NAMES)


def _get_slot_count(policy: Any) -> int:
    shape = getattr(getattr(policy, "observation_space", None), "shape", None)
    size = shape[-1] if shape else getattr(policy, "observation_size", None)
    if size is None:
        return layout.DEFAULT_SLOT_COUNT
    slot_count, remainder = divmod(size - layout.GLOBAL_FEATURE_COUNT, layout.SLOT_FEATURE_COUNT)
    if remainder or slot_count < 1:
        raise ValueError(f"policy takes observations of {size} values, so it is not one of a schema-driven task.")
    return int(slot_count)
