"""The definition of a domain, and its validation."""

import dataclasses
import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from dialog_envs.core import checks
from dialog_envs.schema_dialog.domains import cell_values
from dialog_envs.schema_dialog.domains.cell_values import MISSING, normalize_cells, normalize_text

MAX_SLOTS = 32
MAX_ROWS = 1_000_000
COMPARISONS = ("at_most", "at_least")


class GoalStatistics(NamedTuple):
    """The distribution of a domain's goals."""

    constraint_probabilities: Mapping[str, float]
    request_probabilities: Mapping[str, float]
    booking_probability: float
    name_probability: float  # that the user names an entity instead of giving optional constraints
    value_weights: Mapping[str, Mapping[str, float]]  # by default, a value's frequency in the table
    exclusive_slots: Sequence[str] = ()  # each goal has exactly one of these constraints


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Domain:
    """A table and the roles of its columns. Slot names and values are compared without regard to letter case.

    :param name: the domain's name in goals and dialog acts.
    :param table: the entities, as a dict of columns or a list of row dicts; or None for a service such as a taxi.
    :param key: the column that names an entity.
    :param constraints: the slots that a user can search by.
    :param required: the constraints that every goal has.
    :param requestable: the slots that a user can ask for.
    :param comparisons: `"at_most"` or `"at_least"` for each constraint that is a bound on a number or a time.
    :param booking: the valid values of each booking detail.
    :param values: without a table, the values of each constraint and each requestable slot.
    """

    name: str
    table: Any = None
    key: str | None = None
    constraints: Sequence[str] = ()
    required: Sequence[str] = ()
    requestable: Sequence[str] = ()
    comparisons: Mapping[str, str] = field(default_factory=dict)
    booking: Mapping[str, Sequence[str]] = field(default_factory=dict)
    values: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        assign = functools.partial(object.__setattr__, self)
        assign("name", _check_name("name", self.name))
        assign("booking", _check_value_lists("booking", self.booking))
        assign("values", _check_value_lists("values", self.values))
        if self.table is None and (self.key is not None or self.comparisons):
            raise ValueError(f"key={self.key!r} and comparisons={self.comparisons!r} need a table; omit them.")
        if self.table is not None and self.values:
            raise ValueError(f"values is for a domain without a table, but it has {list(self.values)} and a table.")
        columns = self.values if self.table is None else _convert_to_columns(self.table)
        source = "slot of values" if self.table is None else "column"
        if self.table is not None:
            assign("key", _match_slots("key", [self.key], source, columns)[0])
        assign("constraints", _match_slots("constraints", self.constraints, source, columns))
        assign("requestable", _match_slots("requestable", self.requestable, source, columns))
        assign("required", _match_slots("required", self.required, "constraint", self.constraints))
        directions = [normalize_text(value).lower() for value in _check_dict("comparisons", self.comparisons).values()]
        slots = _match_slots("comparisons", list(self.comparisons), "constraint", self.constraints)
        assign("comparisons", dict(zip(slots, directions, strict=True)))
        self._check_slots()
        if self.table is not None:
            assign("table", {slot: normalize_cells(columns[slot]) for slot in self.slots if slot not in self.booking})
            self._check_table()

    @functools.cached_property
    def slots(self) -> tuple[str, ...]:
        """The slot of each index in actions and observations: key, constraints, requestable slots, booking details."""
        return (*dict.fromkeys([*self.searchable_slots, *self.requestable]), *self.booking)

    @property
    def searchable_slots(self) -> Sequence[str]:
        """The key, if there is one, and the constraints."""
        return self.constraints if self.key is None else list(dict.fromkeys([self.key, *self.constraints]))

    @property
    def answerable_slots(self) -> Sequence[str]:
        """The slots that the system can answer: every column. Sampled goals ask only for `requestable`."""
        return self.requestable if self.table is None else list(self.table)

    @property
    def row_count(self) -> int:
        """The number of entities in the table."""
        return 0 if self.table is None else len(self.table[self.key])

    @functools.cached_property
    def comparison_values(self) -> dict[str, tuple[dict[str, float], cell_values.Scale]]:
        return {
            slot: cell_values.parse_column(slot, [text for text in dict.fromkeys(self.table[slot]) if text])
            for slot in self.comparisons
        }

    @property
    def statistics(self) -> GoalStatistics:
        optional_count = len(self.constraints) - len(self.required)
        return GoalStatistics(
            dict.fromkeys(self.constraints, min(0.6, 3 / max(optional_count, 1))),
            dict.fromkeys(self.requestable, min(0.5, 2.5 / max(len(self.requestable), 1))),
            booking_probability=0.5 * bool(self.booking),
            name_probability=0.15,
            value_weights={},
        )

    def __repr__(self) -> str:
        return f"<Domain {self.name!r}: {self.row_count:,} rows, {len(self.slots)} slots>"

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # Gymnasium copies an env's options, and a copy would not share the encoded tables.

    def to_dict(self) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return {argument.name: getattr(self, argument.name) for argument in dataclasses.fields(Domain)}

    def _check_slots(self) -> None:
        for slot, direction in self.comparisons.items():
            checks.one_of(f"comparison of {slot!r}", direction, COMPARISONS)
        _check_unique("The slots and booking details", self.slots)
        if "none" in map(str.casefold, self.slots):
            raise ValueError("A slot cannot have the name 'none', which dialog acts use for no slot.")
        if len(self.slots) > MAX_SLOTS:
            raise ValueError(f"The domain has {len(self.slots)} slots, and the limit is {MAX_SLOTS}. List fewer.")
        if self.table is None and not self.constraints:
            raise ValueError("A domain without a table needs constraints, but constraints is empty.")
        if unused_slots := [slot for slot in self.values if slot not in self.slots]:
            raise ValueError(f"values has {unused_slots}, which are neither constraints nor requestable.")

    def _check_table(self) -> None:
        if MISSING in self.table[self.key]:
            raise ValueError(f"The key {self.key!r} is empty in data row {self.table[self.key].index(MISSING) + 1}.")
        for slot in self.constraints:
            if not any(self.table[slot]):
                raise ValueError(f"The constraint {slot!r} is empty in every row.")
        if self.required and not any(map(all, zip(*(self.table[slot] for slot in self.required), strict=True))):
            raise ValueError(f"No row has a value for each of required={list(self.required)}.")
        _ = self.comparison_values  # Parsing validates the comparison slots.


def _check_name(parameter: str, name: Any) -> str:
    if not isinstance(name, str) or not normalize_text(name):
        raise ValueError(f"{parameter} must be non-empty text, not {name!r:.60}.")
    return normalize_text(name)


def _check_dict(parameter: str, value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{parameter} must be a dict with slot names as keys, not {value!r:.60}.")
    return value


def _check_list(parameter: str, value: Any) -> Collection[Any]:
    if isinstance(value, str | bytes | Mapping | set) or not isinstance(value, Collection):
        raise ValueError(f"{parameter} must be a list, not {value!r:.60}.")
    return value


def _check_unique(description: str, names: Collection[str]) -> None:
    seen_names = set()
    for name in names:
        if name.casefold() in seen_names:
            raise ValueError(f"{description} have the name {name!r} twice.")
        seen_names.add(name.casefold())


def _check_value_lists(parameter: str, value_lists: Any) -> dict[str, tuple[str, ...]]:
    names = [_check_name(f"A key of {parameter}", slot) for slot in _check_dict(parameter, value_lists)]
    _check_unique(f"The keys of {parameter}", names)
    checked = {}
    for slot, values in zip(names, value_lists.values(), strict=True):
        checked[slot] = normalize_cells(_check_list(f"{parameter}[{slot!r}]", values))
        if not checked[slot] or MISSING in checked[slot] or any(isinstance(value, list | dict) for value in values):
            raise ValueError(f"{parameter}[{slot!r}] must list one or more non-empty values, not {values!r:.60}.")
    return checked


def _match_slots(parameter: str, names: Any, source: str, choices: Collection[str]) -> tuple[str, ...]:
    """Return the spellings in `choices` of `names`."""
    spellings = {choice.casefold(): choice for choice in choices}
    slots = [_check_name(parameter, name) for name in _check_list(parameter, names)]
    slots = [spellings.get(slot.casefold(), slot) for slot in slots]
    for slot in slots:
        checks.one_of(f"{source} in {parameter}:", slot, choices)
    _check_unique(f"The entries of {parameter}", slots)
    return tuple(slots)


def _convert_to_columns(table: Any) -> dict[str, Collection[Any]]:
    if isinstance(table, Sequence) and table and all(isinstance(row, Mapping) for row in table):
        table = {name: [row.get(name) for row in table] for name in dict.fromkeys(n for row in table for n in row)}
    if not isinstance(table, Mapping) or not table:
        raise ValueError(
            f"table must be a non-empty dict of columns or list of row dicts, not {table!r:.60}. "
            "`load_domain` reads a file."
        )
    names = [_check_name("A column name", name) for name in table]
    _check_unique("The columns", names)
    columns = {name: _check_list(f"table[{name!r}]", cells) for name, cells in zip(names, table.values(), strict=True)}
    lengths = {name: len(cells) for name, cells in columns.items()}
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The columns of table must have equal lengths, not {lengths}.")
    checks.check_integer("The number of rows in table", lengths[names[0]], 1, MAX_ROWS)
    return columns
