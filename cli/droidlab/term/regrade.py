"""`droidlab regrade`: from an export to a folder of grades, feedback and a report."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from droidlab.course import Course
from droidlab.term.attention import changes_between
from droidlab.term.batch import Batch
from droidlab.term.folder import Folder, page_of
from droidlab.term.grades_csv import back_up_if_edited, write_grades
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import editing, read_marks
from droidlab.term.pages import ClassPages
from droidlab.term.records import Cohort, CohortQuestion
from droidlab.term.report import needing_attention
from droidlab.term.similarity.collecting import collect
from droidlab.term.similarity.report import write_similar
from droidlab.term.stored_results import digest, read_result
from droidlab.workers import Worker, core_count, pinned_python, unpacked
from droidlab_autograder.zip_layout import read_manifest
from droidlab_check.errors import UserError
from droidlab_check.manifest import Manifest
from droidlab_leaderboard.classroom.export import open_export
from droidlab_leaderboard.classroom.text import clean, counted, some_of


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
    left_out: list[str] = []
    with (
        unpacked(autograder_zip) as source,
        open_export(export, left_out=left_out.append) as exported,
        _alone_in(folder),
    ):
        earlier = _earlier_run(folder, manifest)
        python = pinned_python(source) if pinned else None
        hidden = [autograder_zip, export, out, *compared_with]
        start_worker = partial(Worker, source, hidden, python)
        batch = Batch(folder, manifest, f"{digest(autograder_zip)} {pinned}", start_worker, afresh)
        cohort = Cohort(
            assignment=manifest.name,
            title=manifest.title,
            is_sample=manifest.sample,
            questions=_questions(manifest),
            submissions=batch.run(exported, jobs or core_count()),
            has_bonus=bool(manifest.ranked_file and any(manifest.bonus)),
            has_deadline=bool(policy.deadline),
        )
        if left_out:
            names = clean(some_of(left_out, 50))
            cohort.notes.append(f"Not graded, being no folder, archive or notebook: {names}.")
        kept = f" ({len(batch.kept):,} kept from an earlier run)" if batch.kept else ""
        print(f"Graded {counted(len(exported), 'submission')}{kept}.")
        try:
            paths = [each.path for each in exported]
            compared = collect(autograder_zip, cohort.submissions, paths, other_years, reference)
            pairs = write_similar(out, manifest, compared)
            print(f"{counted(pairs, 'similar pair')}, in {out / 'similar.html'}.")
        finally:  # The grades are written even if the search for copies fails.
            _replace_run(folder, earlier, cohort, policy)
    return cohort


def _questions(manifest: Manifest) -> list[CohortQuestion]:
    automatic = [CohortQuestion(name=name, points=most) for name, most in manifest.points.items()]
    by_staff = [CohortQuestion(by_staff=True, **asdict(mark)) for mark in manifest.staff_marks]
    return automatic + by_staff


@contextmanager
def _alone_in(folder: Folder) -> Iterator[None]:
    folder.make()
    try:
        held = FileLock(folder.path / ".regrade.lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another regrade is writing to {folder.path}. Wait for it.") from None
    with held:
        yield


def _earlier_run(folder: Folder, manifest: Manifest) -> Cohort | None:
    """The last regrade's record. One that is missing or damaged costs only the list of changes."""
    try:
        earlier = folder.read()
    except UserError:
        if folder.grades.exists() and _has_other_questions(folder, manifest):
            raise _another_assignment(folder, "another assignment", manifest) from None
        return None
    if earlier.assignment != manifest.name:
        raise _another_assignment(folder, earlier.assignment, manifest)
    read_marks(folder, earlier)  # If marks.csv is unreadable, say so before grading and not after.
    return earlier


def _has_other_questions(folder: Folder, manifest: Manifest) -> bool:
    """Whether the stored results have a question that this assignment lacks."""
    stored = filter(None, map(read_result, folder.path.glob("results/*.json")))
    tests = (test for _, results in stored for test in results["tests"])
    return any("max_score" in test and test["name"] not in manifest.points for test in tests)


def _another_assignment(folder: Folder, name: str, manifest: Manifest) -> UserError:
    return UserError(
        f"{folder.path} holds the grades of {name}. Give {manifest.name} another --out folder."
    )


def _replace_run(
    folder: Folder, earlier: Cohort | None, cohort: Cohort, policy: LatePolicy
) -> None:
    back_up_if_edited(folder, earlier)
    if earlier:
        cohort.changes = changes_between(earlier, cohort)
        print(f"{counted(len(cohort.changes), 'submission')} changed since the last run.")
        for gone in earlier.by_id.keys() - cohort.by_id.keys():
            (folder.path / page_of(gone)).unlink(missing_ok=True)
    with editing(folder, earlier or cohort) as marks_file:
        marks_file.note_answers()
        write_grades(folder, cohort, policy)
        folder.write(cohort)
        if not folder.marks.exists():
            marks_file.save({})
    pages, marks = ClassPages(folder, cohort, policy), read_marks(folder, cohort)
    pages.write_all(marks)
    for note in pages.class_notes(marks):
        print(note)
    if listed := needing_attention(cohort, marks):
        print(f"{counted(len(listed), 'submission')} for staff to look at, listed in the report.")
    print(f"See {folder.grades} and {folder.report}.")
