"""Normalization of slot names and slot values from external input."""

import functools
import re

from dialog_envs.multiwoz.ontology import values
from dialog_envs.multiwoz.ontology.schema import FIELD_OF
from dialog_envs.multiwoz.ontology.tables import load_ontology

DONT_CARE = "dontcare"
TIME_FIELDS = ("leaveAt", "arriveBy", "time")
NO_VALUE_TEXTS = {"", "none", "not mentioned", "?"}
_DONT_CARE_TEXTS = {DONT_CARE, "dont care", "don't care", "do n't care", "do nt care", "do not care", "don’t care"}
_DONT_CARE_KEYS = {"any", "anything", "anywhere", "anytime", "either", "doesntmatter", "doesnotmatter", "nopreference"}

# Slot names of goals ("pricerange"), MultiWOZ 2.2 ("bookday"), ConvLab-3 ("book day") and acts ("Price"), by key.
_FIELD_OF_KEY = (
    {field.lower().replace(" ", ""): field for field in FIELD_OF.values()}
    | {f"book{field}": field for field in ("day", "people", "stay", "time")}
    | {"duration": "time", "openhours": "open", "reference": "ref"}
    | {act_slot.lower(): field for act_slot, field in FIELD_OF.items()}
)
_DOMAIN_FIELDS = {("train", "pricerange"): "price", ("train", "time"): "duration", ("taxi", "type"): "car type"}

_NUMBER_WORDS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
]
_NUMBER_WORD_PATTERN = re.compile(rf"\b({'|'.join(_NUMBER_WORDS)})\b")
_COUNT_PATTERN = re.compile(
    r"(?:for )?(\d{1,4})(?:\.0)?[ -]?(?:stars?|nights?|days?|people|persons?|guests?|tickets?)?"
)
_TIME_PATTERN = re.compile(
    r"(?:(?:at|after|by|before|around|about|from) )?(\d{1,2})(?:(?: ?[:.] ?)?([0-5]\d)(?::00)?)?"
    r"(?: ?o ?['’]? ?clock)?(?: ?([ap])\.? ?m)? ?\.?"
)
_WORD_SYNONYMS = {"center": "centre", "st": "saint", "theater": "theatre"}
_GENERIC_NAME_WORDS = {"restaurant", "hotel", "guesthouse", "guest", "house", "station", "train", "cambridge"}
_NAME_FIELDS = ("name", "departure", "destination", "department")
_MIN_PREFIX_LENGTH = 6
_AVAILABILITY_SYNONYMS = dict.fromkeys(["free", "true", "included", "freeparking", "wifi", "freewifi"], "yes") | {
    "false": "no"
}
# Variants that differ from the table value in more than spacing, punctuation and articles, by field and key.
_VALUE_SYNONYMS = {
    "area": dict.fromkeys(["central", "citycentre", "towncentre", "centreoftown", "downtown"], "centre")
    | {
        f"{area}{suffix}": area
        for area in ("north", "east", "south", "west")
        for suffix in ("ern", "side", "sideoftown", "partoftown")
    },
    "pricerange": {"moderately": "moderate", "moderatelypriced": "moderate", "inexpensive": "cheap"},
    "type": {"multiplesports": "mutliple sports", "sports": "mutliple sports", "pool": "swimmingpool"},
    "day": {day[:length]: day for day in values.DAYS for length in (3, 4, 5)},
    "parking": _AVAILABILITY_SYNONYMS,
    "internet": _AVAILABILITY_SYNONYMS,
}


def fold_text(text: str) -> str:
    """Return `text` in lower case, with single ASCII spaces."""
    return " ".join(text.lower().split())


def normalize_slot(domain: str, slot: str) -> str | None:
    """Return the field that `slot` denotes in the lower-case `domain`, or None if MultiWOZ has no such slot."""
    field = _FIELD_OF_KEY.get(re.sub(r"[\s_]", "", slot.lower().removeprefix(f"{domain}-")))
    return field and _DOMAIN_FIELDS.get((domain, field), field)


def encode_value(domain: str, field: str, text: str) -> int | None:
    """Return the code of `text`, ignoring case and spacing, or None if it is not in the vocabulary."""
    folded_text, codes = fold_text(text), load_ontology().codes
    if folded_text in _DONT_CARE_TEXTS:
        return values.DONT_CARE
    code = _index_codes(domain, field).get(folded_text) or codes.get(text) or codes.get(folded_text)
    return code if code and code >= values.CAMBRIDGE else None  # Lower codes are placeholders.


def normalize_value(domain: str, field: str, text: str) -> str | None:
    """Return the canonical spelling of `text`: a table value, HH:MM, digits or `DONT_CARE`.

    Other text is returned folded. The result is None if `field` is a time, a day or a count and `text` is not one.
    """
    text = fold_text(text)
    words = _split_words(text)
    key = "".join(words)
    if text in _DONT_CARE_TEXTS or key in _DONT_CARE_KEYS:
        return DONT_CARE
    if field in TIME_FIELDS:
        return _parse_time(field, text)
    if field in ("people", "stay", "stars"):
        return _parse_count(text, minimum=0 if field == "stars" else 1)
    table_values = _index_table_values(domain, field)
    value = table_values.get(key) or table_values.get(key.removesuffix("s")) or _VALUE_SYNONYMS.get(field, {}).get(key)
    if field == "day":
        return value or next((day for day in values.DAYS if words in ([day], ["on", day])), None)
    if value is None and field == "food":
        value = table_values.get(key.removesuffix("food"))
    if value is None and field in _NAME_FIELDS:
        value = _find_partial_name(domain, field, words)
    return value or text


@functools.cache
def _index_codes(domain: str, field: str) -> dict[str, int]:
    column = load_ontology().venues.get(domain, {}).get(field, [])
    return {value.lower(): load_ontology().codes[value] for value in [*values.DAYS, *column] if value is not None}


def _split_words(text: str) -> list[str]:
    """Return the words of the lower-case `text`, without punctuation and without "the"."""
    words = re.findall(r"\w+", re.sub(r" ?['’]", "", text).replace("&", " and "))
    return [_WORD_SYNONYMS.get(word, word) for word in words if word != "the"]


@functools.cache
def _split_table_values(domain: str, field: str) -> dict[str, list[str]]:
    column = values.DAYS if field == "day" else load_ontology().venues.get(domain, {}).get(field, [])
    return {value: words for value in dict.fromkeys(column) if value and (words := _split_words(value.lower()))}


@functools.cache
def _index_table_values(domain: str, field: str) -> dict[str, str]:
    return {"".join(words): value for value, words in _split_table_values(domain, field).items()}


def _find_partial_name(domain: str, field: str, words: list[str]) -> str | None:
    """Return the only table value that contains `words`. Trailing generic words, such as "hotel", are optional."""
    while not _GENERIC_NAME_WORDS.issuperset(words):
        # A long last word can be truncated, as in "huntingd".
        phrase = f" {' '.join(words)}" + ("" if len(words[-1]) >= _MIN_PREFIX_LENGTH else " ")
        names = [name for name, parts in _split_table_values(domain, field).items() if phrase in f" {' '.join(parts)} "]
        if exact_name := _index_table_values(domain, field).get("".join(words)):
            return exact_name
        if names or words[-1] not in _GENERIC_NAME_WORDS:
            return names[0] if len(names) == 1 else None
        words = words[:-2] if words[-2:] == ["guest", "house"] else words[:-1]
    return None


def _replace_number_words(text: str) -> str:
    return _NUMBER_WORD_PATTERN.sub(lambda match: str(_NUMBER_WORDS.index(match[0])), text)


def _parse_count(text: str, minimum: int) -> str | None:
    match = _COUNT_PATTERN.fullmatch(_replace_number_words(text))
    return str(int(match[1])) if match and minimum <= int(match[1]) <= values.MAX_COUNT else None


def _parse_time(field: str, text: str) -> str | None:
    text = re.sub(r"\b(12 )?(noon|midday)\b", "12:00", _replace_number_words(text))
    match = _TIME_PATTERN.fullmatch(text.replace("midnight", "24:00" if field == "arriveBy" else "00:00"))
    if match is None:
        return None
    hours = int(match[1])
    if match[3] and 1 <= hours <= 12:
        hours = hours % 12 + 12 * (match[3] == "p")
    return f"{hours:02}:{int(match[2] or 0):02}" if 60 * hours < values.N_TIMES else None
