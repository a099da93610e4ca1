"""Goal sampling from the statistics of the MultiWOZ corpus."""

from dialog_envs.core import bitset, rng
from dialog_envs.core.bitset import cast_to_int64, has_bit, make_bit_mask
from dialog_envs.core.jit import compiled, inlined
from dialog_envs.core.state import Row, Tables
from dialog_envs.multiwoz.ontology import database
from dialog_envs.multiwoz.ontology.schema import CELL, CONSTRAINT_CELLS, N_CELLS, Domain, Slot, make_slot_set
from dialog_envs.multiwoz.ontology.values import (
    CAMBRIDGE,
    FIRST_DAY,
    FIRST_NUMBER,
    FIRST_TIME,
    FIRST_UNPADDED_TIME,
    UNSET,
)
from dialog_envs.multiwoz.user.goal import has_domain

_MAX_REPAIR_ATTEMPTS = 100
_TIMES, _ENDPOINTS = make_slot_set(["leaveAt", "arriveBy"]), make_slot_set(["departure", "destination"])


@compiled
def sample_goal(goal: Row, tables: Tables, stream: Row, grounded: bool, allowed_domains: int) -> None:
    while True:
        order = tables["orders"][_sample_by_frequency(tables, stream, tables["order_distribution"])]
        if order["domain_set"] & ~allowed_domains:
            continue
        goal["size"], goal["domain_set"] = order["size"], order["domain_set"]
        for cell in range(N_CELLS):
            goal["initial"][cell] = goal["final"][cell] = UNSET
        for position in range(order["size"]):
            goal["domains"][position] = order["domains"][position]
            _sample_domain_goal(goal, tables, stream, grounded, cast_to_int64(order["domains"][position]))
        if goal["size"] == 1 or _link_domains(goal, tables, stream, grounded):
            break
    for position in range(goal["size"]):
        domain_goal = goal["domain_goals"][goal["domains"][position]]
        if domain_goal["fail_info"]:
            domain_goal["fail_info"] = _shuffle_slots(stream, domain_goal["fail_info"])
        else:
            domain_goal["info"] = _shuffle_slots(stream, domain_goal["info"])


@inlined
def _sample_by_frequency(tables: Tables, stream: Row, span: Row) -> int:
    """Sample from the distribution at `span` with Walker's alias method."""
    entry = tables["alias_entries"][span["start"] + rng.below(stream, span["size"])]
    return cast_to_int64(entry["value"] if rng.uniform(stream) < entry["probability"] else entry["alias"])


@inlined
def sample_uniform_value(tables: Tables, stream: Row, cell: int) -> int:
    """Sample uniformly from the values that goals can have for `cell`."""
    span = tables["value_distributions"][cell]
    return cast_to_int64(tables["alias_entries"][span["start"] + rng.below(stream, span["size"])]["value"])


@inlined
def _set_goal_value(goal: Row, domain: int, slot: int, value: int) -> None:
    cell = CELL[cast_to_int64(domain), cast_to_int64(slot)]
    goal["initial"][cell] = goal["final"][cell] = value


@inlined
def _get_final_value(goal: Row, domain: int, slot: int) -> int:
    return cast_to_int64(goal["final"][CELL[cast_to_int64(domain), cast_to_int64(slot)]])


@compiled
def _sample_values(goal: Row, tables: Tables, stream: Row, domain: int, slots: int) -> None:
    while slots:
        slot, slots = bitset.get_last_item(slots), bitset.drop_last_item(slots)
        _set_goal_value(
            goal, domain, slot, _sample_by_frequency(tables, stream, tables["value_distributions"][CELL[domain, slot]])
        )


@inlined
def _sample_slots(distribution: Row, stream: Row) -> int:
    sampled_slots = 0
    for position in range(distribution["size"]):
        slot = distribution["slots"][position]
        sampled_slots |= cast_to_int64(rng.chance(stream, distribution["probabilities"][slot])) << cast_to_int64(slot)
    return sampled_slots


@inlined
def _order_slots(distribution: Row, slot_set: int) -> int:
    slots = 0
    for position in range(distribution["size"]):
        slot = distribution["slots"][position]
        slots = bitset.append_item(slots, slot) if has_bit(slot_set, slot) else slots
    return slots


@inlined
def _sample_one_of(distribution: Row, stream: Row, slot: int, other_slot: int) -> int:
    """Sample `slot` or `other_slot` in proportion to their probabilities."""
    probability, other_probability = (
        distribution["probabilities"][cast_to_int64(slot)],
        distribution["probabilities"][cast_to_int64(other_slot)],
    )
    return (
        cast_to_int64(slot)
        if rng.chance(stream, probability / (probability + other_probability))
        else cast_to_int64(other_slot)
    )


@inlined
def _has_route(domain: int) -> bool:
    return domain == Domain.TRAIN or domain == Domain.TAXI


@inlined
def _sample_constraint_slots(distribution: Row, stream: Row, domain: int) -> int:
    sampled_slots = 0
    while not sampled_slots and distribution["size"]:
        sampled_slots = _sample_slots(distribution, stream)
    name = make_bit_mask(Slot.NAME)
    if sampled_slots & name and sampled_slots != name:
        sampled_slots = (
            name
            if rng.chance(stream, distribution["probabilities"][cast_to_int64(Slot.NAME)])
            else sampled_slots & ~name
        )
    if _has_route(domain):
        if bitset.count_bits(sampled_slots & _TIMES) != 1:
            sampled_slots = (sampled_slots & ~_TIMES) | make_bit_mask(
                _sample_one_of(distribution, stream, Slot.LEAVEAT, Slot.ARRIVEBY)
            )
        sampled_slots |= _ENDPOINTS
    return sampled_slots


@compiled
def _sample_domain_goal(goal: Row, tables: Tables, stream: Row, grounded: bool, domain: int) -> None:
    model, domain_goal = tables["models"][domain], goal["domain_goals"][domain]
    while True:
        # Slots first: a sample without a request or booking is rejected before any lookup.
        constraints = _sample_constraint_slots(model["info"], stream, domain)
        requests = _sample_slots(model["reqt"], stream) & ~constraints
        has_booking = rng.chance(stream, model["booking_probability"])
        if not (requests or has_booking):
            continue
        domain_goal["info"], domain_goal["fail_info"] = _order_slots(model["info"], constraints), 0
        _sample_values(goal, tables, stream, domain, domain_goal["info"])
        if _has_route(domain) and not _resample_equal_endpoints(goal, tables, stream, domain) and grounded:
            _clear_constraints(goal, domain)
        elif _make_satisfiable(goal, tables, stream, grounded, domain, bitset.count_bits(constraints)):
            break
        else:
            _clear_constraints(goal, domain)
    domain_goal["requests"], domain_goal["reqt"] = requests, _order_slots(model["reqt"], requests)
    domain_goal["book"], domain_goal["fail_book"] = model["details"] if has_booking else 0, 0
    _sample_values(goal, tables, stream, domain, domain_goal["book"])
    if has_booking and domain != Domain.TRAIN and rng.chance(stream, 0.5):
        _sample_fail_book(goal, stream, domain)


@inlined
def _clear_constraints(goal: Row, domain: int) -> None:
    for cell in CONSTRAINT_CELLS[domain]:
        goal["initial"][cell] = goal["final"][cell] = UNSET


@inlined
def _has_distinct_endpoints(goal: Row, domain: int) -> bool:
    return _get_final_value(goal, domain, Slot.DEPARTURE) != _get_final_value(goal, domain, Slot.DESTINATION)


@inlined
def _resample_equal_endpoints(goal: Row, tables: Tables, stream: Row, domain: int) -> bool:
    if not _has_distinct_endpoints(goal, domain):
        endpoint = _sample_one_of(tables["models"][domain]["info"], stream, Slot.DEPARTURE, Slot.DESTINATION)
        _sample_values(goal, tables, stream, domain, bitset.append_item(0, endpoint))
    return _has_distinct_endpoints(goal, domain)


@inlined
def _has_match(goal: Row, tables: Tables, grounded: bool, domain: int) -> bool:
    return database.find_matches(tables, grounded, domain, goal["final"])[0] > 0


@compiled
def _make_satisfiable(goal: Row, tables: Tables, stream: Row, grounded: bool, domain: int, n_slots: int) -> bool:
    """If no record matches, search for one substitution that does. Except for a train, the original is `fail_info`."""
    if _has_match(goal, tables, grounded, domain):
        return True
    domain_goal = goal["domain_goals"][domain]
    for _ in range(_MAX_REPAIR_ATTEMPTS):
        cell = CELL[domain, bitset.get_item_from_end(domain_goal["info"], rng.below(stream, n_slots))]
        goal["final"][cell] = sample_uniform_value(tables, stream, cell)
        if _has_match(goal, tables, grounded, domain):
            if domain == Domain.TRAIN:
                goal["initial"][cell] = goal["final"][cell]
            else:
                domain_goal["fail_info"] = domain_goal["info"]
            return True
        goal["final"][cell] = goal["initial"][cell]
    return False


@inlined
def _add_days(day: int, days: int) -> int:
    return FIRST_DAY + (day - FIRST_DAY + days) % 7


@inlined
def _add_hour(time: int) -> int:
    return (time if time < FIRST_UNPADDED_TIME else time - FIRST_UNPADDED_TIME + FIRST_TIME) + 60


@compiled
def _sample_fail_book(goal: Row, stream: Row, domain: int) -> None:
    goal["domain_goals"][domain]["fail_book"] = goal["domain_goals"][domain]["book"]
    if rng.chance(stream, 0.5):
        days = 1 if domain == Domain.RESTAURANT and rng.chance(stream, 0.5) else -1
        slot, value = cast_to_int64(Slot.DAY), _add_days(_get_final_value(goal, domain, Slot.DAY), days)
    elif domain == Domain.HOTEL:
        slot, value = cast_to_int64(Slot.STAY), _get_final_value(goal, domain, Slot.STAY) + 1
    else:
        slot, value = cast_to_int64(Slot.TIME), _add_hour(_get_final_value(goal, domain, Slot.TIME))
    goal["initial"][CELL[domain, slot]] = value


@inlined
def _has_booking(goal: Row, domain: int) -> bool:
    return has_domain(goal, domain) and goal["domain_goals"][cast_to_int64(domain)]["book"] != 0


@compiled
def _link_domains(goal: Row, tables: Tables, stream: Row, grounded: bool) -> bool:
    """Make the domains' values consistent with each other. Return whether the result is satisfiable."""
    if has_domain(goal, Domain.TAXI):
        _link_taxi(goal, tables)
    if _find_domain_index(goal, Domain.ATTRACTION) < _find_domain_index(goal, Domain.RESTAURANT) < goal["size"]:
        _link_restaurant_area(goal, tables, stream, grounded)
    if _has_booking(goal, Domain.HOTEL):
        if _has_booking(goal, Domain.RESTAURANT):
            _link_restaurant_booking(goal, stream)
        if has_domain(goal, Domain.TRAIN):
            _link_train_day(goal)
            return _has_match(goal, tables, grounded, cast_to_int64(Domain.TRAIN))
    return True


@inlined
def _find_domain_index(goal: Row, domain: int) -> int:
    """Return the index of `domain` in the goal, or the goal's size if it is absent."""
    position = 0
    while position < goal["size"] and goal["domains"][position] != domain:
        position += 1
    return position


@compiled
def _link_taxi(goal: Row, tables: Tables) -> None:
    endpoint = cast_to_int64(Slot.DESTINATION)
    for position in range(_find_domain_index(goal, Domain.TAXI) - 1, -1, -1):
        domain = goal["domains"][position]
        domain_goal = goal["domain_goals"][domain]
        if tables["models"][domain]["reqt"]["probabilities"][cast_to_int64(Slot.ADDRESS)] == 0:
            continue
        _set_goal_value(goal, Domain.TAXI, endpoint, UNSET)
        if not has_bit(domain_goal["requests"], Slot.ADDRESS):
            domain_goal["requests"] |= make_bit_mask(Slot.ADDRESS)
            domain_goal["reqt"] = bitset.append_item(domain_goal["reqt"], Slot.ADDRESS)
        if endpoint == Slot.DEPARTURE:
            break
        if domain == Domain.RESTAURANT and domain_goal["book"]:
            _set_goal_value(goal, Domain.TAXI, Slot.LEAVEAT, UNSET)
            _set_goal_value(goal, Domain.TAXI, Slot.ARRIVEBY, _get_final_value(goal, domain, Slot.TIME))
        endpoint = cast_to_int64(Slot.DEPARTURE)
    distribution, remaining = tables["models"][cast_to_int64(Domain.TAXI)]["info"], 0
    for slot in distribution["slots"][: distribution["size"]]:
        remaining |= make_bit_mask(slot) if _get_final_value(goal, Domain.TAXI, slot) else 0
    goal["domain_goals"][cast_to_int64(Domain.TAXI)]["info"] = _order_slots(distribution, remaining)


@compiled
def _link_restaurant_area(goal: Row, tables: Tables, stream: Row, grounded: bool) -> None:
    restaurant = cast_to_int64(Domain.RESTAURANT)
    area, original_area = (
        _get_final_value(goal, Domain.ATTRACTION, Slot.AREA),
        _get_final_value(goal, restaurant, Slot.AREA),
    )
    if area and original_area and not goal["domain_goals"][restaurant]["fail_info"] and rng.chance(stream, 0.5):
        _set_goal_value(goal, restaurant, Slot.AREA, area)
        if not _has_match(goal, tables, grounded, restaurant):
            _set_goal_value(goal, restaurant, Slot.AREA, original_area)


@compiled
def _link_restaurant_booking(goal: Row, stream: Row) -> None:
    _set_goal_value(goal, Domain.RESTAURANT, Slot.DAY, _get_final_value(goal, Domain.HOTEL, Slot.DAY))
    if rng.chance(stream, 0.5):
        _set_goal_value(goal, Domain.RESTAURANT, Slot.PEOPLE, _get_final_value(goal, Domain.HOTEL, Slot.PEOPLE))
    time = CELL[cast_to_int64(Domain.RESTAURANT), cast_to_int64(Slot.TIME)]
    if goal["initial"][time] == goal["final"][time]:  # All other details are now equal.
        goal["domain_goals"][cast_to_int64(Domain.RESTAURANT)]["fail_book"] = 0


@compiled
def _link_train_day(goal: Row) -> None:
    arrival, nights = (
        _get_final_value(goal, Domain.HOTEL, Slot.DAY),
        _get_final_value(goal, Domain.HOTEL, Slot.STAY) - FIRST_NUMBER,
    )
    if _get_final_value(goal, Domain.TRAIN, Slot.DESTINATION) == CAMBRIDGE:
        _set_goal_value(goal, Domain.TRAIN, Slot.DAY, arrival)
    elif _get_final_value(goal, Domain.TRAIN, Slot.DEPARTURE) == CAMBRIDGE:
        _set_goal_value(goal, Domain.TRAIN, Slot.DAY, _add_days(arrival, nights))


@inlined
def _shuffle_slots(stream: Row, slots: int) -> int:
    shuffled, length = 0, 0
    while slots:
        length += 1
        shuffled, slots = (
            bitset.insert_item(shuffled, rng.below(stream, length), bitset.get_last_item(slots)),
            bitset.drop_last_item(slots),
        )
    return shuffled
