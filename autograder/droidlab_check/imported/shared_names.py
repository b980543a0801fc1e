"""The variables of a test that runs in the judge.

Such a test expects to share one process with the answers. The student's names are read and set in
their process, and what a call printed or did to its arguments is brought back.
"""

import ast
import contextlib
import pickle
import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from droidlab_check.errors import GraderFault, Mistake, NotWritten, Raised, Relayed, Stopped
from droidlab_check.plain import is_table
from droidlab_check.remote.code import Code
from droidlab_check.remote.proxy import Handle

_INSPECTING = (type, isinstance, issubclass, callable, getattr, hasattr, dir, vars, iter)
"""Built-in functions that would describe a Handle itself, and not the student's object."""


class SharedNames(dict[str, Any]):
    """A test's variables, kept in step with the student's. It is the Relay of its handles."""

    def __init__(self, code: Code, shared: set[str]) -> None:
        super().__init__(_REMOTE, __name__="test")
        self._code, self._shared = code, shared
        self._copies: dict[str, bytes | None] = {}
        """The student's variables that are up to date here, each as it was when it was read."""
        self._objects: dict[int, Any] = {}
        """What stands for each of the student's objects, by its `id` in their process."""
        self._exceptions: dict[str, type] = {}
        self.untestable: Exception | None = None
        """The first error that no test may catch: a limit, or a grader's fault."""
        self.blank: Mistake | None = None
        """Set once the test has read an answer that is not there."""
        self._blanks: dict[str, Mistake] = {}
        self._is_sending = False
        self.on_copy: Callable[[Any], None] = lambda _: None
        """Is given each value of which the student's process now has a copy."""

    def __getitem__(self, name: str) -> Any:
        try:
            if name in self._shared and name not in self._copies and not self._is_sending:
                with self._noting_the_untestable():
                    self._read(name)
        finally:
            self.blank = self.blank or self._blanks.get(name)
        return super().__getitem__(name)

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        if name in self._shared:
            self._blanks.pop(name, None)
            self._copies[name] = snapshot(value)
            self._send(self._code.ask, "assign", "", name, value)

    def __delitem__(self, name: str) -> None:
        if name not in self._shared:
            return super().__delitem__(name)
        self.pop(name, None)
        self._copies.pop(name, None)
        self._send(self._code.ask, "delete", "", name)

    def parse(self, text: str) -> ast.Module:
        """The text, ready to run here."""
        self.blank = None  # One that only an earlier text met is no fault of this one's.
        self._fetch(re.findall(r"\w+", text))
        tree: ast.Module = _InspectingRemotely().visit(ast.parse(text))
        return ast.fix_missing_locations(tree)

    def stop(self, error: Exception) -> NoReturn:
        self.untestable = self.untestable or error
        raise error

    def _fetch(self, names: list[str]) -> None:
        """Read these now, since class bodies and `in globals()` bypass `__getitem__`."""
        for name in sorted(self._shared.intersection(names) - self._copies.keys()):
            try:
                self._read(name)
            except Stopped:
                raise
            except Mistake:
                continue  # It is raised again if the test reads the name.

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._request(self._code.ask, "apply", function, *arguments)

    def call(self, function: Handle, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        given = [*arguments, *keywords.values()]
        try:
            self.on_copy(result := self._request(self._code.call, function, arguments, keywords))
            return result
        finally:
            if any(map(_is_mutable, given)) and not self.untestable:
                for ours, theirs in zip(given, self._code.ask("arguments"), strict=False):
                    if _is_mutable(ours):
                        _overwrite(ours, self._adopted(theirs))
                        self.on_copy(ours)
            self._send_changes()
            self._copies.clear()

    def _read(self, name: str) -> None:
        try:
            value = self._adopted(self._code.get("", name))
        except (NotWritten, Relayed) as blank:
            # The test goes on, as it may give partial credit for other answers.
            self._blanks[name] = blank
            value = self._adopted(self._code.ask("get", "", name))
        super().__setitem__(name, value)
        self._copies[name] = snapshot(value)
        self.on_copy(value)

    def _send_changes(self) -> None:
        for name, before in list(self._copies.items()):
            if before and before != snapshot(value := super().__getitem__(name)):
                self[name] = value

    def _request(self, ask: Callable[..., Any], *arguments: Any) -> Any:
        self._send_changes()
        try:
            return self._adopted(self._send(ask, *arguments))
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
        except (Stopped, GraderFault) as error:
            self.stop(error)

    def _adopted(self, value: Any) -> Any:
        """The value, with handles that make their requests through this scope."""
        if type(value) in (list, tuple, set):
            return type(value)(map(self._adopted, value))
        if isinstance(value, deque):
            return deque(map(self._adopted, value), value.maxlen)
        if isinstance(value, dict):  # It is refilled, to keep its kind.
            items = {self._adopted(key): self._adopted(item) for key, item in value.items()}
            value.clear()
            value.update(items)
        if not isinstance(value, Handle):
            return value
        # Each object gets one handle, however often it is returned, so that `is` works.
        identity = int(self._code.ask("apply", id, value))
        if identity not in self._objects:
            self._objects[identity] = self._exception(value) or value._through(self)
        return self._objects[identity]

    def _exception(self, handle: Handle) -> type | None:
        """A local class in place of an exception class of the student's, as `except` needs one."""
        if handle._is_class and self.apply(issubclass, handle, Exception) is True:
            name = str(handle.__name__)
            return self._exceptions.setdefault(name, type("StudentsError", (Exception,), {}))
        return None


def _is_mutable(value: Any) -> bool:
    return isinstance(value, list | dict | set | deque | bytearray | np.ndarray) or is_table(value)


def snapshot(value: Any) -> bytes | None:
    with contextlib.suppress(TypeError, AttributeError, pickle.PicklingError):
        return pickle.dumps(value) if _is_mutable(value) else None
    return None


def _overwrite(ours: Any, theirs: Any) -> None:
    """Make an argument what the student's function has left of its copy."""
    if isinstance(ours, list | bytearray) and isinstance(theirs, type(ours)):
        ours[:] = theirs
    elif isinstance(ours, deque) and isinstance(theirs, deque):
        ours.clear()
        ours.extend(theirs)
    elif isinstance(ours, dict | set) and isinstance(ours, type(theirs)):
        ours.clear()
        ours.update(theirs)
    elif isinstance(ours, np.ndarray) and isinstance(theirs, np.ndarray):
        if ours.flags.writeable and ours.shape == theirs.shape:
            ours[...] = theirs
    elif is_table(ours) and type(theirs) is type(ours):
        ours._update_inplace(theirs)


class _InspectingRemotely(ast.NodeTransformer):
    """Rewrites a test so that what it asks about a student's object is answered by that object."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        # Only calls are rewritten, since `type` must also serve as a class.
        if isinstance(node.func, ast.Name) and f"__{node.func.id}__" in _REMOTE and node.args:
            node.func.id = f"__{node.func.id}__"
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        # A Handle has its own `_owner`, `__class__` and so on, which would hide the object's.
        if isinstance(node.ctx, ast.Load) and re.fullmatch(r"_[^_]\w*|__\w+__", node.attr):
            arguments = [node.value, ast.Constant(node.attr)]
            call = ast.Call(ast.Name("__getattr__", ast.Load()), arguments, [])
            return ast.copy_location(call, node)
        return node


def _remote(function: Callable[..., Any]) -> Callable[..., Any]:
    """It runs in the student's process if it is given one of the student's objects."""

    def run(*arguments: Any) -> Any:
        # `isinstance` and `issubclass` may be given a tuple of classes.
        classes = [kind for later in arguments[1:] if isinstance(later, tuple) for kind in later]
        for value in [*arguments, *classes]:
            if isinstance(value, Handle):
                return value._apply(function, *arguments)
        return function(*arguments)

    return run


_REMOTE = {f"__{function.__name__}__": _remote(function) for function in _INSPECTING}
