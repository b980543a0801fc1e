"""CSV files, as gradebooks and Excel write and read them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

from bs4.dammit import UnicodeDammit

from droidlab_check import atomic
from droidlab_check.errors import UserError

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
    """So that 2.0 is written as 2. None is written as an empty cell."""
    return int(value) if value is not None and value == int(value) else value


def heading_key(heading: str) -> str:
    """Only its letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", heading.casefold())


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
        """`is_header` is given a row's `heading_key`s; `needs` says in words what it wants."""
        self.name = path.name
        if not path.is_file():
            raise UserError(f"There is no file at {path}.")
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(f"{path.name} is over {MAX_TABLE_BYTES // 10**6} MB.")
        self._bytes = path.read_bytes()
        decoded = UnicodeDammit(self._bytes, user_encodings=["utf-8", "cp1252"])
        self._text, self._encoding = decoded.unicode_markup or "", decoded.original_encoding
        headers = (
            (delimiter, row)
            for delimiter in ",;\t|"
            for row in self._first_rows(delimiter)
            if is_header(set(map(heading_key, row.cells)))
        )
        try:
            self._delimiter, header = next(headers)
        except StopIteration:
            raise UserError(
                f"{path.name} needs a header row with {needs}. From Excel, save it as CSV UTF-8."
            ) from None
        self.header = header.cells
        self.rows = [
            row
            for row in self._rows(self._delimiter)
            if row.line > header.line and any(row.cells) and row.cells != header.cells
        ]

    def column(self, *keys: str) -> int | None:
        """The column with the first of these `heading_key`s that the file has."""
        found = [heading_key(heading) for heading in self.header]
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
        separator = re.escape(self._delimiter)
        cell = rf'(?> *"(?:[^"]|"")*+"|[^{separator}\r\n]*)'
        up_to_column = re.compile(rf"(?:{cell}{separator}){{0,{column}}}({cell})")
        pieces, done = [], 0
        for row in sorted(values, key=lambda row: row.start):
            found = up_to_column.match(self._text, row.start)
            assert found
            lacking = self._delimiter * (column + 1 - len(row.cells))
            quoted = (found[1].startswith('"') and not lacking) or self._delimiter in values[row]
            pieces.append(self._text[done : found.end() if lacking else found.start(1)] + lacking)
            pieces.append(f'"{values[row]}"' if quoted else values[row])
            done = found.end()
        encoding = self._encoding or "utf-8"
        before = self._text.encode(encoding, "replace")
        if not self._bytes.endswith(before):
            raise UserError(f"{self.name} has an unusual encoding. Save it as CSV UTF-8.")
        byte_order_mark = self._bytes.removesuffix(before)
        return byte_order_mark + "".join([*pieces, self._text[done:]]).encode(encoding)

    def _first_rows(self, delimiter: str) -> Iterator[Row]:
        """Quotes that make no sense with this delimiter only show that it is not the file's."""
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
                tidy = (_unguarded(unicodedata.normalize("NFC", cell.strip())) for cell in cells)
                yield Row(done + 1, tuple(tidy), starts[done])
                done = reader.line_num
        except csv.Error as error:
            raise UserError(
                f"{self.name}, line {done + 1}: a quote is unclosed or out of place ({error})."
            ) from error
