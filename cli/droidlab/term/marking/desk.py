"""What the marking pages do, apart from HTTP."""

import hashlib
import secrets
import threading
import time
from collections import Counter
from dataclasses import dataclass

from droidlab.term.folder import Folder
from droidlab.term.inputs import Inputs
from droidlab.term.ledger import Ledger
from droidlab.term.marks import Key, Mark, Marks, answer_digest, parse_mark
from droidlab.term.marks_file import MarkStore
from droidlab.term.pages import ClassPages
from droidlab.term.records import Cohort, CohortQuestion, GradedSubmission
from droidlab_check.errors import UserError

HOLD_SECONDS = 300
"""How long an answer that one marker has open is passed over for the others."""


class Conflict(UserError):
    """Someone else changed the mark after the page was loaded."""

    def __init__(self, theirs: Mark) -> None:
        points = "no points" if theirs.points is None else f"{theirs.points:g}"
        comment = f" ({theirs.comment})" if theirs.comment else ""
        super().__init__(f"Someone else has just given this {points}{comment}.")
        self.theirs = theirs


@dataclass(frozen=True)
class MarkForm:
    """What a marking page sends to save a mark."""

    submission: str
    question: str
    points: str
    comment: str
    version: str
    """The version of the mark that the page last saw."""
    answer: str
    """The digest of the answer that it shows."""


def handle(submission: GradedSubmission) -> str:
    """The submission's name in a web address. Its id would not do, as that may name a student."""
    return hashlib.sha256(submission.id.encode()).hexdigest()[:12]


def version(mark: Mark) -> str:
    return hashlib.sha256(repr(mark).encode()).hexdigest()[:16]


def reusable_comments(marks: Marks, question: CohortQuestion) -> list[tuple[int, Mark, int]]:
    """The commented marks in use, each with its number and its count. A number never changes."""
    counts = Counter(mark for (_, name), mark in marks.given.items() if name == question.name)
    numbered = enumerate(marks.comments.get(question.name, []), start=1)
    return [(number, mark, counts[mark]) for number, mark in numbered if counts[mark]]


@dataclass(frozen=True)
class _Loaded:
    """The class as of one regrade."""

    stamp: int
    pages: ClassPages
    store: MarkStore


class Desk:
    """The marking in progress. It reads the folder for each request, to see others' changes."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self._loaded: _Loaded | None = None
        self._holds: dict[str, tuple[Key, float]] = {}
        """For each page that is open: its answer, and until when it is held."""
        self._publishing = threading.Lock()
        inputs = Inputs.of(folder)
        inputs.adopt_course(folder, self.cohort.assignment)
        inputs.save(folder)

    @property
    def pages(self) -> ClassPages:
        return self._current().pages

    @property
    def cohort(self) -> Cohort:
        return self.pages.cohort

    def marks(self) -> Marks:
        return self._current().store.read()

    def _current(self) -> _Loaded:
        record = self.folder.record
        stamp = record.stat().st_mtime_ns if record.exists() else 0
        if not self._loaded or self._loaded.stamp != stamp:
            given = self.folder, self.folder.read()
            self._loaded = _Loaded(stamp, ClassPages(*given), MarkStore(*given))
        return self._loaded

    def publish(self) -> list[str]:
        """Bring the feedback pages and the report up to date. Returns the notes for staff."""
        with self._publishing:
            loaded = self._current()
            loaded.pages.write_all(ledger := Ledger(loaded.store, Inputs.of(self.folder)))
        return ledger.notes

    def publish_or_say_why(self) -> None:
        try:
            self.publish()
        except UserError as error:
            print(f"Marks are saved, but the pages are out of date: {error}", flush=True)

    def question(self, name: str) -> CohortQuestion:
        for question in self.cohort.questions:
            if question.name == name:
                return question
        raise UserError(f"There is no question {name}.")

    def submission(self, wanted: str) -> GradedSubmission:
        for submission in self.cohort.submissions:
            if handle(submission) == wanted:
                return submission
        raise UserError("That submission is no longer in the class.")

    def in_order(self, hides_names: bool) -> list[GradedSubmission]:
        """The class, shuffled while names are hidden, since the alphabet would give them away."""
        submissions = self.cohort.submissions
        return sorted(submissions, key=handle) if hides_names else submissions

    def hold(self, submission: GradedSubmission, question: CohortQuestion, page: str = "") -> str:
        """Note that a page has this answer open. Returns the page's id, which may be new."""
        page = page or secrets.token_hex(4)
        self._holds[page] = (submission.id, question.name), time.monotonic() + HOLD_SECONDS
        return page

    def release(self, page: str) -> None:
        self._holds.pop(page, None)

    def held(self, question: CohortQuestion, except_by: str = "") -> set[str]:
        """The submissions whose answer to it is open."""
        return {
            submission_id
            for page, ((submission_id, name), until) in self._holds.items()
            if page != except_by and name == question.name and until > time.monotonic()
        }

    def next_due(
        self, question: CohortQuestion, after: str, hides_names: bool
    ) -> GradedSubmission | None:
        """The next answer that needs a mark, and that nobody has open."""
        submissions, marks, taken = self.in_order(hides_names), self.marks(), self.held(question)
        start = next((n for n, each in enumerate(submissions, 1) if handle(each) == after), 0)
        for submission in submissions[start:] + submissions[:start]:
            if marks.is_due(submission, question) and submission.id not in taken:
                return submission
        return None

    def save(self, typed: MarkForm) -> Mark:
        submission, question = self.submission(typed.submission), self.question(typed.question)
        mark = parse_mark(question, typed.points, typed.comment)
        if typed.answer != answer_digest(submission, question):
            raise UserError("A regrade has changed this answer. Reload the page to see it.")
        with self._current().store.editing() as file:
            present = file.marks.of(submission, question)
            if typed.version != version(present) and mark != present:
                raise Conflict(present)
            file.save({(submission.id, question.name): mark}, "browser")
        return mark

    def unmarked_blanks(self, question: CohortQuestion, marks: Marks) -> list[GradedSubmission]:
        """Blank answers with no mark, except any that a fault or a broken upload may have lost."""
        return [
            submission
            for submission in self.cohort.submissions
            if submission.answer(question.name).is_blank
            and marks.is_due(submission, question)
            and marks.of(submission, question) == Mark()
            and not (submission.faults or submission.notes)
        ]

    def give_blanks_zero(self, question: CohortQuestion) -> None:
        with self._current().store.editing() as file:
            blank = self.unmarked_blanks(question, file.marks)
            file.save(
                {(submission.id, question.name): Mark(0.0) for submission in blank}, "browser"
            )
