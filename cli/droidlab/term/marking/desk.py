"""What the marking pages do, apart from HTTP."""

import hashlib
import json
import re
import threading
import time
from collections import Counter
from dataclasses import dataclass

from droidlab.course import Course
from droidlab.term.folder import Folder
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import Mark, Marks, MarksFile, answer_digest, editing, parse_mark
from droidlab.term.opening import open_cohort
from droidlab.term.pages import ClassPages
from droidlab.term.records import Cohort, Entry, Question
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
class Typed:
    """A page's form."""

    submission: str
    question: str
    points: str
    comment: str
    version: str
    """Of the mark that the page last saw."""
    answer: str
    """The digest of the answer that it shows."""


def handle(entry: Entry) -> str:
    """Stands for a submission in an address, since its id may be its student's name."""
    return hashlib.sha256(entry.id.encode()).hexdigest()[:12]


def version(mark: Mark) -> str:
    return hashlib.sha256(repr(mark).encode()).hexdigest()[:16]


def without_names(text: str, entry: Entry) -> str:
    words = {entry.id, *(text for p in entry.people for text in (p.sid, p.email, p.name))}
    words |= {word for person in entry.people for word in re.findall(r"[^\W\d_]+", person.name)}
    known = sorted((re.escape(word) for word in words if len(word) > 2), key=len, reverse=True)
    # An address is left whole, or it would not open.
    pattern = rf"(?i)(https?://\S+)|(?<![^\W_])(?:{'|'.join(known)})(?![^\W_])"
    return re.sub(pattern, lambda found: found[1] or "[name]", text) if known else text


def reusable_comments(marks: Marks, question: Question) -> list[tuple[Mark, int]]:
    """In the order of first use, so that each keeps its key."""
    used = (mark for (_, name), mark in marks.given.items() if name == question.name)
    return list(Counter(mark for mark in used if mark.comment).items())


class Desk:
    """Reads the folder for each request, so regrades and spreadsheets can work beside it."""

    def __init__(self, folder: Folder, course: Course) -> None:
        self._folder, self._course = folder, course
        self._loaded: tuple[int, ClassPages] | None = None
        self._open: dict[str, tuple[str, str, float]] = {}
        self._turn = threading.Lock()

    @property
    def pages(self) -> ClassPages:
        record = self._folder.record
        stamp = record.stat().st_mtime_ns if record.exists() else 0
        if not self._loaded or self._loaded[0] != stamp:
            cohort = open_cohort(self._folder)
            policy = LatePolicy.of(self._course, cohort.assignment)
            self._loaded = stamp, ClassPages(self._folder, cohort, policy)
        return self._loaded[1]

    @property
    def cohort(self) -> Cohort:
        return self.pages.cohort

    def marks(self) -> Marks:
        return MarksFile(self._folder, self.cohort).marks

    def question(self, name: str) -> Question:
        for question in self.cohort.questions:
            if question.name == name:
                return question
        raise UserError(f"There is no question {name}.")

    def entry(self, wanted: str) -> Entry:
        for entry in self.cohort.entries:
            if handle(entry) == wanted:
                return entry
        raise UserError("That submission is no longer in the class.")

    def in_order(self, marker: Marker) -> list[Entry]:
        """A place in the alphabet would give a hidden name away."""
        return (
            sorted(self.cohort.entries, key=handle) if marker.hides_names else self.cohort.entries
        )

    def code(self, entry: Entry, question: Question) -> str:
        by_question = json.loads(self._folder.kept(entry.code)) if entry.code else {}
        return by_question.get(question.name, "")

    def hold(self, marker: Marker, entry: Entry, question: Question) -> None:
        self._open[marker.id] = entry.id, question.name, time.monotonic() + HOLD_SECONDS

    def held_by_others(self, marker: Marker, question: Question) -> set[str]:
        return {
            submission
            for who, (submission, name, until) in list(self._open.items())
            if who != marker.id and name == question.name and until > time.monotonic()
        }

    def next_due(self, marker: Marker, question: Question, after: str) -> Entry | None:
        """The next answer that needs a mark, and that nobody else has open."""
        entries, marks = self.in_order(marker), self.marks()
        start = next((n for n, entry in enumerate(entries, 1) if handle(entry) == after), 0)
        with self._turn:
            taken = self.held_by_others(marker, question)
            for entry in entries[start:] + entries[:start]:
                if marks.is_due(entry, question) and entry.id not in taken:
                    self.hold(marker, entry, question)
                    return entry
        return None

    def save(self, typed: Typed) -> Mark:
        entry, question = self.entry(typed.submission), self.question(typed.question)
        mark = parse_mark(question, typed.points, typed.comment)
        if typed.answer != answer_digest(entry, question):
            raise UserError("A regrade has changed this answer. Reload the page to see it.")
        with editing(self._folder, self.cohort) as file:
            present = file.marks.of(entry, question)
            if typed.version != version(present) and mark != present:
                raise Conflict(present)
            file.save({(entry.id, question.name): mark})
            self.pages.write_feedback(entry, file.marks)
        return mark

    def unmarked_blanks(self, question: Question, marks: Marks) -> list[Entry]:
        """Not those whose answer may only have been lost, to a fault or to a broken upload."""
        return [
            entry
            for entry in self.cohort.entries
            if question.by_staff
            and entry.answer(question.name).is_blank
            and marks.is_due(entry, question)
            and marks.of(entry, question) == Mark()
            and not (entry.faults or entry.notes)
        ]

    def give_blanks_zero(self, question: Question) -> None:
        with editing(self._folder, self.cohort) as file:
            blank = self.unmarked_blanks(question, file.marks)
            file.save({(entry.id, question.name): Mark(0.0) for entry in blank})
            for entry in blank:
                self.pages.write_feedback(entry, file.marks)
