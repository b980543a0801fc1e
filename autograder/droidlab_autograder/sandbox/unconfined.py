"""Children for code that is trusted: a student's own on their machine, or an author's.

This works on any system. It has the grader's limits and imitates the sandbox's refusals, so that
the verdicts agree with Gradescope's, but it protects nothing.
"""

import contextlib
import errno
import importlib
import multiprocessing
import os
import re
import shutil
import signal
import socket
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from droidlab_autograder.process import (
    IS_LINUX,
    SETTINGS,
    Process,
    Watch,
    to_preload,
)
from droidlab_autograder.sandbox.watchdog import ScratchWatch, Watchdog, set_limits

_FORBIDDEN_EVENTS = {
    "socket.connect",
    "socket.getaddrinfo",
    "subprocess.Popen",
    "os.fork",
    "os.posix_spawn",
}
_EVENTS_WITH_A_PATH = {"open", "os.remove", "os.rename", "shutil.rmtree"}


class Unconfined(contextlib.AbstractContextManager["Unconfined"]):
    """Linux forks children from a server that has loaded the libraries. Others start afresh."""

    def __init__(self) -> None:
        self._context: Any = multiprocessing.get_context("forkserver" if IS_LINUX else "spawn")

    def __exit__(self, *_: object) -> None:
        """Each child is ended by the run that started it."""

    def prepare(self, libraries: set[str]) -> None:
        if IS_LINUX:
            self._context.set_forkserver_preload(
                ["droidlab_autograder.student.child", *to_preload(libraries)]
            )

    def start(self, libraries: set[str], memory_bytes: int) -> Process:
        self.prepare(libraries)
        return _UnconfinedChild(self._context, libraries, memory_bytes)


class _UnconfinedChild:
    def __init__(self, context: Any, libraries: set[str], memory_bytes: int) -> None:
        from unittest import mock  # Slow to import.

        self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="droidlab-answer-"))
        self.channel, theirs = socket.socketpair()
        given = theirs, self.scratch, libraries, memory_bytes
        self._process = context.Process(target=_serve, args=given)
        with theirs, mock.patch.dict(os.environ, SETTINGS):
            self._process.start()
        self.channel.recv(1)  # The libraries are loaded, and the clock can start.
        self.watch: Watch = ScratchWatch(self.scratch)
        if IS_LINUX:
            self.watch = Watchdog(self._process.pid, self.scratch, memory_bytes)

    def interrupt(self) -> None:
        """On Windows this ends it, and the run starts again."""
        os.kill(self._process.pid, signal.SIGINT)

    def end(self) -> int:
        self._process.kill()
        self._process.join()
        self.channel.close()
        shutil.rmtree(self.scratch, ignore_errors=True)
        return int(self._process.exitcode)


def _serve(channel: socket.socket, scratch: str, libraries: set[str], memory_bytes: int) -> None:
    # Imported here, since it loads IPython, which the judge's own process has no need of.
    from droidlab_autograder.student import child

    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    for module in to_preload(libraries):
        with contextlib.suppress(ImportError):
            importlib.import_module(module)
    # A module that lies beside the notebook but was not packed must not be found.
    handout = str(Path(child.__file__).parents[2])
    sys.path[:] = [
        entry for entry in sys.path if entry not in ("", handout) or "-packages" in entry
    ]
    if IS_LINUX:
        set_limits(memory_bytes)
    channel.send(b".")
    absent, allowed = (handout, str(Path.home())), (scratch, sys.prefix, sys.base_prefix)
    child.serve(channel, scratch, lambda: sys.addaudithook(partial(_refuse, absent, allowed)))


def _refuse(
    absent: tuple[str, ...], allowed: tuple[str, ...], event: str, arguments: tuple[Any, ...]
) -> None:
    """Refuse what the sandbox would, and hide the folders that are `absent` on Gradescope."""
    if event in _FORBIDDEN_EVENTS:
        raise PermissionError(errno.EPERM, "Operation not permitted")
    if event in _EVENTS_WITH_A_PATH and (path := str(arguments[0])).startswith(absent):
        is_library = re.search(r"-packages|droidlab_|[/\\]\.", path)
        if not (is_library or path.startswith(allowed)):
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)
