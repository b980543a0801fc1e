"""Comparing what an answer returned with the right value, whatever its type."""

import itertools
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from droidlab_check import arrays, tolerance
from droidlab_check.array_type import Array
from droidlab_check.errors import Mistake, Stopped
from droidlab_check.ordering import Layout, Order
from droidlab_check.plain import as_numbers, is_table, plain, values_of
from droidlab_check.remote.proxy import Handle, describe, not_comparable

_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80
_short.maxlist = _short.maxtuple = _short.maxset = 8
_short.maxlevel = 3


class _Part(NamedTuple):
    """Some numbers of the right value, and what was returned in their place."""

    where: str
    got: Any
    right: Array
    is_array: bool
    """If not, they are a list or a column, in which each value has its own tolerance."""


class Drawing(ABC):
    """A plot or a part of one. It can be drawn in many ways, so it has its own comparison."""

    @abstractmethod
    def require_in(self, got: Any, comparison: "Comparison") -> None:
        """Raise a Mistake unless `got`, which is of the same class, shows the same."""


@dataclass(frozen=True)
class Comparison:
    tolerance: float | None = None
    """The largest error allowed, as a share of the right value."""
    mean_error: float | None = None
    """Instead, the mean error allowed, in the values' own units."""
    order: Order = field(default_factory=Order)

    def distance(self, got: Any, right: Any) -> float:
        """The worst error as a multiple of the tolerance: at most 1 is right."""
        try:
            with np.errstate(all="ignore"):
                return max(map(self._distance_of, self._parts(got, right)), default=0)
        except Stopped:
            raise
        except Mistake:
            return np.inf

    def mistake(self, got: Any, right: Any) -> Mistake:
        """What is wrong with a value whose distance is over 1."""
        try:
            with np.errstate(all="ignore"):
                for part in self._parts(got, right):
                    if mistake := self._mistake_in(part):
                        return _located(mistake, part.where)
        except Mistake as mistake:
            return mistake
        return Mistake("The result is not right.", diagnosed=False)

    def allowed(self, right: Array, is_array: bool, is_single: bool) -> Array | float:
        """The error allowed, in the values' own units. `is_single`: the answer is in float32."""
        if self.mean_error is not None:
            return self.mean_error + tolerance.ROUNDING
        rule = tolerance.for_array if is_array else tolerance.for_each
        return rule(right, self.tolerance, is_single)

    def _parts(self, got: Any, right: Any) -> Iterator[_Part]:
        if drawings := _drawings(got, right):
            for theirs, ours in drawings:
                ours.require_in(theirs, self)
            return
        got, right, order = plain(got), plain(right), self.order
        if order.ignore_index and is_table(got) and is_table(right):
            got, right = map(Layout.of(right).given_to, (got, right))
        yield from _numeric_parts("", got, order.paired(got, right))
        in_order = Comparison(self.tolerance)
        if order.sorted_by and in_order.distance(order.keys(got), order.keys(right)) > 1:
            raise Mistake("The rows are right, but they are not sorted as asked.")

    def _distance_of(self, part: _Part) -> float:
        got = arrays.numbers(part.got)
        return self._apart(part.is_array, tolerance.in_single_precision(got), got, part.right)

    def _mistake_in(self, part: _Part) -> Mistake | None:
        try:
            got = arrays.numbers(part.got)
        except Mistake as mistake:
            return mistake
        is_single = tolerance.in_single_precision(got)
        apart = partial(self._apart, part.is_array, is_single)
        if apart(got, part.right) <= 1:
            return None
        allowed = self.allowed(part.right, part.is_array, is_single)
        return arrays.diagnose(got, part.right, apart, allowed)

    def _apart(self, is_array: bool, is_single: bool, got: Array, right: Array) -> float:
        allowed = self.allowed(right, is_array, is_single)
        return arrays.distance(got, right, allowed, on_average=self.mean_error is not None)


def _drawings(got: Any, right: Any) -> list[tuple[Any, Drawing]]:
    """The pairs, if these are two drawings of one kind, or two lists of them."""
    if isinstance(right, Drawing):
        return [(got, right)] if type(got) is type(right) else []
    are_lists = type(got) is list and type(right) is list
    if not (are_lists and right and all(isinstance(item, Drawing) for item in [*right, *got])):
        return []
    if len(got) != len(right):
        raise Mistake(f"It drew {len(got)} plot(s); there should be {len(right)}.")
    return list(zip(got, right, strict=True))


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


def _numeric_parts(where: str, got: Any, right: Any) -> Iterator[_Part]:
    """Walks both values. Numbers are yielded, and any other difference is raised."""
    if isinstance(right, Handle):
        raise not_comparable(right)
    got, right = plain(got), plain(right)
    if got is None and right is not None and not where:
        raise _unlike(where, "It returned None. Is a `return` missing?")
    if is_table(right):
        yield from _table_parts(where, got, right)
    elif (numbers := as_numbers(right)) is not None:
        is_nan = isinstance(right, float) and np.isnan(right)
        got = np.nan if got is None and is_nan else got
        yield _Part(where, got, numbers, is_array=not isinstance(right, list))
    elif isinstance(right, dict):
        _same_kind(where, got, right, dict)
        _same_members(where, got, right, "key")
        for key, value in right.items():
            yield from _numeric_parts(f"{where}[{_short.repr(key)}]", got[key], value)
    elif isinstance(right, set | frozenset):
        _same_kind(where, got, right, set | frozenset)
        _same_members(where, got, right, "item")
    elif isinstance(right, list | tuple | np.ndarray) or getattr(right, "ndim", 0) > 0:
        yield from _sequence_parts(where, got, right)
    elif isinstance(right, str):
        _same_kind(where, got, right, str)
        _same_text(where, got, right)
    elif (
        isinstance(got, Handle)
        or hasattr(got, "__len__") != hasattr(right, "__len__")
        or getattr(got, "ndim", 0) > 0
        or got != right
    ):
        values = f"It is {_short.repr(got)}; it should be {_short.repr(right)}."
        raise _unlike(where, "The result is not right.", values, diagnosed=False)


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


def _sequence_parts(where: str, got: Any, right: Any) -> Iterator[_Part]:
    if not (isinstance(got, list | tuple) or (hasattr(type(got), "ndim") and got.ndim)):
        raise _wrong_kind(where, got, right)
    if len(got) != len(right):
        raise _unlike(where, f"It returned {len(got)} item(s); there should be {len(right)}.")
    for index, (theirs, ours) in enumerate(zip(got, right, strict=True)):
        yield from _numeric_parts(f"{where}[{index}]", theirs, ours)


def _table_parts(where: str, got: Any, right: Any) -> Iterator[_Part]:
    _same_kind(where, got, right, type(right))
    if right.ndim == 2 and len(got) == len(right):
        _same_labels(where, got.columns, right.columns, "column")
    _same_labels(where, got.index, right.index, "row")
    if right.ndim == 1:
        yield from _column_parts(where, got, right)
        return
    for n, label in enumerate(right.columns):
        yield from _column_parts(f"{where}[{label!r}]", got.iloc[:, n], right.iloc[:, n])


def _column_parts(where: str, got: Any, right: Any) -> Iterator[_Part]:
    if (numbers := as_numbers(values_of(right))) is not None:
        yield _Part(where, values_of(got), numbers, is_array=False)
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
