"""Folders and archives, read as one tree of files."""

import io
import os
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath

import rarfile

from droidlab_check.archives import ERRORS, TAR_ENDINGS, Member, TooLarge, tar_members, zip_members
from droidlab_check.errors import UserError

MAX_FILE_BYTES = 1 << 30
MAX_ARCHIVE_DEPTH = 2
"""A zipped folder of downloaded archives needs two levels."""

_DAMAGE = (*ERRORS, rarfile.Error)


@dataclass(frozen=True)
class File:
    path: PurePosixPath
    """An archive counts as a folder: downloads/archive.zip/images/1.png."""
    size: int
    load: Callable[[], bytes] = field(compare=False)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def read(self) -> bytes:
        if self.size > MAX_FILE_BYTES:
            raise _too_large(self.path)
        with _naming_damaged(self.path):
            return self.load()


@contextmanager
def open_tree(*roots: Path) -> Iterator[list[File]]:
    """Every file in these folders or archives, by path, without hidden files and __MACOSX."""
    with ExitStack() as archives:
        files = [file for root in roots for file in _walk(root, archives)]
        yield sorted(files, key=lambda file: file.path.parts)


def _walk(root: Path, archives: ExitStack) -> Iterator[File]:
    if not root.exists():
        raise UserError(f"There is no folder or archive at {root}.")
    paths = paths_under(root) if root.is_dir() else [root]
    for path in paths:
        name = PurePosixPath(path.as_posix())
        with _naming_damaged(name):
            if _is_archive(path, ".zip", b"PK\x03\x04"):
                yield from _zip_members(name, path, archives, depth=1)
            elif _is_archive(path, ".rar", b"Rar!\x1a\x07"):
                yield from _rar_members(name, path)
            elif path.name.lower().endswith(TAR_ENDINGS):
                yield from _tar_members(name, path)
            else:
                yield File(name, path.stat().st_size, path.read_bytes)


def paths_under(root: Path) -> Iterator[Path]:
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        # People link big sets into one folder, and links can form a loop.
        if (real := Path(folder).resolve()) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(filter(_is_content, subfolders))
        yield from filter(Path.is_file, (Path(folder, name) for name in names if _is_content(name)))


def _zip_members(
    name: PurePosixPath, source: Path | io.BytesIO, archives: ExitStack, depth: int
) -> Iterator[File]:
    with _naming_damaged(name):
        archive = archives.enter_context(zipfile.ZipFile(source))
    for file in _files(name, zip_members(archive, trusted=True)):
        if file.suffix == ".zip" and depth < MAX_ARCHIVE_DEPTH:
            yield from _zip_members(file.path, io.BytesIO(file.read()), archives, depth + 1)
        elif file.suffix == ".rar" and depth < MAX_ARCHIVE_DEPTH:
            yield from _rar_members(file.path, io.BytesIO(file.read()))
        else:
            yield file


def _rar_members(name: PurePosixPath, source: Path | io.BytesIO) -> Iterator[File]:
    # The later volumes of a split archive are read through the first.
    with _naming_damaged(name), suppress(rarfile.NeedFirstVolume):
        archive = rarfile.RarFile(source, errors="strict")
        for member in archive.infolist():
            if member.is_file() and _is_content(member.filename):
                load = partial(_read_rar, name, archive, member)
                yield File(name / member.filename.lstrip("/"), member.file_size, load)


def _read_rar(name: PurePosixPath, archive: rarfile.RarFile, member: rarfile.RarInfo) -> bytes:
    try:
        if member.compress_type != rarfile.RAR_M0:
            # rarfile would also take bsdtar, which it calls wrongly, and 7-Zip, which is often
            # built without RAR. Both make a whole archive look damaged.
            rarfile.tool_setup(bsdtar=False, sevenzip=False, sevenzip2=False)
    except rarfile.RarCannotExec:
        raise UserError(
            f"{name} is a compressed RAR archive, and reading it takes the program unar or unrar. "
            "Install one (apt install unar, or brew install unar), or unpack the archive yourself "
            "and put the folder in its place."
        ) from None
    return bytes(archive.read(member))


def _tar_members(name: PurePosixPath, source: Path) -> Iterator[File]:
    try:
        with source.open("rb") as file:
            yield from _files(name, tar_members(file, MAX_FILE_BYTES))
    except TooLarge:
        raise _too_large(name) from None


def _files(archive: PurePosixPath, members: Iterator[Member]) -> Iterator[File]:
    for member in members:
        if not member.is_folder and _is_content(inner := str(member.path)):
            yield File(archive / inner.lstrip("/"), member.size, member.read)


def _is_archive(path: Path, suffix: str, signature: bytes) -> bool:
    # zipfile.is_zipfile would take a zip that was cut short for an ordinary file.
    with path.open("rb") as stream:
        return path.suffix.lower() == suffix or stream.read(len(signature)) == signature


def _is_content(path: str) -> bool:
    return not any(part.startswith(".") or part == "__MACOSX" for part in PurePosixPath(path).parts)


def _too_large(path: PurePosixPath) -> UserError:
    return UserError(f"{path} holds over {MAX_FILE_BYTES >> 30} GB. Unpack it, or move it away.")


@contextmanager
def _naming_damaged(path: PurePosixPath) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise UserError(
            f"{path} cannot be read ({error}). If it was cut short or damaged, download it again."
        ) from error
