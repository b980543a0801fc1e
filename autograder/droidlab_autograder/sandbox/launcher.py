"""Starting and ending confined children, through the fork servers."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from droidlab_autograder.library import library_files
from droidlab_autograder.process import (
    IS_LINUX,
    NO_SANDBOX,
    SETTINGS,
    TORCH,
    NoConfinement,
    Process,
    Watch,
    can_confine,
    homes_in,
    to_preload,
)
from droidlab_autograder.sandbox.unconfined import Unconfined
from droidlab_autograder.sandbox.watchdog import Watchdog
from droidlab_check.errors import GraderFault

_INHERITED = ("HOME", "PATH", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_LARGE_LIBRARIES = {"keras", "seaborn", TORCH}
# Collecting garbage would take a fifth of the time that the libraries take to load.
_START = "import gc; gc.disable(); from droidlab_autograder.sandbox.server import serve; serve()"


class Sandbox:
    """Starts confined children.

    Keras and PyTorch each get a fork server of their own, so that other notebooks do not pay for
    their memory. So does seaborn, whose colour maps would appear in a classmate's notebook.
    """

    def __init__(self, hidden: list[Path], save_memory: bool = False) -> None:
        """No child is run that could open one of the `hidden` paths.

        An empty list is for trusted code, which runs under whatever confinement there is.
        With `save_memory`, only one fork server runs at a time.
        """
        if not IS_LINUX:
            raise NoConfinement(NO_SANDBOX)
        self._hidden = [path.absolute() for path in hidden]
        self._save_memory = save_memory
        self._folder = tempfile.mkdtemp(prefix="droidlab-")
        self._library = _readable_copy_of_the_library()
        self._servers: dict[frozenset[str], _Server] = {}

    def __enter__(self) -> "Sandbox":
        return self

    def __exit__(self, *_: object) -> None:
        for server in self._servers.values():
            server.close()
        _remove(self._folder)
        _remove(self._library)

    def prepare(self, libraries: set[str]) -> None:
        self._server(to_preload(libraries))

    def start(self, libraries: set[str], memory_bytes: int) -> Process:
        modules = to_preload(libraries)
        return _ConfinedChild(self._server(modules), modules, memory_bytes)

    def _server(self, modules: list[str]) -> "_Server":
        large = frozenset(_LARGE_LIBRARIES.intersection(modules))
        if large not in self._servers or not self._servers[large].running:
            for other, server in self._servers.items():
                if other == large or (self._save_memory and not server.running_children):
                    server.close()
            self._servers[large] = _Server(self._hidden, self._folder, self._library, large)
        return self._servers[large]


def launcher_for_trusted_code() -> Sandbox | Unconfined:
    """The sandbox where there is one, since that is how Gradescope will run the code."""
    return Sandbox(hidden=[]) if can_confine() else Unconfined()


class _Server:
    def __init__(
        self, hidden: list[Path], folder: str, library: str, large: frozenset[str]
    ) -> None:
        self.running_children = 0
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        arguments = [str(theirs.fileno()), " ".join(sorted(large)), *map(str, hidden)]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, *arguments],
                env=inherited | SETTINGS | homes_in(folder) | {"PYTHONPATH": library},
                cwd=folder,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def ask(self, request: dict[str, Any], *descriptors: int) -> dict[str, Any]:
        try:
            socket.send_fds(self._control, [json.dumps(request).encode()], descriptors)
            reply: dict[str, Any] = json.loads(self._control.recv(8192))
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


class _ConfinedChild:
    def __init__(self, server: _Server, modules: list[str], memory_bytes: int) -> None:
        self._server = server
        self.scratch = tempfile.mkdtemp(prefix="droidlab-answer-")
        self.channel, theirs = socket.socketpair()
        request = {"libraries": modules, "scratch": self.scratch, "memory_bytes": memory_bytes}
        try:
            with theirs:
                self._pid = server.ask(request, theirs.fileno())["pid"]
        except BaseException:
            self._clean_up()
            raise
        server.running_children += 1
        self.watch: Watch = Watchdog(self._pid, self.scratch, memory_bytes)

    def interrupt(self) -> None:
        os.kill(self._pid, signal.SIGINT)

    def end(self) -> int:
        self._server.running_children -= 1
        try:
            return int(self._server.ask({"end": self._pid})["exit"])
        finally:
            self._clean_up()

    def _clean_up(self) -> None:
        self.channel.close()
        _remove(self.scratch)


def _readable_copy_of_the_library() -> str:
    """Children import from it, since the original lies among files that they must not read."""
    copy = Path(tempfile.mkdtemp(prefix="droidlab-library-"))
    for name, file in library_files(bytecode=True).items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileNotFoundError):  # Another process is writing bytecode.
            shutil.copy2(file, copy / name)
    for path in (copy, *copy.rglob("*")):
        path.chmod(0o755)
    return str(copy)


def _remove(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # An answer can leave folders that are locked, or nested deeper than Python recurses.
        subprocess.run(["chmod", "-R", "u+rwx", folder], check=False, capture_output=True)
        subprocess.run(["rm", "-rf", folder], check=False, capture_output=True)
