"""Marks from outside the folder: the leaderboard's bonus, and staff marks made on Gradescope.

Each function adds to the totals, and returns the rows of its file that it could not place.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from droidlab.term.gradebook.totals import Total
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import Marks
from droidlab.term.records import Cohort, GradedSubmission, total_points
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.class_list import ClassList, Placement
from droidlab_leaderboard.classroom.spreadsheet import Row
from droidlab_leaderboard.classroom.text import folded

_QUESTION = re.compile(r"[\d.]+: *(.*?) *\(([\d.,]+) pts?\)", re.DOTALL | re.IGNORECASE)
_ROUNDING = timedelta(minutes=1)


def add_bonus(totals: list[Total], path: Path, policy: LatePolicy) -> list[str]:
    standings = ClassList(path)
    column = standings.column("bonus")
    if column is None:
        raise UserError(f"{path.name} has no bonus column. `droidlab leaderboard final` writes it.")
    bonus = {row: points for row in standings.people if (points := standings.number(row, column))}
    placements = standings.place([total.person for total in totals], is_ours=True)
    for total, placement in zip(totals, placements, strict=True):
        # Someone in two entries has two rows, of which one holds the bonus.
        rows = [row for row in placement.rows if row in bonus]
        if not (rows and total.submission):
            continue
        if placement.doubt:
            total.doubts.append(f"the bonus may be another's: {placement.doubt}")
        elif len(rows) > 1:
            total.doubts.append(f"{len(rows)} rows of {path.name} give them a bonus")
        elif _ranks_late_work(standings, rows[0], total.submission, policy):
            total.doubts.append(f"{path.name} gives late work a bonus: rank the class again")
        else:
            total.bonus = bonus[rows[0]]
    return _unplaced(standings, bonus, placements, "has a bonus")


def _ranks_late_work(
    standings: ClassList, row: Row, submission: GradedSubmission, policy: LatePolicy
) -> bool:
    """A late submission may be ranked on predictions that were first handed in on time."""
    if folded(row[standings.column("entry")]) != folded(submission.id):
        return False
    with suppress(ValueError):
        ranked_at = datetime.fromisoformat(row[standings.column("submittedat")])
        if ranked_at.tzinfo:
            submission = submission.model_copy(update={"submitted_at": ranked_at})
    return bool(policy.lateness(submission))


def add_gradescope_marks(
    totals: list[Total], path: Path, cohort: Cohort, marks: Marks, policy: LatePolicy
) -> list[str]:
    grades = ClassList(path)
    columns = _staff_columns(grades, total_points(cohort.for_staff))
    status, id_column = grades.column("status"), grades.column("submissionid")
    given = {row: [grades.number(row, column) for column in columns] for row in grades.people}
    placements = grades.place([total.person for total in totals])
    for total, placement in zip(totals, placements, strict=True):
        if not (submission := total.submission):
            continue
        if placement.doubt:
            total.doubts.append(placement.doubt)
            continue
        (row,) = placement.rows
        marked_id = f"submission_{row[id_column].removesuffix('.0')}"
        points = [each for each in given[row] if each is not None]
        if (
            row[id_column]
            and submission.id.startswith("submission_")
            and submission.id != marked_id
        ):
            total.doubts.append(f"{path.name} marks {marked_id}, not {submission.id}")
            continue
        _take_extension(total, submission, row[grades.column("latenesshms")], policy)
        if len(points) == len(columns) and row[status].casefold() != "ungraded":
            theirs = round(sum(points), 2)
            is_marked_here = any(marks.points(submission, q) is not None for q in cohort.for_staff)
            if is_marked_here and total.staff != theirs:
                total.doubts.append(f"marks.csv and {path.name} give different staff marks")
            else:
                total.staff, total.unmarked = theirs, []
    handed_in = [row for row in given if row[status].casefold() != "missing"]
    return _unplaced(grades, handed_in, placements, "handed in")


def _take_extension(
    total: Total, submission: GradedSubmission, lateness: str, policy: LatePolicy
) -> None:
    """Gradescope's own figure shows an extension that came after its grader had run."""
    if not (submission.submitted_at and (found := re.fullmatch(r"(\d+):(\d+):(\d+)", lateness))):
        return
    hours, minutes, seconds = map(int, found.groups())
    due = submission.submitted_at - timedelta(hours=hours, minutes=minutes, seconds=seconds)
    extended = submission.model_copy(update={"extension": due})
    if policy.lateness(submission) - policy.lateness(extended) > _ROUNDING:
        total.submission, total.percent_lost = extended, policy.percent_lost(extended)
        total.notes = [*total.notes, "Gradescope has given it an extension."]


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


def _unplaced(
    table: ClassList, rows: Iterable[Row], placements: list[Placement], what: str
) -> list[str]:
    claimed = {row for placement in placements for row in placement.rows}
    return [
        f"{table.people[row].name} {what} ({table.name}, line {row.line}), but matches no "
        "submission here."
        for row in rows
        if row not in claimed
    ]
