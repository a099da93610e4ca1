"""Reading a table from a CSV file or an SQLite database, as a dict of columns with lower-case names."""

import collections
import contextlib
import csv
import io
import itertools
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dialog_envs.schema_dialog.domains.cell_values import normalize_text
from dialog_envs.schema_dialog.domains.domain import MAX_ROWS

MAX_FILE_BYTES = 2**28
CSV_SUFFIXES = (".csv", ".tsv", ".txt")
SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_DELIMITERS = ",;\t|"
_TOTAL_LABELS = ("total", "totals", "grand total", "sum")
_HEAD_ROW_COUNT = 100

type Columns = dict[str, Sequence[Any]]


def read_bytes(path: Path) -> bytes:
    """Return the content of a domain file, or raise if it is over the size limit."""
    if not path.is_file():
        raise FileNotFoundError(f"The domain file {path} does not exist.")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise ValueError(f"{path.name} has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")
    return path.read_bytes()


def read_text(path: Path) -> str:
    """Return the content of a UTF-8 domain file."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path.name} is not UTF-8 ({error}). Save it as UTF-8.") from None


def read_table(path: Path, table_name: str) -> Columns:
    """Return the columns in `path`. `table_name` selects among the tables of a database that has several."""
    if path.suffix.lower() in SQLITE_SUFFIXES:
        return _read_sqlite(path, table_name)
    if path.suffix.lower() not in CSV_SUFFIXES:
        raise ValueError(f"The table {path.name} must end in one of {', '.join(CSV_SUFFIXES + SQLITE_SUFFIXES)}.")
    try:
        return _read_csv(read_text(path))
    except csv.Error as error:
        raise ValueError(f"{path.name} is not valid CSV: {error}.") from None


def _iterate_rows(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each non-empty row."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        yield from ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
    except csv.Error as error:
        raise csv.Error(f"{error} in line {reader.line_num}; check its quotation marks") from None


def _count_values(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _select_delimiter(text: str) -> str:
    """Return the delimiter that splits the most rows into the same number of cells."""

    def compute_consistency(delimiter: str) -> tuple[int, int]:
        head = itertools.islice(_iterate_rows(text[: 2**16], delimiter, strict=False), _HEAD_ROW_COUNT)
        row_counts = collections.Counter(len(row) for _, row in head if len(row) > 1)
        return max(((count, width) for width, count in row_counts.items()), default=(0, 0))

    return max(_DELIMITERS, key=compute_consistency)


def _read_csv(text: str) -> Columns:
    rows = list(itertools.islice(_iterate_rows(text, _select_delimiter(text), strict=True), MAX_ROWS + _HEAD_ROW_COUNT))
    value_counts = [_count_values(row) for _, row in rows[:_HEAD_ROW_COUNT]]
    # A title fills at most half of the columns.
    header_index = next((index for index, count in enumerate(value_counts) if 2 * count > max(value_counts)), 0)
    if len(rows) < header_index + 2:
        raise ValueError("The table needs a header and at least one data row.")
    (header_line, header), body = rows[header_index], rows[header_index + 1 :]
    header_keys = [normalize_text(cell).lower() for cell in header]
    width = max(index for index, name in enumerate(header_keys) if name) + 1
    for line, row in body:
        if len(row) < width or any(map(str.strip, row[width:])) or (width > 2 and not any(row[1:])):
            raise ValueError(
                f"Line {line} has {_count_values(row)} values in {len(row)} cells, but the header in line "
                f"{header_line} has {width} columns. Complete or remove that line: {row!r:.100}"
            )
    if normalize_text(body[-1][1][0]).lower().rstrip(":") in _TOTAL_LABELS:
        raise ValueError(f"Line {body[-1][0]} is a total and not an entity. Remove it: {body[-1][1]!r:.100}")
    body_rows = [row for _, row in body if row[0] != header[0] or row != header]  # Joined exports repeat the header.
    return _name_columns(header_keys[:width], list(zip(*body_rows, strict=False))[:width])


def _name_columns(names: list[str], columns: Sequence[Sequence[Any]]) -> Columns:
    if not columns:
        raise ValueError("The table has no data row.")
    if len(columns[0]) > MAX_ROWS:
        raise ValueError(f"The table has more than the limit of {MAX_ROWS:,} rows.")
    named_columns: Columns = {}
    for index, (name, cells) in enumerate(zip(names, columns, strict=True)):
        if name in named_columns:
            raise ValueError(f"The header has the column {name!r} twice.")
        if name:
            named_columns[name] = cells
        elif any(cells):
            raise ValueError(f"Column {index + 1} has values but no name in the header {names!r:.200}.")
    return named_columns


def _read_sqlite(path: Path, table_name: str) -> Columns:
    try:
        with contextlib.closing(sqlite3.connect(":memory:")) as connection:
            connection.deserialize(_read_database_image(path))
            query = r"SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite\_%' ESCAPE '\'"
            names = [name for (name,) in connection.execute(query)]
            matches = [name for name in names if name.casefold() == table_name.casefold()] or names
            if len(matches) != 1:
                raise ValueError(f"{path.name} must have one table, or one named {table_name!r}, but it has {names}.")
            quoted_name = matches[0].replace('"', '""')
            cursor = connection.execute(f'SELECT * FROM "{quoted_name}" LIMIT {MAX_ROWS + 1}')
            header = [normalize_text(column[0]).lower() for column in cursor.description]
            return _name_columns(header, list(zip(*cursor, strict=True)))
    except (sqlite3.Error, MemoryError) as error:  # `deserialize` raises MemoryError for an empty file.
        raise ValueError(f"{path.name} is not a readable SQLite database ({error}).") from None


def _read_database_image(path: Path) -> bytes:
    """Return the file's content, which is all that a run checksums and sends to workers."""
    log_path = path.with_name(f"{path.name}-wal")
    if log_path.exists() and log_path.stat().st_size:
        raise ValueError(
            f"{path.name} has uncheckpointed changes in {log_path.name}. Close the program that writes it."
        )
    image = read_bytes(path)
    return image[:18] + b"\x01\x01" + image[20:] if image[18:20] == b"\x02\x02" else image  # memory has no WAL mode
