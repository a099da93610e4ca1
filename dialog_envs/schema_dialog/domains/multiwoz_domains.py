"""MultiWOZ's seven domains, with the tables and goal statistics of `MultiWOZ-v0`."""

import collections
import functools
import itertools
import math
from typing import Any

from dialog_envs.multiwoz.ontology.normalization import TIME_FIELDS
from dialog_envs.multiwoz.ontology.schema import BOOKING_DETAILS, GOAL_DOMAINS
from dialog_envs.multiwoz.ontology.tables import load_ontology
from dialog_envs.schema_dialog.domains.domain import Domain, GoalStatistics

MULTIWOZ_DOMAIN_NAMES = tuple(GOAL_DOMAINS)
_KEYS = {"train": "trainID", "hospital": "department"}
_ROUTE = ["departure", "destination"]
_REQUIRED = {"train": [*_ROUTE, "day"], "taxi": _ROUTE, "hospital": ["department"]}
_TRAVEL_TIMES = {"leaveAt": "at_least", "arriveBy": "at_most"}
# No sampled goal has these requests, but real users make them.
_EXTRA_REQUESTS = {"attraction": ["pricerange"], "hospital": ["address", "postcode"], "police": ["postcode"]}
_TAXI_PHONES = [f"07700900{number:03}" for number in range(100)]  # a range that Ofcom reserves for fiction


class MultiWOZDomain(Domain):
    """A domain whose goals follow the corpus, and whose dialog acts can be in ConvLab's formats."""

    @property
    def statistics(self) -> GoalStatistics:
        statistics = load_ontology().goals["domains"][self.name]
        constraints = {slot: probability for slot, probability in statistics["info"].items() if slot != "name"}
        return GoalStatistics(
            constraints,
            statistics["reqt"],
            statistics["book"],
            _compute_name_probability(statistics["info"].get("name", 0.0), list(constraints.values())),
            _get_value_weights(self.name),
            [slot for slot in _TRAVEL_TIMES if slot in constraints],
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return load_multiwoz_domain, (self.name,)


@functools.cache
def load_multiwoz_domain(name: str) -> MultiWOZDomain:
    """Return one of `MULTIWOZ_DOMAIN_NAMES`. Its rows are in the order of the corpus's database."""
    ontology, weights = load_ontology(), _get_value_weights(name)
    statistics = ontology.goals["domains"][name]
    arguments: dict[str, Any] = {
        "name": name,
        "constraints": [slot for slot in statistics["info"] if slot != "name"],
        "required": _REQUIRED.get(name, []),
        "requestable": [*statistics["reqt"], *_EXTRA_REQUESTS.get(name, [])],
        "booking": {slot: sorted(weights[slot]) for slot in BOOKING_DETAILS.get(name, [])},
    }
    if name == "taxi":
        cars = [" ".join(words) for words in itertools.product(ontology.taxis["colours"], ontology.taxis["makes"])]
        values = {slot: sorted(weights[slot]) for slot in weights} | {"car type": cars, "phone": _TAXI_PHONES}
        return MultiWOZDomain(values=values, **arguments)
    table = dict(ontology.venues[name])
    if name == "police":
        table["name"] = ["parkside police station"]
    if name == "train":
        times = zip(map(str, table["leaveAt"]), map(str, table["arriveBy"]), strict=True)
        table["arriveBy"] = [  # An arrival on the next day must compare as later than every other.
            f"{int(arrival[:2]) + 24}{arrival[2:]}" if arrival < departure else arrival for departure, arrival in times
        ]
        arguments["comparisons"] = _TRAVEL_TIMES
    return MultiWOZDomain(table=table, key=_KEYS.get(name, "name"), **arguments)


def get_domain_orders() -> list[tuple[list[str], float]]:
    """Return each sequence of domains that goals have, with its frequency."""
    return list(load_ontology().goals["orders"])


def _get_value_weights(name: str) -> dict[str, dict[str, float]]:
    weights = {}
    for slot, slot_weights in load_ontology().goals["domains"][name]["values"].items():
        weights[slot] = merged_weights = collections.defaultdict[str, float](float)
        for value, weight in slot_weights.items():
            merged_weights[value.zfill(5) if slot in TIME_FIELDS else value] += weight
    return {slot: dict(slot_weights) for slot, slot_weights in weights.items()}


def _compute_name_probability(probability: float, other_probabilities: list[float]) -> float:
    """`MultiWOZ-v0` redraws an empty set of slots, and keeps a name that came with others with its own probability."""
    no_other = math.prod(1 - other for other in other_probabilities)
    return probability and probability * (no_other + (1 - no_other) * probability) / (1 - no_other * (1 - probability))
