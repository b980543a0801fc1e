"""Reading a class's submissions: Gradescope's export, or a plain folder of them."""

import shutil
import stat
import tempfile
import zipfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

from droidlab_autograder.export_metadata import Listing, Person, read_metadata
from droidlab_autograder.intake import ZIP_ERRORS, open_member, plain_name
from droidlab_check.errors import UserError
from droidlab_check.ordering import natural_order

METADATA = "submission_metadata.yml"
MAX_EXPORT_FILES = 1_000_000
MAX_EXPORT_BYTES = 500_000_000_000
"""Unpacked size. The temporary folder's free space is a limit too."""


@dataclass(frozen=True)
class ExportedSubmission:
    id: str
    path: Path
    """Does not exist if the export lists the submission but lacks its files."""
    people: list[Person]
    """Never empty: when nobody is recorded, one person named after the folder or file."""
    created_at: datetime | None = None
    problem: str = ""
    """What staff should be told about this entry, if anything."""
    attempts: list[dict[str, Any]] = field(default_factory=list)


@contextmanager
def open_export(path: Path, only: Collection[str] = ()) -> Iterator[list[ExportedSubmission]]:
    """The submissions at `path`, sorted by id. Their paths last until the block ends.

    Given `only` some names, a zip's other files are unpacked empty, which saves gigabytes.
    """
    if not path.exists():
        raise UserError(f"There is no export at {path}.")
    with ExitStack() as cleanup:
        folder = path
        if not path.is_dir():
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="droidlab-")))
            _unpack(path, folder, only)
        folder = _top(folder, unpacked=folder != path)
        found = _from_gradescope(folder) if (folder / METADATA).is_file() else _from_folder(folder)
        if not found:
            raise UserError(
                f"{path} holds no submissions. Give Gradescope's export, or a folder with one "
                "subfolder, zip or notebook per student."
            )
        yield sorted(found, key=lambda submission: natural_order(submission.id))


def _children(folder: Path) -> list[Path]:
    return [p for p in folder.iterdir() if not p.name.startswith(".") and p.name != "__MACOSX"]


def _is_submission(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in (".zip", ".ipynb")


def _top(folder: Path, unpacked: bool) -> Path:
    """Step into enclosing folders, but not into the only student's own."""
    inner = folder
    while not (inner / METADATA).is_file():
        children = [child for child in _children(inner) if _is_submission(child)]
        if len(children) != 1 or not children[0].is_dir() or children[0].is_symlink():
            has_answers = any(child.suffix in (".p", ".py") for child in _children(inner))
            return inner if unpacked and len(children) > 1 and not has_answers else folder
        inner = children[0]
    return inner


def _from_folder(folder: Path) -> list[ExportedSubmission]:
    paths = [path for path in _children(folder) if _is_submission(path)]
    names = [path.name if path.is_dir() else path.stem for path in paths]
    seen = Counter(name.casefold() for name in names)
    return [
        ExportedSubmission(name, path, [Person(name)])
        if seen[name.casefold()] == 1
        else ExportedSubmission(
            path.name, path, [Person(name)], problem=f"Several submissions are named {name}."
        )
        for name, path in zip(names, paths, strict=True)
    ]


def _from_gradescope(folder: Path) -> list[ExportedSubmission]:
    listed = read_metadata(folder / METADATA)
    present = {path.name for path in _children(folder) if _is_submission(path)}
    submissions = []
    for name in present | listed.keys():
        if name in ("", "..") or Path(name).name != name:
            raise UserError(f"{METADATA} lists {name!r}, which is not a folder's name.")
        listing = listed.get(name, Listing())
        problem = ""
        if name not in present:
            problem = f"{METADATA} lists {name}, but the export has no such folder."
        elif not listing.people:
            problem = f"{METADATA} does not say who submitted {name}."
        people, path = listing.people or [Person(name)], folder / name
        submissions.append(
            ExportedSubmission(name, path, people, listing.created_at, problem, listing.attempts)
        )
    return submissions


def _unpack(path: Path, folder: Path, only: Collection[str]) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > MAX_EXPORT_FILES:
                raise UserError(
                    f"{path} holds over {MAX_EXPORT_FILES:,} files. Unpack it yourself."
                )
            needed = {member for member in members if not only or _is_needed(member, only)}
            _check_room(path, sum(member.file_size for member in needed), folder)
            for member in members:
                _unpack_member(archive, member, folder, with_content=member in needed)
    except ZIP_ERRORS as error:
        raise UserError(
            f"{path} cannot be unpacked ({error}). Give Gradescope's export, as a zip or unpacked, "
            "or a folder of submissions."
        ) from error


def _path_of(member: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(member.filename.replace("\\", "/"))


def _is_needed(member: zipfile.ZipInfo, only: Collection[str]) -> bool:
    name = plain_name(_path_of(member).name)
    return name in only or name == METADATA or name.endswith(".zip")


def _check_room(path: Path, size: int, folder: Path) -> None:
    room = min(MAX_EXPORT_BYTES, shutil.disk_usage(folder).free)
    if size > room:
        raise UserError(
            f"{path} unpacks to {size / 1e9:,.1f} GB, and {folder.parent} can take "
            f"{room / 1e9:,.1f} GB. Unpack it elsewhere and give that folder."
        )


def _unpack_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path, with_content: bool
) -> None:
    target = folder / _path_of(member)
    if ".." in _path_of(member).parts or not target.is_relative_to(folder):
        raise zipfile.BadZipFile(f"{member.filename!r} points outside it")
    if member.filename.endswith(("/", "\\")):
        target.mkdir(parents=True, exist_ok=True)
    elif not stat.S_ISLNK(member.external_attr >> 16):
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            if with_content:
                with open_member(archive, member) as content:
                    shutil.copyfileobj(content, file)
