"""Comparing what an answer returned with the right value, whatever its type."""

import itertools
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from droidlab_check import arrays
from droidlab_check.array_type import Array
from droidlab_check.errors import Mistake, Stopped
from droidlab_check.plain import is_table as is_table
from droidlab_check.plain import plain, values_of
from droidlab_check.remote.proxy import Handle, describe

DEFAULT_TOLERANCE = 1e-5

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80
_short.maxlist = _short.maxtuple = _short.maxset = 8
_short.maxlevel = 3

NumericPart = tuple[str, Any, Any]
"""A position in the result, the value returned there, and the expected value."""


@dataclass(frozen=True)
class Comparison:
    tolerance: float | None = None
    """The largest error allowed, as a share of the largest right value."""
    mean_error: float | None = None
    """Instead, the mean error allowed, in the values' own units."""

    def distance(self, got: Any, right: Any) -> float:
        """The worst error as a multiple of the tolerance: at most 1 is right."""
        try:
            with np.errstate(all="ignore"):
                pairs = _numeric_parts("", got, right)
                return max((self._apart(arrays.numbers(g), r) for _, g, r in pairs), default=0)
        except Stopped:
            raise
        except Mistake:
            return np.inf

    def mistake(self, got: Any, right: Any) -> Mistake:
        """What is wrong with a value whose distance is over 1."""
        try:
            with np.errstate(all="ignore"):
                for where, theirs, ours in _numeric_parts("", got, right):
                    if mistake := self._mistake_in_numbers(theirs, ours):
                        return _located(mistake, where)
        except Mistake as mistake:
            return mistake
        return Mistake("The result is not right.", diagnosed=False)

    def allowed(self, right: Array) -> float:
        """The largest error in one of these values, in their own units."""
        if self.tolerance is None and right.dtype.kind in "biu":
            return 1e-6  # Whole numbers must be exact, apart from floating-point rounding.
        tolerance = DEFAULT_TOLERANCE if self.tolerance is None else self.tolerance
        return tolerance * (arrays.largest(right) or 1)

    def _mistake_in_numbers(self, got: Any, right: Array) -> Mistake | None:
        try:
            array = arrays.numbers(got)
        except Mistake as mistake:
            return mistake
        return arrays.diagnose(array, right, self._apart) if self._apart(array, right) > 1 else None

    def _apart(self, got: Array, right: Array) -> float:
        if self.mean_error is not None:
            return arrays.distance(got, right, self.mean_error, on_average=True)
        return arrays.distance(got, right, self.allowed(right), on_average=False)


def _located(mistake: Mistake, where: str) -> Mistake:
    if where:
        mistake.details.insert(0, f"That is at {where}.")
    return mistake


def _unlike(where: str, message: str, *details: str, diagnosed: bool = True) -> Mistake:
    return _located(Mistake(message, details, diagnosed), where)


def listed(got: Any, right: Any) -> tuple[Any, Any]:
    """The expected and returned generators as lists, since each can be read only once."""
    if not (isinstance(right, Iterator) and getattr(right, "_is_iterator", True)):
        return got, right
    right = list(iter(right))
    is_iterator = isinstance(got, Iterator) and getattr(got, "_is_iterator", True)
    return list(itertools.islice(got, len(right) + 1)) if is_iterator else got, right


def _numeric_parts(where: str, got: Any, right: Any) -> Iterator[NumericPart]:
    """Walks both values. Numbers are yielded, and any other difference is raised."""
    if isinstance(right, Handle):
        raise TypeError(f"expect cannot compare with {describe(right)}: compare its attributes")
    got, right = plain(got), plain(right)
    if got is None and right is not None and not where:
        raise _unlike(where, "It returned None. Is a `return` missing?")
    if is_table(right):
        yield from _table_parts(where, got, right)
    elif (numbers := _as_numbers(right)) is not None:
        is_nan = isinstance(right, float) and np.isnan(right)
        yield where, np.nan if got is None and is_nan else got, numbers
    elif isinstance(right, dict):
        _same_kind(where, got, right, dict)
        _same_members(where, got, right, "key")
        for key, value in right.items():
            yield from _numeric_parts(f"{where}[{_short.repr(key)}]", got[key], value)
    elif isinstance(right, set | frozenset):
        _same_kind(where, got, right, set | frozenset)
        _same_members(where, got, right, "item")
    elif isinstance(right, list | tuple | np.ndarray) or getattr(right, "ndim", 0):
        yield from _sequence_parts(where, got, right)
    elif isinstance(right, str):
        _same_kind(where, got, right, str)
        _same_text(where, got, right)
    elif (
        isinstance(got, Handle)
        or hasattr(got, "__len__") != hasattr(right, "__len__")
        or got != right
    ):
        values = f"It is {_short.repr(got)}; it should be {_short.repr(right)}."
        raise _unlike(where, "The result is not right.", values, diagnosed=False)


def _as_numbers(value: Any) -> Array | None:
    """A number, or an array or a flat list of numbers, as an array."""
    if isinstance(value, list) and value and all(map(_is_number, items := [*map(plain, value)])):
        return np.asarray(items)
    if isinstance(value, np.ndarray):
        return value if value.dtype.kind in "biufc" else None
    return np.asarray(value) if _is_number(value) else None


def _is_number(value: Any) -> bool:
    if isinstance(value, np.generic):
        return value.dtype.kind in "biufc"
    return isinstance(value, float | complex) or (isinstance(value, int) and abs(value) < 2**63)


def _same_kind(where: str, got: Any, right: Any, kind: Any) -> None:
    if not isinstance(got, kind):
        raise _wrong_kind(where, got, right)


def _wrong_kind(where: str, got: Any, right: Any) -> Mistake:
    return _unlike(where, f"It returned {describe(got)}; it should be {describe(right)}.")


def _same_members(where: str, got: Any, right: Any, word: str) -> None:
    for some, others, fault in ((right, got, "is missing"), (got, right, "does not belong")):
        if unmatched := [_short.repr(member) for member in some if member not in others]:
            detail = f"The {word} {min(unmatched)} {fault}."
            raise _unlike(where, f"The {word}s are not the right ones.", detail, diagnosed=False)


def _same_text(where: str, got: str, right: str) -> None:
    if got == right:
        return
    pairs = enumerate(itertools.zip_longest(got, right))
    start = max(0, next(n for n, (theirs, ours) in pairs if theirs != ours) - 20)
    theirs, ours = (
        ("…" if start else "") + repr(text[start : start + 60]) for text in (got, right)
    )
    values = f"It is {theirs}; it should be {ours}."
    if got.split() == right.split():
        raise _unlike(where, "The text differs only in its spaces or line breaks.", values)
    if got.casefold() == right.casefold():
        raise _unlike(where, "The text differs only in capital letters.", values)
    raise _unlike(where, "The text is not right.", values, diagnosed=False)


def _sequence_parts(where: str, got: Any, right: Any) -> Iterator[NumericPart]:
    if not (isinstance(got, list | tuple) or (hasattr(type(got), "ndim") and got.ndim)):
        raise _wrong_kind(where, got, right)
    if len(got) != len(right):
        raise _unlike(where, f"It returned {len(got)} item(s); there should be {len(right)}.")
    for index, (theirs, ours) in enumerate(zip(got, right, strict=True)):
        yield from _numeric_parts(f"{where}[{index}]", theirs, ours)


def _table_parts(where: str, got: Any, right: Any) -> Iterator[NumericPart]:
    _same_kind(where, got, right, type(right))
    for theirs, ours, word in zip(got.axes, right.axes, ("row", "column"), strict=False):
        _same_labels(where, theirs, ours, word)
    if right.ndim == 2:
        for n, label in enumerate(right.columns):
            yield from _table_parts(f"{where}[{label!r}]", got.iloc[:, n], right.iloc[:, n])
    elif (numbers := _as_numbers(values_of(right))) is not None:
        yield where, values_of(got), numbers
    else:
        for label, theirs, ours, blank, wanted in zip(
            right.index, got, right, got.isna(), right.isna(), strict=True
        ):
            if not (blank and wanted):
                yield from _numeric_parts(f"{where}[{label!r}]", theirs, ours)


def _is_same_label(got: Any, right: Any) -> bool:
    if isinstance(got, Handle):
        return False
    if isinstance(got, tuple) and isinstance(right, tuple):
        return len(got) == len(right) and all(map(_is_same_label, got, right))
    got, right = plain(got), plain(right)
    return bool(got == right or (got != got and right != right))  # NaN equals NaN here.


def _same_labels(where: str, got: Any, right: Any, word: str) -> None:
    if len(got) != len(right):
        raise _unlike(where, f"The result has {len(got)} {word}(s); it should have {len(right)}.")
    for place, (theirs, ours) in enumerate(zip(got, right, strict=True)):
        if not _is_same_label(theirs, ours):
            shuffled = sorted(map(repr, got)) == sorted(map(repr, right))
            fault = "are in the wrong order" if shuffled else "have the wrong labels"
            shown = f"{_short.repr(theirs)}; it should be {_short.repr(ours)}"
            raise _unlike(
                where, f"The {word}s {fault}.", f"The label of {word} {place} is {shown}."
            )
