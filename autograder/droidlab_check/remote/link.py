"""The judge's end of a connection to a host."""

import _thread
import contextlib
import copy
import re
import signal
import sys
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from droidlab_check.errors import Mistake, Stopped, raised
from droidlab_check.remote import wire
from droidlab_check.remote.host import Host, Reply
from droidlab_check.remote.proxy import Handle, Owner

TAMPERED = "It interfered with the way its result is sent to the grader."
_LARGE_BYTES = 20_000_000
_HINTS = {
    "NotImplementedError": "Remove the `raise NotImplementedError` line from your answer.",
    "SystemExit": "Return the result; do not call exit().",
    "EOFError": "Nobody is there to answer input().",
}


def too_slow(seconds: float) -> Stopped:
    return Stopped(
        f"It did not finish within the time limit of {seconds:g} seconds. Look for "
        "an endless loop, or Python loops that NumPy could do in one step."
    )


class Link(ABC):
    folder: str
    """The code's working folder."""
    printed = ""
    """By the last request."""

    def __init__(self, owner: Owner) -> None:
        self.owner = owner

    @abstractmethod
    def exchange(self, method: str, arguments: tuple[Any, ...]) -> Reply: ...

    @abstractmethod
    def close(self) -> None: ...

    def ask(self, method: str, *arguments: Any) -> Any:
        return self.read(*self.exchange(method, arguments))

    def read(self, reply: dict[str, Any], buffers: list[np.ndarray]) -> Any:
        """The reply's value, or else raise its error."""
        try:
            self.printed = str(reply["printed"])
            if "error" not in reply:
                return wire.decode(reply["value"], buffers, partial(Handle, self.owner))
            error = self._error(reply["error"])
        except (
            wire.Malformed,
            LookupError,
            TypeError,
            ValueError,
            ArithmeticError,
            RecursionError,
        ):
            raise Stopped(TAMPERED) from None
        raise error

    def _error(self, record: dict[str, Any]) -> Mistake:
        lineage = [self.clean(name, 60) for name in record["lineage"][:10]]
        text = self.clean(record["text"], 1000)
        if lineage[0] == "Mistake":  # From an author's helper, which ran beside the object.
            return Mistake(text)
        # OpenCV wraps the one useful line of an error in C++ paths and templates.
        brief = re.sub(r"(?s)^OpenCV\(.*?error: |in function '[^']*'|\n>", "", text).strip()[:400]
        lines = [f"It raised {lineage[0]}: {brief}" if brief else f"It raised {lineage[0]}"]
        for place, line, code in record["frames"][:2]:
            name = self.clean(place, 100).removeprefix("./")
            where = "" if Path(name).is_absolute() or name.startswith("<") else f"{name}, "
            lines.append(f"  at {where}line {int(line)}: {self.clean(code, 160)}")
        lines += [_HINTS[lineage[0]]] if lineage[0] in _HINTS else []
        message = "\n".join(dict.fromkeys(lines))
        return raised(lineage, text, message, record["standard_library"] is True)

    def clean(self, text: object, limit: int) -> str:
        """Short, printable, and the same on every run."""
        plain = re.sub(r"\x1b\[[\d;]*m", "", str(text)[: 5 * limit]).replace(self.folder, ".")
        plain = re.sub(r"0x[0-9a-f]{8,}", "0x…", plain)
        plain = "".join(c for c in plain if c.isprintable() or c == "\n").strip()
        return plain if len(plain) <= limit else plain[:limit] + " … (cut)"


class LocalLink(Link):
    """To code in this process: the solution, a known mistake, or a student's live notebook.

    Values are copied and encoded as for a child, so that a check sees no difference.
    """

    def __init__(self, owner: Owner, host: Host, seconds: float | None = None) -> None:
        """With no `seconds` the code is the author's, and gets large arrays without a copy."""
        super().__init__(owner)
        self._host, self._seconds = host, seconds
        self._scratch = tempfile.TemporaryDirectory(prefix="droidlab-", ignore_cleanup_errors=True)
        self.folder = self._scratch.name
        self._packages: set[str] = set()
        self._modules: dict[str, ModuleType] = {}

    def exchange(self, method: str, arguments: tuple[Any, ...]) -> Reply:
        memo: dict[Any, Any] = {"objects": self._object, "owner": self.owner}
        for array in _large_arrays(arguments) if self._seconds is None else ():
            memo[id(array)] = view = array.view()
            view.flags.writeable = False
        copies = copy.deepcopy(arguments, memo)
        if method == "write_files":
            tops = {re.split(r"[/.]", name)[0] for name in arguments[0] if name.endswith(".py")}
            self._packages |= tops - sys.stdlib_module_names
        with self._in_its_folder(), _time_limit(self._seconds):
            reply, buffers = self._host.answer(method, copies)
        return reply, [part if part.nbytes > _LARGE_BYTES else part.copy() for part in buffers]

    def close(self) -> None:
        self._host.close()
        self._scratch.cleanup()

    @contextlib.contextmanager
    def _in_its_folder(self) -> Iterator[None]:
        """With its own modules, since the solution and a sample have modules of the same names."""
        path, others = list(sys.path), self._take_modules()
        sys.path[:] = [self.folder, *path, str(Path.cwd())]
        sys.modules.update(self._modules)
        try:
            with contextlib.chdir(self.folder):
                yield
        finally:
            sys.path[:] = path
            self._modules = self._take_modules()
            sys.modules.update(others)

    def _take_modules(self) -> dict[str, ModuleType]:
        names = list(sys.modules) if any(name in sys.modules for name in self._packages) else []
        return {n: sys.modules.pop(n) for n in names if n.partition(".")[0] in self._packages}

    def _object(self, handle: Handle) -> Any:
        return (
            self._host.objects[handle._number]
            if handle._owner is self.owner
            else handle.__reduce__()
        )


def _large_arrays(value: Any) -> Iterator[np.ndarray]:
    if type(value) is np.ndarray and value.nbytes > _LARGE_BYTES:
        yield value
    for item in value if isinstance(value, tuple) else ():
        yield from _large_arrays(item)


@contextlib.contextmanager
def _time_limit(seconds: float | None) -> Iterator[None]:
    if seconds is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    fired = threading.Event()

    def interrupt() -> None:
        fired.set()
        interrupt_main_thread()

    timer = threading.Timer(seconds, interrupt)
    timer.start()
    try:
        yield
    except KeyboardInterrupt:
        if fired.is_set():
            raise too_slow(seconds) from None
        raise
    finally:
        timer.cancel()


def interrupt_main_thread() -> None:
    """As a notebook's stop button does."""
    if hasattr(signal, "pthread_kill"):  # Only a real signal ends a sleep. Windows has none.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()
