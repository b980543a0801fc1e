"""Listing the files of a zip or a tar, so that none is read past the size that it states."""

import gzip
import io
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import IO

ERRORS = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError)
"""What a damaged archive raises."""
TAR_ENDINGS = (".tar", ".tar.gz", ".tgz")


class TooLarge(Exception):
    """A tar file holds more than its reader allows."""


@dataclass(frozen=True)
class Member:
    path: PurePosixPath
    """As the archive gives it, so it may start with a slash or hold `..`."""
    size: int
    open: Callable[[], IO[bytes]]
    is_folder: bool = False

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read(self.size)


def zip_members(archive: zipfile.ZipFile, trusted: bool = False) -> Iterator[Member]:
    """Links are left out. Only a `trusted` zip may use a compression other than deflate."""
    for info in archive.infolist():
        name = info.filename.replace("\\", "/")
        if not stat.S_ISLNK(info.external_attr >> 16):
            opener = partial(archive.open, info) if trusted else partial(_open, archive, info)
            yield Member(PurePosixPath(name), info.file_size, opener, name.endswith("/"))


def read_from_zip(content: bytes, name: str, limit: int) -> bytes:
    with (
        zipfile.ZipFile(io.BytesIO(content)) as archive,
        _open(archive, archive.getinfo(name)) as file,
    ):
        return file.read(limit)


def tar_members(file: IO[bytes], limit: int) -> Iterator[Member]:
    """A compressed tar is read from its start, so up to `limit` bytes are held in memory."""
    is_compressed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    content = (gzip.GzipFile(fileobj=file) if is_compressed else file).read(limit + 1)
    if len(content) > limit:
        raise TooLarge
    with tarfile.open(fileobj=io.BytesIO(content), mode="r:") as archive:
        for info in filter(tarfile.TarInfo.isfile, archive):
            part = memoryview(content)[info.offset_data : info.offset_data + info.size]
            yield Member(PurePosixPath(info.name), len(part), partial(io.BytesIO, part))


def _open(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    # Only deflate can be unpacked in bounded steps, whatever size the header claims.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("it uses an unusual compression; make an ordinary zip")
    return archive.open(info)
