"""`droidlab regrade`: from an export to a folder of grades, feedback and a report."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from droidlab.term.attention import changes_between
from droidlab.term.batch import Batch
from droidlab.term.carrying_marks import carried_marks
from droidlab.term.folder import Folder, page_of
from droidlab.term.grades_csv import back_up_if_edited, write_grades
from droidlab.term.inputs import Inputs
from droidlab.term.lateness import LatePolicy
from droidlab.term.ledger import Ledger
from droidlab.term.marks_file import MarksFile, MarkStore
from droidlab.term.pages import ClassPages
from droidlab.term.records import Cohort, CohortQuestion
from droidlab.term.report import needing_attention
from droidlab.term.similarity.collecting import collect
from droidlab.term.similarity.report import LIKELY_COPY, write_similar
from droidlab.term.stored_results import digest, read_result
from droidlab.term.uploads import UploadKeeper
from droidlab.workers import Worker, core_count, pinned_python, unpacked
from droidlab_autograder.zip_layout import SKELETON, read_manifest
from droidlab_check.errors import UserError
from droidlab_check.manifest import Manifest
from droidlab_leaderboard.classroom.export import open_export
from droidlab_leaderboard.classroom.export_folders import ExportedSubmission
from droidlab_leaderboard.classroom.export_systems import Reading
from droidlab_leaderboard.classroom.text import clean, counted, some_of


@dataclass(frozen=True)
class Options:
    jobs: int | None = None
    pinned: bool = False
    afresh: bool = False
    other_years: Sequence[Path] = ()
    reference: Path | None = None
    class_list: Path | None = None
    assignment: str | None = None
    """Its name in nbgrader."""

    @property
    def compared_with(self) -> list[Path]:
        return [*self.other_years, *filter(None, [self.reference])]


def regrade(autograder_zip: Path, export: Path, out: Path, options: Options) -> Cohort:
    _check(export, out, options)
    manifest, folder = read_manifest(autograder_zip), Folder(out)
    inputs = Inputs.of(folder)
    if inputs.needs_class_list and not options.class_list:
        raise UserError(
            f"The names and times in {out} come from a class list. Give --class-list again."
        )
    inputs.needs_class_list = bool(options.class_list)
    left_out: list[str] = []
    with unpacked(autograder_zip) as source, _alone_in(folder), ExitStack() as stack:
        earlier = _earlier_run(folder, manifest)
        inputs.adopt_course(folder, manifest.name)
        course = inputs.course(folder)
        policy = LatePolicy.of(course, manifest.name)
        zone = policy.zone if course.zone_of(manifest.name) else None
        reading = Reading(options.assignment or manifest.name, zone, options.class_list)
        exported = stack.enter_context(open_export(export, (), left_out.append, reading))
        blank = (source / SKELETON).read_bytes() if (source / SKELETON).exists() else b""
        python = pinned_python(source) if options.pinned else None
        hidden = [autograder_zip, export, out, *options.compared_with]
        batch = Batch(
            folder,
            manifest,
            UploadKeeper(folder, manifest, blank),
            f"{digest(autograder_zip)} {options.pinned}",
            partial(Worker, source, hidden, python),
            options.afresh,
        )
        cohort = Cohort(
            assignment=manifest.name,
            title=manifest.title,
            is_sample=manifest.sample,
            questions=_questions(manifest),
            submissions=batch.run(exported, options.jobs or core_count()),
            has_bonus=bool(manifest.ranked_file and any(manifest.bonus)),
            has_deadline=bool(policy.deadline),
            blank_notebook=folder.keep(blank, "bin") if blank else "",
        )
        if left_out:
            names = clean(some_of(left_out, 50, "; "))
            cohort.notes.append(f"Not graded, being no submission to this assignment: {names}.")
        kept = f" ({len(batch.kept):,} kept from an earlier run)" if batch.kept else ""
        print(f"Graded {counted(len(exported), 'submission')}{kept}.")
        try:
            _find_copies(autograder_zip, manifest, exported, cohort, out, options)
        finally:  # The grades are written even if the search for copies fails.
            _replace_run(folder, earlier, cohort, policy)
            inputs.save(folder)
            _write_pages(folder, cohort, inputs)
    return cohort


def _check(export: Path, out: Path, options: Options) -> None:
    if options.jobs is not None and options.jobs < 1:
        raise UserError("--jobs must be at least 1.")
    if not export.exists():
        raise UserError(f"There is no export at {export}.")
    if out.resolve().is_relative_to(export.resolve()):
        raise UserError("Choose an --out folder outside the submissions, or it would become one.")
    if missing := [path for path in options.compared_with if not path.exists()]:
        raise UserError(f"There is nothing at {missing[0]} to compare the class with.")


def _find_copies(
    autograder_zip: Path,
    manifest: Manifest,
    exported: list[ExportedSubmission],
    cohort: Cohort,
    out: Path,
    options: Options,
) -> None:
    paths = [each.path for each in exported]
    compared = collect(
        autograder_zip, cohort.submissions, paths, options.other_years, options.reference
    )
    pairs = write_similar(out, manifest, compared)
    cohort.likely_copies = [(a, b, score) for a, b, score in pairs if score >= LIKELY_COPY]
    print(f"{counted(len(pairs), 'similar pair')}, in {out / 'similar.html'}.")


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
    MarkStore(folder, earlier).read()  # If marks.csv is unreadable, say so before grading.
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
    with MarkStore(folder, earlier or cohort).editing() as before:
        carried = carried_marks(before.marks, earlier, cohort) if earlier else {}
        write_grades(folder, cohort, policy)
        if carried:
            MarksFile(folder, cohort).save(carried, "regrade")
        folder.write(cohort)


def _write_pages(folder: Folder, cohort: Cohort, inputs: Inputs) -> None:
    ledger = Ledger(MarkStore(folder, cohort), inputs)
    ClassPages(folder, cohort).write_all(ledger)
    for note in ledger.notes:
        print(note)
    if listed := needing_attention(cohort, ledger.marks):
        print(f"{counted(len(listed), 'submission')} for staff to look at, listed in the report.")
    print(f"See {folder.grades} and {folder.report}.")
