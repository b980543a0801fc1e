"""What surrounds a test in the judge, which has no sandbox.

The test is the author's, but it works on a student's values. It could run their text with `eval`,
open a file that they name, or loop as often as they say. And it must leave nothing behind for the
next submission.
"""

import contextlib
import os
import random
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from droidlab_check.errors import GraderFault
from droidlab_check.imported.running import TEST
from droidlab_check.remote.link import too_slow

Stop = Callable[[Exception], NoReturn]
"""Ends the test with this error, even if the test catches it."""

_REFUSED = {
    *("compile", "pickle.find_class", "sqlite3.connect", "socket.__new__", "builtins.input"),
    *("os.exec", "os.fork", "os.posix_spawn", "os.system", "subprocess.Popen"),
    *("os.listdir", "os.scandir", "os.mkdir", "os.remove", "os.rename", "os.rmdir"),
}
"""Python's audit events. `open` is refused too, but for reading the handout or a library."""
_TRUSTED = {
    *("droidlab_check.remote.code", "importlib._bootstrap", "importlib.metadata"),
    *("collections", "dataclasses", "traceback", "typing", "weakref", "zoneinfo"),
}
"""Modules that do such things for purposes of their own."""

_watched: ContextVar[tuple[Path, Stop] | None] = ContextVar("watched", default=None)


@contextlib.contextmanager
def contained(folder: Path, seed: int, seconds: float, stop: Stop) -> Iterator[None]:
    _install_the_audit_hook()
    with _working_in(folder), _seeded(seed), _time_limit(seconds, stop):
        token = _watched.set((folder, stop))
        try:
            yield
        finally:
            _watched.reset(token)


@contextlib.contextmanager
def _working_in(folder: Path) -> Iterator[None]:
    """The folder's modules can be imported, and are unloaded afterwards."""
    loaded = set(sys.modules)
    sys.path.insert(0, str(folder))
    try:
        with contextlib.chdir(folder):
            yield
    finally:
        sys.path.remove(str(folder))
        for name in sys.modules.keys() - loaded:
            if (folder / name.partition(".")[0]).is_dir() or (folder / f"{name}.py").exists():
                del sys.modules[name]


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    python, numpy = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


@contextlib.contextmanager
def _time_limit(seconds: float, stop: Stop) -> Iterator[None]:
    """It counts this process's own computing, so a busy machine makes no difference."""
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGVTALRM, lambda *_: stop(too_slow(seconds)))
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)


@cache
def _install_the_audit_hook() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if (event != "open" and event not in _REFUSED) or (watched := _watched.get()) is None:
        return
    folder, stop = watched
    if _comes_from_the_test() and not (event == "open" and _may_open(folder, *arguments)):
        stop(GraderFault(f"a test would use `{event}` in the judge. Make it a NotebookScope"))


def _comes_from_the_test() -> bool:
    is_in_test = False
    for frame, _ in traceback.walk_stack(sys._getframe()):
        is_harmless = frame.f_code.co_name in ("literal_eval", "__del__")
        if is_harmless or frame.f_globals.get("__name__") in _TRUSTED:
            return False
        is_in_test |= frame.f_code.co_filename == TEST
    return is_in_test


def _may_open(folder: Path, file: Any, mode: Any, flags: int) -> bool:
    if isinstance(file, int) or flags & (os.O_WRONLY | os.O_RDWR):
        return False
    path = Path(os.fsdecode(file)).resolve()
    return any(path.is_relative_to(top) for top in (str(folder), sys.prefix, sys.base_prefix))
