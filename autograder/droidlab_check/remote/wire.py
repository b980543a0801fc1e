"""The values that cross from a student's code to the judge, as JSON and raw buffers.

A closed set of plain types crosses by value. Anything else stays behind, and crosses as a handle.
`encode` runs beside student code, so `decode` trusts nothing and never calls what a reply names.
"""

import collections
import contextlib
import datetime
import inspect
import math
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import PurePath
from types import ModuleType
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.plain import is_from_pandas
from droidlab_check.remote import standard_types
from droidlab_check.remote.hashing import refuse_shared_hashes
from droidlab_check.remote.proxy import ObjectKind
from droidlab_check.remote.tensors import ReturnedTensor, is_torch_tensor

MAX_DEPTH = 40
MAX_ITEMS = 100_000
"""In one value. An array counts once, and so does a long list of numbers."""
MAX_BYTES = 140_000_000
MAX_ARRAY_BYTES = 70_000_000
MAX_TEXT_BYTES = 10_000_000
MAX_LISTED_NUMBERS = 1_000_000
"""Lists of numbers past this total stay arrays, which take a quarter of the memory."""

_DTYPE = re.compile(r"[<>|](b1|[iu][1248]|f[248]|c8|c16|[US][1-9]\d{0,5}|[Mm]8\[[a-zA-Z]{1,2}\])")
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_HOMES_OF_PLAIN_TYPES = (
    "builtins", "collections", "datetime", "decimal", "fractions", "pandas", "torch"
)  # fmt: skip
_MAX_INLINE_TEXT = 20
"""Characters. Shorter text goes in the JSON, since a buffer for each word is six times as slow."""
_MAX_ITEMISED_NUMBERS = 16
"""A longer list of numbers of one type crosses as an array."""
_MAX_LABEL = 100
_LABELS_TO_AN_ITEM = 10
"""A long list of short texts, such as a table's column, crosses as its distinct texts and codes."""
_FROM_BAD_PARTS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    ImportError,
    NotImplementedError,
    TypeError,
    ValueError,
)

Tree = Any
Keep = Callable[[Any], int]
"""Stores an object that cannot be serialised, and returns its handle number."""


class _OverLimit(Exception):
    """A value that must stay behind. The text completes "It returned a list …"."""


class Malformed(Exception):
    """A reply that `encode` cannot have written."""


def encode(value: Any, keep: Keep) -> tuple[Tree, list[Array]]:
    encoder = _Encoder(keep)
    try:
        return encoder.tree(value, 0), encoder.buffers
    except _OverLimit as reason:
        return encoder.handle(value, str(reason)), []


def decode(tree: Tree, buffers: list[Array], handle: Callable[..., Any]) -> Any:
    """`handle(number, description, shape, kind)` stands for what stayed behind."""
    try:
        return _Decoder(buffers, handle).value(tree, 0)
    except _FROM_BAD_PARTS as error:
        raise Malformed from error


class _Encoder:
    def __init__(self, keep: Keep) -> None:
        self._keep, self._items, self._bytes = keep, 0, 0
        self.buffers: list[Array] = []

    def tree(self, value: Any, depth: int) -> Tree:
        self._items += 1
        if depth > MAX_DEPTH:
            raise _OverLimit(f"that is nested more than {MAX_DEPTH} deep")
        if self._items > MAX_ITEMS:
            raise _OverLimit(f"of more than {MAX_ITEMS:,} items")
        kind = type(value)
        if value is None or kind in (bool, float) or (kind is int and abs(value) < 2**63):
            return value
        if isinstance(value, np.generic) and not isinstance(value, str):
            return ["scalar", self._array(np.asarray(value), depth)]
        if is_torch_tensor(value):
            array = self._array(_as_array(value), depth)
            return ["tensor", array, bool(value.requires_grad), self.handle(value)]
        if isinstance(value, np.ndarray) or _is_tensor(value):
            return self._array(_as_array(value), depth)
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return ["named", list(kind._fields), [self.tree(item, depth + 1) for item in value]]
        if is_from_pandas(value) and (parts := _family("pandas").parts_of(value)):
            return self._made("pandas", parts, depth)
        if kind.__module__.partition(".")[0] in _HOMES_OF_PLAIN_TYPES:
            return self._built_in(value, depth)
        if isinstance(value, str | PurePath):
            return self._built_in(str(value), depth)
        return self.handle(value)

    def handle(self, value: Any, too_large: str = "") -> Tree:
        shape = list(value.shape) if isinstance(value, np.ndarray) else None
        kind = _kind_of(value)
        name: str = kind if kind in ("function", "class") else type(value).__name__
        if too_large and shape:
            name, too_large = "array", f"of shape {tuple(shape)}, which is far too large"
        description = f"{'an' if name[:1].lower() in 'aeiou' else 'a'} {name} {too_large}".strip()
        return ["handle", self._keep(value), description, shape, kind]

    def _built_in(self, value: Any, depth: int) -> Tree:
        if isinstance(value, str) and len(value) <= _MAX_INLINE_TEXT:
            return str(value)
        if isinstance(value, str):
            return ["str", self._text(value.encode(errors="surrogatepass"))]
        if isinstance(value, bytes):
            return ["bytes", self._text(bytes(value))]
        if isinstance(value, int):
            return ["int", self._text(hex(value).encode())]
        if isinstance(value, complex):
            return ["complex", value.real, value.imag]
        if parts := standard_types.parts_of(value):
            return self._made("standard", parts, depth)
        if isinstance(value, datetime.date | datetime.time):
            return [type(value).__name__, value.isoformat()]
        if isinstance(value, datetime.timedelta):
            return ["timedelta", value.total_seconds()]
        if isinstance(value, dict):
            keys, values = list(value), list(value.values())
            return ["dict", self._sequence(keys, depth), self._sequence(values, depth)]
        for name, kind in _SEQUENCES.items():
            if isinstance(value, kind):
                return self._sequence(list(value), depth, name)
        return self.handle(value)

    def _sequence(self, items: list[Any], depth: int, name: str = "list") -> Tree:
        if len(items) > _MAX_ITEMISED_NUMBERS and _are_numbers_of_one_type(items):
            with contextlib.suppress(OverflowError):  # An int may need over 64 bits.
                return ["numbers", name, self._array(np.array(items, type(items[0])), depth)]
        if len(items) > _MAX_ITEMISED_NUMBERS and _are_labels(items):
            self._items += len(items) // _LABELS_TO_AN_ITEM
            places = {label: place for place, label in enumerate(dict.fromkeys(items))}
            codes = np.fromiter(map(places.__getitem__, items), np.int32, len(items))
            labels = [self.tree(label, depth + 1) for label in places]
            return ["labels", name, ["list", labels], self._array(codes, depth)]
        return [name, [self.tree(item, depth + 1) for item in items]]

    def _array(self, array: Array, depth: int) -> Tree:
        # A decomposition may give real values a complex type, which doubles their size.
        if array.nbytes > MAX_ARRAY_BYTES and array.dtype.kind == "c" and not array.imag.any():
            array = array.real
        if array.nbytes > MAX_ARRAY_BYTES:
            raise _OverLimit("that is far too large")
        if array.dtype.kind in "fc" and not _DTYPE.fullmatch(array.dtype.str):
            array = array.astype(float if array.dtype.kind == "f" else complex)
        if not _DTYPE.fullmatch(array.dtype.str):
            return ["objects", list(array.shape), self._sequence(array.ravel().tolist(), depth)]
        # A transposed array is sent as it lies, since a copy would count against the memory limit.
        order = "F" if array.flags.f_contiguous else "C"
        flat = np.ascontiguousarray(array.T if order == "F" else array).reshape(-1)
        number = self._buffer(flat.view(np.uint8))
        return ["array", array.dtype.str, list(array.shape), order, number]

    def _made(self, family: str, parts: standard_types.Parts, depth: int) -> Tree:
        self._items += _family(family).cost(parts)
        if self._items > MAX_ITEMS:
            raise _OverLimit("that is far too large")
        return [family, parts[0], [self.tree(part, depth + 1) for part in parts[1:]]]

    def _text(self, content: bytes) -> int:
        if len(content) > MAX_TEXT_BYTES:
            raise _OverLimit("that is far too long")
        return self._buffer(np.frombuffer(content, np.uint8))

    def _buffer(self, content: Array) -> int:
        self._bytes += content.nbytes
        if self._bytes > MAX_BYTES:
            raise _OverLimit("that is far too large")
        self.buffers.append(content)
        return len(self.buffers) - 1


@cache
def _family(name: str) -> ModuleType:
    """The module that takes such values apart, and puts them together again."""
    if name == "standard":
        return standard_types
    from droidlab_check.remote import pandas_types

    return pandas_types


def _kind_of(value: Any) -> ObjectKind:
    if inspect.isroutine(value):  # This also knows a function under functools.cache.
        return "function"
    if isinstance(value, type):
        return "class"
    return "iterator" if isinstance(value, Iterator) else "other"


def _are_numbers_of_one_type(items: list[Any]) -> bool:
    kind = type(items[0])
    is_number = kind in (bool, int, float) or issubclass(kind, np.number | np.bool_)
    return is_number and set(map(type, items)) == {kind}


def _are_labels(items: list[Any]) -> bool:
    """Short texts, with None or NaN for those that are missing."""
    kinds = set(map(type, items))
    if str not in kinds or not kinds <= {str, float, type(None)}:
        return False
    return all(len(item) <= _MAX_LABEL for item in set(items) if type(item) is str)


def _is_tensor(value: Any) -> bool:
    """Of a library other than PyTorch, such as TensorFlow."""
    return hasattr(type(value), "__array__") and hasattr(type(value), "numpy")


def _as_array(value: Any) -> Array:
    if is_torch_tensor(value):
        value = (value.float() if "bfloat16" in str(value.dtype) else value).numpy(force=True)
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype.type.__name__ == "bfloat16" else array


class _Decoder:
    def __init__(self, buffers: list[Array], handle: Callable[..., Any]) -> None:
        self._buffers, self._handle = dict(enumerate(buffers)), handle
        self._items = self._numbers = 0

    def value(self, tree: Tree, depth: int) -> Any:
        self._count(1, depth)
        if tree is None or type(tree) in (bool, int, float, str):
            return tree

        def inner(child: Tree) -> Any:
            return self.value(child, depth + 1)

        match tree:
            case ["handle", int(number), str(description), shape, str(kind)]:
                return self._handle(number, description, shape and _shape(shape), kind)
            case ["array", str(dtype), shape, "C" | "F" as order, int(number)]:
                if not _DTYPE.fullmatch(dtype):
                    raise Malformed
                return self._buffers.pop(number).view(dtype).reshape(_shape(shape), order=order)
            case ["tensor", array, bool(requires_grad), ["handle", *_] as original]:
                tensor = _expect(inner(array), np.ndarray).view(ReturnedTensor)
                if tensor.dtype.kind not in ("fc" if requires_grad else "biufc"):
                    raise Malformed
                tensor.requires_grad, tensor.original = requires_grad, inner(original)
                return tensor
            case ["scalar", array]:
                return _expect(inner(array), np.ndarray).reshape(())[()]
            case ["objects", shape, items]:
                listed = _expect(inner(items), list | np.ndarray)
                return np.fromiter(listed, object, len(listed)).reshape(_shape(shape))
            case ["numbers", str(name), array]:
                numbers = _expect(inner(array), np.ndarray).reshape(-1)
                self._numbers += numbers.size
                if self._numbers > MAX_LISTED_NUMBERS:
                    return numbers
                return _collection(name, numbers.tolist())
            case ["labels", str(name), distinct, array]:
                labels, codes = _expect(inner(distinct), list), _expect(inner(array), np.ndarray)
                self._count(codes.size // _LABELS_TO_AN_ITEM, depth)
                if not _are_labels(labels):
                    raise Malformed
                return _collection(name, np.array(labels, object)[codes.reshape(-1)].tolist())
            case [str(name), list(items)] if name in _SEQUENCES:
                return _collection(name, list(map(inner, items)))
            case ["named", list(fields), list(items)] if len(fields) < 256:
                names = [_expect(field, str)[:100] for field in fields]
                return collections.namedtuple("result", names, rename=True)(*map(inner, items))
            case ["dict", keys, values]:
                listed = _expect(inner(keys), list)
                refuse_shared_hashes(listed)
                return dict(zip(listed, _expect(inner(values), list | np.ndarray), strict=True))
            case ["str" | "bytes" | "int" as kind, int(number)]:
                return _from_text(kind, self._buffers.pop(number).tobytes())
            case ["complex", float(real), float(imaginary)]:
                return complex(real, imaginary)
            case ["datetime" | "date" | "time" as kind, str(text)]:
                return getattr(datetime, kind).fromisoformat(text)
            case ["timedelta", float(seconds)]:
                return datetime.timedelta(seconds=seconds)
            case ["standard" | "pandas" as family, str(name), list(children)]:
                parts = (name, *map(inner, children))
                self._count(_family(family).cost(parts), depth)
                return _family(family).made_from(parts)
        raise Malformed

    def _count(self, items: int, depth: int) -> None:
        self._items += items
        # The limits are looser than `encode`'s, since a dict or an array takes several nodes.
        if depth > 3 * MAX_DEPTH or self._items > 3 * MAX_ITEMS:
            raise Malformed


def _from_text(kind: str, content: bytes) -> Any:
    if len(content) > MAX_TEXT_BYTES:
        raise Malformed
    if kind == "int":
        return int(content, 16)
    return content if kind == "bytes" else content.decode(errors="surrogatepass")


def _collection(name: str, items: list[Any]) -> Any:
    if "set" in name:
        refuse_shared_hashes(items)
    return _SEQUENCES[name](items)


def _shape(sides: Any) -> tuple[int, ...]:
    if len(_expect(sides, list)) > 32 or not all(type(n) is int and 0 <= n < 2**31 for n in sides):
        raise Malformed
    # An empty array of shape (0, 10**9) costs nothing here, but a check may loop over it.
    if math.prod(side or 1 for side in sides) > 2**34:
        raise Malformed
    return tuple(sides)


def _expect(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise Malformed
    return value
