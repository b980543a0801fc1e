import shutil

import pytest

from droidlab_datasets import tree
from droidlab_datasets.tree import open_tree
from droidlab_kit.errors import UserError

CONTENT = {"a/one.txt": b"first", "b/two.txt": b"second"}
LITTER = {"__MACOSX/a/._one.txt": b"x", "a/._one.txt": b"x", "a/.DS_Store": b"x"}


def contents(root):
    with open_tree(root) as files:
        return [("/".join(file.path.parts[-2:]), file.read()) for file in files]


def test_every_packing_reads_alike(tmp_path, write):
    folder = write(tmp_path / "folder", CONTENT | LITTER)
    zipped = write(tmp_path / "downloads/archive (1).zip", CONTENT | LITTER)
    packings = [
        folder,
        zipped,
        zipped.parent,
        shutil.copy(zipped, tmp_path / "no suffix"),
        write(tmp_path / "drive.zip", {"archive.zip": zipped.read_bytes()}),
        write(tmp_path / "windows.zip", {k.replace("/", "\\"): v for k, v in CONTENT.items()}),
        tmp_path / shutil.make_archive(tmp_path / "set", "gztar", folder),
    ]
    for packing in packings:
        assert contents(packing) == list(CONTENT.items()), packing


def test_linked_folders_are_read_once(tmp_path, write):
    folder = write(tmp_path / "elsewhere", CONTENT)
    (folder / "loop").symlink_to(folder)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/link").symlink_to(folder)
    assert contents(tmp_path / "data") == list(CONTENT.items())


@pytest.mark.parametrize(
    ("kind", "name"), [("zip", "set.zip"), ("zip", "set.crdownload"), ("gztar", "set.tgz")]
)
def test_a_truncated_archive_is_named(tmp_path, write, kind, name):
    whole = tmp_path / shutil.make_archive(tmp_path / "whole", kind, write(tmp_path / "f", CONTENT))
    data = write(tmp_path / "data", {name: whole.read_bytes()[:-60]})
    with pytest.raises(UserError, match=f"{name} cannot be read"):
        contents(data)


def test_a_damaged_member_is_named(tmp_path, write):
    zipped = write(tmp_path / "set.zip", CONTENT)
    zipped.write_bytes(zipped.read_bytes().replace(b"second", b"sekond"))
    with pytest.raises(UserError, match=r"set\.zip/b/two\.txt"):
        contents(zipped)


def test_an_oversized_member_is_refused(tmp_path, write, monkeypatch):
    monkeypatch.setattr(tree, "MAX_FILE_BYTES", 5)
    with pytest.raises(UserError, match=r"two\.txt holds over"):
        contents(write(tmp_path / "set.zip", CONTENT))
