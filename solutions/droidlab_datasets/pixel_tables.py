"""Pictures kept as CSV: a `label` column, and `pixel1`, `pixel2`, ... row by row."""

import csv
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

import numpy as np
from bs4 import UnicodeDammit

from droidlab_datasets.tree import File
from droidlab_kit.errors import UserError

SUFFIXES = (".csv", ".tsv", ".txt", "")
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
"""The header must be within this many lines. A title or notes may come before it."""


@dataclass(frozen=True)
class PixelTable:
    images: np.ndarray
    """uint8, of shape (n, height, width)."""
    labels: np.ndarray

    def as_csv(self) -> bytes:
        rows = np.column_stack([self.labels, self.images.reshape(len(self.labels), -1)])
        header = ["label", *(f"pixel{n}" for n in range(1, rows.shape[1]))]
        words = [str(level) for level in range(256)]
        lines = (",".join([words[level] for level in row.tolist()]) for row in rows)
        return "\n".join([",".join(header), *lines, ""]).encode()


def read_pixel_table(file: File, shape: tuple[int, int]) -> PixelTable | None:
    """None for a file that has no header for pictures of this size."""
    text = UnicodeDammit(file.read(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    lines = (text or "").splitlines()
    for start, line in enumerate(islice(lines, _HEADER_WITHIN), start=1):
        separator = max(_SEPARATORS, key=line.count)
        names = [re.sub(r"[\W_]", "", name.lower()) for name in line.split(separator)]
        pixels = {int(name[5:]): i for i, name in enumerate(names) if re.match(r"pixel\d+$", name)}
        if "label" in names and len(pixels) == math.prod(shape):
            columns = [names.index("label"), *(pixels[number] for number in sorted(pixels))]
            values = b"".join(_rows(file, lines, start, separator, names, columns))
            rows = np.frombuffer(values, np.uint8).reshape(-1, len(columns))
            return PixelTable(rows[:, 1:].reshape(-1, *shape), rows[:, 0].astype(int))
    return None


def _rows(
    file: File, lines: list[str], start: int, separator: str, names: list[str], columns: list[int]
) -> Iterator[bytes]:
    width, pick = max(columns) + 1, itemgetter(*columns)
    levels: dict[str, int] = {}
    for number, line in enumerate(lines[start:], start=start + 1):
        if not line.strip(f'{separator}" \t') or line == lines[start - 1]:
            continue
        place = f"{file.path}, line {number:,},"
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise UserError(f"{place} cannot be read ({error}).") from None
        if len(cells) < width or any(map(str.strip, cells[len(names) :])):
            raise UserError(
                f"{place} has {len(cells):,} values, and the header {len(names):,}. If the file "
                "was cut short, download it again; if the line is no picture, delete it."
            )
        picked = pick(cells)
        for cell in sorted(set(picked) - levels.keys()):
            levels[cell] = _level(cell, f"{place} {names[columns[picked.index(cell)]]}")
        yield bytes(map(levels.__getitem__, picked))


def _level(cell: str, place: str) -> int:
    """Spreadsheets and NumPy also write 7 as 7.0, 7,00 or 7e+00."""
    with suppress(ValueError):
        if (value := float(cell.replace(",", "."))).is_integer() and 0 <= value <= 255:
            return int(value)
    raise UserError(f"{place} is {cell[:20]!r}. It should be a whole number from 0 to 255.")
