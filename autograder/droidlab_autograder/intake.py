"""Finding a student's files in a folder, a zip or a single upload, under their likely names."""

import io
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePath, PurePosixPath

from droidlab_check import archives
from droidlab_check.errors import UserError

MB = 1_000_000
MAX_FILES = 20_000
MAX_FILE_BYTES = 200 * MB
MAX_INNER_ZIP_BYTES = 200 * MB
MAX_ZIP_DEPTH = 2

_CLUTTER = {
    *("__macosx", "__pycache__", "site-packages"),
    *("droidlab_autograder", "droidlab_check", "droidlab_kit", "lab_checks"),
}
_SAME_SUFFIX = {".pkl": ".p", ".pickle": ".p", ".npy": ".p", ".pth": ".pt"}
_UNOPENED = (".7z", ".rar", ".bz2", ".xz")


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
        except archives.ERRORS as error:
            raise UserError(f"{self.path} cannot be read ({error}). Upload it again.") from error

    @property
    def plain_name(self) -> str:
        return plain_name(self.path.name)


def plain_name(name: str) -> str:
    """The name without what browsers, Drive and file managers add to it."""
    # best.p.txt and best.p.p
    name = re.sub(r"(\.\w+)\.(txt|json|bin|npy)$|(\.\w+)\3$", r"\1\3", name.lower())
    stem, suffix = os.path.splitext(name)  # noqa: PTH122
    # Copy of best.p, best (1).p, best copy.p and best-2.p
    stem = re.sub(r"^(copy[ _]of[ _])+|([ _-]*(\(\d+\)|copy)|[ _-]\d+)+$", "", stem)
    return re.sub(r"[ -]", "_", stem.strip()) + _SAME_SUFFIX.get(suffix, suffix)


@dataclass
class Upload:
    files: list[SubmittedFile] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Parts of the upload that could not be opened, in words for the student."""

    def named(self, name: str, aliases: Sequence[str] = ()) -> list[SubmittedFile]:
        """Files that could be `name`, likeliest first."""
        base = PurePosixPath(name).name
        # `figure_2.png` is not a renamed download of `figure_1.png`.
        if re.search(r"[ _-]\d+\.\w+$", base):
            exact = [file for file in self.files if file.path.name == base]
            alike = [f for f in self.files if _with_number(f.path.name) == _with_number(base)]
            return likeliest_first(exact or alike, name)
        wanted = {plain_name(PurePosixPath(one).name) for one in (name, *aliases)}
        return likeliest_first([file for file in self.files if file.plain_name in wanted], name)

    def with_suffix(self, suffix: str) -> list[SubmittedFile]:
        return [file for file in self.files if file.plain_name.endswith(suffix)]


def _with_number(name: str) -> str:
    """The plain name, but with its first number kept."""
    return plain_name(re.sub(r"[ _-](\d+)", r"#\1#", name.lower(), count=1))


def likeliest_first(files: list[SubmittedFile], name: str) -> list[SubmittedFile]:
    def unlikeliness(file: SubmittedFile) -> tuple[bool, bool, int, PurePosixPath]:
        is_alias, is_renamed = file.plain_name != plain_name(name), file.path.name != name
        return is_alias, is_renamed, len(file.path.parts), file.path

    return sorted(files, key=unlikeliness)


@contextmanager
def open_submission(path: Path) -> Iterator[Upload]:
    """List the files at `path`. Zips are read in place, so nothing of theirs reaches the disk."""
    if not path.exists():
        raise UserError(f"There is no submission at {path}.")
    top, files = (path, _walk(path)) if path.is_dir() else (path.parent, iter([path]))
    with ExitStack() as open_zips:
        lister = _Lister(open_zips)
        try:
            for file in files:
                name = _printable(file.relative_to(top))
                lister.add(SubmittedFile(name, file.stat().st_size, file.read_bytes), on_disk=file)
        except UserError as error:
            lister.upload.problems.append(str(error))
        yield lister.upload


def _walk(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not _is_clutter(name))
        for file in (Path(parent, name) for name in sorted(names) if not _is_clutter(name)):
            # A link could point the judge at the answer key.
            if file.is_file() and not file.is_symlink():
                yield file


def _is_clutter(name: str) -> bool:
    return name.lower() in _CLUTTER or (name.startswith(".") and name not in (".", ".."))


def _printable(path: PurePath) -> PurePosixPath:
    text = str(path).replace("\\", "/")
    return PurePosixPath("".join(c if c.isprintable() else "?" for c in text[-300:]).lstrip("/"))


class _Lister:
    """Collects an upload's files, and those in its archives, within the limits."""

    def __init__(self, open_zips: ExitStack) -> None:
        self.upload = Upload()
        self._open_zips = open_zips
        self._seen = 0
        self._memory_left = MAX_INNER_ZIP_BYTES
        """Bytes left for the archives that must be held in memory: tar files and inner zips."""

    def add(self, file: SubmittedFile, on_disk: Path | None = None, depth: int = 1) -> None:
        self._seen += 1
        if self._seen > MAX_FILES:
            raise UserError(f"Only the first {MAX_FILES:,} files of the upload were looked at.")
        is_tar = re.sub(r" ?\(\d+\)", "", file.path.name.lower()).endswith(archives.TAR_ENDINGS)
        if file.plain_name.endswith(_UNOPENED):
            self._skip(file, "hand in a zip instead")
        elif not (is_tar or file.plain_name.endswith(".zip")):
            self.upload.files.append(file)
        elif depth > MAX_ZIP_DEPTH:
            self._skip(file, f"zips may be nested only {MAX_ZIP_DEPTH} deep")
        elif file.size > (MAX_FILE_BYTES if on_disk else self._memory_left):
            self._skip(file, f"the limit is {MAX_FILE_BYTES // MB} MB")
        else:
            self._add_archive(file, is_tar, on_disk, depth)

    def _add_archive(
        self, file: SubmittedFile, is_tar: bool, on_disk: Path | None, depth: int
    ) -> None:
        try:
            for member in self._members(file, is_tar, on_disk):
                if is_tar:
                    self._memory_left -= member.size
                name = _printable(member.path)
                if not member.is_folder and not any(map(_is_clutter, name.parts)):
                    inner = SubmittedFile(file.path / name, member.size, member.read)
                    self.add(inner, depth=depth + 1)
        except archives.TooLarge:
            self._skip(file, f"the limit is {MAX_INNER_ZIP_BYTES // MB} MB unpacked")
        except (*archives.ERRORS, ValueError):
            self._skip(file, f"it is cut short or is not a {'tar file' if is_tar else 'zip'}")

    def _members(
        self, file: SubmittedFile, is_tar: bool, on_disk: Path | None
    ) -> Iterator[archives.Member]:
        if is_tar:
            return archives.tar_members(io.BytesIO(file._read()), self._memory_left)
        if not on_disk:
            self._memory_left -= file.size
        archive = zipfile.ZipFile(on_disk or io.BytesIO(file._read()))
        return archives.zip_members(self._open_zips.enter_context(archive))

    def _skip(self, file: SubmittedFile, reason: str) -> None:
        self.upload.problems.append(f"{file.path} was not opened: {reason}.")
