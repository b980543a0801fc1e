"""Running a test that was written as a notebook cell, in the judge.

Such a test expects to share one process with the answers. `Scope` keeps up that appearance: the
student's names are read and set through `student`, and what a call printed or did to its arguments
is brought back.
"""

import ast
import contextlib
import copy
import io
import operator
import pickle
import re
import textwrap
import traceback
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.comparison import is_table
from droidlab_check.errors import GraderFault, Mistake, NotWritten, Raised, Stopped
from droidlab_check.remote.code import Code
from droidlab_check.remote.proxy import Handle, Namespace

_FILE = "<test>"
_COMPARING = {"equals", "startswith", "endswith", "issubset", "issuperset", "isin", "between"}
"""Methods of plain values, with which an object in their place could claim whatever passes."""


class Scope:
    """The variables of a test. `names` are the student's, and all others stay in the judge."""

    def __init__(self, student: Namespace, *names: str) -> None:
        self._names = _Names(cast(Code, student._owner), set(names))

    def prepare(self, text: str) -> None:
        """Run what the test needs first. A statement that fails is passed over."""
        for statement in self._parse(textwrap.dedent(text)):
            with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):
                self._execute(statement, "<prepared>")
        if isinstance(self._names.untestable, NotWritten):
            self._names.untestable = None

    def run(self, text: str, shows: str | None = None, message: str = "") -> None:
        """It must raise nothing. `shows` is what it must print, followed by its last value."""
        text = textwrap.dedent(text)
        statements, value = self._parse(text), None
        try:
            with contextlib.redirect_stdout(io.StringIO()) as output:
                for statement in statements:
                    value = self._execute(statement, _FILE)
                if shows is not None and value is not None:
                    print(repr(value))
        except BaseException as error:
            self._names.raise_if_untestable()
            is_pytests = type(error).__name__ == "Failed"
            if isinstance(error, Mistake) or not (isinstance(error, AssertionError) or is_pytests):
                raise  # The runner finds out whether it is the student's or the test's own.
            frames = reversed(traceback.extract_tb(error.__traceback__))
            line = next((frame.lineno or 1 for frame in frames if frame.filename == _FILE), 1)
            details = [text.split("\n")[line - 1].strip(), _in_words(error)]
            raise Mistake(message or "A test failed.", details, bool(message)) from None
        self._names.raise_if_untestable()
        if shows is not None and _plain(got := output.getvalue()) != _plain(shows):
            details = [text.strip(), f"Expected: {shows.strip()}", f"Got: {got.strip()[:500]}"]
            raise Mistake(message or "A test failed.", details, bool(message))

    def _parse(self, text: str) -> list[ast.stmt]:
        self._names.fetch(re.findall(r"\w+", text))
        tree = ast.parse(text, _FILE)
        # Only the calls are replaced, since `type` must also serve as a class.
        for call in ast.walk(tree):
            is_named = isinstance(call, ast.Call) and isinstance(call.func, ast.Name)
            if is_named and call.func.id in _ABOUT_CLASSES:  # type: ignore[attr-defined]
                call.func.id = f"__{call.func.id}__"  # type: ignore[attr-defined]
        return tree.body

    def _execute(self, statement: ast.stmt, file: str) -> Any:
        if isinstance(statement, ast.Expr):
            return eval(compile(ast.Expression(statement.value), file, "eval"), self._names)
        return exec(compile(ast.Module([statement], []), file, "exec"), self._names)


def _in_words(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip()[:1000]}".removesuffix(": ")


def _plain(shown: str) -> str:
    """NumPy 2 shows `np.True_` and `np.int64(3)` where NumPy 1 showed `True` and `3`."""
    scalar = r"\bnp\.(?:(True|False)_|(?:u?int|float|str_)\d*\(([^()]*)\))"
    return re.sub(scalar, lambda match: match[1] or match[2], shown).strip()


class _Names(dict[str, Any]):
    """The test's globals, and its connection to the student's."""

    def __init__(self, code: Code, shared: set[str]) -> None:
        super().__init__({f"__{name}__": f for name, f in _ABOUT_CLASSES.items()}, __name__="test")
        self._code, self._shared = code, shared
        self._copies: dict[str, bytes | None] = {}
        """The student's variables that are up to date here, each as it was when it was read."""
        self._objects: dict[int, Any] = {}
        self._exceptions: dict[str, type] = {}
        self.untestable: Exception | None = None
        self._is_sending = False
        code.irreplaceable |= shared

    def __getitem__(self, name: str) -> Any:
        if name in self._shared and name not in self._copies and not self._is_sending:
            with self._noting_the_untestable():
                self._read(name)
        return super().__getitem__(name)

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        if name in self._shared:
            self._copies[name] = _snapshot(value)
            self._send(self._code.ask, "assign", "", name, value)

    def __delitem__(self, name: str) -> None:
        if name not in self._shared:
            return super().__delitem__(name)
        self.pop(name, None)
        self._copies.pop(name, None)
        self._send(self._code.ask, "delete", "", name)

    def fetch(self, names: list[str]) -> None:
        """For code that looks into the dict itself, as class bodies and `in globals()` do."""
        for name in sorted(self._shared.intersection(names) - self._copies.keys()):
            try:
                self._read(name)
            except Stopped:
                raise
            except Mistake:
                continue  # It is raised again if the test reads the name.

    def raise_if_untestable(self) -> None:
        """A test that catches every exception must not pass a blank or an endless answer."""
        if self.untestable:
            raise self.untestable

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._request(self._code.ask, "apply", function, *arguments)

    def call(self, function: Handle, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        given = [*arguments, *keywords.values()]
        try:
            return self._request(self._code.call, function, arguments, keywords)
        finally:
            if any(map(_is_mutable, given)) and not self.untestable:
                for ours, theirs in zip(given, self._code.ask("arguments"), strict=False):
                    if _is_mutable(ours):
                        _overwrite(ours, self._wrapped(theirs))
            self._send_changes()
            self._copies.clear()

    def _read(self, name: str) -> None:
        value = self._wrapped(self._code.get("", name))
        super().__setitem__(name, value)
        self._copies[name] = _snapshot(value)

    def _send_changes(self) -> None:
        for name, before in list(self._copies.items()):
            if before and before != _snapshot(value := super().__getitem__(name)):
                self[name] = value

    def _request(self, ask: Callable[..., Any], *arguments: Any) -> Any:
        self._send_changes()
        try:
            return self._wrapped(self._send(ask, *arguments))
        except Raised as error:
            # A test may catch it by the student's own class, and may read its text.
            own = [self._exceptions[name] for name in error.lineage if name in self._exceptions]
            error.__class__ = type(error.kind, (type(error), *own), {"__str__": lambda e: e.text})
            error.args = (error.text,)
            raise

    def _send(self, ask: Callable[..., Any], *arguments: Any) -> Any:
        # Pickling a function of the test's reads its globals, which must start no other request.
        self._is_sending = True
        try:
            with self._noting_the_untestable():
                return ask(*arguments)
        finally:
            self._is_sending = False
            print(self._code.link.printed, end="")

    @contextlib.contextmanager
    def _noting_the_untestable(self) -> Iterator[None]:
        try:
            yield
        except (NotWritten, Stopped, GraderFault) as mistake:
            self.untestable = self.untestable or mistake
            raise

    def _wrapped(self, value: Any) -> Any:
        if type(value) in (list, tuple, set):
            return type(value)(map(self._wrapped, value))
        if type(value) is dict:
            return {self._wrapped(key): self._wrapped(item) for key, item in value.items()}
        if not isinstance(value, Handle):
            return value
        # One stand-in for each object, so that `is` holds.
        identity = int(self._code.ask("apply", id, value))
        if identity not in self._objects:
            self._objects[identity] = self._exception(value) or _Object(self, value)
        return self._objects[identity]

    def _exception(self, handle: Handle) -> type | None:
        """`except` needs a real class in place of one of the student's."""
        if handle._is_class and self.apply(issubclass, handle, Exception) is True:
            name = str(handle.__name__)
            return self._exceptions.setdefault(name, type("StudentsError", (Exception,), {}))
        return None


def _is_mutable(value: Any) -> bool:
    return isinstance(value, list | dict | set | np.ndarray) or is_table(value)


def _snapshot(value: Any) -> bytes | None:
    with contextlib.suppress(TypeError, AttributeError, pickle.PicklingError):
        return pickle.dumps(value) if _is_mutable(value) else None
    return None


def _overwrite(ours: Any, theirs: Any) -> None:
    """Make an argument what the student's function has left of its copy."""
    if isinstance(ours, list) and isinstance(theirs, list):
        ours[:] = theirs
    elif isinstance(ours, dict | set) and isinstance(ours, type(theirs)):
        ours.clear()
        ours.update(theirs)
    elif isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray):
        if ours.flags.writeable and ours.shape == theirs.shape:
            ours[...] = theirs
    elif is_table(ours) and type(theirs) is type(ours):
        # Through text too, since a table's copy has lost any categories and other special types.
        is_same = ours.equals(theirs) or ours.to_csv() == theirs.to_csv()
        ours._update_inplace(ours if is_same else theirs)


class _Object:
    """One of the student's objects. Unlike a Handle, it has a truth value and a class."""

    _names: _Names
    _handle: Handle

    def __init__(self, names: _Names, handle: Handle) -> None:
        vars(self).update(_names=names, _handle=handle)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._names.call(self._handle, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        if name in _COMPARING or name.startswith(("__array", "_typ", "__pandas")):
            raise AttributeError(name)
        return self._names.apply(getattr, self, name)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self._handle.__array__(dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ([self._handle], 0)

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        is_being_sent = "objects" in memo
        return copy.deepcopy(self._handle, memo) if is_being_sent else self._copied(copy.deepcopy)

    def __copy__(self) -> Any:
        return self._copied(copy.copy)

    def _copied(self, how: Callable[[Any], Any]) -> Any:
        return self._names.apply(how, self)


def _forwarded(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: self._names.apply(function, self, *others)


def _arithmetic(function: Callable[..., Any], reflected: bool) -> Callable[..., Any]:
    """An object must not pass `abs(result - 3) < 0.01` or `result / 3 == 1` by claiming to."""

    def method(self: _Object, other: Any) -> Any:
        is_plain = not isinstance(other, _Object)
        if is_plain and function is operator.sub:
            return NotImplemented
        result = self._names.apply(function, *((other, self) if reflected else (self, other)))
        return NotImplemented if is_plain and not isinstance(result, _Object) else result

    return method


def _comparison(function: Callable[..., Any]) -> Callable[..., Any]:
    """With a plain value it is not forwarded: the object could claim whatever passes."""

    def method(self: _Object, other: Any) -> Any:
        is_theirs = isinstance(other, _Object)
        return self._names.apply(function, self, other) if is_theirs else NotImplemented

    return method


def _asking_the_student(function: Callable[..., Any]) -> Callable[..., Any]:
    def ask(*arguments: Any) -> Any:
        flat = (one for a in arguments for one in (a if isinstance(a, tuple) else [a]))
        theirs = next((one for one in flat if isinstance(one, _Object)), None)
        return function(*arguments) if theirs is None else theirs._names.apply(function, *arguments)

    return ask


_ABOUT_CLASSES = {
    f.__name__: _asking_the_student(f) for f in (type, isinstance, issubclass, callable)
}

for _function in (
    *(
        len,
        iter,
        next,
        str,
        repr,
        format,
        hash,
        bool,
        int,
        float,
        abs,
        round,
        dir,
        setattr,
        delattr,
    ),
    *(operator.neg, operator.contains, operator.getitem, operator.setitem, operator.delitem),
):
    setattr(_Object, f"__{_function.__name__}__", _forwarded(_function))
for _name in ("add", "sub", "mul", "matmul", "truediv", "floordiv", "mod", "pow", "and", "or"):
    setattr(_Object, f"__{_name}__", _arithmetic(getattr(operator, f"__{_name}__"), False))
    setattr(_Object, f"__r{_name}__", _arithmetic(getattr(operator, f"__{_name}__"), True))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(_Object, f"__{_name}__", _comparison(getattr(operator, _name)))
