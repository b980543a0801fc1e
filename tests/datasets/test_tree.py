import shutil
import struct
import zlib

import pytest
import rarfile

from droidlab_check.errors import UserError
from droidlab_datasets import tree
from droidlab_datasets.tree import open_tree

CONTENT = {"a/one.txt": b"first", "b/two.txt": b"second"}
LITTER = {"__MACOSX/a/._one.txt": b"x", "a/._one.txt": b"x", "a/.DS_Store": b"x"}


def contents(root):
    with open_tree(root) as files:
        return [("/".join(file.path.parts[-2:]), file.read()) for file in files]


def rar(files, method=rarfile.RAR_M0):
    """A RAR 4 archive as Windows writes it. Whatever `method` claims, the files are stored."""

    def block(kind, flags, fields=b""):
        header = struct.pack("<BHH", kind, flags, 7 + len(fields)) + fields
        return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

    def member(name, content, flags=0x8000):
        name = name.replace("/", "\\").encode()
        size, crc = len(content), zlib.crc32(content)
        fields = struct.pack("<IIBIIBBHI", size, size, 2, crc, 0x210000, 20, method, len(name), 32)
        return block(0x74, flags, fields + name) + content

    members = member("a", b"", flags=0x80E0) + b"".join(map(member, files, files.values()))
    return b"Rar!\x1a\x07\0" + block(0x73, 0, bytes(6)) + members + block(0x7B, 0)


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
        write(tmp_path / "rar", {"Set (1).RAR": rar(CONTENT | LITTER)}),
        write(tmp_path / "renamed", {"download": rar(CONTENT)}) / "download",
        write(tmp_path / "zipped rar.zip", {"set.rar": rar(CONTENT)}),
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


@pytest.mark.parametrize(
    "content",
    [
        rar(CONTENT)[:-10],
        rar(CONTENT)[:-30],
        rar(CONTENT).replace(b"second", b"sekond"),
        b"<html>Not found</html>",
    ],
    ids=["cut in a file", "cut in a header", "flipped", "web page"],
)
def test_a_damaged_rar_is_named(tmp_path, write, content):
    with pytest.raises(UserError, match=r"set\.rar.* cannot be read"):
        contents(write(tmp_path, {"set.rar": content}))


def test_a_compressed_rar_asks_for_its_program_only_when_read(tmp_path, write, monkeypatch):
    monkeypatch.setattr(rarfile, "CURRENT_SETUP", None)
    for tool in ("UNRAR_TOOL", "UNAR_TOOL"):
        monkeypatch.setattr(rarfile, tool, str(tmp_path / "not installed"))
    with open_tree(write(tmp_path, {"set.rar": rar(CONTENT, rarfile.RAR_M3)})) as files:
        assert [file.path.name for file in files] == ["one.txt", "two.txt"]
        with pytest.raises(UserError, match=r"set\.rar is a compressed RAR .* unar or unrar"):
            files[0].read()


def test_an_oversized_member_is_refused(tmp_path, write, monkeypatch):
    monkeypatch.setattr(tree, "MAX_FILE_BYTES", 5)
    with pytest.raises(UserError, match=r"two\.txt holds over"):
        contents(write(tmp_path / "set.zip", CONTENT))
