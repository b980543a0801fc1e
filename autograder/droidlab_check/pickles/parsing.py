"""The part of the pickle machine that lists, tuples and numpy need. It runs nothing of a file's."""

import pickle
import re
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from droidlab_check.errors import UserError
from droidlab_check.pickles import refusals
from droidlab_check.pickles.assembling import Array, Bytes, Dtype, Floats

MAX_STRING = 100
MAX_STEPS = 3_000_000
_STEPS_PER_VALUE = 32  # A numpy scalar in an old protocol takes nearly as many.
_STEPS_PER_OBJECT = 2  # Containers cost extra, since one byte of pickle can make a 64-byte object.
_FLOAT_RUN = re.compile(rb"(?:G.{8}){16,}+", re.DOTALL)


def _scalar(dtype: Dtype, content: Bytes) -> Any:
    return "" if dtype.code == "U0" else content.as_array(dtype.resolve(), 1)[0]


def _encode(text: str | Bytes, _encoding: str) -> Bytes:
    return text if isinstance(text, Bytes) else Bytes(memoryview(text.encode("latin-1")))


def _unfinished(*_arguments: Any) -> None:
    raise refusals.holds("a Python object or function, not its values")


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": lambda code, *_flags: Dtype(code),
    "numpy.core.multiarray._reconstruct": lambda *_placeholders: Array(),
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": Array,
    "_codecs.encode": _encode,
    "builtins.bytes": lambda: Bytes(memoryview(b"")),
    "builtins.complex": complex,
    # These come before the name that says what the file really holds, so reading goes on.
    **dict.fromkeys(("numpy.ndarray", "numpy.matrix", "numpy.memmap"), _unfinished),
    **dict.fromkeys(("builtins.getattr", "copyreg._reconstructor"), _unfinished),
}


def _stand_in(module: str, name: str) -> Callable[..., Any]:
    if not (isinstance(module, str) and isinstance(name, str)):
        raise TypeError("a name must be text")
    renamed = {"__builtin__": "builtins", "copy_reg": "copyreg"}.get(module, module)
    full_name = f"{renamed}.{name}".replace("numpy._core.", "numpy.core.")
    if full_name not in _STAND_INS:
        raise refusals.names(full_name)
    return _STAND_INS[full_name]


class Parser:
    """Gives lists, tuples, plain values and descriptions of arrays."""

    def __init__(self, data: bytes, start: int, max_values: int) -> None:
        self.data, self.view, self.at = data, memoryview(data), start
        self.steps = min(MAX_STEPS, 1000 + _STEPS_PER_VALUE * max_values)
        self.stack: list[Any] = []
        self.marks: list[int] = []
        self.memo: list[Any] = []

    def parse(self) -> Any:
        makers, actions = self._makers(), self._actions()
        while (opcode := self.data[self.at : self.at + 1]) != pickle.STOP:
            self.at += 1
            self.steps -= 1
            if self.steps < 0:
                raise UserError(refusals.TOO_INTRICATE)
            if opcode in makers:
                self.stack.append(makers[opcode]())
            elif opcode:
                actions[opcode]()
            else:
                raise EOFError
        if self.data.startswith(pickle.PROTO, self.at + 1):
            raise UserError(refusals.SEVERAL)
        (value,) = self.stack
        return value

    def _makers(self) -> dict[bytes, Callable[[], Any]]:
        """Opcodes that push one value."""
        u1, u2, u4, u8, i4 = (self._reader(code) for code in ("<B", "<H", "<I", "<Q", "<i"))
        return {
            pickle.NONE: lambda: None,
            pickle.NEWTRUE: lambda: True,
            pickle.NEWFALSE: lambda: False,
            pickle.BININT1: u1,
            pickle.BININT2: u2,
            pickle.BININT: i4,
            pickle.LONG1: lambda: int.from_bytes(self._take(u1()), "little", signed=True),
            pickle.INT: lambda: (
                text == "01" if (text := self._word()) in ("00", "01") else int(text)
            ),
            pickle.LONG: lambda: int(self._word().rstrip("L")),
            pickle.FLOAT: lambda: float(self._word()),
            pickle.BINFLOAT: partial(self._floats, self._reader(">d")),
            pickle.UNICODE: lambda: self._text(self._line(), "raw_unicode_escape"),
            pickle.SHORT_BINUNICODE: lambda: self._text(self._take(u1()), "utf-8"),
            pickle.BINUNICODE: lambda: self._text(self._take(u4()), "utf-8"),
            pickle.SHORT_BINBYTES: lambda: self._new(Bytes(self._take(u1()))),
            pickle.BINBYTES: lambda: self._new(Bytes(self._take(u4()))),
            pickle.BINBYTES8: lambda: self._new(Bytes(self._take(u8()))),
            pickle.BYTEARRAY8: lambda: self._new(Bytes(self._take(u8()))),
            pickle.EMPTY_LIST: lambda: self._new([]),
            pickle.EMPTY_TUPLE: tuple,
            pickle.LIST: lambda: self._new(self._pop_marked()),
            pickle.TUPLE: lambda: self._new(tuple(self._pop_marked())),
            pickle.TUPLE1: lambda: self._new(self._pop(1)),
            pickle.TUPLE2: lambda: self._new(self._pop(2)),
            pickle.TUPLE3: lambda: self._new(self._pop(3)),
            pickle.GET: lambda: self.memo[int(self._word())],
            pickle.BINGET: lambda: self.memo[u1()],
            pickle.LONG_BINGET: lambda: self.memo[u4()],
            pickle.GLOBAL: lambda: _stand_in(self._word(), self._word()),
            pickle.STACK_GLOBAL: lambda: _stand_in(*self._pop(2)),
            pickle.REDUCE: lambda: self._new(self._call(*self._pop(2))),
        }

    def _actions(self) -> dict[bytes, Callable[[], Any]]:
        u1, u4 = self._reader("<B"), self._reader("<I")
        return {
            pickle.PROTO: u1,
            pickle.FRAME: self._reader("<Q"),
            pickle.MARK: lambda: self.marks.append(self._new(len(self.stack))),
            pickle.APPEND: lambda: self._extend(self._pop(1)),
            pickle.APPENDS: lambda: self._extend(self._pop_marked()),
            pickle.MEMOIZE: lambda: self._remember(len(self.memo)),
            pickle.PUT: lambda: self._remember(int(self._word())),
            pickle.BINPUT: lambda: self._remember(u1()),
            pickle.LONG_BINPUT: lambda: self._remember(u4()),
            pickle.BUILD: lambda: self._build(self.stack.pop()),
            pickle.EMPTY_DICT: partial(self._refuse, UserError(refusals.DICT)),
            pickle.DICT: partial(self._refuse, UserError(refusals.DICT)),
            pickle.EMPTY_SET: partial(self._refuse, refusals.holds("a set, which has no order")),
        }

    def _refuse(self, error: UserError) -> None:
        raise error

    def _new(self, value: Any) -> Any:
        self.steps -= _STEPS_PER_OBJECT
        return value

    def _take(self, size: int) -> memoryview:
        self.at += size
        if self.at > len(self.data):
            raise EOFError
        return self.view[self.at - size : self.at]

    def _reader(self, code: str) -> Callable[[], Any]:
        layout = struct.Struct(code)
        return lambda: layout.unpack(self._take(layout.size))[0]

    def _line(self) -> memoryview:
        end = self.data.find(b"\n", self.at)
        if end < 0:
            raise EOFError
        return self._take(end + 1 - self.at)[:-1]

    def _word(self) -> str:
        line = self._line()
        if len(line) > MAX_STRING:
            raise ValueError("overlong number or name")
        return str(line, "ascii")

    def _text(self, raw: memoryview, encoding: str) -> str | Bytes:
        return self._new(str(raw, encoding) if len(raw) <= MAX_STRING else Bytes(raw, encoding))

    def _floats(self, read_one: Callable[[], float]) -> float | Floats:
        run = _FLOAT_RUN.match(self.data, self.at - 1)
        if not run:
            return read_one()
        count = (run.end() - run.start()) // 9 - 3  # The last three may belong to a short tuple.
        values: np.ndarray = np.ndarray(count, ">f8", self.data, self.at, (9,))
        self.at += 9 * count - 1
        return self._new(Floats(values))

    def _pop(self, count: int) -> tuple[Any, ...]:
        if count > len(self.stack):
            raise IndexError("stack underflow")
        items = tuple(self.stack[-count:])
        del self.stack[-count:]
        return items

    def _pop_marked(self) -> list[Any]:
        mark = self.marks.pop()
        items = self.stack[mark:]
        del self.stack[mark:]
        return items

    def _extend(self, items: list[Any] | tuple[Any, ...]) -> None:
        list.extend(self.stack[-1], items)

    def _remember(self, index: int) -> None:
        if index != len(self.memo):
            raise ValueError("Python numbers its memo in order")
        self.memo.append(self.stack[-1])

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        # Only stand-ins are callable: nothing else that reaches the stack has a __call__.
        if len(arguments) > 5:
            raise TypeError("too many arguments")
        return function(*arguments)

    def _build(self, state: tuple[Any, ...]) -> None:
        target = self.stack[-1]
        if isinstance(target, Dtype):
            target.byte_order = state[1]
            if not isinstance(target.byte_order, str):
                raise TypeError("a byte order must be text")
        elif isinstance(target, Array):
            _version, target.shape, target.dtype, fortran, target.content = state
            target.order = "F" if fortran is True else "C"
        else:
            raise TypeError("only arrays and dtypes have state")
