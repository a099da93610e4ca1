"""Conversion of the human MultiWOZ dialogs to the observations and actions of the schema-driven tasks."""

from collections.abc import Iterator

import numpy as np

from dialog_common.atomic_files import PathLike, expand_path
from dialog_envs.core.state import Array
from dialog_envs.multiwoz.corpus.formats import Exchange, SystemAct, read_dialogs
from dialog_envs.multiwoz.corpus.reader import stack_transitions
from dialog_envs.multiwoz.ontology.normalization import normalize_slot
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.domains.loading import load_domains
from dialog_envs.schema_dialog.domains.multiwoz_domains import MULTIWOZ_DOMAIN_NAMES
from dialog_envs.schema_dialog.manager.convlab_acts import ConvLabConverter
from dialog_envs.schema_dialog.manager.dialog_manager import update_domains
from dialog_envs.schema_dialog.manager.system_state import SystemState, UserAct
from dialog_envs.schema_dialog.ontology import layout
from dialog_envs.schema_dialog.ontology.layout import NO_ENTITY, SystemIntent, UserIntent, encode_action
from dialog_envs.schema_dialog.ontology.vocabulary import list_slot_indices

_BOOKING_INTENTS = ("book", "offerbooked")
_DESCRIBING_INTENTS = ("inform", "recommend", "offerbook", *_BOOKING_INTENTS)


def read_corpus(path: PathLike, slot_count: int = layout.DEFAULT_SLOT_COUNT) -> dict[str, Array]:
    """Return `observations`, `actions`, `next_observations` and `dones`. Acts that the task masks are omitted."""
    path, domains = expand_path(path), load_domains(MULTIWOZ_DOMAIN_NAMES)
    layout.check_slot_count(slot_count, domains)
    observations, actions, last_steps = [], [], []
    for dialog in read_dialogs(path, None):
        system, converter = SystemState(domains, slot_count), ConvLabConverter(domains)
        for exchange in dialog:
            for domain in update_domains(system, converter.parse_user_acts(exchange.user_acts, system)):
                for observation, action in _convert_turn(system, domain, exchange):
                    observations.append(observation)
                    actions.append(action)
        if actions:
            last_steps.append(len(actions) - 1)
    if not actions:
        raise ValueError(f"{path} has no dialogs with both user acts and system acts; use ConvLab's annotated files.")
    return stack_transitions(np.array(observations), np.array(actions), last_steps)


def _list_slots(domain: Domain, system_acts: list[SystemAct], *intents: str) -> list[int]:
    fields = [normalize_slot(domain.name, slot) for _, intent, slot in system_acts if intent in intents]
    return list(dict.fromkeys(domain.slots.index(field) for field in fields if field in domain.slots))


def _convert_turn(system: SystemState, domain: Domain, exchange: Exchange) -> Iterator[tuple[Array, int]]:
    """Yield the steps of one human turn. A person can offer and answer at once, which takes two turns here."""

    def take_first_legal(actions: list[int]) -> Iterator[tuple[Array, int]]:
        observation, mask = system.observe(domain)
        if legal_actions := [action for action in actions if mask[action]]:
            system.apply_action(domain, legal_actions[0])
            yield observation, legal_actions[0]

    system_acts = [act for act in exchange.system_acts if act[0] in (domain.name, "booking")]
    intents, state = {act[1] for act in system_acts}, system.get_tracker(domain)
    described_slots = _list_slots(domain, system_acts, *_DESCRIBING_INTENTS)
    answered_slots = [slot for slot in described_slots if state["pending"] >> slot & 1]
    books = not intents.isdisjoint(_BOOKING_INTENTS) and bool(state["is_booking_requested"])
    names_entity = (domain.key is None and bool(described_slots)) or 0 in described_slots
    if state["entity"] == NO_ENTITY and (names_entity or answered_slots or books):
        yield from take_first_legal([encode_action(SystemIntent.OFFER)])
        if state["entity"] != NO_ENTITY and not (answered_slots or books):
            return
        if state["entity"] != NO_ENTITY:
            requests = [UserAct(UserIntent.REQUEST, domain, slot) for slot in list_slot_indices(state["pending"])]
            system.update(
                domain, [UserAct(UserIntent.AFFIRM, domain), *(requests or [UserAct(UserIntent.BOOK, domain)])]
            )
    statements = [encode_action(SystemIntent.INFORM, slot) for slot in answered_slots]
    for action in (statements + [encode_action(SystemIntent.BOOK)] * books)[: layout.MAX_ACTS_PER_TURN - 1]:
        yield from take_first_legal([action])
    questions = [
        encode_action(SystemIntent.REQUEST, slot) for slot in _list_slots(domain, system_acts, "request", "select")
    ]
    no_offer = [encode_action(SystemIntent.NOOFFER)] * ("nooffer" in intents)
    yield from take_first_legal([*no_offer, *questions, encode_action(SystemIntent.REQMORE)])
