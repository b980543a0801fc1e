"""Starting and ending confined children, through the fork servers."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import droidlab_autograder
from droidlab_autograder.process import SETTINGS, TORCH, NoConfinement, Process, to_preload
from droidlab_autograder.sandbox.watchdog import Watchdog, status_numbers
from droidlab_check.errors import GraderFault

_INHERITED = ("HOME", "PATH", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_LARGE_LIBRARIES = {"keras", TORCH}
# Collecting garbage would take a fifth of the time that the libraries take to load.
_START = "import gc; gc.disable(); from droidlab_autograder.sandbox.server import serve; serve()"

Reply = dict[str, Any]


class Sandbox:
    """Keras and PyTorch have servers of their own, so that other answers never pay their size."""

    def __init__(self, hidden: list[Path], save_memory: bool = False) -> None:
        """No child is run that could open one of the `hidden` paths.

        With none, the code is the course's own, and runs under whatever confinement there is.
        To `save_memory`, nothing starts before it is needed, and only one of the large servers
        runs at a time.
        """
        if sys.platform != "linux":
            raise NoConfinement("confining student code needs Linux")
        self._hidden = [path.absolute() for path in hidden]
        self._save_memory = save_memory
        self._folder = tempfile.mkdtemp(prefix="droidlab-")
        self._servers: dict[frozenset[str], _Server] = {}
        self._server([])

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        for server in self._servers.values():
            server.close()
        _remove(self._folder)

    def prepare(self, libraries: set[str]) -> None:
        if not self._save_memory:
            modules = to_preload(libraries)
            self._server(modules).expected.update(modules)

    def start(self, libraries: set[str], memory_bytes: int) -> Process:
        server = self._server(modules := to_preload(libraries))
        if not (child := server.take_spare(modules, memory_bytes)):
            (child := _Child(server, modules, memory_bytes)).wait_for_fork()
        if not self._save_memory:
            with contextlib.suppress(OSError):  # A full disk is for the next start to report.
                server.spare = _Child(server, [*modules, *server.expected], memory_bytes)
        return child

    def _server(self, modules: list[str]) -> "_Server":
        large = frozenset(_LARGE_LIBRARIES.intersection(modules))
        if large not in self._servers or not self._servers[large].running:
            for other, server in self._servers.items():
                if other == large or (self._save_memory and other and not server.running_children):
                    server.close()
            self._servers[large] = _Server(self._hidden, self._folder, large)
        return self._servers[large]


class _Server:
    """It takes requests in order. The judge waits for a reply only when it needs it."""

    def __init__(self, hidden: list[Path], folder: str, large: frozenset[str]) -> None:
        self.running_children = 0
        self.loaded: set[str] = set()
        self.expected: set[str] = set()
        """Modules that later children will want."""
        self.ending: _Child | None = None
        """The last child, whose files are removed once it is sure to be dead."""
        self._unanswered: deque[Reply] = deque()
        self.spare: _Child | None = None
        """The next child, which confines itself while the last one works."""
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        home = str(Path(droidlab_autograder.__path__[0]).parent)
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        arguments = [str(theirs.fileno()), " ".join(sorted(large)), *map(str, hidden)]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, *arguments],
                env=inherited | SETTINGS | {"PYTHONPATH": home, "KERAS_HOME": folder},
                cwd=folder,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def take_spare(self, modules: list[str], memory_bytes: int) -> "_Child | None":
        spare, self.spare = self.spare, None
        if spare is None:
            return None
        with contextlib.suppress(GraderFault):  # A fresh child will show whether it matters.
            spare.wait_for_fork()
            if spare.suits(modules, memory_bytes):
                return spare
            spare.end()
        return None

    def ask(self, request: dict[str, Any], *descriptors: int) -> Callable[[], Reply]:
        """Call the result to wait for the reply."""
        with contextlib.suppress(OSError):  # Waiting for the reply reports it.
            socket.send_fds(self._control, [json.dumps(request).encode()], descriptors)
        self._unanswered.append(reply := Reply())
        return partial(self._wait_for, reply)

    def _wait_for(self, reply: Reply) -> Reply:
        try:
            while not reply:
                received = json.loads(self._control.recv(8192))
                self._unanswered.popleft().update(received)
        except (OSError, ValueError):
            self.close()
            raise GraderFault(
                f"the fork server ended with status {self._process.returncode}. "
                "It needs libseccomp, and memory enough for the libraries"
            ) from None
        if "refused" in reply:
            raise NoConfinement(reply["refused"])
        if "fault" in reply:
            raise GraderFault(f"a library that answers rely on is broken: {reply['fault']}")
        return reply

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        self._control.close()
        self._process.kill()
        self._process.wait()
        for child in filter(None, (self.spare, self.ending)):
            child.clean_up()
        self.spare = self.ending = None


class _Child:
    def __init__(self, server: _Server, modules: list[str], memory_bytes: int) -> None:
        self._server, self._memory_bytes = server, memory_bytes
        self._loaded = server.loaded = server.loaded | set(modules)
        self.scratch = tempfile.mkdtemp(prefix="droidlab-answer-")
        self.channel, theirs = socket.socketpair()
        request = {"libraries": modules, "scratch": self.scratch, "memory_bytes": memory_bytes}
        with theirs:
            self._forked = server.ask(request, theirs.fileno())

    def wait_for_fork(self) -> None:
        try:
            self._pid = self._forked()["pid"]
        except BaseException:
            self._server.loaded = set()
            self.clean_up()
            raise
        self._server.running_children += 1
        self.seconds_used = Watchdog(self._pid, self.scratch, self._memory_bytes).seconds_used

    def suits(self, modules: list[str], memory_bytes: int) -> bool:
        # While it waited, the system may have ended it for lack of memory.
        is_alive = "VmData" in status_numbers(self._pid)
        return is_alive and self._loaded >= set(modules) and self._memory_bytes == memory_bytes

    def end(self) -> None:
        self._server.running_children -= 1
        self._ended = self._server.ask({"end": self._pid})
        before, self._server.ending = self._server.ending, self
        if before:
            try:
                before.exit_code()
            finally:
                before.clean_up()

    def exit_code(self) -> int:
        return int(self._ended()["exit"])

    def clean_up(self) -> None:
        self.channel.close()
        _remove(self.scratch)


def _remove(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # An answer can leave folders that are locked, or nested deeper than Python recurses.
        subprocess.run(["chmod", "-R", "u+rwx", folder], check=False, capture_output=True)
        subprocess.run(["rm", "-rf", folder], check=False, capture_output=True)
