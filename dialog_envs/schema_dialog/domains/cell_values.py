"""Normalization of table cells, and the order of numbers and times."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

MISSING = ""
_MISSING_TEXTS = {"", "n/a", "not available", "#n/a", "nan", "null", "?", "dontcare"}
_CONTROL_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_TIME_PATTERN = re.compile(r"(\d{1,2}):([0-5]\d)(?::([0-5]\d))?(?: ?([ap])\.?m\.?)?")
_QUANTITY_PATTERN = re.compile(r"([-−]?)([^\d.,\-−]{0,4}?)([-−]?)([.,]?\d(?:[\d.,' ]*\d)?)([^\d]{0,16})")
_EXPONENT_PATTERN = re.compile(r"-?\d(?:[.,]\d+)?e[-+]?\d{1,2}")
_NUMBER_PATTERNS = {  # by decimal mark
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+)(?:\.(\d+))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?"),
}
_POINT_GROUP_PATTERN = re.compile(r"\.\d{3}(?!\d)")
_TIME_UNIT = "time of day"


class Scale(NamedTuple):
    """How the values of a comparison slot are written."""

    decimal_mark: str
    unit: str


def normalize_text(value: Any) -> str:
    """Return `value` as one line of text, with single spaces and no control characters."""
    text = str(value)
    return " ".join((text if text.isprintable() else _CONTROL_PATTERN.sub(" ", text)).split())


def fold_text(text: str) -> str:
    """Return the form in which texts are compared: without letter case and Unicode compatibility variants."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()


def normalize_cells(cells: Iterable[Any]) -> tuple[str, ...]:
    """Return each cell as normalized text, or as `MISSING` if it is None, NaN or a text such as "n/a"."""
    texts = [cell if type(cell) is str else MISSING if cell is None or cell != cell else str(cell) for cell in cells]
    distinct_texts = set(texts) - {MISSING}
    joined_texts = " ".join(distinct_texts)
    is_normalized = normalize_text(joined_texts) == joined_texts  # One call is much faster than one for each text.
    changes = {} if is_normalized else {text: normalize_text(text) for text in distinct_texts}
    changes |= {text: MISSING for text in distinct_texts if changes.get(text, text).lower() in _MISSING_TEXTS}
    return tuple(map(changes.get, texts, texts, strict=True) if changes else texts)


def parse_quantity(text: str, decimal_mark: str) -> tuple[float, str] | None:
    """Return the number and the unit in `text`, or None if it is neither a number nor a time."""
    text = fold_text(text)
    if _EXPONENT_PATTERN.fullmatch(text):
        return float(text.replace(",", ".")), ""
    if match := _TIME_PATTERN.fullmatch(text):
        hours = int(match[1]) % 12 + 12 * (match[4] == "p") if match[4] else int(match[1])
        return 60 * hours + int(match[2]) + int(match[3] or 0) / 60, _TIME_UNIT
    quantity = _QUANTITY_PATTERN.fullmatch(text)
    number = quantity and _NUMBER_PATTERNS[decimal_mark].fullmatch(quantity[4])
    if not quantity or not number:
        return None
    magnitude = float(f"0{re.sub(r'[^0-9]', '', number[1])}.{number[2] or 0}")
    unit = (quantity[2].strip() + quantity[5].strip()).removesuffix("s")
    return -magnitude if quantity[1] or quantity[3] else magnitude, unit


def parse_bound(text: str, scale: Scale) -> float | None:
    """Return the number in `text`, which a user gave for a slot with `scale`, or None if it has another unit."""
    quantity = parse_quantity(text, scale.decimal_mark) or parse_quantity(text, ".") or parse_quantity(text, ",")
    if quantity is None or (quantity[1] == _TIME_UNIT) != (scale.unit == _TIME_UNIT):
        return None
    return quantity[0] if quantity[1] == scale.unit or "" in (quantity[1], scale.unit) else None


def parse_column(slot: str, texts: Collection[str]) -> tuple[dict[str, float], Scale]:
    """Return the number for each of the distinct `texts`, or raise if their order is not determined."""
    marks = [".", ","] if any("," in text or _POINT_GROUP_PATTERN.search(text) for text in texts) else ["."]
    readings = {mark: {text: parse_quantity(text, mark) for text in texts} for mark in marks}
    valid = {
        mark: {text: quantity for text, quantity in reading.items() if quantity}
        for mark, reading in readings.items()
        if all(reading.values())
    }
    if not valid:
        text = min(([text for text in texts if not reading[text]] for reading in readings.values()), key=len)[0]
        raise ValueError(f"The comparison slot {slot!r} must hold numbers or HH:MM times in one format, not {text!r}.")
    mark, quantities = next(iter(valid.items()))
    if len(valid) > 1 and sorted(texts, key=valid["."].__getitem__) != sorted(texts, key=valid[","].__getitem__):
        text = next(text for text in texts if valid["."][text] != valid[","][text])
        raise ValueError(
            f"The value {text!r} of the comparison slot {slot!r} has either a decimal mark or a thousands separator. "
            "Remove thousands separators, or write a fourth decimal."
        )
    texts_by_unit = {unit: text for text, (_, unit) in quantities.items()}
    if _TIME_UNIT not in texts_by_unit and len(texts_by_unit) > 1:
        texts_by_unit.pop("", None)
    if len(texts_by_unit) > 1:
        first, second, *_ = texts_by_unit.values()
        raise ValueError(f"The comparison slot {slot!r} must have one unit, but it has {first!r} and {second!r}.")
    return {text: number for text, (number, _) in quantities.items()}, Scale(mark, next(iter(texts_by_unit), ""))
