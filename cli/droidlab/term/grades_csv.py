"""grades.csv: the automatic marks, with a row for each person. droidlab never reads it back."""

from collections.abc import Iterator
from itertools import count

from droidlab.term.attention import notes_by_submission
from droidlab.term.folder import Folder, page_of
from droidlab.term.lateness import LatePolicy
from droidlab.term.records import Cohort, total_points
from droidlab.term.stored_results import digest
from droidlab_check import atomic
from droidlab_check.questions import names_a_plot
from droidlab_leaderboard.classroom.spreadsheet import plain_number, write_csv

_BACKUP = "grades-earlier-{}.csv"


def write_grades(folder: Folder, cohort: Cohort, policy: LatePolicy) -> None:
    header = ["name", "sid", "email", "score", "max_score", "status"]
    header += [question.name for question in cohort.automatic] + _written(cohort)
    header += ["submitted_at", "lateness", "flags", "submission", "feedback"]
    write_csv(folder.grades, header, _rows(cohort, policy))
    cohort.grades_digest = digest(folder.grades)


def back_up_if_edited(folder: Folder, cohort: Cohort | None) -> None:
    """Copy grades.csv aside, unless it is known to be as the last regrade wrote it."""
    if _may_be_edited(folder, cohort):
        names = (folder.path / _BACKUP.format(number) for number in count(1))
        backup = next(path for path in names if not path.exists())
        atomic.write(backup, folder.grades.read_bytes(), private=True)


def edit_warnings(folder: Folder, cohort: Cohort) -> list[str]:
    """A warning for each file that may hold typed marks. Every command repeats them."""
    warnings = [
        f"{path.name} may hold marks that were typed into an earlier grades.csv. They do not "
        "count: enter them in marks.csv, and then delete that file."
        for path in sorted(folder.path.glob(_BACKUP.format("*")))
    ]
    if _may_be_edited(folder, cohort):
        warnings.append(
            "grades.csv has been edited. Nothing typed into it counts: marks go in marks.csv."
        )
    return warnings


def _may_be_edited(folder: Folder, cohort: Cohort | None) -> bool:
    return folder.grades.exists() and not (cohort and cohort.grades_digest == digest(folder.grades))


def _written(cohort: Cohort) -> list[str]:
    return [question.name for question in cohort.for_staff if not names_a_plot(question.name)]


def _rows(cohort: Cohort, policy: LatePolicy) -> Iterator[list[object]]:
    notes, written = notes_by_submission(cohort), _written(cohort)
    max_score = plain_number(total_points(cohort.automatic))
    for person, own in cohort.students:
        for submission in own:
            score, status = plain_number(submission.score), "graded"
            if submission.faults:
                score, status = None, f"grader fault: {'; '.join(submission.faults)}"
            elif len(own) > 1:
                score, status = None, f"in {len(own)} submissions"
            row: list[object] = [person.name, person.sid, person.email, score, max_score, status]
            row += [plain_number(submission.outcome(q.name).score) for q in cohort.automatic]
            answers = map(submission.answer, written)
            row += [each.text or ("(in the notebook)" if each.cells else "") for each in answers]
            row += [policy.time_text(submission), policy.lateness_text(submission)]
            row += [" ".join(notes[submission.id]), submission.id, page_of(submission.id)]
            yield row
