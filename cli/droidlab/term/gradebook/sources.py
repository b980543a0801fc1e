"""Marks from outside the folder: the leaderboard's bonus, and staff marks made on Gradescope.

Each function adds to the totals, and returns the rows of its file that it could not place.
"""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from droidlab.term.gradebook.class_list import ClassList
from droidlab.term.gradebook.totals import Total
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import Marks
from droidlab.term.records import Cohort, Entry, total_points
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.spreadsheet import Row

_QUESTION = re.compile(r"[\d.]+: *(.*?) *\(([\d.,]+) pts?\)", re.DOTALL | re.IGNORECASE)


def add_bonus(totals: list[Total], path: Path, policy: LatePolicy) -> list[str]:
    standings = ClassList(path)
    column, ranked, ranked_at = map(standings.column, ("bonus", "entry", "submittedat"))
    if column is None:
        raise UserError(f"{path.name} has no bonus column. `droidlab leaderboard final` writes it.")
    bonus = {row: standings.number(row, column) or 0 for row in standings.people}
    unplaced = {row for row, points in bonus.items() if points}
    for total in totals:
        # Someone in two entries has two rows, of which one holds the bonus.
        rows = [row for row in standings.directory.find(total.person) if bonus[row]]
        unplaced -= set(rows)
        if not (rows and total.entry):
            continue
        if len(rows) > 1:
            total.doubts.append(f"{len(rows)} rows of {path.name} give them a bonus")
        elif rows[0][ranked] == total.entry.id and _is_late(
            total.entry, rows[0][ranked_at], policy
        ):
            total.doubts.append(f"{path.name} gives late work a bonus: rank the class again")
        else:
            total.bonus = bonus[rows[0]]
    return [_unplaced(standings, row, "has a bonus") for row in bonus if row in unplaced]


def _is_late(entry: Entry, ranked_at: str, policy: LatePolicy) -> bool:
    """A late submission may be ranked on predictions that were first handed in on time."""
    with suppress(ValueError):
        if (time := datetime.fromisoformat(ranked_at)).tzinfo:
            entry = entry.model_copy(update={"submitted_at": time})
    return bool(policy.lateness(entry))


def add_gradescope_marks(
    totals: list[Total], path: Path, cohort: Cohort, marks: Marks
) -> list[str]:
    grades = ClassList(path)
    columns = _staff_columns(grades, total_points(cohort.for_staff))
    status, submission = grades.column("status"), grades.column("submissionid")
    given = {row: [grades.number(row, column) for column in columns] for row in grades.people}
    unplaced = {row for row in given if row[status].casefold() != "missing"}
    for total in totals:
        rows = grades.directory.find(total.person)
        unplaced -= set(rows)
        if not (entry := total.entry):
            continue
        if len(rows) != 1:
            total.doubts.append(f"matches {len(rows)} rows of {path.name}")
            continue
        marked = rows[0][submission].removesuffix(".0")
        points = [each for each in given[rows[0]] if each is not None]
        if marked and entry.id.startswith("submission_") and entry.id != f"submission_{marked}":
            total.doubts.append(f"{path.name} marks submission_{marked}, not {entry.id}")
        elif len(points) == len(columns) and rows[0][status].casefold() != "ungraded":
            theirs = round(sum(points), 2)
            is_marked_here = any(marks.points(entry, q) is not None for q in cohort.for_staff)
            if is_marked_here and total.staff != theirs:
                total.doubts.append(f"marks.csv and {path.name} give different staff marks")
            else:
                total.staff, total.unmarked = theirs, []
    return [_unplaced(grades, row, "handed in") for row in given if row in unplaced]


def _staff_columns(grades: ClassList, expected: float) -> list[int]:
    """Staff name Gradescope's questions freely, so they are known by their points alone."""
    headings = ((n, _QUESTION.fullmatch(heading)) for n, heading in enumerate(grades.header))
    points = {
        column: float(found[2].replace(",", "."))
        for column, found in headings
        if found and found[1].casefold() != "autograder"
    }
    if round(sum(points.values()), 2) != expected:
        raise UserError(
            f"Besides the autograder, the questions in {grades.name} are worth "
            f"{sum(points.values()):g} points, but staff mark {expected:g} in this assignment. "
            "Give this assignment's Download Grades, with a column for each question."
        )
    return list(points)


def _unplaced(table: ClassList, row: Row, what: str) -> str:
    who = table.people[row].name
    return f"{who} {what} ({table.name}, line {row.line}), but matches no submission here."
