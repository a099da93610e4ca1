"""MultiWOZ's domains, slots, intents and actions."""

import json
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

DATA_DIRECTORY = Path(__file__).parents[1] / "data"


class Domain(IntEnum):
    NONE = 0
    RESTAURANT = 1
    HOTEL = 2
    ATTRACTION = 3
    TRAIN = 4
    TAXI = 5
    HOSPITAL = 6
    POLICE = 7
    BOOKING = 8
    GENERAL = 9


class Intent(IntEnum):
    INFORM = 0
    REQUEST = 1
    THANK = 2
    BYE = 3
    RECOMMEND = 4
    SELECT = 5
    NOOFFER = 6
    OFFERBOOK = 7
    OFFERBOOKED = 8
    BOOK = 9


class Slot(IntEnum):
    NONE = 0
    NAME = 1
    AREA = 2
    FOOD = 3
    PRICERANGE = 4
    TYPE = 5
    PARKING = 6
    INTERNET = 7
    STARS = 8
    ENTRANCE_FEE = 9
    DEPARTMENT = 10
    DEPARTURE = 11
    DESTINATION = 12
    LEAVEAT = 13
    ARRIVEBY = 14
    DAY = 15
    PEOPLE = 16
    STAY = 17
    TIME = 18
    DURATION = 19
    PRICE = 20
    TRAINID = 21
    ADDRESS = 22
    PHONE = 23
    POSTCODE = 24
    CAR_TYPE = 25
    REF = 26
    CHOICE = 27
    OPEN = 28


N_DOMAINS, N_SLOTS = len(Domain), len(Slot)
N_GOAL_DOMAINS = int(Domain.POLICE)
N_USER_INTENTS = int(Intent.BYE) + 1
MAX_CONSTRAINTS = 7

# Dialog acts use short slot names; goals and tables use these field names.
FIELD_OF = {
    "none": "none", "Name": "name", "Area": "area", "Food": "food", "Price": "pricerange", "Type": "type",
    "Parking": "parking", "Internet": "internet", "Stars": "stars", "Fee": "entrance fee", "Department": "department",
    "Depart": "departure", "Dest": "destination", "Leave": "leaveAt", "Arrive": "arriveBy", "Day": "day",
    "People": "people", "Stay": "stay", "Time": "time", "Ticket": "price", "Id": "trainID", "Addr": "address",
    "Phone": "phone", "Post": "postcode", "Car": "car type", "Ref": "ref", "Choice": "choice", "Open": "open",
}  # fmt: skip
SLOT_OF = {field: Slot[field.upper().replace(" ", "_")] for field in [*FIELD_OF.values(), "duration"]}
FIELD_NAMES = {slot: field for field, slot in SLOT_OF.items()}
ACT_NAMES = {SLOT_OF[field]: name for name, field in FIELD_OF.items()} | {Slot.DURATION: "Time"}
DOMAIN_OF = {domain.name.lower(): domain for domain in Domain if domain}
GOAL_DOMAINS = [name for name, domain in DOMAIN_OF.items() if domain <= N_GOAL_DOMAINS]


def get_field_name(domain: str, act_slot: str) -> str:
    """Return the goal and table field that `act_slot` denotes in `domain`."""
    return "duration" if (domain, act_slot) == ("train", "Time") else FIELD_OF[act_slot]


class DomainSchema(NamedTuple):
    constraints: list[str]  # tracked, and used for lookups
    details: list[str]  # tracked only
    system: dict[str, str]  # the act slots that each speaker can use, mapped to their fields
    user: dict[str, str]


def _build_domain_schema(
    name: str, constraints: list[str], details: list[str], system: str, user: str
) -> tuple[str, DomainSchema]:
    slot_maps = ({slot: get_field_name(name, slot) for slot in slots.split()} for slots in (system, user))
    return name, DomainSchema(constraints, details, *slot_maps)


SCHEMA = dict(
    [
        _build_domain_schema(
            "attraction",
            ["type", "name", "area", "entrance fee"],
            [],
            system="Addr Area Choice Fee Name Phone Post Price Type",
            user="Area Type Name Fee Addr Post Phone",
        ),
        _build_domain_schema(
            "hospital", ["department"], [], system="Department Addr Post Phone", user="Department Addr Post Phone"
        ),
        _build_domain_schema("booking", [], [], system="Day Name People Ref Stay Time", user=""),
        _build_domain_schema(
            "hotel",
            ["name", "area", "parking", "pricerange", "stars", "internet", "type"],
            ["day", "people", "stay"],
            system="Addr Area Choice Internet Name Parking Phone Post Price Ref Stars Type",
            user="Type Parking Price Internet Area Stars Name Stay Day People Addr Post Phone",
        ),
        _build_domain_schema(
            "restaurant",
            ["food", "pricerange", "name", "area"],
            ["day", "people", "time"],
            system="Addr Area Choice Name Food Phone Post Price Ref",
            user="Food Price Area Name Time Day People Phone Post Addr",
        ),
        _build_domain_schema(
            "taxi",
            ["leaveAt", "arriveBy"],
            ["departure", "destination"],
            system="Arrive Car Depart Dest Leave Phone",
            user="Leave Dest Depart Arrive Car Phone",
        ),
        _build_domain_schema(
            "train",
            ["leaveAt", "destination", "day", "arriveBy", "departure"],
            ["people", "trainID"],
            system="Arrive Choice Day Depart Dest Id Leave People Ref Time Ticket",
            user="Dest Day Arrive Depart Leave People Time Ticket Id",
        ),
        _build_domain_schema("police", [], [], system="Addr Post Phone", user="Addr Post Phone Name"),
    ]
)
BOOKING_DETAILS = {"restaurant": ["people", "day", "time"], "hotel": ["people", "day", "stay"], "train": ["people"]}

# Each action is a list of {"domain", "intent", "slots"}.
ACTIONS: list[list[dict[str, Any]]] = json.loads((DATA_DIRECTORY / "actions.json").read_bytes())
ACTION_NAMES = tuple(
    " ".join(
        f"{act['domain']}-{act['intent']}" + ("" if act["slots"] == ["none"] else f"({','.join(act['slots'])})")
        for act in action
    )
    for action in ACTIONS
)


def make_slot_set(fields: Any) -> int:
    """Return the field names `fields` as a bit set of slots."""
    return sum(1 << SLOT_OF[field] for field in set(fields))


# Goals and the tracker store one value for each tracked (domain, field), at its cell index. Cell 0 represents all
# other pairs and is never written.
CELLS = [("none", "none")] + [
    (name, field) for name in GOAL_DOMAINS for field in SCHEMA[name].constraints + SCHEMA[name].details
]
N_CELLS = len(CELLS)
CELL = np.zeros((N_DOMAINS, N_SLOTS), np.uint8)
CONSTRAINT_CELLS = np.zeros((N_DOMAINS, MAX_CONSTRAINTS), np.uint8)
CONSTRAINT_SLOTS = np.zeros(N_DOMAINS, np.int64)
USER_SLOTS = np.zeros(N_DOMAINS, np.int64)
USER_SLOTS[Domain.GENERAL] = make_slot_set(["none"])
for _cell, (_name, _field) in enumerate(CELLS[1:], 1):
    CELL[DOMAIN_OF[_name], SLOT_OF[_field]] = _cell
for _name, _schema in SCHEMA.items():
    _cells = [CELLS.index((_name, _field)) for _field in _schema.constraints]
    CONSTRAINT_CELLS[DOMAIN_OF[_name], : len(_cells)] = _cells
    CONSTRAINT_SLOTS[DOMAIN_OF[_name]] = make_slot_set(_schema.constraints)
    USER_SLOTS[DOMAIN_OF[_name]] = make_slot_set(_schema.user.values())
