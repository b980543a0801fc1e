"""marks.csv: the marks that staff give, in the marking pages or in a spreadsheet.

marks.log has a line for each mark ever saved, with a digest of the answer that it was given for.
"""

import hashlib
import json
import os
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from filelock import FileLock

from droidlab.term.folder import Folder
from droidlab.term.records import Cohort, CohortQuestion, GradedSubmission
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.spreadsheet import (
    Row,
    Table,
    plain_number,
    read_number,
    write_csv,
)
from droidlab_leaderboard.classroom.text import clean, folded

COLUMNS = ("submission", "question", "points", "comment")
MAX_COMMENT_CHARACTERS = 5000

Key = tuple[str, str]
"""A submission's id and a question's name."""


@dataclass(frozen=True)
class Mark:
    points: float | None = None
    comment: str = ""


def parse_mark(question: CohortQuestion, points: str, comment: str) -> Mark:
    points, comment = points.strip(), unicodedata.normalize("NFC", clean(comment).strip())
    number = read_number(points)
    if points and (number is None or not 0 <= number <= question.points):
        raise UserError(f"{question.name} takes 0 to {question.points:g} points, not {points!r}.")
    if points and not comment and not question.by_staff:
        raise UserError(f"Overriding {question.name} needs a reason, as the comment.")
    if len(comment) > MAX_COMMENT_CHARACTERS:
        raise UserError(f"A comment may have {MAX_COMMENT_CHARACTERS:,} characters.")
    return Mark(number, comment)


def answer_digest(submission: GradedSubmission, question: CohortQuestion) -> str:
    """A hash of what a mark was given for. For an override, that is the upload and its score."""
    marked: list[object]
    if question.by_staff:
        answer = submission.answer(question.name)
        marked = [answer.text, answer.picture]
    else:
        marked = [submission.files_digest, submission.outcome(question.name).score]
    return hashlib.sha256(json.dumps([*marked, question.points]).encode()).hexdigest()[:16]


@dataclass
class Marks:
    given: dict[Key, Mark] = field(default_factory=dict)
    outdated: set[Key] = field(default_factory=set)
    """The marks whose answers have changed since they were given."""
    refused: list[str] = field(default_factory=list)
    """What is wrong with each bad row."""
    unused: list[str] = field(default_factory=list)
    """Rows for submissions that were in an earlier export."""

    def of(self, submission: GradedSubmission, question: CohortQuestion) -> Mark:
        return self.given.get((submission.id, question.name), Mark())

    def is_outdated(self, submission: GradedSubmission, question: CohortQuestion) -> bool:
        return (submission.id, question.name) in self.outdated

    def points(self, submission: GradedSubmission, question: CohortQuestion) -> float | None:
        """Staff's points. None if there are none, or the answer has changed since."""
        if self.is_outdated(submission, question):
            return None
        return self.of(submission, question).points

    def score(self, submission: GradedSubmission, question: CohortQuestion) -> float | None:
        """Staff's points where there are some, and otherwise the grader's."""
        points = self.points(submission, question)
        return submission.outcome(question.name).score if points is None else points

    def due(self, cohort: Cohort, question: CohortQuestion) -> list[GradedSubmission]:
        return [each for each in cohort.submissions if self.is_due(each, question)]

    def is_due(self, submission: GradedSubmission, question: CohortQuestion) -> bool:
        """Whether someone has yet to mark it."""
        if self.points(submission, question) is not None:
            return False
        if question.by_staff:
            return question.points > 0
        is_unscored = submission.outcome(question.name).score is None
        return is_unscored or self.is_outdated(submission, question)

    def automatic_total(
        self, submission: GradedSubmission, questions: list[CohortQuestion]
    ) -> float | None:
        """The grader's score with staff's overrides. None while it is not final."""
        if any(self.is_due(submission, question) for question in questions):
            return None
        scores = [submission.outcome(question.name).score for question in questions]
        # Overrides settle a fault only if it left some questions without a score.
        if submission.faults and None not in scores:
            return None
        total = submission.score
        for question, score in zip(questions, scores, strict=True):
            if (override := self.points(submission, question)) is not None:
                total += override - (score or 0)
        return round(total, 2)

    def staff_total(
        self, submission: GradedSubmission, questions: list[CohortQuestion]
    ) -> float | None:
        if any(self.is_due(submission, question) for question in questions):
            return None
        return round(sum(self.points(submission, question) or 0 for question in questions), 2)


class MarksFile:
    """marks.csv as it is now. Open it with `editing`, or use `read_marks`."""

    def __init__(self, folder: Folder, cohort: Cohort) -> None:
        self._folder, self._cohort = folder, cohort
        self._questions = {folded(question.name): question for question in cohort.questions}
        self._given_for = dict(self._history())
        """For each mark in the log, the digest of the answer that it was given for."""
        self._header: tuple[str, ...] = COLUMNS
        self._columns = list(range(len(COLUMNS)))
        self._rows: list[tuple[Key | None, list[object]]] = []
        self.marks = Marks()
        if folder.marks.exists() and folder.marks.stat().st_size:
            self._read(Table(folder.marks, set(COLUMNS).issubset, ", ".join(COLUMNS)))

    def save(self, changes: dict[Key, Mark]) -> None:
        """Write these marks, and keep all other rows and columns, even bad ones."""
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
        submission = self._cohort.find(row[self._columns[0]])
        question = self._questions.get(folded(row[self._columns[1]]))
        return (submission.id, question.name) if submission and question else None

    def _take(self, table: Table, row: Row, key: Key | None, lines: dict[Key, int]) -> None:
        """Add a row's mark, or refuse it. `lines` says where each answer was first marked."""
        submission, name, points, comment = (row[column] for column in self._columns)
        if not (points or comment):
            return
        if folded(name) not in self._questions:
            known = ", ".join(question.name for question in self._cohort.questions)
            raise table.refusal(row, f"there is no question {name!r}. Choose from: {known}.")
        if not key:
            if not self._folder.result_of(submission).exists():
                raise table.refusal(row, f"there is no submission {submission!r} in grades.csv.")
            gone = table.refusal(row, f"{submission} is no longer in the export, so it is unused.")
            self.marks.unused.append(clean(str(gone)))
            return
        try:
            mark = parse_mark(self._questions[folded(name)], points, comment)
        except UserError as error:
            raise table.refusal(row, str(error)) from None
        if lines.setdefault(key, row.line) == row.line:
            self.marks.given[key] = mark
        elif self.marks.given.get(key) != mark:
            self.marks.given.pop(key, None)
            raise table.refusal(row, f"line {lines[key]} has another mark for this answer.")

    def _filled(self, cells: list[object], key: Key, mark: Mark) -> list[object]:
        """A row's cells, as wide as the header, with this mark in its four columns."""
        width = len(self._header)
        row = [*cells[:width], *[""] * (width - len(cells))]
        values = (*key, points_text(mark.points), mark.comment)
        for column, value in zip(self._columns, values, strict=True):
            row[column] = value
        return row

    def _digest(self, key: Key) -> str:
        return answer_digest(self._cohort.by_id[key[0]], self._questions[folded(key[1])])

    def _history(self) -> Iterable[tuple[tuple[Key, Mark], str]]:
        if self._folder.mark_history.exists():
            for line in self._folder.mark_history.read_bytes().splitlines():
                with suppress(TypeError, ValueError):  # A crash may have cut a line short.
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
    """Hold marks.csv, so that other threads and processes wait until the block ends."""
    with FileLock(folder.path / ".marks.lock"):
        yield MarksFile(folder, cohort)


def read_marks(folder: Folder, cohort: Cohort) -> Marks:
    """Readers take the lock too, since Windows cannot replace a file that is open."""
    with editing(folder, cohort) as file:
        return file.marks


def points_text(points: float | None) -> str:
    return "" if points is None else f"{points:.15g}"
