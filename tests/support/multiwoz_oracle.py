"""A reference implementation of lookup and success, which reads the venue tables and shares no code with the engine."""

import functools
import gzip
import json
from pathlib import Path

import dialog_envs

REFERENCE = Path(__file__).parents[1] / "dialog_envs" / "multiwoz" / "reference"
SLOTS = json.loads((REFERENCE / "slots.json").read_text())
_COLUMNS = json.loads((Path(dialog_envs.__file__).parent / "multiwoz/data/venues.json").read_text())["tables"]
TABLES = {
    domain: [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    for domain, columns in _COLUMNS.items()
}


@functools.cache
def load_recorded_dialogs():
    with gzip.open(REFERENCE / "convlab_dialogs.jsonl.gz", "rt") as lines:
        return [json.loads(line) for line in lines]


def _parse_minutes(time):
    hours, minutes = time.split(":")
    return 60 * int(hours) + int(minutes)


def _satisfies(record, field, value, grounded):
    if value == "dontcare" or field not in record:
        return True
    if field == "leaveAt":
        return _parse_minutes(record[field]) >= _parse_minutes(value)
    if field == "arriveBy":
        overnight = grounded and record["arriveBy"] < record["leaveAt"]
        return _parse_minutes(record[field]) + 24 * 60 * overnight <= _parse_minutes(value)
    return record[field] == value or (not grounded and field in ("departure", "destination", "department"))


@functools.cache
def _filter_records(domain, constraints, grounded):
    if not constraints:
        return TABLES[domain]
    (field, value), earlier = constraints[-1], _filter_records(domain, constraints[:-1], grounded)
    return [record for record in earlier if _satisfies(record, field, value, grounded)]


def find_matches(domain, constraints, grounded=True):
    equalities_first = sorted(constraints.items(), key=lambda pair: (pair[0] in ("leaveAt", "arriveBy"), pair))
    return _filter_records(domain, tuple(equalities_first), grounded)


def find_violations(goal, transcript):
    """Return the reasons why `transcript` does not complete `goal`."""
    informed = {domain: {} for domain in SLOTS}
    answers = {domain: [] for domain in SLOTS}  # (field, value, the user's informs up to that turn)
    bookings, active_domain = [], None
    for turn in transcript:
        for intent, domain, slot, value in turn.acts:
            domain = domain.lower()
            if domain in goal and slot:
                active_domain = domain
            if turn.speaker == "user":
                if intent == "Inform" and slot:
                    informed[domain][SLOTS[domain]["user"][slot]] = value
                continue
            if intent in ("Book", "OfferBooked") and slot == "Ref" and value != "none":
                booked_domain = active_domain if domain == "booking" else domain
                bookings.append((booked_domain, dict(informed[booked_domain])))
            if intent in ("Inform", "Recommend", "OfferBooked") and domain in goal:
                answers[domain].append((SLOTS[domain]["system"][slot], value, dict(informed[domain])))

    violations, addresses = [], []
    if sorted(domain for domain, _ in bookings) != sorted(domain for domain in goal if "book" in goal[domain]):
        violations.append("the bookings made are not those requested")
    for domain, domain_goal in goal.items():
        if domain == "taxi":
            route = dict(zip(("destination", "departure"), reversed(addresses), strict=False)) | domain_goal["info"]
            if not {"departure", "destination"} <= route.keys():
                violations.append("a taxi has no route")
            for field in domain_goal["reqt"]:
                if not any(
                    answered_field == field and route.items() <= informed_values.items()
                    for answered_field, _, informed_values in answers[domain]
                ):
                    violations.append("a taxi was ordered before its route and time were known")
            continue

        def find_venue(informed_values, domain=domain):
            constraints = {
                field: informed_values[field] for field in SLOTS[domain]["constraints"] if field in informed_values
            }
            return next(iter(find_matches(domain, constraints)), None)

        # One venue must account for every answer and for the booking.
        venue = find_venue(informed[domain])
        if venue is None or not all(
            _satisfies(venue, field, value, True) for field, value in domain_goal["info"].items()
        ):
            violations.append(f"the {domain} does not satisfy the goal")
            continue
        for field in domain_goal.get("reqt", []):
            expected = venue[field] or "N/A"
            if not any(
                (answered_field, value) == (field, expected) and find_venue(informed_values) is venue
                for answered_field, value, informed_values in answers[domain]
            ):
                violations.append(f"the {domain}'s {field} was never informed correctly")
        for booked_domain, informed_values in bookings:
            if booked_domain == domain and not (
                find_venue(informed_values) is venue and domain_goal.get("book", {}).items() <= informed_values.items()
            ):
                violations.append(f"the {domain} booking has another venue or other details")
        if "address" in domain_goal.get("reqt", []):
            addresses.append(venue["address"])
    return violations
