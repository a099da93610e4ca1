"""Atomic writes: after a crash or a full disk, a file has either its new content or its previous content."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

type PathLike = str | os.PathLike[str]


def expand_path(path: PathLike) -> Path:
    """Return `path` as a `Path`, with a leading `~` expanded.

    :param path: a path from the user.
    """
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises for a name such as "~backup")


def check_output_path(path: PathLike, overwrite: bool = False) -> Path:
    """Return the expanded path, or raise if writing to it would replace data. An empty directory holds none.

    :param path: the output file or directory.
    :param overwrite: whether existing data may be replaced.
    """
    path = expand_path(path)
    is_empty_directory = path.is_dir() and not any(path.iterdir())
    if path.exists() and not is_empty_directory and not overwrite:
        raise FileExistsError(f"{path} exists. Choose another path, or pass overwrite=True (--overwrite).")
    return path


def make_temporary_path(path: Path) -> Path:
    """Return an unused hidden path in the directory of `path`, from which a rename to `path` is atomic.

    :param path: the final path. Its directory is created if necessary.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


def write_file(path: PathLike, content: bytes | str, overwrite: bool = False) -> None:
    """Write a file atomically. An `OSError` names `path`.

    :param path: the output file.
    :param content: bytes, or text to encode as UTF-8.
    :param overwrite: whether an existing file may be replaced.
    """
    path = check_output_path(path, overwrite)
    temporary_path = make_temporary_path(path)
    try:
        temporary_path.write_bytes(content.encode() if isinstance(content, str) else content)
        temporary_path.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        temporary_path.unlink(missing_ok=True)


def find_unused_path(path: Path) -> Path:
    """Return the first of `path`, `path-2`, `path-3`, ... that does not exist.

    :param path: the preferred path.
    """
    number, candidate = 1, path
    while candidate.exists():
        number += 1
        candidate = path.with_name(f"{path.name}-{number}")
    return candidate


@contextlib.contextmanager
def create_directory(
    path: PathLike,
    overwrite: bool = False,
    file_names: Sequence[str] = (),
    list_previous_files: Callable[[Path], Sequence[str]] = lambda directory: (),
) -> Iterator[Path]:
    """Yield a temporary directory, and move its content to `path` when the block exits without an exception.

    If the block renames the temporary directory, `path` is not changed. Overwriting deletes all files of the previous
    output and no other file. If `path` cannot take the content, the content is kept in a directory next to it.

    :param path: the output directory.
    :param overwrite: whether a previous output in `path` may be replaced.
    :param file_names: the files that the block will write, so that a conflict is reported before the block runs. The
        first file marks a complete output, and is moved last.
    :param list_previous_files: maps an existing directory to the relative paths of a previous output's files, in the
        order of deletion.
    """
    path = expand_path(path).absolute()

    def check_conflicts(names: Sequence[str]) -> Sequence[str]:
        check_output_path(path, overwrite)
        if path.exists() and not path.is_dir():
            raise NotADirectoryError(f"{path} is a file, not a directory.")
        previous_names = list_previous_files(path) if path.exists() else ()
        for name in names:
            if (path / name).exists() and name not in previous_names:
                raise FileExistsError(
                    f"{path / name} exists and is not part of a previous output. Move it, or choose another path."
                )
        return previous_names

    check_conflicts(file_names)
    temporary_directory = make_temporary_path(path.resolve())
    temporary_directory.mkdir()
    try:
        yield temporary_directory
    except BaseException as error:
        shutil.rmtree(temporary_directory, ignore_errors=True)
        if isinstance(error, OSError) and error.errno and error.filename is None:  # a failed write names no file
            error.filename = str(path)
        raise
    if not temporary_directory.exists():
        return
    files = filter(Path.is_file, temporary_directory.rglob("*"))
    names = [file.relative_to(temporary_directory).as_posix() for file in files]
    try:
        previous_names = check_conflicts(names)
    except (OSError, ValueError) as error:
        kept_directory = temporary_directory.rename(find_unused_path(path))
        raise FileExistsError(f"{error} The new output is in {kept_directory}.") from None
    if not path.exists():
        temporary_directory.rename(path)
        return
    for name in previous_names:
        (path / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            with contextlib.suppress(OSError):  # not empty
                (path / parent).rmdir()
    for name in sorted(names, key=lambda name: name in file_names[:1]):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (temporary_directory / name).replace(path / name)
    shutil.rmtree(temporary_directory)
