"""What a file says about its arrays, and making one array of it once the size has been checked."""

import codecs
import math
import re
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from droidlab_check.errors import UserError
from droidlab_check.pickles import refusals

MAX_DIMENSIONS = 8
MAX_PARTS = 200_000
"""Lists and arrays in one file, counting a shared one each time it appears."""
_PLAIN_DTYPE = re.compile(r"b1|[iu][1248]|f(2|4|8|16)|c(8|16|32)|O[48]?|U([1-9]\d?|100)")


@dataclass(slots=True)
class Bytes:
    """A stretch of the file. Protocols 0 to 2 store bytes as text in some `encoding`."""

    view: memoryview
    encoding: str = ""

    def as_array(self, dtype: np.dtype, count: int) -> np.ndarray:
        size = count * dtype.itemsize
        if len(self.view) > 6 * size:
            raise ValueError("more bytes than the array holds")
        raw = self._decode() if self.encoding else self.view
        if len(raw) != size:
            raise EOFError if len(raw) < size else ValueError
        if dtype.kind == "U" and np.any(np.frombuffer(raw, dtype.str[0] + "u4") > 0x10FFFF):
            raise ValueError("not Unicode")
        return np.frombuffer(raw, dtype)

    def _decode(self) -> bytearray:
        chunks = (bytes(self.view[i : i + 2**20]) for i in range(0, len(self.view), 2**20))
        raw = bytearray()
        for text in codecs.iterdecode(chunks, self.encoding):
            raw += text.encode("latin-1")
        return raw


@dataclass(slots=True)
class Dtype:
    code: str
    byte_order: str = "="

    def resolve(self) -> np.dtype:
        if not _PLAIN_DTYPE.fullmatch(self.code):
            raise refusals.holds("an array of something other than numbers or short words")
        return np.dtype("O" if self.code[0] == "O" else self.code).newbyteorder(
            {"<": "<", ">": ">", "=": "=", "|": "="}[self.byte_order]  # type: ignore[arg-type]
        )


@dataclass(slots=True)
class Array:
    """What the file says about an array, unchecked. The fields are those of numpy's _frombuffer."""

    content: Any = None
    dtype: Any = None
    shape: Any = None
    order: Any = "C"
    axes: Any = None


@dataclass(slots=True)
class Floats:
    """Neighbouring floats of a list, left in the file. As objects they would take 32 bytes each."""

    values: np.ndarray


class Assembler:
    """Joins what was parsed into one array, copying the values at most once."""

    def __init__(self, max_values: int) -> None:
        self.max_values = max_values
        self.values = 0
        self.parts = 0
        self.pieces: list[np.ndarray] = []

    def assemble(self, root: Any) -> np.ndarray:
        shape = self._add_items([root], 0)[1:]
        if not self.pieces:
            return np.zeros(shape)
        dtype = np.result_type(*{piece.dtype for piece in self.pieces}).newbyteorder("=")
        if self.values * dtype.itemsize > 32 * self.max_values + 4_000_000:
            raise refusals.holds("a great deal of text")
        if len(self.pieces) == 1:
            return self.pieces[0].astype(dtype, copy=False).reshape(shape)
        return np.concatenate(self.pieces, axis=None, dtype=dtype).reshape(shape)

    def _count(self, values: int) -> None:
        self.values += values
        self.parts += 1
        if self.values > self.max_values:
            raise UserError(refusals.TOO_MANY.format(self.max_values))
        if self.parts > min(MAX_PARTS, 100 + 4 * self.max_values):
            raise UserError(refusals.TOO_INTRICATE)

    def _add_items(self, items: list[Any] | tuple[Any, ...], depth: int) -> tuple[int, ...]:
        if depth > MAX_DIMENSIONS:
            raise refusals.holds(f"lists nested more than {MAX_DIMENSIONS} deep")
        self._count(0)
        length = 0
        shapes: set[tuple[int, ...]] = set()
        for kind, group in groupby(items, type):
            run = list(group)
            length += sum(len(item.values) for item in run) if kind is Floats else len(run)
            if kind in (list, tuple):
                shapes.update(self._add_items(item, depth + 1) for item in run)
            elif kind is Array:
                shapes.update(self._add_array(item, depth + 1) for item in run)
            else:
                self._add_plain(kind, run)
                shapes.add(())
        if len(shapes) > 1:
            raise refusals.holds("rows of different lengths, which do not make one array")
        return (length, *next(iter(shapes), ()))

    def _add_plain(self, kind: type, run: list[Any]) -> None:
        if kind is Floats:
            for floats in run:
                self._count(len(floats.values))
                self.pieces.append(floats.values)
        elif kind is type(None):
            raise refusals.holds("None where a value should be; a function may lack its `return`")
        elif kind is Bytes:
            raise refusals.holds("bytes or long text, not numbers")
        elif issubclass(kind, int | float | complex | str | np.generic):
            self._count(len(run))
            if issubclass(kind, str):
                self.parts += len(run) - 1  # One long word widens every other to 400 bytes.
                self._count(0)
            self.pieces.append(np.array(run, np.int64 if kind is int else None))
        else:
            raise refusals.holds("a Python object or function, not its values")

    def _add_array(self, array: Array, depth: int) -> tuple[int, ...]:
        shape, dtype = array.shape, Dtype.resolve(array.dtype)
        if len(shape) > MAX_DIMENSIONS or not all(type(n) is int and n >= 0 for n in shape):
            raise ValueError("not a shape")
        if math.prod(n or 1 for n in shape) > self.max_values:
            raise UserError(refusals.TOO_MANY.format(self.max_values))
        count = math.prod(shape)
        if dtype.kind == "O":
            length, *inner = self._add_items(array.content, depth)
            if length != count:
                raise ValueError("the shape and the content disagree")
            return (*shape, *inner)
        self._count(count)
        values = Bytes.as_array(array.content, dtype, count)
        values = values.reshape(shape, order="F" if array.order == "F" else "C")
        if array.axes is not None:
            values = values.transpose([int(axis) for axis in array.axes[:MAX_DIMENSIONS]])
        self.pieces.append(values)
        return values.shape
