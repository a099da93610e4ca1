"""Inference of the roles of a table's columns."""

import math
import re

from dialog_envs.schema_dialog.domains.cell_values import fold_text, normalize_cells, parse_quantity
from dialog_envs.schema_dialog.domains.domain import MAX_SLOTS, Domain
from dialog_envs.schema_dialog.domains.table_files import Columns

_KEY_WORDS = {"name", "title", "model"}
_COMPARISON_WORDS = {
    "at_most": {"price", "cost", "fare", "fee", "rent", "weight", "distance", "duration", "arrival", "arrive"},
    "at_least": {"rating", "score", "capacity", "battery", "departure", "leave"},
}
_SAMPLE_SIZE = 100
_MIN_DISTINCT_FRACTION = 0.9  # of a key
_MAX_DISTINCT_FRACTION = 0.6  # of a constraint


def infer_domain(name: str, columns: Columns) -> Domain:
    """Return a domain in which every non-empty column is a slot."""
    if len(columns) > MAX_SLOTS:
        raise ValueError(f"The table has {len(columns)} columns, and the limit is {MAX_SLOTS}. Select them in TOML.")
    table = {slot: normalize_cells(cells) for slot, cells in columns.items()}
    row_count = len(next(iter(table.values())))
    values = {slot: {fold_text(cell) for cell in set(cells) if cell} for slot, cells in table.items() if any(cells)}
    key = _infer_key(values, row_count)
    requestable = [slot for slot in values if slot != key]
    comparisons = {slot: direction for slot in requestable if (direction := _infer_comparison(slot, values[slot]))}
    max_value_count = min(_MAX_DISTINCT_FRACTION * row_count, 3 * math.sqrt(row_count))
    constraints = [slot for slot in requestable if slot in comparisons or 2 <= len(values[slot]) <= max_value_count]
    return Domain(
        name=name, table=table, key=key, constraints=constraints, requestable=requestable, comparisons=comparisons
    )


def _split_words(slot: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", slot))


def _is_numeric(values: set[str]) -> bool:
    """Return whether most values are numbers or times. In a comparison slot, the others then raise an error."""
    sample = sorted(values)[:: len(values) // _SAMPLE_SIZE + 1]
    return 2 * sum(bool(parse_quantity(value, ".") or parse_quantity(value, ",")) for value in sample) > len(sample)


def _infer_key(values: dict[str, set[str]], row_count: int) -> str:
    """Among the columns with nearly distinct values, prefer one called a name, then one of text, then the first."""
    candidates = [slot for slot in values if len(values[slot]) >= _MIN_DISTINCT_FRACTION * row_count]
    if named_slots := [slot for slot in candidates if _split_words(slot) & _KEY_WORDS] or values.keys() & {"name"}:
        return next(iter(named_slots))
    if not candidates:
        raise ValueError(f"None of the columns {list(values)} names each row. Set key in a TOML file.")
    return next((slot for slot in candidates if not _is_numeric(values[slot])), candidates[0])


def _infer_comparison(slot: str, values: set[str]) -> str | None:
    directions = [direction for direction, words in _COMPARISON_WORDS.items() if _split_words(slot) & words]
    return directions[0] if len(directions) == 1 and len(values) > 1 and _is_numeric(values) else None
