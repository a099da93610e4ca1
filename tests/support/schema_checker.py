"""An independent judge of schema-driven dialogs. It reads only transcripts, goals and tables."""

import functools
import operator
from pathlib import Path

import numpy as np

LAPTOP_FILE = Path(__file__).parents[2] / "examples" / "laptops" / "laptop.toml"
OPERATORS = {"at_most": operator.le, "at_least": operator.ge}


def parse_number(text):
    return float(text.replace(":", "."))  # It preserves the order of HH:MM times.


def satisfies_constraints(domain, entity, constraints):
    return all(
        entity.get(slot)
        and (
            OPERATORS[domain.comparisons[slot]](parse_number(entity[slot]), parse_number(value))
            if slot in domain.comparisons
            else entity[slot].lower() == value.lower()
        )
        for slot, value in constraints.items()
    )


@functools.cache
def list_entities(domain):
    return [dict(zip(domain.table, row, strict=True)) for row in zip(*domain.table.values(), strict=True)]


@functools.cache
def index_entities(domain):
    entities = {}
    for entity in list_entities(domain):
        entities.setdefault(entity[domain.key].lower(), []).append(entity)
    return entities


class DomainProgress:
    def __init__(self, domain, goal):
        self.domain, self.goal = domain, goal
        self.accepted, self.requested, self.answered = [], set(), set()
        self.has_asked_booking = self.is_booked = False

    def is_complete(self):
        return (
            bool(self.accepted)
            and self.answered >= {*self.goal.get("reqt", ())}
            and self.is_booked == ("book" in self.goal)
        )

    def accept_offer(self, offer):
        if self.domain.table is None:
            assert offer == self.goal["info"]
            self.accepted = [offer]
            return
        entities = index_entities(self.domain)[offer[self.domain.key].lower()]
        self.accepted = [
            entity
            for entity in entities
            if all((entity[slot] or "unknown").lower() == offer[slot].lower() for slot in offer)
        ]
        assert self.accepted
        assert all(satisfies_constraints(self.domain, entity, self.goal["info"]) for entity in self.accepted)

    def record_answer(self, slot, value):
        if self.domain.table is None:
            is_true = bool(self.accepted) and value in self.domain.values[slot]
        else:
            is_true = any((entity[slot] or "unknown").lower() == value.lower() for entity in self.accepted)
        if is_true and slot in self.requested:
            self.answered.add(slot)

    def record_booking(self, booking):
        """Return whether the booking is right."""
        key = self.domain.key
        self.is_booked |= self.has_asked_booking
        is_accepted_entity = self.accepted and (key is None or booking[key].lower() == self.accepted[0][key].lower())
        return is_accepted_entity and "book" in self.goal and self.goal["book"].items() <= booking.items()


def judge_dialog(goal, transcript, domains):
    """Return whether the system served the whole goal. Raise if the user accepted an entity that violates it."""
    progress = {name: DomainProgress(domains[name], parts) for name, parts in goal.items()}
    offer = None
    for turn in transcript:
        if turn.speaker == "system":
            offer, booking = {}, {}
            for intent, name, slot, value in turn.acts:
                state = progress[name]
                if intent == "inform":
                    state.record_answer(slot, value)
                elif intent == "offer" and (offer or not state.is_complete()):
                    offer[slot], state.accepted, state.answered, state.is_booked = value, [], set(), False
                elif intent == "book":
                    booking[slot] = value
                    if booking.keys() >= state.domain.booking.keys():
                        if not state.record_booking(booking):
                            return False
                        booking = {}
            continue
        for intent, name, slot, _ in turn.acts:
            if intent == "affirm" and offer:
                progress[name].accept_offer(offer)
            elif intent == "request":
                progress[name].requested.add(slot)
            elif intent == "book":
                progress[name].has_asked_booking = True
    is_hung_up = [act[0] for act in transcript[-1].acts] == ["negate", "bye"]  # after too many redundant acts
    return not is_hung_up and all(state.is_complete() for state in progress.values())


class MixedPolicy:
    """The expert, with some actions replaced by random ones: half of those are legal, and half are any action."""

    def __init__(self, expert, random_rate, seed=0):
        self.expert, self.random_rate, self.generator = expert, random_rate, np.random.default_rng(seed)

    def predict(self, observations, action_masks):
        count = len(observations)
        priorities = self.generator.random(action_masks.shape) + action_masks * (
            self.generator.random((count, 1)) < 0.5
        )
        is_random = self.generator.random(count) < self.random_rate
        return np.where(is_random, priorities.argmax(axis=1), self.expert.predict(observations)[0]), None
