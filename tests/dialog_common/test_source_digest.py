import shutil

import pytest

from dialog_common.source_digest import compute_source_digest


@pytest.fixture
def package(tmp_path):
    root = tmp_path / "package"
    (root / "data").mkdir(parents=True)
    (root / "rules.py").write_text("A = 1")
    (root / "data" / "table.json").write_text("[1]")
    return root


@pytest.mark.parametrize(
    "edit",
    [
        lambda root: (root / "rules.py").write_text("A = 2"),
        lambda root: (root / "data" / "table.json").write_text("[2]"),
        lambda root: (root / "data" / "module.py").touch(),
        lambda root: (root / "rules.py").rename(root / "other.py"),
    ],
)
def test_digest_changes_with_any_source_edit(package, edit):
    before = compute_source_digest([package])
    edit(package)
    assert compute_source_digest([package]) != before


def test_digest_ignores_location_and_cache_files(package, tmp_path):
    copy = shutil.copytree(package, tmp_path / "elsewhere" / "package")
    (copy / "rules.nbi").write_bytes(b"cache")
    assert compute_source_digest([copy]) == compute_source_digest([package])
