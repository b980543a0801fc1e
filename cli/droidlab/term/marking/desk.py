"""What the marking pages do, apart from HTTP."""

import hashlib
import json
import re
import time
import unicodedata
from collections import Counter
from dataclasses import dataclass

from droidlab.course import Course
from droidlab.term.folder import Folder
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import Mark, Marks, answer_digest, editing, parse_mark, read_marks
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
class Marker:
    """One browser."""

    id: str
    hides_names: bool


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


def without_names(text: str, submission: GradedSubmission) -> str:
    telling = {submission.id}
    for person in submission.people:
        name = unicodedata.normalize("NFC", person.name)
        telling |= {person.sid, person.email, name, *re.findall(r"[^\W\d_]+", name)}
    escaped = sorted((re.escape(word) for word in telling if len(word) > 2), key=len, reverse=True)
    if not escaped:
        return text
    # An address is left whole, or it would not open.
    pattern = rf"(?i)(https?://\S+)|(?<![^\W_])(?:{'|'.join(escaped)})(?![^\W_])"
    return re.sub(pattern, lambda found: found[1] or "[name]", unicodedata.normalize("NFC", text))


def reusable_comments(marks: Marks, question: CohortQuestion) -> list[tuple[Mark, int]]:
    """The commented marks and how often each was given, in the order of the file."""
    used = (mark for (_, name), mark in marks.given.items() if name == question.name)
    return list(Counter(mark for mark in used if mark.comment).items())


class Desk:
    """The marking in progress. It reads the folder for each request, to see others' changes."""

    def __init__(self, folder: Folder, course: Course) -> None:
        self._folder, self._course = folder, course
        self._loaded: tuple[int, ClassPages] | None = None
        self._open: dict[str, tuple[str, str, float]] = {}
        """For each marker: the submission and question that they have open, and until when."""

    @property
    def pages(self) -> ClassPages:
        record = self._folder.record
        stamp = record.stat().st_mtime_ns if record.exists() else 0
        if not self._loaded or self._loaded[0] != stamp:
            cohort = self._folder.read()
            policy = LatePolicy.of(self._course, cohort.assignment)
            self._loaded = stamp, ClassPages(self._folder, cohort, policy)
        return self._loaded[1]

    @property
    def cohort(self) -> Cohort:
        return self.pages.cohort

    def marks(self) -> Marks:
        return read_marks(self._folder, self.cohort)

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

    def in_order(self, marker: Marker) -> list[GradedSubmission]:
        """The class, shuffled while names are hidden, since the alphabet would give them away."""
        submissions = self.cohort.submissions
        return sorted(submissions, key=handle) if marker.hides_names else submissions

    def code(self, submission: GradedSubmission, question: CohortQuestion) -> str:
        if not submission.code:
            return ""
        by_question: dict[str, str] = json.loads(self._folder.kept(submission.code))
        return by_question.get(question.name, "")

    def hold(self, marker: Marker, submission: GradedSubmission, question: CohortQuestion) -> None:
        self._open[marker.id] = submission.id, question.name, time.monotonic() + HOLD_SECONDS

    def held_by_others(self, marker: Marker, question: CohortQuestion) -> set[str]:
        return {
            submission_id
            for who, (submission_id, name, until) in self._open.items()
            if who != marker.id and name == question.name and until > time.monotonic()
        }

    def next_due(
        self, marker: Marker, question: CohortQuestion, after: str
    ) -> GradedSubmission | None:
        """The next answer that needs a mark, and that nobody else has open."""
        submissions, marks = self.in_order(marker), self.marks()
        start = next((n for n, each in enumerate(submissions, 1) if handle(each) == after), 0)
        taken = self.held_by_others(marker, question)
        for submission in submissions[start:] + submissions[:start]:
            if marks.is_due(submission, question) and submission.id not in taken:
                self.hold(marker, submission, question)
                return submission
        return None

    def save(self, typed: MarkForm) -> Mark:
        submission, question = self.submission(typed.submission), self.question(typed.question)
        mark = parse_mark(question, typed.points, typed.comment)
        if typed.answer != answer_digest(submission, question):
            raise UserError("A regrade has changed this answer. Reload the page to see it.")
        with editing(self._folder, self.cohort) as file:
            present = file.marks.of(submission, question)
            if typed.version != version(present) and mark != present:
                raise Conflict(present)
            file.save({(submission.id, question.name): mark})
            self.pages.write_feedback(submission, file.marks)
        return mark

    def unmarked_blanks(self, question: CohortQuestion, marks: Marks) -> list[GradedSubmission]:
        """Blank answers with no mark, except any that a fault or a broken upload may have lost."""
        return [
            submission
            for submission in self.cohort.submissions
            if question.by_staff
            and submission.answer(question.name).is_blank
            and marks.is_due(submission, question)
            and marks.of(submission, question) == Mark()
            and not (submission.faults or submission.notes)
        ]

    def give_blanks_zero(self, question: CohortQuestion) -> None:
        with editing(self._folder, self.cohort) as file:
            blank = self.unmarked_blanks(question, file.marks)
            file.save({(submission.id, question.name): Mark(0.0) for submission in blank})
            for submission in blank:
                self.pages.write_feedback(submission, file.marks)
