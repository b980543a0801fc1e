"""The orders of rows and columns that a check allows.

This module only pairs rows. The usual comparison then judges them, so a bad pairing cannot pass a
wrong answer.
"""

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.plain import is_frame, is_number, is_table, plain, word

_MAX_SEARCHED_ROWS = 2000

Row = tuple[tuple[str, ...], list[float]]
"""A row's labels and text, and its numbers."""


@dataclass(frozen=True)
class Layout:
    """Where a table keeps its labels, without what they are."""

    levels: int
    """Of its index. An index that only numbers the rows has none."""
    width: int
    is_series: bool

    @classmethod
    def of(cls, table: Any) -> "Layout":
        is_numbered = table.index.name is None and table.index.dtype.kind in "iu"
        levels = 0 if is_numbered else table.index.nlevels
        return cls(levels, 1 if table.ndim == 1 else table.shape[1], table.ndim == 1)

    def given_to(self, table: Any) -> Any:
        """The table with its labels moved to where this layout has them, and its rows numbered."""
        theirs = Layout.of(table)
        if theirs.levels and not self.levels and theirs.width < self.width:
            return table.reset_index(allow_duplicates=True)
        extra = theirs.width - self.width
        if not theirs.levels and extra == max(self.levels, 1):  # What reset_index() leaves.
            first = list(table.columns[:extra])
            if table.columns.is_unique and (self.levels or first == ["index"]):
                table = table.set_index(first)
                table = table.iloc[:, 0] if self.is_series else table
        return table if self.levels else table.reset_index(drop=True)


@dataclass(frozen=True)
class Order:
    any_rows: bool = False
    any_columns: bool = False
    sorted_by: tuple[Any, ...] = ()
    """The columns whose values must still come in the right order."""
    ignore_index: bool = False

    @classmethod
    def of(cls, any_order: str | Sequence[str], sorted_by: Any, ignore_index: bool) -> "Order":
        """From the options of `expect`."""
        free = [any_order] if isinstance(any_order, str) else any_order
        if not isinstance(free, list | tuple) or set(free) - {"rows", "columns"}:
            raise ValueError('any_order is "rows", "columns" or a list of both')
        keys = sorted_by if isinstance(sorted_by, list) else [sorted_by]
        keys = [key for key in keys if key is not None]
        return cls("rows" in free or bool(keys), "columns" in free, tuple(keys), ignore_index)

    def require_fit(self, right: Any) -> None:
        """Tell the author of an option that would do nothing for this value."""
        if self.any_columns and not is_frame(right):
            raise ValueError('any_order="columns" is for a DataFrame')
        if self.sorted_by and not self.keys(plain(right)):
            raise ValueError(
                f"the right value has no column {list(self.sorted_by)} to be sorted by"
            )

    def paired(self, got: Any, right: Any) -> Any:
        """`right` in the order of `got`, so that feedback names places in the student's result."""
        if self.any_columns and is_frame(got) and is_frame(right):
            right = right.iloc[:, _partners(_label_rows(got.columns), _label_rows(right.columns))]
        if self.any_rows and _has_rows(got) and _has_rows(right):
            if is_table(got) and not is_table(right):
                got = got.to_numpy()
            right = self._taken(right, _partners(self._rows(got), self._rows(right)))
        return right

    def sorted(self, value: Any) -> Any:
        """One order for all that are allowed, for when the other value is not at hand."""
        if self.any_columns and is_frame(value):
            value = value.iloc[:, _ranked(_label_rows(value.columns))]
        if self.any_rows and _has_rows(value):
            value = self._taken(value, _ranked(self._rows(value)))
        return value

    def keys(self, value: Any) -> list[Any]:
        """The columns that it should be sorted by, if it has them. A Series is its own."""
        if not (self.sorted_by and _has_rows(value)):
            return []
        try:
            if not is_table(value):
                return [[row[key] for row in value] for key in self.sorted_by]
            columns = [value] if value.ndim == 1 else [value[key] for key in self.sorted_by]
        except (LookupError, TypeError):
            return []
        return [column.reset_index(drop=True) for column in columns]

    def _rows(self, value: Any) -> list[Row]:
        if not is_table(value):
            return [_row((), item) for item in value]
        cells = value if value.ndim == 1 else value.itertuples(index=False, name=None)
        labels = [()] * len(value) if self._drops_labels(value) else zip(map(word, value.index))
        return list(map(_row, labels, cells))

    def _taken(self, value: Any, places: list[int]) -> Any:
        if is_table(value):
            rows = value.iloc[places]
            return rows.reset_index(drop=True) if self._drops_labels(value) else rows
        if isinstance(value, list | tuple):
            items = [value[place] for place in places]
            return items if isinstance(value, list) else tuple(items)
        return value[places]

    def _drops_labels(self, table: Any) -> bool:
        return self.ignore_index and not Layout.of(table).levels


def _has_rows(value: Any) -> bool:
    return isinstance(value, list | tuple) or (hasattr(type(value), "ndim") and value.ndim > 0)


def _label_rows(labels: Any) -> list[Row]:
    return [((word(label),), []) for label in labels]


def _row(labels: tuple[str, ...], item: Any) -> Row:
    cells = list(_cells(item))
    words = (cell if isinstance(cell, str) else "number" for cell in cells)
    return (*labels, *words), [cell for cell in cells if not isinstance(cell, str)]


def _cells(value: Any) -> Iterator[str | float]:
    value = plain(value)
    if is_number(value) and np.isfinite(value):
        yield float(value.real + value.imag / np.pi)
    elif isinstance(value, dict):
        yield from _cells([value[key] for key in sorted(value, key=word)])
    elif _has_rows(value):
        for item in value.to_numpy() if is_table(value) else value:
            yield from _cells(item)
    else:
        yield word(np.nan if value is None else value)


def _ranked(rows: list[Row]) -> list[int]:
    """The places of the rows in sorted order. Rounding noise does not break a tie."""

    def key(place: int) -> tuple[Any, ...]:
        words, numbers = rows[place]
        return words, [float(f"{round(number, 12):.9g}") for number in numbers], numbers

    return sorted(range(len(rows)), key=key)


def _partners(got: list[Row], right: list[Row]) -> list[int]:
    """For each row of `got`, the place of the likeliest row of `right`. Each is used once."""
    if len(got) != len(right):
        return list(range(len(right)))
    alike = collections.defaultdict[tuple[str, ...], tuple[list[int], list[int]]](lambda: ([], []))
    for side, rows in enumerate((got, right)):
        for place in _ranked(rows):
            alike[rows[place][0]][side].append(place)
    found: dict[int, int] = {}
    for theirs, ours in alike.values():
        if len(ours) > 1 and theirs:
            their_numbers = np.array([got[place][1] for place in theirs])
            pairs = _nearest(their_numbers, np.array([right[place][1] for place in ours]))
            found |= {theirs[one]: ours[other] for one, other in pairs.items()}
        else:
            found |= dict(zip(theirs, ours, strict=False))
    spare = iter(sorted(set(range(len(right))) - set(found.values())))
    return [found[place] if place in found else next(spare) for place in range(len(got))]


def _nearest(got: Array, right: Array) -> dict[int, int]:
    """Pairs the sorted rows of two arrays. Small errors can have sorted them differently."""
    count, spread = min(len(got), len(right)), np.ptp(right, axis=0)
    unit = np.maximum(spread, 1e-5 * np.abs(right).max(axis=0)) + 1e-9
    got, right = got / unit, right / unit
    in_step = np.abs(got[:count] - right[:count]).max(axis=1, initial=0) < 1e-6
    pairs = {place: place for place in np.flatnonzero(in_step).tolist()}
    theirs, ours = ([n for n in range(len(rows)) if n not in pairs] for rows in (got, right))
    if not (theirs and ours) or max(len(theirs), len(ours)) > _MAX_SEARCHED_ROWS:
        return pairs | dict(zip(theirs, ours, strict=False))
    others = right[ours]
    gaps = np.array([np.abs(others - got[place]).max(axis=1) for place in theirs])
    for row in gaps.min(axis=1).argsort()[: len(ours)]:  # The surest pairs go first.
        pairs[theirs[row]] = ours[column := gaps[row].argmin()]
        gaps[:, column] = np.inf
    return pairs
