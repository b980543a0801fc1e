"""Filling in one column of an instructor's own export from Canvas, Moodle or Blackboard."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from droidlab.term.gradebook.class_list import ClassList
from droidlab.term.gradebook.totals import Total
from droidlab.term.marks import points_text
from droidlab.term.text import clean, counted, some_of
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.spreadsheet import Row, read_number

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
    """Adds a doubt to each total that has no row of its own."""
    table = ClassList(path)
    column = _column(table, title)
    filled = Filled(notes=_check_points(table, column, most))
    found = [table.directory.find(total.person) for total in totals]
    claims = Counter(row for rows in found for row in rows)
    has_commas = any(re.fullmatch(r"\d+,\d\d?", cell) for row in table.rows for cell in row.cells)
    values: dict[Row, str] = {}
    for total, rows in zip(totals, found, strict=True):
        if len(rows) != 1:
            total.doubts.append(
                f"unmatched: {len(rows) or 'no'} rows of {table.name} have their email, id or name"
            )
        elif claims[rows[0]] > 1:
            total.doubts.append(f"unmatched: line {rows[0].line} of {table.name} fits another too")
        elif rows[0][column].casefold() in _EXCUSED:
            filled.notes.append(f"{total.person.name} is excused, and stays so.")
        elif total.total is not None:
            text, before = points_text(total.total), read_number(rows[0][column])
            if before != total.total:
                values[rows[0]] = text.replace(".", ",") if has_commas else text
            if before not in (None, total.total):
                filled.notes.append(f"{total.person.name} had {before:g}, and now has {text}.")
            filled.count += 1
    if absent := [person.name for row, person in table.people.items() if row not in claims]:
        names = some_of(absent, len(absent))
        filled.notes.append(
            f"No submission fits {counted(len(absent), 'row')}, left as is: {names}."
        )
    filled.content = table.filled_in(column, values)
    return filled


def _column(table: ClassList, title: str) -> int:
    wanted = title.strip().casefold()
    for titles in (table.header, [_DECORATION.sub("", heading) for heading in table.header]):
        if found := [n for n, each in enumerate(titles) if each.casefold() == wanted]:
            break
    if len(found) != 1:
        listed = "; ".join(table.header[n] for n in found or range(len(table.header)))
        raise UserError(
            clean(f"{table.name} has {len(found) or 'no'} columns named {title}. It has: {listed}")
        )
    return found[0]


def _check_points(table: ClassList, column: int, most: float) -> list[str]:
    heading = clean(table.header[column])
    possible = next((row[column] for row in table.rows if row[0] == "Points Possible"), "")
    if _NOT_POINTS.search(heading) or possible == "(read only)" or column in table.naming_columns:
        raise UserError(f"The column {heading} of {table.name} does not take points.")
    stated = re.search(r"Total Pts: (?:up to )?([\d.,]+)", heading)
    theirs = read_number(stated[1] if stated else possible)
    if theirs in (None, most):
        return []
    return [f"{heading} is out of {theirs:g}, but these totals are out of {most:g}."]
