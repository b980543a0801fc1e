"""Running vetted opcodes, with stand-ins in place of the functions and classes that they name."""

import io
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.pickles import refusals
from droidlab_check.pickles.vetting import vet

_PLAIN_DTYPE = re.compile(r"b1|[iu][1248]|f(2|4|8|16)|c(8|16|32)|O[48]?|U([1-9]\d?|100)")


@dataclass(slots=True)
class SavedDtype:
    """What the file says about a dtype, unchecked."""

    code: Any
    byte_order: Any = "="

    def __setstate__(self, state: Any) -> None:
        self.byte_order = state[1]

    def checked(self) -> np.dtype[Any]:
        if not _PLAIN_DTYPE.fullmatch(self.code):
            raise UserError(refusals.OTHER_DTYPE)
        if self.byte_order not in ("<", ">", "=", "|"):
            raise ValueError("not a byte order")
        return np.dtype("O" if self.code[0] == "O" else self.byte_order + self.code)


@dataclass(slots=True)
class SavedArray:
    """What the file says about an array, unchecked. The fields are those of NumPy's _frombuffer."""

    content: Any = None
    dtype: Any = None
    shape: Any = None
    order: Any = "C"
    axes: Any = None

    def __setstate__(self, state: Any) -> None:
        _version, self.shape, self.dtype, is_fortran, self.content = state
        self.order = "F" if is_fortran is True else "C"


def unpickle(data: bytes, start: int, max_values: int) -> Any:
    """Lists, tuples, plain values and SavedArrays.

    Bytes and long text are memoryviews, and neighbouring floats in a list are one array.
    """
    opcodes, buffers = io.BytesIO(), list[Any]()
    # The stream is wrapped in two tuples, so that leftover values or marks cause an error.
    opcodes.write(2 * pickle.MARK)
    try:
        vet(data, start, max_values, opcodes, buffers)
    except Exception:
        # A name before the refused opcode may say more: "a model", rather than "a dict".
        with suppress(EOFError):
            _StandInUnpickler(io.BytesIO(opcodes.getvalue()), buffers=buffers).load()
        raise
    opcodes.write(2 * pickle.TUPLE + pickle.STOP)
    ((value,),) = _StandInUnpickler(io.BytesIO(opcodes.getvalue()), buffers=buffers).load()
    return value


def values_in(content: memoryview, dtype: np.dtype[Any], count: int) -> Array:
    if content.nbytes != count * dtype.itemsize:
        raise EOFError if content.nbytes < count * dtype.itemsize else ValueError("too many bytes")
    if dtype.kind == "U" and np.any(np.frombuffer(content, dtype.str[0] + "u4") > 0x10FFFF):
        raise ValueError("not Unicode")
    return np.frombuffer(content, dtype)


def _scalar(dtype: SavedDtype, content: memoryview) -> Any:
    return "" if dtype.code == "U0" else values_in(content, dtype.checked(), 1)[0]


def _encode(text: str | memoryview, _encoding: str) -> memoryview:
    return text if isinstance(text, memoryview) else memoryview(text.encode("latin-1"))


def _refuse_call(*_arguments: Any) -> None:
    raise UserError(refusals.OBJECT)


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": lambda code, _align, _copy: SavedDtype(code),
    "numpy.core.multiarray._reconstruct": lambda _class, _shape, _code: SavedArray(),
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": SavedArray,
    "_codecs.encode": _encode,
    "builtins.bytes": lambda: memoryview(b""),
    "builtins.complex": complex,
    # An array names its class without calling it.
    **dict.fromkeys(("numpy.ndarray", "numpy.matrix", "numpy.memmap"), _refuse_call),
    # These come before the name that tells what the file holds, which gives a better message.
    **dict.fromkeys(("builtins.getattr", "copyreg._reconstructor"), _refuse_call),
}


class _StandInUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Callable[..., Any]:
        module = {"__builtin__": "builtins", "copy_reg": "copyreg"}.get(module, module)
        full_name = f"{module}.{name}".replace("numpy._core.", "numpy.core.")
        if full_name not in _STAND_INS:
            raise UserError(refusals.for_name(full_name))
        return _STAND_INS[full_name]
