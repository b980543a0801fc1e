"""marks.csv: the logged marks as a spreadsheet. Whatever is changed in it goes into the log."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property

from filelock import FileLock

from droidlab.term.folder import Folder
from droidlab.term.mark_log import Entry, MarkLog, Origin
from droidlab.term.marks import Key, Mark, Marks, answer_digest, parse_mark, points_text
from droidlab.term.records import Cohort
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.spreadsheet import (
    Row,
    Table,
    plain_number,
    read_number,
    write_csv,
)
from droidlab_leaderboard.classroom.text import clean, counted, folded, some_of

COLUMNS = ("submission", "question", "points", "comment")
VERSION = "version"
_A_VERSION = re.compile(r"(v[0-9a-f]{6})?", re.IGNORECASE)


class MarksFile:
    """Get it from a `MarkStore`. Opening it brings the file and the log in step."""

    def __init__(self, folder: Folder, cohort: Cohort) -> None:
        self._folder, self._cohort = folder, cohort
        self._questions = {folded(question.name): question for question in cohort.questions}
        self._names = {question.name for question in cohort.questions}
        self._known_content = self._content()
        self._log = MarkLog(folder.mark_history)
        self._header: tuple[str, ...] = (*COLUMNS, VERSION)
        self._columns = {name: place for place, name in enumerate(self._header)}
        self._rows: list[tuple[Key | None, list[object]]] = []
        self._refused: list[tuple[Key | None, str]] = []
        """What is wrong with each bad row. Its answer has no mark until it is put right."""
        self._unused: list[str] = []
        typed: dict[Key, tuple[Mark, Row]] = {}
        if folder.marks.exists() and folder.marks.stat().st_size:
            typed = self._read(Table(folder.marks, set(COLUMNS).issubset, ", ".join(COLUMNS)))
        self._merge(typed)

    @property
    def is_current(self) -> bool:
        return self._known_content == self._content()

    @cached_property
    def marks(self) -> Marks:
        latest = self._latest()
        marked = {key: entry for key, entry in latest.items() if entry.mark.points is not None}
        return Marks(
            given={key: entry.mark for key, entry in latest.items()},
            outdated={key for key, entry in marked.items() if entry.answer != self._digest(key)},
            refused=[reason for _, reason in self._refused],
            notes=[*self._unused, *filter(None, [self._log.notice])],
            comments={question: list(used) for question, used in self._log.comments.items()},
        )

    def save(self, changes: Mapping[Key, Mark], origin: Origin) -> None:
        self._log.add({key: (mark, self._digest(key)) for key, mark in changes.items()}, origin)
        self._refused = [(key, reason) for key, reason in self._refused if key not in changes]
        vars(self).pop("marks", None)
        self._write()

    def _content(self) -> list[bytes]:
        files = self._folder.marks, self._folder.mark_history
        return [file.read_bytes() if file.exists() else b"" for file in files]

    def _latest(self) -> dict[Key, Entry]:
        refused = {key for key, _ in self._refused}
        return {
            key: entries[-1]
            for key, entries in self._log.history.items()
            if key[0] in self._cohort.by_id and key[1] in self._names and key not in refused
        }

    def _read(self, table: Table) -> dict[Key, tuple[Mark, Row]]:
        version = table.column(VERSION)
        self._header = (*table.header, VERSION) if version is None else table.header
        self._columns = {name: table.column(name) or 0 for name in COLUMNS}
        self._columns[VERSION] = len(table.header) if version is None else version
        points = self._columns["points"]
        typed: dict[Key, tuple[Mark, Row]] = {}
        for row in table.rows:
            key = self._key(row)
            cells: list[object] = list(row.cells)
            if (number := read_number(row[points])) is not None and number < 0:
                cells[points] = plain_number(number)  # Text would gain an apostrophe.
            self._rows.append((key, cells))
            try:
                version_cell = row[self._columns[VERSION]]
                if any(row.cells[len(table.header) :]) or not _A_VERSION.fullmatch(version_cell):
                    raise UserError("more cells than it should have. Put the comment in quotes.")
                self._take(row, key, typed)
            except UserError as error:
                self._refuse(key, row, str(error))
        return typed

    def _key(self, row: Row) -> Key | None:
        submission = self._cohort.find(row[self._columns["submission"]])
        question = self._questions.get(folded(row[self._columns["question"]]))
        return (submission.id, question.name) if submission and question else None

    def _take(self, row: Row, key: Key | None, typed: dict[Key, tuple[Mark, Row]]) -> None:
        submission, name, points, comment = (row[self._columns[column]] for column in COLUMNS)
        if key:
            mark = parse_mark(self._questions[folded(name)], points, comment)
            other, other_row = typed.get(key, (Mark(), row))
            if other == Mark():
                typed[key] = mark, row
            elif mark not in (Mark(), other):
                raise UserError(f"line {other_row.line} has another mark for this answer.")
        elif (points or comment) and folded(name) not in self._questions:
            known = ", ".join(question.name for question in self._cohort.questions)
            raise UserError(f"there is no question {name!r}. Choose from: {known}.")
        elif points or comment:
            if not self._folder.result_of(submission).exists():
                raise UserError(f"there is no submission {submission!r} in grades.csv.")
            unused = f"{submission} is no longer in the export, so it is unused."
            self._unused.append(clean(f"marks.csv, line {row.line}: {unused}"))

    def _refuse(self, key: Key | None, row: Row, reason: str) -> None:
        self._refused.append((key, clean(f"marks.csv, line {row.line}: {reason}")))

    def _merge(self, typed: dict[Key, tuple[Mark, Row]]) -> None:
        """Log the rows that were edited, and put back the marks that an older copy lacks."""
        latest, refused = self._latest(), {key for key, _ in self._refused}
        edited = {}
        lost = [key for key in latest if key not in typed and latest[key].mark != Mark()]
        for key, (mark, row) in typed.items():
            if key in refused or mark == (latest[key].mark if key in latest else Mark()):
                continue
            seen, unseen = self._split_history(key, row[self._columns[VERSION]].lower())
            typed_before = [entry.mark for entry in unseen if entry.origin == "spreadsheet"]
            is_old = bool(unseen) and mark in [seen, *typed_before]
            is_in_browser = any(entry.origin == "browser" for entry in unseen)
            if is_old and (is_in_browser or mark == Mark()):
                lost.append(key)
            elif is_old or is_in_browser:
                self._refuse(key, row, self._conflict(key, latest[key]))
            else:
                answer = None if key in latest else self._log.earlier_answers.get((key, mark))
                edited[key] = mark, answer or self._digest(key)
        self._log.add(edited, "spreadsheet")
        if (edited or lost or not self._folder.marks.exists()) and self._write() and lost:
            self._log.add_notice(
                f"marks.csv lacked {counted(len(lost), 'later mark')}, now put back: "
                f"{some_of([' '.join(key) for key in lost])}. Open it afresh before you edit it. "
                "To remove a mark, clear its points and comment."
            )

    def _split_history(self, key: Key, version: str) -> tuple[Mark, list[Entry]]:
        """The mark that a row with this version was written with, and the entries since."""
        entries = self._log.history.get(key, [])
        count = next((n for n, entry in enumerate(entries, 1) if entry.version == version), 0)
        later = [entry for entry in entries[count:] if entry.origin != "regrade"]
        return entries[count - 1].mark if count else Mark(), later

    def _conflict(self, key: Key, entry: Entry) -> str:
        points = points_text(entry.mark.points, self._questions[folded(key[1])].points)
        return (
            f"{' '.join(key)} was given {points or 'no points'} after this copy of the file was "
            f"made. To keep that, delete this row. To use this row, set its version to "
            f"{entry.version}."
        )

    def _write(self) -> bool:
        """Bad rows and others' columns are kept. False if a spreadsheet has the file locked."""
        latest = self._latest()
        rows, pending = [], dict(latest)
        for key, cells in self._rows:
            if key not in latest:
                rows.append(cells)
            elif key in pending:
                rows.append(self._filled(cells, key, pending.pop(key)))
        rows += [self._filled([], key, entry) for key, entry in pending.items()]
        with suppress(PermissionError):
            write_csv(self._folder.marks, self._header, rows)
            self._known_content = self._content()
            return True
        return False

    def _filled(self, cells: list[object], key: Key, entry: Entry) -> list[object]:
        width = len(self._header)
        row = [*cells[:width], *[""] * (width - len(cells))]
        points = points_text(entry.mark.points, self._questions[folded(key[1])].points)
        values = (*key, points, entry.mark.comment, entry.version)
        for column, value in zip(self._columns.values(), values, strict=True):
            row[column] = value
        return row

    def _digest(self, key: Key) -> str:
        return answer_digest(self._cohort.by_id[key[0]], self._questions[folded(key[1])])


class MarkStore:
    """A folder's marks. They are read again only when something else has changed them."""

    def __init__(self, folder: Folder, cohort: Cohort) -> None:
        self.folder, self.cohort = folder, cohort
        self._file: MarksFile | None = None

    @contextmanager
    def editing(self) -> Iterator[MarksFile]:
        """Hold the marks, so that other threads and processes wait until the block ends."""
        with FileLock(self.folder.path / ".marks.lock"):
            if not (self._file and self._file.is_current):
                self._file = MarksFile(self.folder, self.cohort)
            yield self._file

    def read(self) -> Marks:
        with self.editing() as file:
            return file.marks
