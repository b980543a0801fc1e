"""Finding a student's files in a folder, a zip or a single upload, under their likely names."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from droidlab_check.errors import UserError

MB = 1_000_000
MAX_FILES = 20_000
MAX_FILE_BYTES = 200 * MB
MAX_INNER_ZIP_BYTES = 200 * MB
MAX_ZIP_DEPTH = 2

_CLUTTER = {"__macosx", "__pycache__", "droidlab_kit", "site-packages"}
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_SAME_SUFFIX = {".pkl": ".p", ".pickle": ".p"}


@dataclass(frozen=True)
class SubmittedFile:
    path: PurePosixPath
    size: int
    _read: Callable[[], bytes]

    def read(self, limit: int = MAX_FILE_BYTES) -> bytes:
        if self.size > limit:
            raise UserError(
                f"{self.path} is {self.size / MB:.0f} MB; the limit is {limit // MB} MB."
            )
        try:
            return self._read()
        except ZIP_ERRORS as error:
            raise UserError(f"{self.path} cannot be read ({error}). Upload it again.") from error

    @property
    def plain_name(self) -> str:
        return plain_name(self.path.name)


def plain_name(name: str) -> str:
    """The name without what browsers, Drive and file managers add to it."""
    name = re.sub(r"(\.\w+)\.(txt|json|bin)$|(\.\w+)\3$", r"\1\3", name.lower())
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    stem = re.sub(r"^(copy[ _]of[ _])+|([ _-]*(\(\d+\)|copy)|[ _-]\d+)+$", "", stem)
    return re.sub(r"[ -]", "_", stem.strip()) + _SAME_SUFFIX.get(suffix, suffix)


@dataclass
class Submission:
    files: list[SubmittedFile] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Parts of the upload that could not be opened, in words for the student."""

    def named(self, name: str, aliases: Sequence[str] = ()) -> list[SubmittedFile]:
        """Files that could be `name`, likeliest first."""
        return likeliest_first([f for f in self.files if f.plain_name in (name, *aliases)], name)

    def with_suffix(self, suffix: str) -> list[SubmittedFile]:
        return [file for file in self.files if file.plain_name.endswith(suffix)]


def likeliest_first(files: list[SubmittedFile], name: str) -> list[SubmittedFile]:
    return sorted(
        files, key=lambda f: (f.plain_name != name, f.path.name != name, len(f.path.parts), f.path)
    )


@contextmanager
def open_submission(path: Path) -> Iterator[Submission]:
    """List the files at `path`. Zips are read in place, so nothing of theirs reaches the disk."""
    if not path.exists():
        raise UserError(f"There is no submission at {path}.")
    with ExitStack() as open_zips:
        lister = _Lister(open_zips)
        try:
            for file in _walk(path) if path.is_dir() else [path]:
                name = file.relative_to(path) if path.is_dir() else Path(file.name)
                entry = SubmittedFile(_printable(name), file.stat().st_size, file.read_bytes)
                lister.add(entry, on_disk=file)
        except UserError as error:
            lister.submission.problems.append(str(error))
        yield lister.submission


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_clutter(name))
        for file in (Path(parent, name) for name in sorted(names) if not _is_clutter(name)):
            # A link could point the judge at the answer key.
            if file.is_file() and not file.is_symlink():
                yield file


def _is_clutter(name: str) -> bool:
    return name.lower() in _CLUTTER or (name.startswith(".") and name not in (".", ".."))


def _printable(path: Path | str) -> PurePosixPath:
    text = str(path).replace("\\", "/")
    return PurePosixPath("".join(c if c.isprintable() else "?" for c in text[-300:]).lstrip("/"))


class _Lister:
    def __init__(self, open_zips: ExitStack) -> None:
        self.submission = Submission()
        self._open_zips = open_zips
        self._seen = 0
        self._inner_zip_allowance = MAX_INNER_ZIP_BYTES

    def add(self, file: SubmittedFile, on_disk: Path | None = None, depth: int = 1) -> None:
        self._seen += 1
        if self._seen > MAX_FILES:
            raise UserError(f"Only the first {MAX_FILES:,} files of the upload were looked at.")
        if not file.plain_name.endswith(".zip"):
            self.submission.files.append(file)
        elif depth > MAX_ZIP_DEPTH:
            self._skip(file, f"zips may be nested only {MAX_ZIP_DEPTH} deep")
        elif file.size > (MAX_FILE_BYTES if on_disk else self._inner_zip_allowance):
            self._skip(file, f"the limit is {MAX_FILE_BYTES // MB} MB")
        else:
            self._add_zip(file, on_disk, depth)

    def _add_zip(self, file: SubmittedFile, on_disk: Path | None, depth: int) -> None:
        self._inner_zip_allowance -= 0 if on_disk else file.size
        try:
            archive = zipfile.ZipFile(on_disk or io.BytesIO(file.read()))
        except (*ZIP_ERRORS, UserError, ValueError):
            self._skip(file, "it is cut short or is not a zip")
            return
        self._open_zips.enter_context(archive)
        for member in archive.infolist():
            name = _printable(member.filename)
            if not member.is_dir() and not any(map(_is_clutter, name.parts)):
                read = partial(_read_member, archive, member)
                self.add(SubmittedFile(file.path / name, member.file_size, read), depth=depth + 1)

    def _skip(self, file: SubmittedFile, reason: str) -> None:
        self.submission.problems.append(f"{file.path} was not opened: {reason}.")


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    # Only deflate can be unpacked in bounded steps, whatever size the header claims.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("it uses an unusual compression; make an ordinary zip")
    return archive.open(member)


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with open_member(archive, member) as stream:
        return stream.read(member.file_size)
