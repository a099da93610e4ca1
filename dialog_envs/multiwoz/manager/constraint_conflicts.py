"""Merging a turn's informs into the tracked values, where a new value can make an earlier one obsolete."""

from collections.abc import Mapping

from dialog_envs.multiwoz.manager.venue_search import IDENTIFIER_FIELDS, find_records, get_record, is_specific
from dialog_envs.multiwoz.ontology.schema import SCHEMA


def merge_values(domain: str, tracked_values: Mapping[str, str], new_values: Mapping[str, str]) -> dict[str, str]:
    """Return `tracked_values` updated with `new_values`, without the constraints that the update contradicts."""
    merged_values = {**tracked_values, **new_values}
    if domain in ("train", "taxi"):
        _drop_reversed_pairs(merged_values, new_values)
    if domain in IDENTIFIER_FIELDS and is_specific(merged_values.get(IDENTIFIER_FIELDS[domain])):
        _resolve_identifier_conflicts(domain, merged_values, new_values)
    return merged_values


def _drop_reversed_pairs(merged_values: dict[str, str], new_values: Mapping[str, str]) -> None:
    """Drop the earlier value if the route ends at its start, or if the arrival time is not after the departure time."""
    for pair in (("departure", "destination"), ("leaveAt", "arriveBy")):
        start, end = (merged_values.get(field) for field in pair)
        earlier_fields = [field for field in pair if field not in new_values]
        if len(earlier_fields) != 1 or not (is_specific(start) and is_specific(end)):
            continue
        if start == end or (pair[0] == "leaveAt" and str(start) > str(end)):
            del merged_values[earlier_fields[0]]


def _resolve_identifier_conflicts(domain: str, merged_values: dict[str, str], new_values: Mapping[str, str]) -> None:
    """A new name or train ID overrides the constraints that its record violates. A new constraint overrides it."""
    identifier_field = IDENTIFIER_FIELDS[domain]
    identifier = {identifier_field: merged_values[identifier_field]}
    fields = [field for field in SCHEMA[domain].constraints if field != identifier_field and field in merged_values]
    if identifier_field not in new_values:
        # Users also say "hotel" for a guesthouse, so that type does not retract a name.
        constraints = {field: new_values[field] for field in fields if new_values.get(field, "hotel") != "hotel"}
        if any(map(is_specific, constraints.values())) and not find_records(domain, identifier | constraints):
            del merged_values[identifier_field]
            return
    if not find_records(domain, identifier):
        return
    # Train IDs are not unique, so constraints are retained in order of priority while some record satisfies them.
    retained_values = identifier
    for field in sorted(fields, key=lambda field: (field not in new_values, field in ("leaveAt", "arriveBy"))):
        if find_records(domain, retained_values | {field: merged_values[field]}):
            retained_values = retained_values | {field: merged_values[field]}
        else:
            del merged_values[field]
    if domain == "train" and len(indices := find_records(domain, retained_values)) == 1:
        train = get_record(domain, indices[0])
        for field in ("departure", "destination", "day"):
            merged_values[field] = train[field]
        if "arriveBy" not in merged_values:
            merged_values.setdefault("leaveAt", train["leaveAt"])
