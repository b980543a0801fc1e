"""Filling in one column of an instructor's own export from a gradebook system."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from droidlab.term.gradebook.totals import Total
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.class_list import ClassList
from droidlab_leaderboard.classroom.spreadsheet import Row, read_number
from droidlab_leaderboard.classroom.text import clean, counted, folded

# A column's heading in each system. The first group is its title.
_CANVAS = re.compile(r"(.+) \(\d+\)")
_MOODLE = re.compile(r"[^:]+: (.+) \([^\d()]+\)")
_BLACKBOARD = re.compile(r"(?i)(.+?) *(\[Total Pts: .*\])? *\|\d+")
_BRIGHTSPACE = re.compile(r"(?i)(.+) (Points Grade|Text Grade|Scheme Symbol)( <.*>)?")
_NOT_POINTS = re.compile(
    r"(?i)\((Percentage|Letter|Prozent\w*|Note|Pourcentage|Lettre|Porcentaje|Letra)\)$"
    r"|(Percentage|Letter|Text|Incomplete)\] *\||(Text Grade|Scheme Symbol)( <.*>)?$"
)
_NO_GRADE = ("", "-", "needs grading", "in progress")
_EXCUSED = ("ex", "excused", "exempt")


@dataclass(frozen=True)
class Destination:
    path: Path
    title: str
    out_of: float | None = None
    """The column's maximum, where the file does not state it."""
    above_maximum: Literal["keep", "cap"] | None = None


@dataclass
class Filled:
    content: bytes = b""
    count: int = 0
    notes: list[str] = field(default_factory=list)


def fill_in(destination: Destination, totals: list[Total], most: float) -> Filled:
    """A total that cannot be written gains the reason."""
    table = ClassList(destination.path)
    column = _Column(table, destination, most)
    filled = Filled(notes=column.notes())
    placements = table.place([total.person for total in totals])
    values: dict[Row, str] = {}
    for total, placement in zip(totals, placements, strict=True):
        if placement.doubt:
            total.not_written = f"unmatched: {placement.doubt}"
            continue
        (row,), name = placement.rows, total.who
        cell = row[column.position]
        if cell.casefold() in _EXCUSED:
            filled.notes.append(f"{name} is excused, and stays so.")
        elif total.total is not None:
            grade, before = column.grade_for(total.total), read_number(cell)
            if refusal := column.refusal(cell, grade):
                total.not_written = refusal
                continue
            if before != grade:
                values[row] = column.text_of(grade)
            if before not in (None, grade):
                filled.notes.append(f"{name} had {before:g}, and now has {grade:g}.")
            filled.count += 1
    claimed = {row for placement in placements for row in placement.rows}
    if absent := [person.name for row, person in table.people.items() if row not in claimed]:
        filled.notes.append(
            f"No submission fits {counted(len(absent), 'row')}, left as is: {'; '.join(absent)}."
        )
    filled.content = table.filled_in(column.position, values)
    return filled


class _Column:
    """The column to fill in, and how its system reads what is written there."""

    def __init__(self, table: ClassList, destination: Destination, most: float) -> None:
        self.position = _position(table, destination.title)
        self._heading = heading = clean(table.header[self.position])
        self._most, self._above_maximum = most, destination.above_maximum
        stated = _stated_maximum(table, self.position)
        names_students = self.position in table.columns.values()
        if _NOT_POINTS.search(heading) or stated == "(read only)" or names_students:
            raise UserError(f"The column {heading} of {table.name} does not take points.")
        self._maximum = destination.out_of or read_number(stated)
        self._has_a_limit = bool(
            table.is_worksheet or _MOODLE.fullmatch(heading) or _BRIGHTSPACE.fullmatch(heading)
        )
        # Only grades are evidence: a section may be called "1,2".
        grades = {self.position, *(n for n, h in enumerate(table.header) if _title_in(h) != h)}
        numbers = [stated, *(row[n] for row in table.rows for n in grades)]
        self._has_commas = any(re.fullmatch(r"\d+,\d+", number) for number in numbers)

    def notes(self) -> list[str]:
        if self._maximum is None:
            return [
                f"The file does not say what {self._heading} is out of. Unless that is "
                f"{self._most:g}, add --out-of."
            ]
        if self._maximum in (0, self._most):
            return []
        return [f"The totals are scaled from {self._most:g} to the column's {self._maximum:g}."]

    @property
    def _out_of(self) -> float:
        return self._maximum or self._most

    def grade_for(self, total: float) -> float:
        grade = round(total * self._out_of / self._most, 2) if self._most else total
        return min(grade, self._out_of) if self._above_maximum == "cap" else grade

    def refusal(self, cell: str, grade: float) -> str:
        if read_number(cell) is None and cell.casefold() not in _NO_GRADE:
            return f"their cell holds {clean(cell)!r}: clear it if they should have {grade:g}"
        if self._has_a_limit and grade > self._out_of and not self._above_maximum:
            return f"{grade:g} is above the maximum of {self._out_of:g}: add --above-maximum"
        return ""

    def text_of(self, grade: float) -> str:
        return f"{grade:.15g}".replace(".", "," if self._has_commas else ".")


def _position(table: ClassList, title: str) -> int:
    def matching(headings: Iterable[str]) -> list[int]:
        return [n for n, heading in enumerate(headings) if folded(heading) == folded(title)]

    found = matching(table.header) or matching(map(_title_in, table.header))
    found = [n for n in found if not _NOT_POINTS.search(table.header[n])] or found
    if len(found) != 1:
        listed = "; ".join(table.header[n] for n in found or range(len(table.header)))
        raise UserError(
            clean(f"{table.name} has {len(found) or 'no'} columns named {title}. It has: {listed}")
        )
    return found[0]


def _title_in(heading: str) -> str:
    matches = (form.fullmatch(heading) for form in (_BRIGHTSPACE, _BLACKBOARD, _CANVAS, _MOODLE))
    return next((found[1] for found in matches if found), heading)


def _stated_maximum(table: ClassList, position: int) -> str:
    if found := re.search(
        r"(?i)(?:Total Pts: (?:up to )?|MaxPoints:)([\d.,]+)", table.header[position]
    ):
        return found[1]
    if table.is_worksheet:
        return next((table.cell(row, "maximum") for row in table.people), "")
    return next((row[position] for row in table.rows if row[0] == "Points Possible"), "")
