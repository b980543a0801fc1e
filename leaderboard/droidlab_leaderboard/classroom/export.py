"""Reading a class's submissions: Gradescope's export, or a plain folder of them."""

import io
import re
import shutil
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from droidlab_autograder.intake import plain_name
from droidlab_autograder.results_format import ScoredUpload
from droidlab_check import archives
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.export_metadata import Listing, read_metadata
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.text import clean, folded

METADATA = "submission_metadata.yml"
MAX_EXPORT_FILES = 1_000_000
MAX_EXPORT_BYTES = 500_000_000_000
"""Unpacked size. The temporary folder's free space is a limit too."""

_ARCHIVE = r"zip|(tar\.)?(gz|bz2|xz)|tar|tgz|7z|rar"
_UPLOAD = re.compile(
    rf"(.+?)\.({_ARCHIVE}|ipynb|py)(\.(txt|json|bin|\2))?$", re.IGNORECASE | re.DOTALL
)
_CLUTTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini")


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
    attempts: list[ScoredUpload] = field(default_factory=list)


@contextmanager
def open_export(
    path: Path, only: Collection[str] = (), left_out: Callable[[str], object] = lambda name: None
) -> Iterator[list[ExportedSubmission]]:
    """The submissions at `path`, sorted by id. Their paths last until the block ends.

    If `only` names some files, a zip's other files are unpacked empty, which saves gigabytes.
    `left_out` is called with the name of each file that belongs to no submission.
    """
    if not path.exists():
        raise UserError(f"There is no export at {path}.")
    with ExitStack() as cleanup:
        folder = path
        if not path.is_dir():
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="droidlab-")))
            _unpack(path, folder, only)
        top = _top(folder, unpacked=folder != path)
        found = _from_gradescope(top) if (top / METADATA).is_file() else _from_folder(top)
        for stray in _strays(folder, top, found):
            left_out(str(stray.relative_to(folder)))
        if not found:
            raise UserError(
                f"{path} holds no submissions. Give Gradescope's export, or a folder with one "
                "subfolder, zip or notebook per student."
            )
        yield sorted(found, key=lambda submission: _natural_order(submission.id))


def _natural_order(name: str) -> tuple[str, str]:
    """A sort key that puts 2 before 10, in any letter case."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def _children(folder: Path) -> list[Path]:
    return [p for p in folder.iterdir() if p.name[0] != "." and p.name.lower() not in _CLUTTER]


def _strays(folder: Path, top: Path, found: list[ExportedSubmission]) -> list[Path]:
    """The files that belong to no submission, in `top` and the folders that enclose it."""
    levels = [top, *(parent for parent in top.parents if parent.is_relative_to(folder))]
    used = {*levels, top / METADATA, *(submission.path for submission in found)}
    return sorted({child for level in levels for child in _children(level)} - used)


def _kind(path: Path) -> str:
    """One of folder, archive, ipynb and py. Empty for a file that is no submission."""
    if path.is_dir():
        return "folder"
    upload = _UPLOAD.fullmatch(path.name)
    if not upload:
        return ""
    return "archive" if re.fullmatch(_ARCHIVE, upload[2].lower()) else upload[2].lower()


def _top(folder: Path, unpacked: bool) -> Path:
    """The folder that holds the submissions. A zip may wrap it in other folders."""
    inner = folder
    while not (inner / METADATA).is_file():
        children = [child for child in _children(inner) if _kind(child) not in ("", "py")]
        children = [child for child in children if (child / METADATA).is_file()] or children
        if len(children) != 1 or not children[0].is_dir() or children[0].is_symlink():
            return inner if unpacked and _looks_like_a_class(inner) else folder
        inner = children[0]
    return inner


def _looks_like_a_class(folder: Path) -> bool:
    """Whether the folder holds several students' work, and not one student's several files."""
    children = _children(folder)
    kinds = Counter(map(_kind, children))
    with_work = sum(
        any(_kind(file) not in ("", "folder") or file.suffix == ".p" for file in child.rglob("*"))
        for child in children
    )
    if with_work + kinds["archive"] > 1:
        return True
    if any(child.suffix in (".p", ".keras") for child in children):
        return False
    return kinds["folder"] + kinds["archive"] + (kinds["ipynb"] or kinds["py"]) > 1


def _from_folder(folder: Path) -> list[ExportedSubmission]:
    paths = [path for path in _children(folder) if _kind(path)]
    names = [path.name if path.is_dir() else _UPLOAD.sub(r"\1", path.name, 1) for path in paths]
    uses = Counter(map(folded, names))
    submissions = []
    for name, path in zip(names, paths, strict=True):
        submission_id, problem = name, ""
        if uses[folded(name)] > 1:
            submission_id, problem = path.name, f"Several submissions are named {name}."
        elif len(paths) == 1 and path.is_dir() and _looks_like_a_class(path):
            problem = f"{name} is the only submission. If it holds a whole class, give that folder."
        people = [Person(clean(name))]
        submissions.append(ExportedSubmission(submission_id, path, people, problem=problem))
    return submissions


def _from_gradescope(folder: Path) -> list[ExportedSubmission]:
    listed = read_metadata(folder / METADATA)
    present = {path.name for path in _children(folder) if _kind(path)}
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
        people, path = listing.people or [Person(clean(name))], folder / name
        submissions.append(
            ExportedSubmission(name, path, people, listing.created_at, problem, listing.attempts)
        )
    return submissions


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
            f"{path} cannot be unpacked ({error}). Give Gradescope's export, as a zip or unpacked, "
            "or a folder of submissions."
        ) from error


def _is_needed(member: archives.Member, only: Collection[str]) -> bool:
    name = plain_name(member.path.name)
    return name in only or name == METADATA or bool(re.search(rf"\.({_ARCHIVE})$", name))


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
