"""grades.csv: the automatic marks, with a row for each person."""

from collections.abc import Iterator
from itertools import count

from droidlab.term.attention import notes_by_entry
from droidlab.term.folder import Folder, page_of
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import COLUMNS, Key, Marks
from droidlab.term.people import students_in
from droidlab.term.records import Cohort, total_points
from droidlab.term.store import digest
from droidlab_check import atomic
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.spreadsheet import Table, plain_number, read_number, write_csv

_COPIES = "grades-earlier-{}.csv"


def write_grades(folder: Folder, cohort: Cohort, policy: LatePolicy) -> None:
    header = ["name", "sid", "email", "score", "max_score", "status"]
    header += [question.name for question in cohort.automatic] + _written(cohort)
    header += ["submitted_at", "lateness", "flags", "submission", "feedback"]
    write_csv(folder.grades, header, _rows(cohort, policy))
    cohort.grades_digest = digest(folder.grades)


def read_grades(folder: Folder) -> Table:
    return Table(folder.grades, {"name", "submission"}.issubset, "name and submission")


def is_edited(folder: Folder, cohort: Cohort | None) -> bool:
    """Also true when there is no telling."""
    return folder.grades.exists() and not (cohort and cohort.grades_digest == digest(folder.grades))


def keep_edited(folder: Folder, cohort: Cohort | None) -> str:
    """Copy grades.csv aside, and list the marks typed into it. Returns what to tell staff."""
    copy = next(p for n in count(1) if not (p := folder.path / _COPIES.format(n)).exists())
    atomic.write(copy, folder.grades.read_bytes(), private=True)
    if typed := _typed_marks(folder, cohort) if cohort else []:
        write_csv(copy.with_suffix(".marks.csv"), COLUMNS, typed)
    return f"grades.csv may have been edited, so it is kept as {copy.name}."


def uncounted_marks(folder: Folder, cohort: Cohort, marks: Marks) -> dict[Key, str]:
    """Marks that were typed into a grades.csv and are not in marks.csv, and where they are now."""
    typed = _typed_marks(folder, cohort) if is_edited(folder, cohort) else []
    found = {(submission, question): folder.grades.name for submission, question, _, _ in typed}
    for path in sorted(folder.path.glob(_COPIES.format("*.marks"))):
        table = Table(path, set(COLUMNS).issubset, ", ".join(COLUMNS))
        found |= {(row[0], row[1]): path.name for row in table.rows}
    return {k: file for k, file in found.items() if k[0] in cohort.by_id and k not in marks.given}


def _typed_marks(folder: Folder, cohort: Cohort) -> list[tuple[str, str, float, str]]:
    """Numbers in a question's column that the regrade did not put there."""
    try:
        table = read_grades(folder)
        submission = table.column("submission")
    except UserError:
        return []
    typed = []
    for question in cohort.questions:
        for row in table.rows if question.name in table.header else []:
            cell, entry = row[table.header.index(question.name)], cohort.by_id.get(row[submission])
            number = read_number(cell)
            if not entry or number is None or cell == entry.answer(question.name).text.strip():
                continue
            if number != entry.outcome(question.name).score:
                reason = "" if question.by_staff else "Changed by staff."
                typed.append((entry.id, question.name, number, reason))
    return list(dict.fromkeys(typed))


def _written(cohort: Cohort) -> list[str]:
    return [question.name for question in cohort.for_staff if not question.name.endswith(".png")]


def _rows(cohort: Cohort, policy: LatePolicy) -> Iterator[list[object]]:
    notes, written = notes_by_entry(cohort), _written(cohort)
    for student in students_in(cohort.entries):
        person = student.person
        for entry in student.entries:
            status = "graded"
            if entry.faults:
                status = f"grader fault: {'; '.join(entry.faults)}"
            elif len(student.entries) > 1:
                status = f"in {len(student.entries)} submissions"
            yield [
                *(person.name, person.sid, person.email),
                plain_number(entry.score if status == "graded" else None),
                *(plain_number(total_points(cohort.automatic)), status),
                *(
                    plain_number(entry.outcome(question.name).score)
                    for question in cohort.automatic
                ),
                *(entry.answer(name).text for name in written),
                *(policy.time_text(entry), policy.lateness_text(entry)),
                *(" ".join(notes[entry.id]), entry.id, page_of(entry.id)),
            ]
