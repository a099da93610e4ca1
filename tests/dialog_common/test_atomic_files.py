import errno
from pathlib import Path

import pytest

from dialog_common import atomic_files


def read_tree(directory):
    return {path.relative_to(directory).as_posix(): path.read_text() for path in directory.rglob("*") if path.is_file()}


def test_expand_path_expands_only_an_existing_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert atomic_files.expand_path("~/a") == tmp_path / "a"
    assert atomic_files.expand_path("~no-such-user") == Path("~no-such-user")


def test_write_file_replaces_a_file_only_with_overwrite(tmp_path):
    atomic_files.write_file(str(tmp_path / "a/b"), "old")
    with pytest.raises(FileExistsError, match="overwrite"):
        atomic_files.write_file(tmp_path / "a/b", "new")
    assert read_tree(tmp_path) == {"a/b": "old"}
    atomic_files.write_file(tmp_path / "a/b", b"new", overwrite=True)
    assert read_tree(tmp_path) == {"a/b": "new"}


def test_failed_write_keeps_the_previous_content_and_names_the_path(tmp_path, monkeypatch):
    def write_partially(path, content):
        path.write_text("partial")
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "output").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(OSError, match=r"No space.*output'"):
        atomic_files.write_file(tmp_path / "output", "new", overwrite=True)
    assert read_tree(tmp_path) == {"output": "old"}


def test_find_unused_path_appends_the_first_unused_number(tmp_path):
    for expected in ("run", "run-2", "run-3"):
        assert atomic_files.find_unused_path(tmp_path / "run") == tmp_path / expected
        (tmp_path / expected).mkdir()


def test_directory_appears_only_after_the_block(tmp_path):
    with atomic_files.create_directory(tmp_path / "out") as directory:
        (directory / "a").write_text("new")
        assert not (tmp_path / "out").exists()
    assert read_tree(tmp_path) == {"out/a": "new"}


def test_exception_in_the_block_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), atomic_files.create_directory(tmp_path / "out") as directory:
        (directory / "a").write_text("new")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_overwrite_deletes_exactly_the_previous_output(tmp_path):
    for name in ("a", "logs/old", "user"):
        atomic_files.write_file(tmp_path / "out" / name, "old")
    with atomic_files.create_directory(tmp_path / "out", True, ["a"], lambda _: ["a", "logs/old"]) as directory:
        (directory / "a").write_text("new")
    assert read_tree(tmp_path) == {"out/a": "new", "out/user": "old"}
    assert not (tmp_path / "out/logs").exists()


def test_conflict_with_a_user_file_is_reported_before_the_block(tmp_path):
    (tmp_path / "a").write_text("user")
    with pytest.raises(FileExistsError, match="a exists"), atomic_files.create_directory(tmp_path, True, ["a"]):
        pytest.fail("the block must not run")
    assert read_tree(tmp_path) == {"a": "user"}


@pytest.mark.parametrize("overwrite", [False, True])
def test_file_created_during_the_block_is_kept_with_the_new_output(tmp_path, overwrite):
    with (
        pytest.raises(FileExistsError, match="out-2"),
        atomic_files.create_directory(tmp_path / "out", overwrite) as path,
    ):
        (path / "a").write_text("new")
        atomic_files.write_file(tmp_path / "out/a", "other")
    assert read_tree(tmp_path) == {"out/a": "other", "out-2/a": "new"}
