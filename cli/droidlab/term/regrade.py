"""`droidlab regrade`: from an export to a folder of grades, feedback and a report."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from droidlab.course import Course
from droidlab.term.attention import changes_between
from droidlab.term.batch import Batch
from droidlab.term.folder import Folder, page_of
from droidlab.term.grades_csv import is_edited, keep_edited, write_grades
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import MarksFile, editing
from droidlab.term.opening import open_cohort
from droidlab.term.pages import ClassPages
from droidlab.term.records import Cohort, Question
from droidlab.term.report import needing_attention
from droidlab.term.similarity.report import write_similar
from droidlab.term.store import digest, read_result
from droidlab.term.text import clean, counted, some_of
from droidlab.workers import Worker, core_count, pinned_python, unpacked
from droidlab_autograder.archive import read_manifest
from droidlab_check.errors import UserError
from droidlab_check.manifest import Manifest
from droidlab_leaderboard.classroom.export import ExportedSubmission, open_export


def regrade(
    autograder_zip: Path,
    export: Path,
    out: Path,
    course: Course,
    jobs: int | None,
    pinned: bool,
    other_years: Sequence[Path] = (),
    reference: Path | None = None,
    afresh: bool = False,
) -> Cohort:
    if jobs is not None and jobs < 1:
        raise UserError("--jobs must be at least 1.")
    if out.resolve().is_relative_to(export.resolve()):
        raise UserError("Choose an --out folder outside the submissions, or it would become one.")
    compared_with = [*other_years, *filter(None, [reference])]
    if missing := [path for path in compared_with if not path.exists()]:
        raise UserError(f"There is nothing at {missing[0]} to compare the class with.")
    manifest, folder = read_manifest(autograder_zip), Folder(out)
    policy = LatePolicy.of(course, manifest.name)
    questions, grader = _questions(manifest), f"{digest(autograder_zip)} {pinned}"
    jobs = jobs or core_count()
    left_out: list[str] = []
    with (
        unpacked(autograder_zip) as source,
        open_export(export, left_out=left_out.append) as submissions,
        _alone_in(folder),
    ):
        earlier = _earlier_run(folder, manifest)
        python = pinned_python(source) if pinned else None
        hidden = [autograder_zip, export, out, *compared_with]
        start_worker = partial(Worker, source, hidden, python)
        if not manifest.daily_attempts:
            submissions = [replace(submission, attempts=[]) for submission in submissions]
        batch = Batch(folder, questions, grader, start_worker, afresh)
        cohort = Cohort(
            assignment=manifest.name,
            title=manifest.title,
            is_sample=manifest.sample,
            questions=questions,
            entries=batch.run(submissions, jobs),
            has_bonus=bool(manifest.ranked_file and any(manifest.bonus)),
            has_deadline=bool(policy.deadline),
        )
        if left_out:
            names = some_of([clean(name) for name in left_out], 50)
            cohort.notes.append(f"Not graded, being no folder, archive or notebook: {names}.")
        kept = f" ({len(batch.kept):,} kept from an earlier run)" if batch.kept else ""
        print(f"Graded {counted(len(submissions), 'submission')}{kept}.")
        try:
            results_of, others = partial(_stored_results, folder), (other_years, reference)
            pairs = write_similar(out, autograder_zip, submissions, results_of, *others, jobs)
            print(f"{counted(pairs, 'similar pair')}, in {out / 'similar.html'}.")
        finally:  # The grades do not depend on it.
            _replace_run(folder, earlier, cohort, policy)
    return cohort


def _stored_results(folder: Folder, submission: ExportedSubmission) -> dict[str, Any]:
    stored = read_result(folder.result_of(clean(submission.id)))
    return stored[1] if stored else {}


def _questions(manifest: Manifest) -> list[Question]:
    automatic = [Question(name=name, points=most) for name, most in manifest.points.items()]
    return automatic + [Question(by_staff=True, **vars(mark)) for mark in manifest.staff_marks]


@contextmanager
def _alone_in(folder: Folder) -> Iterator[None]:
    folder.make()
    with ExitStack() as held:
        try:
            held.enter_context(FileLock(folder.path / ".regrade.lock", timeout=0))
        except Timeout:
            raise UserError(f"Another regrade is writing to {folder.path}. Wait for it.") from None
        yield


def _earlier_run(folder: Folder, manifest: Manifest) -> Cohort | None:
    """A record that cannot be read costs only the list of changes."""
    earlier = None
    with suppress(UserError):
        earlier = open_cohort(folder)
    if earlier is None:
        return None
    if earlier.assignment not in ("", manifest.name) or not (
        earlier.assignment or {q.name for q in earlier.automatic} <= manifest.points.keys()
    ):
        raise UserError(
            f"{folder.path} holds the grades of {earlier.assignment or earlier.title}. Give "
            f"{manifest.name} another --out folder."
        )
    MarksFile(folder, earlier)  # If it is unreadable, say so before grading and not after.
    return earlier


def _replace_run(
    folder: Folder, earlier: Cohort | None, cohort: Cohort, policy: LatePolicy
) -> None:
    if is_edited(folder, earlier):
        cohort.notes.append(keep_edited(folder, earlier))
    if earlier:
        cohort.changes = changes_between(earlier, cohort)
        print(f"{counted(len(cohort.changes), 'submission')} changed since the last run.")
    with editing(folder, earlier or cohort) as marks_file:
        marks_file.note_answers()
        write_grades(folder, cohort, policy)
        folder.write(cohort)
        if not folder.marks.exists():
            marks_file.save({})
    for gone in earlier.by_id.keys() - cohort.by_id.keys() if earlier else []:
        (folder.path / page_of(gone)).unlink(missing_ok=True)
    pages = ClassPages(folder, cohort, policy)
    marks = MarksFile(folder, cohort).marks
    pages.write_all(marks)
    for note in pages.class_notes(marks):
        print(note)
    if listed := needing_attention(cohort, marks):
        print(f"{counted(len(listed), 'submission')} for staff to look at, listed in the report.")
    print(f"See {folder.grades} and {folder.report}.")
