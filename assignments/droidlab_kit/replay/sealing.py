"""A variable's right value in a form that can confirm an answer, but does not show it.

Text and labels are hashed. Numbers are first rounded on a grid that has the right value at the
centre of a step, so that all values within the tolerance give one hash. Guessing still works where
there are few possible values, so those need a hidden check.
"""

import datetime
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from droidlab_check import arrays
from droidlab_check.array_type import Array
from droidlab_check.comparison import Comparison
from droidlab_check.errors import Mistake, Stopped
from droidlab_check.plain import is_table, plain, values_of
from droidlab_check.remote.proxy import Handle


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

    inner: _Grid
    outer: _Grid
    has_labels: bool

    @classmethod
    def of(cls, right: Any, comparison: Comparison) -> "Seal | None":
        """None for an object, and for a comparison that has no limit for each number."""
        if comparison.mean_error is not None:
            return None
        has_labels = is_table(right)
        try:
            words, parts = _taken_apart(right, has_labels)
        except Mistake:
            return None
        allowed = [
            np.full(part.size, max(comparison.allowed(part), _finest(part))) for part in parts
        ]
        steps = 2 ** np.floor(np.log2(2 * _joined(allowed)))
        inner, outer = (_Grid.around(words, _joined(parts), s) for s in (steps, 2 * steps))
        return cls(inner, outer, has_labels)

    def confirms(self, got: Any) -> bool | None:
        """None if it is too near the edge of the tolerance to tell."""
        try:
            words, parts = _taken_apart(got, self.has_labels)
        except Stopped:
            raise
        except Mistake:
            return False
        if self.inner.holds(words, numbers := _joined(parts)):
            return True
        return None if self.outer.holds(words, numbers) else False


def _taken_apart(value: Any, has_labels: bool) -> tuple[list[str], list[Array]]:
    pieces = list(_pieces(value.to_numpy() if is_table(value) and not has_labels else value))
    words = [piece for piece in pieces if isinstance(piece, str)]
    return words, [piece for piece in pieces if not isinstance(piece, str)]


def _pieces(value: Any) -> Iterator[str | Array]:
    """Words for its structure and its text, and arrays for its numbers."""
    value = plain(value)
    if is_table(value):
        yield from (f"labels {[*map(_word, labels)]}" for labels in value.axes)
        columns = [column for _, column in value.items()] if value.ndim == 2 else [value]
        for column in columns:
            yield from _pieces(values_of(column))
    elif isinstance(value, dict):
        for key in sorted(value, key=_word):
            yield f"key {_word(key)}"
            yield from _pieces(value[key])
    elif isinstance(value, set | frozenset):
        yield f"set {sorted(map(_word, value))}"
    elif (shape := arrays.shape_of(value)) is not None and not _is_mixed(value):
        numbers = arrays.numbers(value)
        gaps = np.flatnonzero(~np.isfinite(numbers))
        yield f"numbers of shape {shape if numbers.size != 1 else ()}"
        yield f"with {numbers.flat[gaps].tolist()} at {gaps.tolist()}"
        parts = value if isinstance(value, tuple) else [numbers]  # Each has its own tolerance.
        for part in parts:
            yield np.nan_to_num(arrays.numbers(part), posinf=0, neginf=0).ravel()
    elif isinstance(value, Handle):
        raise Mistake("It is not a plain value.")
    elif hasattr(value, "__len__") and not isinstance(value, str | bytes):
        yield f"items {len(value)}"
        for item in value:
            yield from _pieces(item)
    else:
        yield _word(value)


def _is_mixed(value: Any) -> bool:
    """Whether it holds None or text, which NumPy would turn into numbers if it could."""
    holds_objects = isinstance(value, np.ndarray) and value.dtype == object
    return holds_objects and not all(isinstance(plain(item), Real) for item in value.flat)


def _word(value: Any) -> str:
    value = plain(value)
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.UTC)
    if isinstance(value, tuple):
        return str([*map(_word, value)])
    return repr(float(value)) if isinstance(value, Real) else repr(str(value))


def _finest(part: Array) -> float:
    """A finer grid than this would be lost in the rounding of floats."""
    return 2.0**-48 * (arrays.largest(part) or 1)


def _joined(parts: list[Array]) -> Array:
    """One row of real numbers. Dividing by pi keeps simple complex values from colliding."""
    numbers = np.concatenate([np.zeros(0), *parts])
    return np.asarray(numbers.real + numbers.imag / np.pi)


def _digest(words: list[str], places: Array) -> bytes:
    whole = np.round(places) + 0.0  # Adding 0.0 turns -0.0 into 0.0, whose bytes differ.
    return hashlib.sha256(ascii(words).encode() + whole.astype("<f8").tobytes()).digest()
