"""Filling in one column of an instructor's own export from Canvas, Moodle or Blackboard."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from droidlab.term.gradebook.totals import Total
from droidlab.term.marks import points_text
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.class_list import ClassList
from droidlab_leaderboard.classroom.spreadsheet import Row, read_number
from droidlab_leaderboard.classroom.text import clean, counted, folded

_DECORATION = re.compile(
    r"^Assignment: | \((\d+|Real|Percentage|Letter)\)$| *(\[Total Pts: .*\])? *\|\d+$"
)
"""What Canvas, Moodle and Blackboard put round a column's title."""
_NOT_POINTS = re.compile(r"(\((Percentage|Letter)\)$|(Percentage|Letter|Text|Incomplete)\] *\|)")
_EXCUSED = ("ex", "excused", "exempt")


@dataclass
class Filled:
    content: bytes = b""
    count: int = 0
    notes: list[str] = field(default_factory=list)


def fill_in(path: Path, title: str, totals: list[Total], most: float) -> Filled:
    """Fill the column `title`. A total that has no row of its own gains a doubt."""
    table = ClassList(path)
    column = _column(table, title)
    filled = Filled(notes=_check_points(table, column, most))
    placements = table.place([total.person for total in totals])
    has_commas = any(re.fullmatch(r"\d+,\d\d?", cell) for row in table.rows for cell in row.cells)
    values: dict[Row, str] = {}
    for total, placement in zip(totals, placements, strict=True):
        if placement.doubt:
            total.doubts.append(f"unmatched: {placement.doubt}")
            continue
        (row,) = placement.rows
        if row[column].casefold() in _EXCUSED:
            filled.notes.append(f"{total.person.name} is excused, and stays so.")
        elif total.total is not None:
            text, before = points_text(total.total), read_number(row[column])
            if before != total.total:
                values[row] = text.replace(".", ",") if has_commas else text
            if before not in (None, total.total):
                filled.notes.append(f"{total.person.name} had {before:g}, and now has {text}.")
            filled.count += 1
    claimed = {row for placement in placements for row in placement.rows}
    if absent := [person.name for row, person in table.people.items() if row not in claimed]:
        filled.notes.append(
            f"No submission fits {counted(len(absent), 'row')}, left as is: {', '.join(absent)}."
        )
    filled.content = table.filled_in(column, values)
    return filled


def _column(table: ClassList, title: str) -> int:
    def matching(headings: Iterable[str]) -> list[int]:
        return [n for n, heading in enumerate(headings) if folded(heading) == folded(title)]

    found = matching(table.header) or matching(_DECORATION.sub("", each) for each in table.header)
    if len(found) != 1:
        listed = "; ".join(table.header[n] for n in found or range(len(table.header)))
        raise UserError(
            clean(f"{table.name} has {len(found) or 'no'} columns named {title}. It has: {listed}")
        )
    return found[0]


def _check_points(table: ClassList, column: int, most: float) -> list[str]:
    heading = clean(table.header[column])
    possible = next((row[column] for row in table.rows if row[0] == "Points Possible"), "")
    names_students = column in table.columns.values()
    if _NOT_POINTS.search(heading) or possible == "(read only)" or names_students:
        raise UserError(f"The column {heading} of {table.name} does not take points.")
    stated = re.search(r"Total Pts: (?:up to )?([\d.,]+)", heading)
    theirs = read_number(stated[1] if stated else possible)
    if theirs in (None, most):
        return []
    return [f"{heading} is out of {theirs:g}, but these totals are out of {most:g}."]
