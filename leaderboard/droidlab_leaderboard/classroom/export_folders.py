"""A class's submissions in a plain folder, or in Gradescope's export."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Literal

from droidlab_autograder.results_format import ScoredUpload
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.export_metadata import Listing, read_metadata
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.text import clean, folded

METADATA = "submission_metadata.yml"
ARCHIVE = r"zip|(tar\.)?(gz|bz2|xz)|tar|tgz|7z|rar"
_UPLOAD = re.compile(
    rf"(.+?)\.({ARCHIVE}|ipynb|py)(\.(txt|json|bin|\2))?$", re.IGNORECASE | re.DOTALL
)
_CLUTTER = ("__macosx", "__pycache__", "thumbs.db", "desktop.ini")

Timing = Literal["", "on time", "late", "unknown"]
"""What a download with no times says. "unknown" means that its system has the time elsewhere."""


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
    extension: datetime | None = None
    """Its own deadline on Gradescope, if that is later than the class's."""
    timing: Timing = ""
    return_as: str = ""
    """The name of a file that Canvas or Moodle will hand back to this student."""
    parts: list[Path] = field(default_factory=list)
    """The files of the download that were gathered into `path`."""


def children_of(folder: Path) -> list[Path]:
    return [p for p in folder.iterdir() if p.name[0] != "." and p.name.lower() not in _CLUTTER]


def kind_of(path: Path) -> str:
    """One of folder, archive, ipynb and py. Empty for a file that is no submission."""
    if path.is_dir():
        return "folder"
    upload = _UPLOAD.fullmatch(path.name)
    if not upload:
        return ""
    return "archive" if re.fullmatch(ARCHIVE, upload[2].lower()) else upload[2].lower()


def looks_like_a_class(folder: Path) -> bool:
    """Whether the folder holds several students' work, and not one student's several files."""
    children = children_of(folder)
    kinds = Counter(map(kind_of, children))
    with_work = sum(
        any(kind_of(file) not in ("", "folder") or file.suffix == ".p" for file in child.rglob("*"))
        for child in children
    )
    if with_work + kinds["archive"] > 1:
        return True
    if any(child.suffix in (".p", ".keras") for child in children):
        return False
    return kinds["folder"] + kinds["archive"] + (kinds["ipynb"] or kinds["py"]) > 1


def from_folder(folder: Path) -> list[ExportedSubmission]:
    paths = [path for path in children_of(folder) if kind_of(path)]
    names = [path.name if path.is_dir() else _UPLOAD.sub(r"\1", path.name, 1) for path in paths]
    uses = Counter(map(folded, names))
    submissions = []
    for name, path in zip(names, paths, strict=True):
        submission_id, problem = name, ""
        if uses[folded(name)] > 1:
            submission_id, problem = path.name, f"Several submissions are named {name}."
        elif len(paths) == 1 and path.is_dir() and looks_like_a_class(path):
            problem = f"{name} is the only submission. If it holds a whole class, give that folder."
        people = [Person(clean(name))]
        submissions.append(ExportedSubmission(submission_id, path, people, problem=problem))
    return submissions


def from_gradescope(folder: Path) -> list[ExportedSubmission]:
    listed = read_metadata(folder / METADATA)
    present = {path.name for path in children_of(folder) if kind_of(path)}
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
        recorded = listing.created_at, problem, listing.attempts, listing.extension
        submissions.append(ExportedSubmission(name, path, people, *recorded))
    return submissions
