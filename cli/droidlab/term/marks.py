"""marks.csv: the marks that staff give, in the marking pages or in a spreadsheet.

marks.log has a line for each mark ever saved, with a digest of the answer that it was given for.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from filelock import FileLock

from droidlab.term.folder import Folder
from droidlab.term.records import Cohort, Entry, Question
from droidlab.term.text import clean
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.spreadsheet import (
    Row,
    Table,
    plain_number,
    read_number,
    write_csv,
)

COLUMNS = ("submission", "question", "points", "comment")
MAX_COMMENT_CHARACTERS = 5000

Key = tuple[str, str]
"""A submission's id and a question's name."""


@dataclass(frozen=True)
class Mark:
    points: float | None = None
    comment: str = ""


def parse_mark(question: Question, points: str, comment: str) -> Mark:
    points, comment = points.strip(), clean(comment).strip()
    number = read_number(points)
    if points and (number is None or not 0 <= number <= question.points):
        raise UserError(f"{question.name} takes 0 to {question.points:g} points, not {points!r}.")
    if points and not comment and not question.by_staff:
        raise UserError(f"Overriding {question.name} needs a reason, as the comment.")
    if len(comment) > MAX_COMMENT_CHARACTERS:
        raise UserError(f"A comment may have {MAX_COMMENT_CHARACTERS:,} characters.")
    return Mark(number, comment)


def answer_digest(entry: Entry, question: Question) -> str:
    """Of all that a mark rests on. For an override, that is the upload and the grader's score."""
    answer = entry.answer(question.name)
    marked = (
        [answer.text, answer.picture]
        if question.by_staff
        else [entry.files_digest, entry.outcome(question.name).score]
    )
    return hashlib.sha256(json.dumps([*marked, question.points]).encode()).hexdigest()[:16]


@dataclass
class Marks:
    given: dict[Key, Mark] = field(default_factory=dict)
    outdated: set[Key] = field(default_factory=set)
    """Given for an answer that has since changed."""
    refused: list[str] = field(default_factory=list)
    """What is wrong with each bad row."""
    unused: list[str] = field(default_factory=list)
    """Rows for submissions that were in an earlier export."""

    def of(self, entry: Entry, question: Question) -> Mark:
        return self.given.get((entry.id, question.name), Mark())

    def is_outdated(self, entry: Entry, question: Question) -> bool:
        return (entry.id, question.name) in self.outdated

    def points(self, entry: Entry, question: Question) -> float | None:
        """None unless it can be counted."""
        return None if self.is_outdated(entry, question) else self.of(entry, question).points

    def score(self, entry: Entry, question: Question) -> float | None:
        """Staff's points where there are some, and otherwise the grader's."""
        points = self.points(entry, question)
        return entry.outcome(question.name).score if points is None else points

    def due(self, cohort: Cohort, question: Question) -> list[Entry]:
        return [entry for entry in cohort.entries if self.is_due(entry, question)]

    def is_due(self, entry: Entry, question: Question) -> bool:
        """Whether someone has yet to mark it."""
        if question.by_staff:
            return self.points(entry, question) is None and question.points > 0
        unscored = entry.outcome(question.name).score is None
        return self.points(entry, question) is None and (
            unscored or self.is_outdated(entry, question)
        )

    def automatic_total(self, entry: Entry, questions: list[Question]) -> float | None:
        """With the overrides. None while a fault of the grader's or an outdated one stands."""
        scores = [entry.outcome(question.name).score for question in questions]
        if any(self.is_due(entry, q) for q in questions) or (entry.faults and None not in scores):
            return None
        overrides = zip((self.points(entry, q) for q in questions), scores, strict=True)
        gained = sum(points - (score or 0) for points, score in overrides if points is not None)
        return round(entry.score + gained, 2)

    def staff_total(self, entry: Entry, questions: list[Question]) -> float | None:
        if any(self.is_due(entry, question) for question in questions):
            return None
        return round(sum(self.points(entry, question) or 0 for question in questions), 2)


class MarksFile:
    """marks.csv as it is now. To change it, open it with `editing`."""

    def __init__(self, folder: Folder, cohort: Cohort) -> None:
        self._folder, self._cohort = folder, cohort
        self._questions = {question.name.casefold(): question for question in cohort.questions}
        self._alike: dict[str, list[str]] = {}
        for entry in cohort.entries:
            self._alike.setdefault(_loosely(entry.id), []).append(entry.id)
        self._given_for = dict(self._history())
        self._header: tuple[str, ...] = COLUMNS
        self._columns = list(range(len(COLUMNS)))
        self._rows: list[tuple[Key | None, list[object]]] = []
        self.marks = Marks()
        if folder.marks.exists() and folder.marks.stat().st_size:
            self._read(Table(folder.marks, set(COLUMNS).issubset, ", ".join(COLUMNS)))

    def save(self, changes: dict[Key, Mark]) -> None:
        """Other rows and columns stay, even bad ones."""
        self._log(changes)
        rows, pending = [], dict(changes)
        for key, cells in self._rows:
            if key and key in pending:
                rows.append(self._filled(cells, key, pending.pop(key)))
            elif key not in changes:
                rows.append(cells)
        rows += [self._filled([], key, mark) for key, mark in pending.items()]
        write_csv(self._folder.marks, self._header, rows)
        self.marks.given |= changes
        self.marks.outdated -= changes.keys()

    def note_answers(self) -> None:
        """Record which answers the marks from a spreadsheet are for, before a regrade."""
        given = self.marks.given.items()
        self._log({key: mark for key, mark in given if (key, mark) not in self._given_for})

    def _read(self, table: Table) -> None:
        self._header = table.header
        self._columns = [table.column(name) or 0 for name in COLUMNS]
        lines: dict[Key, int] = {}
        for row in table.rows:
            key = self._key(row)
            cells: list[object] = list(row.cells)
            if (number := read_number(row[self._columns[2]])) is not None and number < 0:
                cells[self._columns[2]] = plain_number(number)  # Text would gain an apostrophe.
            self._rows.append((key, cells))
            try:
                table.check_width(row)
                self._take(table, row, key, lines)
            except UserError as error:
                self.marks.refused.append(clean(str(error)))
        for key, mark in self.marks.given.items():
            now = self._digest(key)
            if mark.points is not None and self._given_for.get((key, mark), now) != now:
                self.marks.outdated.add(key)

    def _key(self, row: Row) -> Key | None:
        typed, name = (row[column] for column in self._columns[:2])
        ids = [typed] if typed in self._cohort.by_id else self._alike.get(_loosely(typed), [])
        question = self._questions.get(name.casefold())
        return (ids[0], question.name) if question and len(ids) == 1 else None

    def _take(self, table: Table, row: Row, key: Key | None, lines: dict[Key, int]) -> None:
        submission, name, points, comment = (row[column] for column in self._columns)
        if not (points or comment):
            return
        if name.casefold() not in self._questions:
            known = ", ".join(question.name for question in self._cohort.questions)
            raise table.refusal(row, f"there is no question {name!r}. Choose from: {known}.")
        if not key:
            if not self._folder.result_of(submission).exists():
                raise table.refusal(row, f"there is no submission {submission!r} in grades.csv.")
            gone = table.refusal(row, f"{submission} is no longer in the export, so it is unused.")
            self.marks.unused.append(clean(str(gone)))
            return
        try:
            mark = parse_mark(self._questions[name.casefold()], points, comment)
        except UserError as error:
            raise table.refusal(row, str(error)) from None
        if lines.setdefault(key, row.line) == row.line:
            self.marks.given[key] = mark
        elif self.marks.given.get(key) != mark:
            self.marks.given.pop(key, None)
            raise table.refusal(row, f"line {lines[key]} has another mark for this answer.")

    def _filled(self, cells: list[object], key: Key, mark: Mark) -> list[object]:
        row = [*cells, *[""] * len(self._header)][: len(self._header)]
        values = (*key, points_text(mark.points), mark.comment)
        for column, value in zip(self._columns, values, strict=True):
            row[column] = value
        return row

    def _digest(self, key: Key) -> str:
        return answer_digest(self._cohort.by_id[key[0]], self._questions[key[1].casefold()])

    def _history(self) -> Iterable[tuple[tuple[Key, Mark], str]]:
        if self._folder.mark_history.exists():
            for line in self._folder.mark_history.read_bytes().splitlines():
                with suppress(TypeError, ValueError):  # A line that a kill cut short.
                    _, submission, question, points, comment, answer = json.loads(line)
                    yield ((submission, question), Mark(points, comment)), answer

    def _log(self, marks: dict[Key, Mark]) -> None:
        now = datetime.now(UTC).isoformat(" ", "seconds")
        lines = ([now, *key, m.points, m.comment, self._digest(key)] for key, m in marks.items())
        self._folder.mark_history.touch(0o600)
        with self._folder.mark_history.open("a", encoding="utf-8") as file:
            file.writelines(f"\n{json.dumps(line, ensure_ascii=False)}" for line in lines)
            file.flush()
            os.fsync(file.fileno())


@contextmanager
def editing(folder: Folder, cohort: Cohort) -> Iterator[MarksFile]:
    """Other threads and processes wait until the block ends."""
    with FileLock(folder.path / ".marks.lock"):
        yield MarksFile(folder, cohort)


def points_text(points: float | None) -> str:
    return "" if points is None else f"{points:.15g}"


def _loosely(submission_id: str) -> str:
    """Excel saves a folder named 007 as 7."""
    return submission_id.casefold().lstrip("0")
