"""The room: drawing its items and preferences, and scoring plans for it."""

from dialog_envs.core import rng
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import MAX_SEATS, Row
from dialog_envs.designworld.state import NO_ITEM


@compiled
def draw_room(row: Row) -> None:
    """Draw the item values and both players' preferences."""
    options = row["options"]
    for item in range(row["n_items"]):
        row["values"][item] = _draw_integer(row["task_stream"], options["min_value"], options["max_value"])
        row["paired_types"][item] = 0
    for owner in range(MAX_SEATS):
        row["n_preferences"][owner] = options["preferences"]
        for index in range(options["preferences"]):
            _draw_preference(row, row["preferences"][owner, index])


@inlined
def _draw_integer(stream: Row, low: int, high: int) -> int:
    return low + rng.below(stream, high - low + 1)


@inlined
def _draw_preference(row: Row, preference: Row) -> None:
    stream, options = row["task_stream"], row["options"]
    while True:
        trigger = rng.below(stream, row["n_items"])
        other_type = rng.below(stream, options["types"] - 1)
        other_type += int(other_type >= row["type_by_item"][trigger])
        if not row["paired_types"][trigger] & (1 << other_type):
            break
    row["paired_types"][trigger] |= 1 << other_type
    preference["trigger"] = trigger
    preference["type"] = other_type
    preference["wanted"] = not rng.chance(stream, options["unwanted_share"])
    preference["penalty"] = _draw_integer(stream, options["min_penalty"], options["max_penalty"])


@inlined
def add_item(row: Row, item: int) -> None:
    """Append `item` to the plan."""
    row["plan"][row["n_accepted"]] = item
    row["n_accepted"] += 1
    row["in_plan"][item] = True
    row["type_count"][row["type_by_item"][item]] += 1


@inlined
def remove_last_item(row: Row) -> None:
    """Remove the plan's last item."""
    row["n_accepted"] -= 1
    item = row["plan"][row["n_accepted"]]
    row["in_plan"][item] = False
    row["type_count"][row["type_by_item"][item]] -= 1


@inlined
def clear_plan(row: Row) -> None:
    """Remove all items from the plan."""
    while row["n_accepted"]:
        remove_last_item(row)


# These functions use & and |, because `and` and `or` would compile to unpredictable branches.
@inlined
def _count_violation(preference: Row, has_trigger: bool, has_type: bool) -> int:
    return int(has_trigger & (has_type != preference["wanted"]))


@inlined
def is_violated(row: Row, preference: Row) -> int:
    """Return 1 if the plan violates `preference`, else 0."""
    return _count_violation(
        preference, row["in_plan"][preference["trigger"]], row["type_count"][preference["type"]] > 0
    )


@inlined
def compute_violation_change(row: Row, preference: Row, item: int) -> int:
    """Return 1 if adding `item` newly violates `preference`, −1 if it resolves a violation, else 0."""
    has_trigger = row["in_plan"][preference["trigger"]] | (item == preference["trigger"])
    has_type = (row["type_count"][preference["type"]] > 0) | (row["type_by_item"][item] == preference["type"])
    return _count_violation(preference, has_trigger, has_type) - is_violated(row, preference)


@compiled
def compute_score(row: Row) -> int:
    """Return the plan's item values minus the penalties of both players' violated preferences."""
    total = 0
    for position in range(row["n_accepted"]):
        total += row["values"][row["plan"][position]]
    for owner in range(MAX_SEATS):
        for index in range(row["n_preferences"][owner]):
            preference = row["preferences"][owner, index]
            total -= preference["penalty"] * is_violated(row, preference)
    return total


@compiled
def find_best_item(row: Row, seat: int) -> int:
    """Return the unused item with the largest score gain under the preferences that player `seat` knows.

    Ties go to the lowest index. Each item's gain is written to `row["gain"]`.
    """
    for item in range(row["n_items"]):
        row["gain"][item] = row["values"][item]
    row["type_gain"][:] = 0
    for owner in range(MAX_SEATS):
        for index in range(row["n_preferences"][owner]):
            preference = row["preferences"][owner, index]
            if owner == seat or preference["shared"]:
                # Only the trigger and items of the type are affected. A type's index is also its first item's index.
                trigger, item_type, penalty = preference["trigger"], preference["type"], preference["penalty"]
                row["gain"][trigger] -= penalty * compute_violation_change(row, preference, trigger)
                row["type_gain"][item_type] -= penalty * compute_violation_change(row, preference, item_type)
    best_item, best_gain = NO_ITEM, -(2**31)
    for item in range(row["n_items"]):
        gain = row["gain"][item] + row["type_gain"][row["type_by_item"][item]]
        row["gain"][item] = gain
        if (gain > best_gain) & (not row["in_plan"][item]):
            best_item, best_gain = item, gain
    return best_item
