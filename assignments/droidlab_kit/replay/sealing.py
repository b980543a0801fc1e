"""A variable's right value in a form that can confirm an answer, but does not show it.

Text and labels are hashed. Numbers are first rounded on a grid that has the right value at the
centre of a step, so that all values within the tolerance give one hash. Guessing still works where
there are few possible values, so those need a hidden check.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from droidlab_check import arrays
from droidlab_check.array_type import Array
from droidlab_check.comparison import Comparison
from droidlab_check.errors import Mistake, Stopped
from droidlab_check.ordering import Layout, Order
from droidlab_check.plain import as_numbers, is_table, plain, values_of, word
from droidlab_check.remote.proxy import Handle
from droidlab_check.tolerance import in_single_precision


class _Numbers(NamedTuple):
    values: Array
    is_array: bool
    """If not, they are a list or a column, in which each value has its own tolerance."""


@dataclass(frozen=True)
class _Grid:
    """A hash of which step each number lies in. The right value is at the centre of its step."""

    steps: Array
    offsets: Array
    digest: bytes

    @classmethod
    def around(cls, words: list[str], numbers: Array, steps: Array) -> "_Grid":
        offsets = numbers % steps
        return cls(steps, offsets, _digest(words, (numbers - offsets) / steps))

    def holds(self, words: list[str], numbers: Array) -> bool:
        is_alike = numbers.shape == self.steps.shape
        return is_alike and self.digest == _digest(words, (numbers - self.offsets) / self.steps)


@dataclass(frozen=True)
class Seal:
    """Two grids, one a little finer than the tolerance and one a little coarser.

    Their steps are powers of two, since the exact tolerance would give away the value's size.
    """

    inner: dict[bool, _Grid]
    outer: dict[bool, _Grid]
    """Each by whether the answer is in float32, since `expect` then allows more."""
    layout: Layout | None
    comparison: Comparison

    @classmethod
    def of(cls, right: Any, comparison: Comparison) -> "Seal | None":
        """None for an object, and for a comparison that has no limit for each number."""
        if comparison.mean_error is not None:
            return None
        layout = Layout.of(right) if is_table(right) else None
        try:
            words, parts = _taken_apart(right, layout, comparison.order)
        except Mistake:
            return None
        numbers, inner, outer = _joined([part.values for part in parts]), {}, {}
        for is_single in (False, True):
            allowed = _joined([_allowed(part, comparison, is_single) for part in parts])
            steps = 2 ** np.floor(np.log2(2 * allowed))
            inner[is_single] = _Grid.around(words, numbers, steps)
            outer[is_single] = _Grid.around(words, numbers, 2 * steps)
        return cls(inner, outer, layout, comparison)

    def confirms(self, got: Any) -> bool | None:
        """None if it is too near the edge of the tolerance to tell."""
        try:
            words, parts = _taken_apart(got, self.layout, self.comparison.order)
        except Stopped:
            raise
        except Mistake:
            return False
        numbers = _joined([part.values for part in parts])
        singles = [in_single_precision(part.values) for part in parts]
        if self.inner[all(singles)].holds(words, numbers):
            return True
        # An error within a wide tolerance can change the order into which rows are sorted here.
        is_rough = self.comparison.tolerance or any(singles)
        if self.comparison.order.any_rows and is_rough:
            return None
        return None if self.outer[any(singles)].holds(words, numbers) else False


def _taken_apart(
    value: Any, layout: Layout | None, order: Order
) -> tuple[list[str], list[_Numbers]]:
    value = plain(value)
    if is_table(value) and not layout:
        value = values_of(value) if value.ndim == 1 else value.to_numpy()
    elif is_table(value) and layout and order.ignore_index:
        value = layout.given_to(value)
    pieces = [*_pieces(order.sorted(value)), *_pieces(order.keys(value))]
    words = [piece for piece in pieces if isinstance(piece, str)]
    return words, [piece for piece in pieces if not isinstance(piece, str)]


def _pieces(value: Any, is_column: bool = False) -> Iterator[str | _Numbers]:
    """Words for its structure and its text, and its numbers as `expect` groups them."""
    value = plain(value)
    if is_table(value):
        yield from (f"labels {[*map(word, labels)]}" for labels in value.axes)
        columns = [column for _, column in value.items()] if value.ndim == 2 else [value]
        for column in columns:
            values = values_of(column)
            if as_numbers(values) is None:  # None, NaN and NA are all a blank cell.
                values = column.astype(object).mask(column.isna(), np.nan).to_numpy()
            yield from _pieces(values, is_column=True)
    elif isinstance(value, dict):
        for key in sorted(value, key=word):
            yield f"key {word(key)}"
            yield from _pieces(value[key])
    elif (shape := arrays.shape_of(value)) is not None and not _is_mixed(value):
        numbers = arrays.numbers(value)
        gaps = np.flatnonzero(~np.isfinite(numbers))
        yield f"numbers of shape {shape if numbers.size != 1 else ()}"
        yield f"with {numbers.flat[gaps].tolist()} at {gaps.tolist()}"
        yield from _grouped(numbers if isinstance(value, Handle) else value, is_column)
    elif isinstance(value, Handle):
        raise Mistake("It is not a plain value.")
    elif hasattr(value, "__len__") and not isinstance(value, str | bytes | set | frozenset):
        yield f"items {len(value)}"
        for item in value:
            yield from _pieces(item)
    else:
        yield word(value)


def _grouped(value: Any, is_column: bool = False) -> Iterator[_Numbers]:
    """The numbers that share a tolerance. Each item of a tuple or a nested list stands alone."""
    value = plain(value)
    if as_numbers(value) is None and np.ndim(value):
        for item in value.to_numpy() if is_table(value) else value:
            yield from _grouped(item)
    else:
        numbers = arrays.numbers(np.nan if value is None else value).ravel()
        yield _Numbers(numbers, is_array=not (is_column or isinstance(value, list)))


def _is_mixed(value: Any) -> bool:
    """Whether it holds None or text, which NumPy would turn into numbers if it could."""
    holds_objects = isinstance(value, np.ndarray) and value.dtype == object
    return holds_objects and not all(isinstance(plain(item), Real) for item in value.flat)


def _allowed(part: _Numbers, comparison: Comparison, is_single: bool) -> Array:
    allowed = comparison.allowed(part.values, part.is_array, is_single)
    # A finer grid than this would be lost in the rounding of floats.
    finest = 2.0**-48 * np.abs(_joined([part.values]))
    return np.asarray(np.maximum(allowed, finest))


def _joined(parts: list[Array]) -> Array:
    """One row of real numbers. Dividing by pi keeps simple complex values from colliding."""
    numbers = np.nan_to_num(np.concatenate([np.zeros(0), *parts]), posinf=0, neginf=0)
    return np.asarray(numbers.real + numbers.imag / np.pi)


def _digest(words: list[str], places: Array) -> bytes:
    whole = np.round(places) + 0.0  # Adding 0.0 turns -0.0 into 0.0, whose bytes differ.
    return hashlib.sha256(ascii(words).encode() + whole.astype("<f8").tobytes()).digest()
