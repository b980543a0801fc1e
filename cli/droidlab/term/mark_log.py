"""marks.log: the one record of staff's marks. Lines are only ever added to it."""

import json
import os
import secrets
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, NamedTuple

from droidlab.term.marks import Key, Mark

Origin = Literal["browser", "spreadsheet", "regrade"]
_NOTICE_LASTS = timedelta(days=1)


class Entry(NamedTuple):
    mark: Mark
    answer: str
    """The digest of the answer that it was given for."""
    origin: Origin
    version: str
    """Its row in marks.csv carries this, so that an older copy of that file can be told."""


class MarkLog:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.history: dict[Key, list[Entry]] = defaultdict(list)
        """For each answer, earliest first."""
        self.comments: dict[str, dict[Mark, None]] = defaultdict(dict)
        """For each question, the marks with a comment, in the order of their first use."""
        self.notice = ""
        """The latest, if it is recent."""
        self.earlier_answers: dict[tuple[Key, Mark], str] = {}
        """droidlab 0.3.0 kept its marks in marks.csv, and logged which answer each was for."""
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(TypeError, ValueError):  # A crash may have cut a line short.
                self._take(json.loads(line))

    def add(self, marks: Mapping[Key, tuple[Mark, str]], origin: Origin) -> None:
        """Each mark comes with its answer's digest."""
        self._append(
            [
                [*key, mark.points, mark.comment, answer, origin, f"v{secrets.token_hex(3)}"]
                for key, (mark, answer) in marks.items()
            ]
        )

    def add_notice(self, text: str) -> None:
        """Every command and page repeats it for a day, so that it is seen."""
        self._append([[text]])

    def _take(self, line: list[Any]) -> None:
        match line:
            case [_, submission, question, points, comment, answer, origin, version]:
                mark = Mark(points, comment)
                self.history[submission, question].append(Entry(mark, answer, origin, version))
                if comment:
                    self.comments[question][mark] = None
            case [_, submission, question, points, comment, answer]:
                self.earlier_answers[(submission, question), Mark(points, comment)] = answer
            case [time, notice] if datetime.now(UTC) - datetime.fromisoformat(time) < _NOTICE_LASTS:
                self.notice = f"At {time[11:16]} UTC, {notice}"

    def _append(self, fields: list[list[Any]]) -> None:
        if not fields:
            return
        now = datetime.now(UTC).isoformat(" ", "seconds")
        lines = [[now, *each] for each in fields]
        self._path.touch(0o600)
        with self._path.open("a", encoding="utf-8") as file:
            file.writelines(f"\n{json.dumps(line, ensure_ascii=False)}" for line in lines)
            file.flush()
            os.fsync(file.fileno())
        for line in lines:
            self._take(line)
