"""Expecting an answer to write a CSV file that holds certain rows, in any order."""

import csv
import io
import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from droidlab_kit.judging.observation import Miss, Observation

MAX_TABLE_BYTES = 100_000
Row = tuple[str, ...]


@dataclass(frozen=True)
class WrittenFile:
    """Sees the bytes of a file in the working folder, whatever the answer returned."""

    path: str

    def __call__(self, value: Any) -> Observation:
        if not Path(self.path).is_file():
            return Observation(None)
        with Path(self.path).open("rb") as file:
            return Observation(np.frombuffer(file.read(MAX_TABLE_BYTES + 1), np.uint8))


@dataclass(frozen=True)
class Table:
    """The first column names each row. It may hold paths, written in any system's way."""

    probe: WrittenFile
    header: Row
    rows: Sequence[Row]
    mistakes: Mapping[str, Sequence[Row]] = field(default_factory=dict)
    """A diagnosis, and the rows that this mistake gives."""

    def distance(self, seen: Observation) -> float:
        return np.inf if self._fault(seen) else 0.0

    def explain(self, seen: Observation) -> Miss:
        return Miss(self._fault(seen), recognised=seen.array is not None)

    def evaluated(self) -> "Table":
        return self

    def _fault(self, seen: Observation) -> str:
        name = self.probe.path
        if seen.array is None:
            return f"It wrote no file at {name}. Write to the path that you are given."
        if seen.array.nbytes > MAX_TABLE_BYTES:
            return f"{name} is far too large for {len(self.rows)} rows."
        try:
            text = io.StringIO(seen.array.tobytes().decode("utf-8-sig"), newline=None)
            lines = [[cell.strip() for cell in line] for line in csv.reader(text)]
        except (UnicodeDecodeError, csv.Error):
            return f"{name} is not CSV text in UTF-8."
        if not (lines := list(filter(any, lines))):
            return f"{name} is empty. Was it closed? `with open(...)` does that for you."
        first, *body = lines
        names = [cell.lower() for cell in first]
        if names[0] == "" and sorted(names[1:]) == sorted(self.header):
            return "There is an extra column of row numbers. Give `to_csv` `index=False`."
        if sorted(names) != sorted(self.header):
            return f"The first row is {_shown(first)}; it should be {_shown(self.header)}."
        if first in body:
            return 'The header is there more than once. Write it once, to a file opened with "w".'
        if ragged := [line for line in body if len(line) != len(names)]:
            return f"Each row should have {len(names)} cells, but one is {_shown(ragged[0])}."
        columns = [names.index(column) for column in self.header]
        return self._difference([tuple(line[column] for column in columns) for line in body])

    def _difference(self, written: list[Row]) -> str:
        known = {row[0] for rows in (self.rows, *self.mistakes.values()) for row in rows}
        got = Counter((_name(row[0], known), *map(_number, row[1:])) for row in written)
        if got == (right := Counter(self.rows)):
            return ""
        for message, rows in self.mistakes.items():
            if got == Counter(rows):
                return message
        extra, lacking = list(got - right), list(right - got)
        faults = [f"There are {got.total()} rows under the header; {right.total()} are wanted."]
        if extra:
            fault = "is there more than once" if extra[0] in right else "does not belong"
            faults.append(f"The row {_shown(extra[0])} {fault}.")
            lacking.sort(key=lambda row: row[0] != extra[0][0])
        if lacking:
            faults.append(f"The row {_shown(lacking[0])} is missing.")
        return " ".join(faults[got.total() == right.total() :])


def _name(cell: str, known: set[str]) -> str:
    path = posixpath.normpath(cell.replace("\\", "/"))
    if re.match(r"([A-Za-z]:)?/", path):
        return max((name for name in known if path.endswith(f"/{name}")), key=len, default=path)
    return path


def _number(cell: str) -> str:
    """2.0 and 002 are both 2."""
    return re.sub(r"^0*(\d+)(\.0*)?$", r"\1", cell) if len(cell) < 20 else cell


def _shown(row: Sequence[str]) -> str:
    return f"`{','.join(row)[:80]}`"
