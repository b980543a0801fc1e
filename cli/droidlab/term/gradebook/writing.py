"""Gathering the parts of each total, writing the file, and saying who was left out."""

from collections.abc import Sequence
from pathlib import Path

from droidlab.course import FILE, Course
from droidlab.term.folder import Folder
from droidlab.term.gradebook.lms import fill_in
from droidlab.term.gradebook.outside_marks import add_bonus, add_gradescope_marks
from droidlab.term.gradebook.totals import Total, add_up, write_totals
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import read_marks
from droidlab.term.pages import ClassPages
from droidlab.term.records import Cohort, total_points
from droidlab_check import atomic
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.text import counted


def write_gradebook(
    folder: Folder,
    course: Course,
    out: Path,
    *,
    into: Path | None = None,
    column: str = "",
    standings: Path | None = None,
    gradescope: Path | None = None,
    use: Sequence[str] = (),
) -> bool:
    """Returns whether every student who handed in has a total, and every bonus an owner."""
    cohort = folder.read()
    policy = _policy(course, cohort)
    standings = _standings(folder, standings)
    _check_destination(out, folder, [standings, gradescope])
    marks = read_marks(folder, cohort)
    if marks.refused:
        raise UserError("\n".join(["Nothing was written. Correct these rows:", *marks.refused]))
    pages = ClassPages(folder, cohort, policy)
    notes = pages.class_notes(marks)
    totals = add_up(cohort, marks, policy, use)
    unplaced = add_gradescope_marks(totals, gradescope, cohort, marks) if gradescope else []
    if standings:
        unplaced += add_bonus(totals, standings, policy)
    elif cohort.has_bonus:
        notes.append("No bonus is included. Give --standings to add the leaderboard's.")
    if cohort.is_sample:
        notes.append("These marks are from generated sample data, not the course's real test set.")
    filled = fill_in(into, column, totals, total_points(cohort.questions)) if into else None
    out.parent.mkdir(parents=True, exist_ok=True)
    write_totals(folder.totals if filled else out, totals, cohort, policy)
    if filled:
        atomic.write(out, filled.content, private=True)
        notes += [*filled.notes, f"The parts of each total are in {folder.totals}."]
    pages.write_all(marks)

    held = [total for total in totals if total.total is None]
    count = filled.count if filled else len(totals) - len(held)
    print(f"Wrote {out}, with totals for {count:,} of {counted(len(totals), 'student')}.")
    for line in [_lateness(totals, policy), *notes, *unplaced]:
        print(line)
    if held:
        print("No total was written for:")
    for total in held:
        known_by = total.person.email or total.person.sid
        who = f"{total.person.name} ({known_by})" if known_by else total.person.name
        print(f"  {who}: {'; '.join(total.reasons)}")
    return not (held or unplaced)


def _lateness(totals: list[Total], policy: LatePolicy) -> str:
    if not policy.deadline:
        return "No deadline is set."
    late = [total for total in totals if total.submission and policy.lateness(total.submission)]
    return f"{counted(len(late), 'student')} handed in late."


def _policy(course: Course, cohort: Cohort) -> LatePolicy:
    policy = LatePolicy.of(course, cohort.assignment)
    if cohort.has_deadline and not policy.deadline:
        raise UserError(
            f"The regrade had a deadline, but no {FILE} here gives one. Run this in the course's "
            "folder or, if the deadline is gone, run `droidlab regrade` again."
        )
    return policy


def _standings(folder: Folder, given: Path | None) -> Path | None:
    if given and not given.exists():
        raise UserError(
            f"There are no standings at {given}. Write them with `droidlab leaderboard final`, "
            "or leave out --standings if there is no bonus."
        )
    if given and not given.is_dir():
        return given
    path = (given or folder.path) / "standings.csv"
    return path if given or path.exists() else None


def _check_destination(out: Path, folder: Folder, inputs: list[Path | None]) -> None:
    kept = [folder.marks, folder.mark_history, folder.grades, folder.record, *filter(None, inputs)]
    if out.is_dir() or out.resolve() in [path.resolve() for path in kept]:
        raise UserError(f"--out {out} would replace something that is needed. Name a new file.")
