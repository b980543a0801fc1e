"""CSV files, as gradebooks and Excel write and read them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

from bs4.dammit import UnicodeDammit

from droidlab_check import atomic
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.text import plain

MAX_TABLE_BYTES = 100_000_000
MAX_TITLE_ROWS = 20

_FORMULA = re.compile(r"'*\s*[=+\-@]")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Replace `path` in one step, with a file that only its owner can read.

    Pass numbers as numbers: text like -1 gains an apostrophe, so that it is not a formula.
    """
    # Without the byte-order mark, Excel reads accented names in the local code page.
    with (
        atomic.replacing(path, private=True) as draft,
        draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_guarded, header))
        writer.writerows(map(_guarded, row) for row in rows)


def _guarded(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def plain_number(value: float | None) -> float | None:
    """The value for a cell: 2.0 becomes 2, and None is written as an empty cell."""
    return int(value) if value is not None and value == int(value) else value


def read_number(cell: str) -> float | None:
    """With a decimal point or comma. None if it is not a plain number."""
    is_number = re.fullmatch(r"[+-]?(\d{1,9}([.,]\d*)?|[.,]\d+)", cell, re.ASCII)
    return float(cell.replace(",", ".")) + 0.0 if is_number else None


@dataclass(frozen=True)
class Row:
    line: int
    cells: tuple[str, ...]
    start: int
    """Where it begins in the file's text."""

    def __getitem__(self, column: int | None) -> str:
        """Empty for a column that the file, or this row, lacks."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""


class Table:
    """A CSV file with any usual separator and encoding, less its title and its empty rows."""

    def __init__(self, path: Path, is_header: Callable[[set[str]], object], needs: str) -> None:
        """`is_header` is given a row's cells in `plain` form. `needs` says what it wants."""
        self.name = path.name
        if not path.is_file():
            raise UserError(f"There is no file at {path}.")
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(f"{path.name} is over {MAX_TABLE_BYTES // 10**6} MB.")
        self._bytes = path.read_bytes()
        decoded = UnicodeDammit(self._bytes, user_encodings=["utf-8", "cp1252"])
        self._text = decoded.unicode_markup or ""
        self.encoding = decoded.original_encoding or "utf-8"
        headers = (
            (delimiter, row)
            for delimiter in ",;\t|"
            for row in self._first_rows(delimiter)
            if is_header(set(map(plain, row.cells)))
        )
        try:
            self._delimiter, header = next(headers)
        except StopIteration:
            raise UserError(
                f"{path.name} needs a header row with {needs}, and must be saved as CSV."
            ) from None
        self.header = header.cells
        self.rows = [
            row
            for row in self._rows(self._delimiter)
            if row.line > header.line and any(row.cells) and row.cells != header.cells
        ]

    def column(self, *keys: str) -> int | None:
        """The column with the first of these headings, in `plain` form, that the file has."""
        found = [plain(heading) for heading in self.header]
        key = next((key for key in keys if key in found), None)
        if key and found.count(key) > 1:
            raise UserError(f"{self.name} has two columns named {self.header[found.index(key)]}.")
        return found.index(key) if key else None

    def refusal(self, row: Row, reason: str) -> UserError:
        return UserError(f"{self.name}, line {row.line}: {reason}")

    def check_width(self, row: Row) -> None:
        if any(row.cells[len(self.header) :]):
            raise self.refusal(
                row, f"more cells than the header. Quote text that holds {self._delimiter!r}."
            )

    def filled_in(self, column: int, values: Mapping[Row, str]) -> bytes:
        """The file with these rows' cells replaced, and every other byte as it was."""
        pieces, copied_to = [], 0
        for row in sorted(values, key=lambda row: row.start):
            start, end = self._span(row, column)
            missing_cells = self._delimiter * (column + 1 - len(row.cells))
            if missing_cells:
                start = end
            value = values[row]
            if self._text[start:end].startswith('"') or self._delimiter in value:
                value = f'"{value}"'
            pieces += [self._text[copied_to:start], missing_cells, value]
            copied_to = end
        pieces.append(self._text[copied_to:])
        original = self._text.encode(self.encoding, "replace")
        if not self._bytes.endswith(original):
            raise UserError(f"{self.name} has an unusual encoding. Save it as CSV UTF-8.")
        byte_order_mark = self._bytes.removesuffix(original)
        return byte_order_mark + "".join(pieces).encode(self.encoding)

    def _span(self, row: Row, column: int) -> tuple[int, int]:
        """Where a cell starts and ends in the text. For a short row, where its last cell does."""
        separator = re.escape(self._delimiter)
        cell = rf'(?> *"(?:[^"]|"")*+"|[^{separator}\r\n]*)'
        up_to_column = re.compile(rf"(?:{cell}{separator}){{0,{column}}}({cell})")
        found = up_to_column.match(self._text, row.start)
        assert found
        return found.span(1)

    def _first_rows(self, delimiter: str) -> Iterator[Row]:
        """Where a header may be. An error in quoting only means that the delimiter is another."""
        try:
            yield from islice(self._rows(delimiter), MAX_TITLE_ROWS)
        except UserError:
            return

    def _rows(self, delimiter: str) -> Iterator[Row]:
        lines = io.StringIO(self._text, newline="").readlines()
        starts = [0, *accumulate(map(len, lines))]
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        done = 0
        try:
            for cells in reader:
                tidy = (_unguarded(cell.strip()) for cell in cells)
                yield Row(done + 1, tuple(tidy), starts[done])
                done = reader.line_num
        except csv.Error as error:
            raise UserError(
                f"{self.name}, line {done + 1}: a quote is unclosed or out of place ({error})."
            ) from error
