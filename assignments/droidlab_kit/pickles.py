"""Reading an array from a pickle that nobody vouches for.

`pickle.Unpickler` trusts declared lengths and memo indexes even with `find_class` restricted, and
numpy trusts the state it is handed. So this walks the opcodes itself, calls nothing that the file
names, and only describes arrays until their size has been checked.
"""

import codecs
import math
import pickle
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from droidlab_kit.errors import UserError

MAX_STRING = 100
MAX_DIMENSIONS = 8
MAX_PARTS = 200_000
"""Lists and arrays in one file, counting a shared one each time it appears."""
MAX_STEPS = 3_000_000
_STEPS_PER_VALUE = 32  # A numpy scalar in an old protocol takes nearly as many.
_STEPS_PER_OBJECT = 2  # Charged on top, because one byte of pickle can make a 64-byte container.

_HOW = "Save a list or a numpy array with pickle.dump(values, file)."
_MODEL = (
    "The file holds a model, not its results. Save what the model predicts, for example "
    "model.predict(...), with pickle.dump(values, file)."
)
_TENSOR = "The file holds a {} tensor. Turn it into an array with {} and save that."
_DICT = f"The file holds a dict. Take the values out of it. {_HOW}"
_CUT_SHORT = (
    "The file is cut short. Write it inside `with open(name, 'wb') as file:` so that it is closed, "
    "and let the download finish."
)
_BY_PACKAGE = {
    "keras|tf_keras|keras_hub|sklearn|xgboost|lightgbm|timm|torchvision|transformers": _MODEL,
    r"torch\.nn|tensorflow\.python\.keras": _MODEL,
    "tensorflow": _TENSOR.format("TensorFlow", ".numpy()"),
    "torch": _TENSOR.format("PyTorch", ".detach().cpu().numpy()"),
    "jax": _TENSOR.format("JAX", "np.asarray(...)"),
    "pandas": "The file holds a pandas object. Turn it into an array with .to_numpy(); save that.",
    "joblib": f"The file was written by joblib. {_HOW}",
    r"collections\.(OrderedDict|defaultdict|Counter)": _DICT,
}
_BY_FIRST_BYTES = {
    rb"\s*\Z": "The file is empty. Write it inside `with open(name, 'wb') as file:`, using "
    "pickle.dump(values, file).",
    rb"(\xef\xbb\xbf)?\s*<": "The file is a web page (HTML): a link to the file was saved in its "
    "place. Download the file itself.",
    rb"PK\x03\x04": f"The file is a zip, as model.save, torch.save and np.savez write. {_HOW}",
    rb"\x89HDF": _MODEL,
    rb"\x1f\x8b|BZh|\xfd7zXZ|x\x9c|x\^": f"The file is compressed. {_HOW}",
    rb"(?!\x80|\x93NUMPY|[\](})]|c[\w.]+\n[\w.]+\n|[GJKMX]|N\.|[FILV].*\n[.p])": (
        f"The file is text or some other format, not a pickle. {_HOW}"
    ),
}
_NPY_HEADER = re.compile(
    rb"\x93NUMPY(?:\x01...|[\x02\x03].....)\{'descr': '([<>|])(\w{1,5})', "
    rb"'fortran_order': (True|False), 'shape': \(([\d, ]{0,200})\), \} *\n",
    re.DOTALL,
)
_FLOAT_RUN = re.compile(rb"(?:G.{8}){16,}+", re.DOTALL)
_PLAIN_DTYPE = re.compile(r"b1|[iu][1248]|f(2|4|8|16)|c(8|16|32)|O[48]?|U([1-9]\d?|100)")


def read_array(data: bytes, max_values: int) -> np.ndarray:
    """The numbers or words in a pickle or a .npy file, perhaps as a read-only view of `data`.

    Raises UserError, with a message that does not name the file, for anything else.
    """
    for pattern, message in _BY_FIRST_BYTES.items():
        if re.match(pattern, data[:1000]):
            raise UserError(message)
    try:
        return _Assembler(max_values).assemble(_parse(data, max_values))
    except EOFError:
        raise UserError(_CUT_SHORT) from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise UserError(f"The file is damaged, or is not a pickle. {_HOW}") from error


def _parse(data: bytes, max_values: int) -> Any:
    if not data.startswith(b"\x93NUMPY"):
        return _Parser(data, 0, max_values).parse()
    header = _NPY_HEADER.match(data)
    if not header:
        raise ValueError("unusual .npy header") if b"\n" in data else EOFError
    byte_order, code, fortran, shape = (group.decode() for group in header.groups())
    if code == "O":
        return _Parser(data, header.end(), max_values).parse()
    return _Array(
        _Bytes(memoryview(data)[header.end() :]),
        _Dtype(code, byte_order),
        tuple(map(int, re.findall(r"\d+", shape))),
        "F" if fortran == "True" else "C",
    )


def _holds(what: str) -> UserError:
    return UserError(f"The file holds {what}. {_HOW}")


def _too_many(max_values: int) -> UserError:
    return UserError(f"The file holds far more than was asked for (over {max_values:,} values).")


def _too_intricate() -> UserError:
    return UserError(
        "The file holds too many separate Python objects. Check what you saved, and save it as "
        "one array: np.array(values)."
    )


@dataclass(slots=True)
class _Bytes:
    """A stretch of the file. Protocols 0 to 2 store bytes as text in some `encoding`."""

    view: memoryview
    encoding: str = ""

    def exactly(self, size: int) -> memoryview | bytearray:
        if len(self.view) > 6 * size:
            raise ValueError("more bytes than the array holds")
        raw = self._decode() if self.encoding else self.view
        if len(raw) != size:
            raise EOFError if len(raw) < size else ValueError
        return raw

    def _decode(self) -> bytearray:
        chunks = (bytes(self.view[i : i + 2**20]) for i in range(0, len(self.view), 2**20))
        raw = bytearray()
        for text in codecs.iterdecode(chunks, self.encoding):
            raw += text.encode("latin-1")
        return raw


@dataclass(slots=True)
class _Dtype:
    code: str
    byte_order: str = "="

    def resolve(self) -> np.dtype:
        if not _PLAIN_DTYPE.fullmatch(self.code):
            raise _holds("an array of something other than numbers or short words")
        return np.dtype("O" if self.code[0] == "O" else self.code).newbyteorder(
            {"<": "<", ">": ">", "=": "=", "|": "="}[self.byte_order]  # type: ignore[arg-type]
        )


@dataclass(slots=True)
class _Array:
    """What the file says about an array, unchecked. The fields are those of numpy's _frombuffer."""

    content: Any = None
    dtype: Any = None
    shape: Any = None
    order: Any = "C"
    axes: Any = None


@dataclass(slots=True)
class _Floats:
    """Neighbouring floats of a list, left in the file. As objects they would take 32 bytes each."""

    values: np.ndarray


def _view(content: _Bytes, dtype: np.dtype, count: int) -> np.ndarray:
    raw = content.exactly(count * dtype.itemsize)
    if dtype.kind == "U" and np.any(np.frombuffer(raw, dtype.str[0] + "u4") > 0x10FFFF):
        raise ValueError("not Unicode")
    return np.frombuffer(raw, dtype)


def _scalar(dtype: _Dtype, content: _Bytes) -> Any:
    return "" if dtype.code == "U0" else _view(content, dtype.resolve(), 1)[0]


def _encode(text: str | _Bytes, _encoding: str) -> _Bytes:
    return text if isinstance(text, _Bytes) else _Bytes(memoryview(text.encode("latin-1")))


def _unfinished(*_arguments: Any) -> None:
    raise _holds("a Python object or function, not its values")


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": lambda code, *_flags: _Dtype(code),
    "numpy.core.multiarray._reconstruct": lambda *_placeholders: _Array(),
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _Array,
    "_codecs.encode": _encode,
    "builtins.bytes": lambda: _Bytes(memoryview(b"")),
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
    if full_name in _STAND_INS:
        return _STAND_INS[full_name]
    for packages, message in _BY_PACKAGE.items():
        if re.match(rf"({packages})\b", full_name):
            raise UserError(message)
    raise _holds(f"a Python object or function ({full_name[:80]!a}), not its values")


class _Parser:
    """The part of the pickle machine that lists, tuples and numpy need."""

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
                raise _too_intricate()
            if opcode in makers:
                self.stack.append(makers[opcode]())
            elif opcode:
                actions[opcode]()
            else:
                raise EOFError
        if self.data.startswith(pickle.PROTO, self.at + 1):
            raise UserError(
                "The file holds several pickles, one after another. Open it with 'wb', not 'ab', "
                "and call pickle.dump once, on all the values."
            )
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
            pickle.SHORT_BINBYTES: lambda: self._new(_Bytes(self._take(u1()))),
            pickle.BINBYTES: lambda: self._new(_Bytes(self._take(u4()))),
            pickle.BINBYTES8: lambda: self._new(_Bytes(self._take(u8()))),
            pickle.BYTEARRAY8: lambda: self._new(_Bytes(self._take(u8()))),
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
            pickle.READONLY_BUFFER: lambda: None,
            pickle.MARK: lambda: self.marks.append(self._new(len(self.stack))),
            pickle.APPEND: lambda: self._extend(self._pop(1)),
            pickle.APPENDS: lambda: self._extend(self._pop_marked()),
            pickle.MEMOIZE: lambda: self._remember(len(self.memo)),
            pickle.PUT: lambda: self._remember(int(self._word())),
            pickle.BINPUT: lambda: self._remember(u1()),
            pickle.LONG_BINPUT: lambda: self._remember(u4()),
            pickle.BUILD: lambda: self._build(self.stack.pop()),
            pickle.EMPTY_DICT: partial(self._refuse, UserError(_DICT)),
            pickle.DICT: partial(self._refuse, UserError(_DICT)),
            pickle.EMPTY_SET: partial(self._refuse, _holds("a set, which has no order")),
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

    def _text(self, raw: memoryview, encoding: str) -> str | _Bytes:
        return self._new(str(raw, encoding) if len(raw) <= MAX_STRING else _Bytes(raw, encoding))

    def _floats(self, read_one: Callable[[], float]) -> float | _Floats:
        run = _FLOAT_RUN.match(self.data, self.at - 1)
        if not run:
            return read_one()
        count = (run.end() - run.start()) // 9 - 3  # The last three may belong to a short tuple.
        values: np.ndarray = np.ndarray(count, ">f8", self.data, self.at, (9,))
        self.at += 9 * count - 1
        return self._new(_Floats(values))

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
        if isinstance(target, _Dtype):
            target.byte_order = state[1]
            if not isinstance(target.byte_order, str):
                raise TypeError("a byte order must be text")
        elif isinstance(target, _Array):
            _version, target.shape, target.dtype, fortran, target.content = state
            target.order = "F" if fortran is True else "C"
        else:
            raise TypeError("only arrays and dtypes have state")


class _Assembler:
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
            raise _holds("a great deal of text")
        if len(self.pieces) == 1:
            return self.pieces[0].astype(dtype, copy=False).reshape(shape)
        return np.concatenate(self.pieces, axis=None, dtype=dtype).reshape(shape)

    def _count(self, values: int) -> None:
        self.values += values
        self.parts += 1
        if self.values > self.max_values:
            raise _too_many(self.max_values)
        if self.parts > min(MAX_PARTS, 100 + 4 * self.max_values):
            raise _too_intricate()

    def _add_items(self, items: list[Any] | tuple[Any, ...], depth: int) -> tuple[int, ...]:
        if depth > MAX_DIMENSIONS:
            raise _holds(f"lists nested more than {MAX_DIMENSIONS} deep")
        self._count(0)
        length = 0
        shapes: set[tuple[int, ...]] = set()
        for kind, group in groupby(items, type):
            run = list(group)
            length += sum(len(item.values) for item in run) if kind is _Floats else len(run)
            if kind in (list, tuple):
                shapes.update(self._add_items(item, depth + 1) for item in run)
            elif kind is _Array:
                shapes.update(self._add_array(item, depth + 1) for item in run)
            else:
                self._add_plain(kind, run)
                shapes.add(())
        if len(shapes) > 1:
            raise _holds("rows of different lengths, which do not make one array")
        return (length, *next(iter(shapes), ()))

    def _add_plain(self, kind: type, run: list[Any]) -> None:
        if kind is _Floats:
            for floats in run:
                self._count(len(floats.values))
                self.pieces.append(floats.values)
        elif kind is type(None):
            raise _holds("None where a value should be; a function may lack its `return`")
        elif kind is _Bytes:
            raise _holds("bytes or long text, not numbers")
        elif issubclass(kind, int | float | complex | str | np.generic):
            self._count(len(run))
            if issubclass(kind, str):
                self.parts += len(run) - 1  # One long word widens every other to 400 bytes.
                self._count(0)
            self.pieces.append(np.array(run, np.int64 if kind is int else None))
        else:
            _unfinished()

    def _add_array(self, array: _Array, depth: int) -> tuple[int, ...]:
        shape, dtype = array.shape, _Dtype.resolve(array.dtype)
        if len(shape) > MAX_DIMENSIONS or not all(type(n) is int and n >= 0 for n in shape):
            raise ValueError("not a shape")
        if math.prod(n or 1 for n in shape) > self.max_values:
            raise _too_many(self.max_values)
        count = math.prod(shape)
        if dtype.kind == "O":
            length, *inner = self._add_items(array.content, depth)
            if length != count:
                raise ValueError("the shape and the content disagree")
            return (*shape, *inner)
        self._count(count)
        values = _view(array.content, dtype, count)
        values = values.reshape(shape, order="F" if array.order == "F" else "C")
        if array.axes is not None:
            values = values.transpose([int(axis) for axis in array.axes[:MAX_DIMENSIONS]])
        self.pieces.append(values)
        return values.shape
