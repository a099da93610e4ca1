"""Digests of source trees, which change with every edit although the version number does not."""

import hashlib
from collections.abc import Iterable
from pathlib import Path


def compute_source_digest(paths: Iterable[Path], suffixes: tuple[str, ...] = (".py", ".json")) -> str:
    """Return a SHA-256 digest of source files and their relative names. It is independent of the install location.

    :param paths: files, and directories to search recursively.
    :param suffixes: the file types to include from directories.
    """
    digest = hashlib.sha256()
    for root in paths:
        files = [root] if root.is_file() else [path for path in root.rglob("*") if path.suffix in suffixes]
        for path in sorted(filter(Path.is_file, files)):
            digest.update(path.relative_to(root.parent).as_posix().encode())
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
