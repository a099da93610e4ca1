"""Helpers that run a `DialogManager` or an env with scripted actions."""

import json
import zipfile

import dialog_envs
from dialog_envs.multiwoz import DialogManager
from dialog_envs.multiwoz.ontology.schema import ACTION_NAMES

ENV_ID = "MultiWOZ-v0"
EXPERT = dialog_envs.expert(ENV_ID)
BOOK_ACTION = "Booking-Book(Ref)"
BOOK_TRAIN_ACTION = "Train-OfferBooked(Ref)"
NO_OP_ACTION = "general-reqmore"
BOOKING_INTENTS = ("Book", "OfferBooked")
THANK_ACTS = [["thank", "general", "none", "none"]]


class ScriptedPolicy:
    """Returns the action named by `action_name`, or the expert's action if `action_name` is None."""

    action_name = None

    def predict(self, observations):
        if self.action_name is None:
            return EXPERT.predict(observations)
        return [ACTION_NAMES.index(self.action_name)], None


class ManagerFixture:
    """A `DialogManager` with a `ScriptedPolicy` and, if `use_reserve` is true, a callback that records its calls."""

    def __init__(self, use_reserve=True, **options):
        self.policy = ScriptedPolicy()
        self.reserve_calls = []
        self.manager = DialogManager(self.policy, reserve=self.record_booking if use_reserve else None, **options)

    def record_booking(self, domain, venue, details):
        self.reserve_calls.append((domain, venue.get("name") or venue["trainID"], dict(details)))
        return f"REF{len(self.reserve_calls)}"

    def send_turn(self, user_input, action_name=None):
        self.policy.action_name = action_name
        return self.manager.predict(user_input)


def build_informs(domain, **slot_values):
    return [["Inform", domain, slot, value] for slot, value in slot_values.items()]


def get_slot_values(acts, slot):
    return [act[3] for act in acts if act[2] == slot]


def get_booking_acts(acts):
    return [act for act in acts if act[0] in BOOKING_INTENTS]


def run_episode(env, goal, action_names=None, seed=0):
    """Step through `action_names`, or run the expert to termination if it is None. Returns the last `info`."""
    policy = ScriptedPolicy()
    observation, info = env.reset(seed=seed, options={"goal": goal})
    for action_name in action_names or [None] * 20:
        policy.action_name = action_name
        observation, _, terminated, _, info = env.step(int(policy.predict(observation[None])[0][0]))
        if terminated:
            break
    return info


def load_dialogs(archive_path):
    with zipfile.ZipFile(archive_path) as archive:
        return json.loads(archive.read(archive_path.stem))


RESTAURANT_DETAILS = build_informs("Restaurant", People="2", Day="monday", Time="19:00")
HOTEL_DETAILS = build_informs("Hotel", People="2", Day="monday", Stay="3")
# Trains on this route depart every two hours from 05:50 to 23:50, and arrive 17 minutes later.
ELY_ROUTE = build_informs("Train", Depart="cambridge", Dest="ely", Day="monday")
HOTEL_GOAL = {"info": {"name": "avalon"}, "reqt": ["phone"], "book": {"people": "2", "day": "monday", "stay": "3"}}
