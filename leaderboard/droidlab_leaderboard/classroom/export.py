"""Reading a class's submissions, from any system's download or from a plain folder."""

import io
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from droidlab_autograder.intake import plain_name
from droidlab_check import archives
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom import export_systems
from droidlab_leaderboard.classroom.export_folders import (
    ARCHIVE,
    METADATA,
    ExportedSubmission,
    children_of,
    from_folder,
    from_gradescope,
    kind_of,
    looks_like_a_class,
)
from droidlab_leaderboard.classroom.export_systems import Reading

MAX_EXPORT_FILES = 1_000_000
MAX_EXPORT_BYTES = 500_000_000_000
"""Unpacked size. The temporary folder's free space is a limit too."""


@contextmanager
def open_export(
    path: Path,
    only: Collection[str] = (),
    left_out: Callable[[str], object] = lambda name: None,
    reading: Reading | None = None,
) -> Iterator[list[ExportedSubmission]]:
    """The submissions at `path`, sorted by id. Their paths last until the block ends.

    If `only` names some files, a zip's other files are unpacked empty, which saves gigabytes.
    `left_out` is called with the name of each file that belongs to no submission.
    """
    if not path.exists():
        raise UserError(f"There is no export at {path}.")
    with tempfile.TemporaryDirectory(prefix="droidlab-") as scratch:
        folder = path if path.is_dir() else Path(scratch, "unpacked")
        if folder != path:
            folder.mkdir()
            _unpack(path, folder, only)
        top = _top(folder, unpacked=folder != path)
        found = _submissions_in(top, Path(scratch), reading or Reading())
        if reading and reading.class_list and not (top / METADATA).is_file():
            found = export_systems.with_class_list(found, reading, left_out)
        for stray in _strays(folder, top, found):
            left_out(str(stray.relative_to(folder)))
        if not found:
            raise UserError(
                f"{path} holds no submissions. Give your system's download of them, or a folder "
                "with one subfolder, zip or notebook per student."
            )
        yield sorted(found, key=lambda submission: _natural_order(submission.id))


def _submissions_in(top: Path, scratch: Path, reading: Reading) -> list[ExportedSubmission]:
    if (top / METADATA).is_file():
        return from_gradescope(top)
    if export_systems.is_nbgraders(top):
        return export_systems.from_nbgrader(top, reading)
    if found := export_systems.from_download(top, scratch):
        gathered = {part for submission in found for part in submission.parts}
        return found + [other for other in from_folder(top) if other.path not in gathered]
    return export_systems.with_usernames(from_folder(top))


def _natural_order(name: str) -> tuple[str, str]:
    """A sort key that puts 2 before 10, in any letter case."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def _strays(folder: Path, top: Path, found: list[ExportedSubmission]) -> list[Path]:
    """The files that belong to no submission, in `top` and the folders that enclose it."""
    levels = [top, *(parent for parent in top.parents if parent.is_relative_to(folder))]
    used = {*levels, top / METADATA, *(p for each in found for p in (each.path, *each.parts))}
    return sorted({child for level in levels for child in children_of(level)} - used)


def _top(folder: Path, unpacked: bool) -> Path:
    """The folder that holds the submissions. A zip may wrap it in other folders."""
    inner = folder
    while not ((inner / METADATA).is_file() or export_systems.downloaded_parts(inner)):
        if export_systems.is_nbgraders(inner / "submitted"):
            return inner / "submitted"
        children = [child for child in children_of(inner) if kind_of(child) not in ("", "py")]
        children = [child for child in children if (child / METADATA).is_file()] or children
        if len(children) != 1 or not children[0].is_dir() or children[0].is_symlink():
            return inner if unpacked and looks_like_a_class(inner) else folder
        inner = children[0]
    return inner


def _unpack(path: Path, folder: Path, only: Collection[str]) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = list(archives.zip_members(archive))
            if len(members) > MAX_EXPORT_FILES:
                raise UserError(
                    f"{path} holds over {MAX_EXPORT_FILES:,} files. Unpack it yourself."
                )
            needed = {member for member in members if not only or _is_needed(member, only)}
            _check_room(path, sum(member.size for member in needed), folder)
            for member in members:
                _unpack_member(member, folder, with_content=member in needed)
    except archives.ERRORS as error:
        raise UserError(
            f"{path} cannot be unpacked ({error}). Give a zip of submissions, or a folder."
        ) from error


def _is_needed(member: archives.Member, only: Collection[str]) -> bool:
    name = plain_name(member.path.name)
    # A download may put the student's name before the file's.
    endings = (*only, METADATA, export_systems.TIMESTAMP)
    return name.endswith(endings) or bool(re.search(rf"\.({ARCHIVE})$", name))


def _check_room(path: Path, size: int, folder: Path) -> None:
    room = min(MAX_EXPORT_BYTES, shutil.disk_usage(folder).free)
    if size > room:
        raise UserError(
            f"{path} unpacks to {size / 1e9:,.1f} GB, and {folder.parent} can take "
            f"{room / 1e9:,.1f} GB. Unpack it elsewhere and give that folder."
        )


def _unpack_member(member: archives.Member, folder: Path, with_content: bool) -> None:
    # One student's file with a name that Windows forbids must not stop the whole export.
    name = re.sub(r'[<>:"|?*]', "_", str(member.path)) if sys.platform == "win32" else member.path
    target = folder / name
    if ".." in member.path.parts or not target.is_relative_to(folder):
        raise zipfile.BadZipFile(f"{str(member.path)!r} points outside it")
    (target if member.is_folder else target.parent).mkdir(parents=True, exist_ok=True)
    if not member.is_folder:
        with target.open("wb") as file, member.open() if with_content else io.BytesIO() as content:
            shutil.copyfileobj(content, file)
