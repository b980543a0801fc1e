"""Making one array of unpickled lists, values and SavedArrays, within a limit on its size."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.pickles import refusals
from droidlab_check.pickles.unpickling import SavedArray, SavedDtype, values_in

MAX_DIMENSIONS = 8
MAX_PARTS = 200_000
"""Lists, arrays and words in one file."""


class Assembler:
    """A list or an array that the file shares counts each time it appears."""

    def __init__(self, max_values: int) -> None:
        self._max_values = max_values
        self._values = self._parts = 0

    def assemble(self, root: Any) -> Array:
        array = self._from_items([root], 0)[0, ...]
        return array.astype(array.dtype.newbyteorder("="), copy=False)

    def _from_items(self, items: Sequence[Any], depth: int) -> Array:
        if depth > MAX_DIMENSIONS:
            raise UserError(refusals.TOO_DEEP.format(MAX_DIMENSIONS))
        kinds = set(map(type, items))
        if np.ndarray in kinds:
            pieces = [self._from_floats(item) for item in items]
            self._limit_text(np.result_type(*{piece.dtype for piece in pieces}))
            return np.concatenate(pieces)
        if kinds.isdisjoint({list, tuple, SavedArray}):
            return self._from_plain_values(items, kinds)
        self._count(0)
        rows = [self._from_item(item, depth + 1) for item in items]
        if len(rows) == 1:
            return rows[0][np.newaxis]
        if len({row.shape for row in rows}) > 1:
            raise UserError(refusals.RAGGED)
        dtype = np.result_type(*{row.dtype for row in rows})
        self._limit_text(dtype)
        return np.array(rows, dtype)

    def _from_item(self, item: Any, depth: int) -> Array:
        if isinstance(item, SavedArray):
            return self._from_saved_array(item, depth)
        if isinstance(item, list | tuple):
            return self._from_items(item, depth)
        return self._from_plain_values([item], {type(item)}).reshape(())

    def _from_floats(self, item: Any) -> Array:
        """A run of floats, or one value of the same list."""
        if not isinstance(item, np.ndarray):
            return self._from_plain_values([item], {type(item)})
        self._count(len(item))
        return item

    def _from_plain_values(self, values: Sequence[Any], kinds: set[type]) -> Array:
        if type(None) in kinds:
            raise UserError(refusals.NONE)
        if memoryview in kinds:
            raise UserError(refusals.LONG_TEXT)
        if not all(issubclass(kind, int | float | complex | str | np.generic) for kind in kinds):
            raise UserError(refusals.OBJECT)
        # Words count as parts, since one long word widens every other value to 400 bytes.
        has_words = any(issubclass(kind, str) for kind in kinds)
        self._count(len(values), parts=len(values) if has_words else 1)
        array = np.array(values)
        if array.dtype == object:
            raise OverflowError("an integer of over 64 bits")
        self._limit_text(array.dtype)
        return array

    def _from_saved_array(self, saved: SavedArray, depth: int) -> Array:
        shape, dtype = saved.shape, SavedDtype.checked(saved.dtype)
        if len(shape) > MAX_DIMENSIONS or not all(type(n) is int and n >= 0 for n in shape):
            raise ValueError("not a shape")
        if math.prod(n or 1 for n in shape) > self._max_values:
            raise UserError(refusals.TOO_MANY.format(self._max_values))
        if dtype.kind == "O":
            if not isinstance(saved.content, list):
                raise ValueError("not a list of items")
            if len(items := self._from_items(saved.content, depth)) != math.prod(shape):
                raise ValueError("the shape and the content disagree")
            return items.reshape((*shape, *items.shape[1:]))
        self._count(count := math.prod(shape))
        self._limit_text(dtype)
        values = values_in(saved.content, dtype, count)
        array = values.reshape(shape, order="F" if saved.order == "F" else "C")
        return array if saved.axes is None else array.transpose(saved.axes)

    def _count(self, values: int, parts: int = 1) -> None:
        self._values += values
        self._parts += parts
        if self._values > self._max_values:
            raise UserError(refusals.TOO_MANY.format(self._max_values))
        if self._parts > min(MAX_PARTS, 100 + 4 * self._max_values):
            raise UserError(refusals.TOO_INTRICATE)

    def _limit_text(self, dtype: np.dtype[Any]) -> None:
        """No number takes over 32 bytes, so only words can make the values so far this large."""
        if self._values * dtype.itemsize > 32 * self._max_values + 4_000_000:
            raise UserError(refusals.MUCH_TEXT)
