"""Conversion between the texts and the codes of a slot's values."""

import bisect
import weakref
from collections.abc import Iterable

import numpy as np

from dialog_envs.core.state import Array
from dialog_envs.schema_dialog.domains import cell_values
from dialog_envs.schema_dialog.domains.domain import Domain
from dialog_envs.schema_dialog.ontology import layout
from dialog_envs.schema_dialog.ontology.layout import DONT_CARE, FIRST_VALUE, MISSING, UNMATCHED

DONT_CARE_TEXT, MISSING_TEXT = "dontcare", "unknown"
_SPECIAL_TEXTS = ["none", DONT_CARE_TEXT, MISSING_TEXT, ""]


class Vocabulary:
    """The values of one slot. Texts that differ only in letter case, or that are the same number, share a code."""

    def __init__(self, domain: Domain, slot: str, extra_texts: Iterable[str]) -> None:
        self.slot, self.comparison = slot, domain.comparisons.get(slot)
        cells = domain.booking.get(slot) or domain.values.get(slot) or domain.table[slot]
        texts = [text for text in dict.fromkeys([*cells, *extra_texts]) if text]
        self._scale = domain.comparison_values[slot][1] if self.comparison else None
        if self._scale:
            numbers = domain.comparison_values[slot][0]
            keys: list = [numbers[text] if text in numbers else self._compute_key(text) for text in texts]
        else:
            keys = list(map(cell_values.fold_text, texts))
        first_texts = dict(zip(reversed(keys), reversed(texts), strict=True))
        self._sorted_keys = sorted(first_texts)
        self.texts = [*_SPECIAL_TEXTS, *map(first_texts.__getitem__, self._sorted_keys)]
        codes_by_key = {key: code for code, key in enumerate(self._sorted_keys, FIRST_VALUE)}
        codes = dict(zip(texts, map(codes_by_key.__getitem__, keys), strict=True)) | {cell_values.MISSING: MISSING}
        self.cell_codes: Array = np.array(list(map(codes.__getitem__, cells)), np.int32)

    def encode(self, text: str, custom_texts: list[str]) -> int:
        """Return the code of `text`, and append a text that is not in the vocabulary to `custom_texts`."""
        text = cell_values.normalize_text(text)
        if text.casefold() == DONT_CARE_TEXT:
            return DONT_CARE
        key = self._compute_key(text)
        if key is None:
            raise ValueError(
                f"The value of {self.slot!r} must be a number or time like {self.texts[-1]!r}, not {text!r:.60}."
            )
        index = bisect.bisect_left(self._sorted_keys, key)
        if self._sorted_keys[index : index + 1] == [key]:
            return FIRST_VALUE + index
        index -= self.comparison == "at_most"
        lookup_code = FIRST_VALUE + index if self.comparison and 0 <= index < len(self._sorted_keys) else UNMATCHED
        if text not in custom_texts:
            if len(custom_texts) == layout.MAX_CUSTOM_VALUES:
                raise ValueError(f"{text!r:.60} is over the limit of {layout.MAX_CUSTOM_VALUES} unknown values.")
            custom_texts.append(text)
        return lookup_code | (custom_texts.index(text) + 1) << layout.CUSTOM_SHIFT

    def decode(self, code: int, custom_texts: list[str]) -> str:
        """Return the text of `code`."""
        return self.texts[code] if code <= layout.LOOKUP_BITS else custom_texts[(code >> layout.CUSTOM_SHIFT) - 1]

    def _compute_key(self, text: str) -> str | float | None:
        return cell_values.parse_bound(text, self._scale) if self._scale else cell_values.fold_text(text)


_vocabularies: weakref.WeakKeyDictionary[Domain, list[Vocabulary]] = weakref.WeakKeyDictionary()


def get_vocabularies(domain: Domain) -> list[Vocabulary]:
    """Return the vocabulary of each of `domain.slots`."""
    if domain not in _vocabularies:
        weights = domain.statistics.value_weights
        _vocabularies[domain] = [Vocabulary(domain, slot, weights.get(slot, ())) for slot in domain.slots]
    return _vocabularies[domain]


def find_slot_index(domain: Domain, slot: str) -> int | None:
    """Return the index of `slot` in any letter case, or None if `domain` has no such slot."""
    key = cell_values.normalize_text(slot).casefold()
    return next((index for index, name in enumerate(domain.slots) if name.casefold() == key), None)


def list_slot_indices(slots: int) -> list[int]:
    """Return the members of the bit set `slots`."""
    return [index for index in range(int(slots).bit_length()) if slots >> index & 1]
