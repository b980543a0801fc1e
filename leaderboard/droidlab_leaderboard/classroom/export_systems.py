"""How Canvas, Moodle, nbgrader and GitHub Classroom lay out a class, and where its times are."""

import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from itertools import takewhile
from pathlib import Path

from droidlab_autograder.intake import plain_name
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.class_list import ClassList
from droidlab_leaderboard.classroom.export_folders import (
    ExportedSubmission,
    Timing,
    children_of,
    kind_of,
)
from droidlab_leaderboard.classroom.people import Person, is_placeholder
from droidlab_leaderboard.classroom.text import clean, plain, some_of
from droidlab_leaderboard.classroom.times import read_time

TIMESTAMP = "timestamp.txt"

_CANVAS = re.compile(
    r"(?:(?P<name>.+?)_)??(?P<late>LATE_|late_)?(?P<user>[1-9]\d*|anon_\w{5})_"
    r"(?P<file>(text|link)\.html$|[1-9]\d*_)(?P<own_name>.*)"
)
_MOST_NOTEBOOKS = 4
"""That Canvas's students hand in, on average."""
_MOODLE = re.compile(r"(?P<name>.+?)_(?P<user>\d+)_assignsubmission_[a-z]+_?(?P<own_name>.*)")


@dataclass(frozen=True)
class Reading:
    """What is needed to read a download, besides its files."""

    assignment: str = ""
    """Its name in droidlab, or its folder's name in nbgrader."""
    zone: tzinfo | None = None
    class_list: Path | None = None


Parts = dict[Path, re.Match[str]]


def downloaded_parts(folder: Path) -> Parts:
    """The entries that Canvas or Moodle has named. Empty if the folder is no such download."""
    children = sorted(path for path in children_of(folder) if not path.is_symlink())
    moodle = {path: found for path in children if (found := _MOODLE.fullmatch(path.name))}
    canvas = {p: found for p in children if p.is_file() and (found := _CANVAS.fullmatch(p.name))}
    return moodle or (canvas if 2 * len(canvas) > len(children) and _is_canvas(canvas) else {})


def _is_canvas(parts: Parts) -> bool:
    """Names such as "hw_4_0712_ada.ipynb" have the same form, but not its many students."""
    numbers = [found["file"] for found in parts.values() if found["own_name"]]
    students = {found["name"] or found["user"].strip("0123456789") for found in parts.values()}
    pieces_of_work = sum(kind_of(path) in ("ipynb", "archive") for path in parts)
    has_students = len(students) > max(1, pieces_of_work / _MOST_NOTEBOOKS) or pieces_of_work < 2
    return has_students and len(numbers) == len(set(numbers))


def from_download(folder: Path, scratch: Path) -> list[ExportedSubmission]:
    """Each student's files are gathered in a folder under `scratch`, by their own names."""
    by_user: dict[str, Parts] = defaultdict(dict)
    for path, found in downloaded_parts(folder).items():
        by_user[found["user"]][path] = found
    submissions = []
    for user, parts in by_user.items():
        (gathered := scratch / user).mkdir()
        for path, found in parts.items():
            _gather(path, found, gathered)
        submissions.append(_downloaded(user, parts, gathered))
    return submissions


def _downloaded(user: str, parts: Parts, gathered: Path) -> ExportedSubmission:
    main = min(parts, key=lambda path: (kind_of(path) != "ipynb", kind_of(path) != "archive"))
    found = parts[main]
    name = clean(found["name"] or "")
    timing: Timing
    if found.re is _CANVAS:
        system, timing, return_as = "Canvas", "late" if found["late"] else "on time", main.name
    else:
        system, timing = "Moodle", "unknown"
        return_as = f"{found['name']}_{user}_assignsubmission_file_feedback.html"
    return ExportedSubmission(
        id=f"{name}_{user}".lstrip("_"),
        path=gathered,
        people=[Person(name or user, account=f"{system} {user}")],
        timing=timing,
        return_as=return_as,
        parts=list(parts),
    )


def _gather(path: Path, found: re.Match[str], gathered: Path) -> None:
    if path.is_dir():
        shutil.copytree(path, gathered, dirs_exist_ok=True, ignore=_links)
        return
    name = found["own_name"].strip(".") or path.name
    shutil.copyfile(path, gathered / (path.name if (gathered / name).exists() else name))
    # Canvas turns a resubmitted helper.py into helper-1.py, which the notebook would not find.
    first_name = gathered / re.sub(r"(?<=.)-\d+(?=\.\w+$)", "", name)
    if found.re is _CANVAS and kind_of(path) in ("", "py") and not first_name.exists():
        shutil.copyfile(path, first_name)


def _links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_symlink()]


def is_nbgraders(folder: Path) -> bool:
    """Whether it holds STUDENT/ASSIGNMENT folders. One student's own timestamp.txt is no sign."""
    students = [path for path in children_of(folder) if path.is_dir()] if folder.is_dir() else []
    timed = sum(any(student.glob(f"*/{TIMESTAMP}")) for student in students)
    inner = [path for student in students for path in children_of(student)]
    is_named = folder.name == "submitted" and bool(inner) and all(map(Path.is_dir, inner))
    return is_named or 2 * timed > len(students)


def from_nbgrader(folder: Path, reading: Reading) -> list[ExportedSubmission]:
    students = (path for path in children_of(folder) if path.is_dir() and not path.is_symlink())
    handed_in = [p for s in students for p in children_of(s) if p.is_dir() and not p.is_symlink()]
    wanted = _assignment_among(handed_in, reading.assignment)
    return [_timed(path, reading.zone) for path in handed_in if path.name == wanted]


def _assignment_among(handed_in: list[Path], assignment: str) -> str:
    """The folder name that is the assignment's, or else that holds its notebook."""
    names = {path.name for path in handed_in}
    notebook = plain_name(f"{assignment}.ipynb")
    holding = {p.name for p in handed_in if notebook in (plain_name(f.name) for f in p.iterdir())}
    found = {name for name in names if plain(name) == plain(assignment)} or holding or names
    if len(found) != 1:
        raise UserError(
            f"The students' folders hold several assignments: {some_of(sorted(found), 20)}. "
            "Name one with --assignment."
        )
    return found.pop()


def _timed(path: Path, zone: tzinfo | None) -> ExportedSubmission:
    student = path.parent
    people = [Person(clean(student.name))]
    submission = ExportedSubmission(student.name, path, people, parts=[student])
    if not (file := path / TIMESTAMP).is_file() or file.is_symlink():
        return submission
    typed = file.read_text("utf-8-sig", "replace").strip()
    if not typed[-1:].isalpha():
        zone = UTC  # As nbgrader takes a time that names no zone.
    try:
        return replace(submission, created_at=read_time(typed, zone))
    except UserError as error:
        return replace(submission, timing="unknown", problem=f"{TIMESTAMP}: {error}")


def with_usernames(submissions: list[ExportedSubmission]) -> list[ExportedSubmission]:
    """GitHub Classroom names each folder ASSIGNMENT-USERNAME."""
    names = [each.people[0].name for each in submissions]
    by_place = zip(*(name.split("-")[:-1] for name in names), strict=False)
    shared = takewhile(lambda words: len(set(words)) == 1, by_place)
    start = sum(len(words[0]) + 1 for words in shared)
    are_folders = all(each.path.is_dir() for each in submissions)
    if not (start and are_folders and len(names) > 1) or all(n[start:].isdigit() for n in names):
        return submissions
    pairs = zip(submissions, names, strict=True)
    return [replace(each, people=[Person(name[start:] or name)]) for each, name in pairs]


def with_class_list(
    found: list[ExportedSubmission], reading: Reading, left_out: Callable[[str], object]
) -> list[ExportedSubmission]:
    """Give each submission its student's full details, and its time if the list has times."""
    assert reading.class_list
    table = ClassList(reading.class_list)
    by_repository = table.columns["repository"] is not None
    people = [Person(clean(each.id)) if by_repository else each.people[0] for each in found]
    placements = table.place(people)
    claimed = {row for placement in placements for row in placement.rows}
    for row, person in table.people.items():
        if row not in claimed and not is_placeholder(table.cell(row, "time")):
            left_out(f"{person.name}, who has a time in {table.name} but no files")
    submissions = []
    for submission, placement in zip(found, placements, strict=True):
        if placement.doubt:
            problem = f"{submission.problem} It is unmatched: {placement.doubt}.".strip()
            submissions.append(replace(submission, problem=problem))
            continue
        (row,) = placement.rows
        listed, time = table.people[row], table.cell(row, "time")
        person = replace(listed, account=submission.people[0].account or listed.account)
        try:
            at = submission.created_at if is_placeholder(time) else read_time(time, reading.zone)
        except UserError as error:
            raise table.refusal(row, str(error)) from None
        submissions.append(replace(submission, people=[person], created_at=at))
    return submissions
