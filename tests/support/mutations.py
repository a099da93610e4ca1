"""Mutation of one field of a document at a time, with an expected outcome for each mutation."""

import copy
import itertools
import math
import os
import re
import traceback
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PACKAGES = [ROOT / name for name in ("dialog_common", "dialog_envs", "reward_wrappers", "dialog_bench")]
REMOVED, REJECTED = object(), object()
MUTATIONS = {
    "removed": REMOVED, "null": None, "true": True, "-1": -1, "1e30": 10**30, "1e400": 10**400, "0.5": 0.5,
    "nan": math.nan, "''": "", "'x'": "x", "[]": [], "[[]]": [[]], "['x']": ["x"], "{}": {}, "{x:1}": {"x": 1},
}  # fmt: skip
ANY = " ".join(MUTATIONS)
_MAX_LIST_ITEMS = 4
_modification_times = itertools.count()


class Accepts(NamedTuple):
    """The mutations of a field that a reader must accept, as space-separated names. It must reject all others.

    :param same: those that leave the result unchanged, because the field is optional or unused.
    :param changed: those that are other valid values, and change the result.
    """

    same: str = ""
    changed: str = ""


UNUSED = Accepts(same=ANY)


def read_or_reject(read, source, name=""):
    """Return `read(source)`, or `REJECTED` if a `raise` statement of this project rejects it and mentions `name`."""
    try:
        return read(source)
    except (ValueError, TypeError, OSError) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        is_own_error = frame.line.startswith("raise") and any(map(Path(frame.filename).is_relative_to, PACKAGES))
        if not (is_own_error and name in str(error)):
            raise
        return REJECTED


def read_content(read, path, content):
    """Write the bytes `content` to `path`, and return `read(path)` or `REJECTED`."""
    path.write_bytes(content)
    os.utime(path, ns=(0, next(_modification_times)))  # Invalidates the cache of a reader.
    return read_or_reject(read, path, path.name)


def generate_mutations(document, mutations, path=""):
    """Yield `(dotted path, mutation name, mutated copy)` for the document and for each value in it, at any depth."""
    for name, value in mutations.items():
        if repr(value) != repr(document) and (path or value is not REMOVED):
            yield path, name, value
    if isinstance(document, dict | list):
        for key in document if isinstance(document, dict) else range(len(document))[:_MAX_LIST_ITEMS]:
            for field, name, value in generate_mutations(document[key], mutations, f"{path}.{key}".lstrip(".")):
                mutated = copy.copy(document)
                mutated[key] = value
                if value is REMOVED:
                    del mutated[key]
                yield field, name, mutated


def check_mutations(document, read, fields, mutations=MUTATIONS, mutates_root=True):
    """Assert the outcome of every mutation of `document`.

    :param document: a valid document.
    :param read: maps a document to a comparable result, or to `REJECTED`.
    :param fields: `Accepts` by regular expression of dotted paths. The first match applies. A field without a match
        must reject every mutation.
    :param mutations: the replacement values by name.
    :param mutates_root: whether the whole document is also replaced.
    """
    valid_result = read(document)
    assert valid_result is not REJECTED
    unused_patterns, mismatches = set(fields), {}
    for path, name, mutated in generate_mutations(document, mutations):
        if not (path or mutates_root):
            continue
        pattern = next((pattern for pattern in fields if re.fullmatch(pattern, path)), None)
        unused_patterns.discard(pattern)
        same, changed = map(str.split, fields.get(pattern, Accepts()))
        expected = "same" if name in same else "changed" if name in changed else "rejected"
        try:
            result = read(mutated)
            actual = "rejected" if result is REJECTED else "same" if result == valid_result else "changed"
        except Exception as error:
            actual = f"{error!r:.100}"
        if actual != expected:
            mismatches.setdefault(f"{path}: {actual}, expected {expected}", []).append(name)
    assert not mismatches, "\n".join(f"{mismatch}: {' '.join(names)}" for mismatch, names in mismatches.items())
    assert not unused_patterns
