"""The names and indices of the 392 observation bits."""

import numpy as np

from dialog_envs.multiwoz.ontology.schema import (
    BOOKING_DETAILS,
    CELLS,
    DOMAIN_OF,
    N_CELLS,
    N_DOMAINS,
    N_SLOTS,
    SCHEMA,
    SLOT_OF,
    Intent,
    get_field_name,
)

MAX_REPEATS = 4
N_BUCKETS = 6
_BUCKETS = {name: ["0", "1", "2", "3", "4", "5+"] for name in ("restaurant", "hotel", "attraction")} | {
    "train": ["0", "1-2", "3-5", "6-10", "11-40", "41+"]
}
_TRACKER_ORDER = ("taxi", "restaurant", "hospital", "hotel", "attraction", "train", "police")


def _list_user_slots(domain: str) -> list[str]:
    slots = [slot for slot in SCHEMA[domain].system if slot != "Ticket"]
    return slots + {"attraction": ["none", "Open"], "train": ["none", "Ticket"], "police": []}.get(domain, ["none"])


def _list_bit_names() -> list[str]:
    names = [f"matches.{domain}.{bucket}" for domain, buckets in _BUCKETS.items() for bucket in buckets]
    names += [f"booked.{domain}.{answer}" for domain in BOOKING_DETAILS for answer in ("no", "yes")]
    for domain in _TRACKER_ORDER:
        constraints, details, _, _ = SCHEMA[domain]
        names += [f"detail.{domain}.{field}" for field in ["booked", *details]]
        names += [
            f"constraint.{domain}.{field}.{suffix}" for field in constraints for suffix in ("unset", "dontcare", "set")
        ]
        names.append(f"active.{domain}")
    for domain in _TRACKER_ORDER:
        names += [f"requested.{domain}.{field}" for field in [*SCHEMA[domain].user.values(), "ref"]]
    for domain in SCHEMA:
        names += [
            f"user.{domain}.{slot}.{suffix}"
            for slot in _list_user_slots(domain)
            for suffix in ("inform", "request", "booking")
        ]
    return names + [f"repeats.{count}" for count in range(MAX_REPEATS + 1)]


NAMES = tuple(_list_bit_names())
N_BITS = len(NAMES)
NO_BIT = N_BITS  # a padding bit outside the observation, so that rules can write without an existence check
_INDEX = {name: index for index, name in enumerate(NAMES)}


def _index_by_domain(pattern: str) -> np.ndarray:
    bits = np.full(N_DOMAINS, NO_BIT, np.uint16)
    for name, domain in DOMAIN_OF.items():
        bits[domain] = _INDEX.get(pattern.format(name), NO_BIT)
    return bits


NO_MATCH_BIT = _index_by_domain("matches.{}.0")  # the other buckets follow it
NOT_BOOKED_BIT = _index_by_domain("booked.{}.no")  # "yes" follows it
BOOKED_DETAIL_BIT = _index_by_domain("detail.{}.booked")
ACTIVE_BIT = _index_by_domain("active.{}")
FIRST_USER_BIT = _INDEX["user.attraction.Addr.inform"]
FIRST_REPEATS_BIT = _INDEX["repeats.0"]

# A detail's bit, or a constraint's "unset" bit, which "dontcare" and "set" follow.
CELL_BIT = np.full(N_CELLS, NO_BIT, np.uint16)
for _cell, (_name, _field) in enumerate(CELLS[1:], 1):
    CELL_BIT[_cell] = _INDEX.get(f"constraint.{_name}.{_field}.unset") or _INDEX[f"detail.{_name}.{_field}"]

REQUESTED_BIT = np.full((N_DOMAINS, N_SLOTS), NO_BIT, np.uint16)
USER_BIT = np.full((N_DOMAINS, 2, N_SLOTS), NO_BIT, np.uint16)
for _index, (_group, _name, *_rest) in enumerate(name.split(".") for name in NAMES):
    if _group == "requested":
        REQUESTED_BIT[DOMAIN_OF[_name], SLOT_OF[_rest[0]]] = _index
    elif _group == "user" and "booking" not in (_name, _rest[1]):
        USER_BIT[DOMAIN_OF[_name], Intent[_rest[1].upper()], SLOT_OF[get_field_name(_name, _rest[0])]] = _index

# The bucket of each match count, for counts up to the last bucket's start.
MAX_BUCKETED_COUNT = 41
BUCKET = np.zeros((N_DOMAINS, MAX_BUCKETED_COUNT + 1), np.uint8)
for _name, _buckets in _BUCKETS.items():
    for _bucket, _label in enumerate(_buckets):
        BUCKET[DOMAIN_OF[_name], int(_label.rstrip("+").split("-")[0]) :] = _bucket


def _pack_bits(flags: list[bool]) -> np.ndarray:
    return np.packbits(np.pad(flags, (0, 64 - N_BITS % 64)), bitorder="little")


# The tracker stores eight bits per byte.
INITIAL_BITS = _pack_bits([name.endswith((".unset", ".no", "+", "repeats.0")) for name in NAMES])
PERSISTENT_BITS = _pack_bits([index < FIRST_USER_BIT for index in range(N_BITS)])
N_BYTES = len(INITIAL_BITS)
UNPACKED = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.uint64)
