"""The judge's handle on its fork servers: starting and ending confined children."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import droidlab_autograder
import droidlab_kit
from droidlab_autograder.faults import GraderFault, NoConfinement
from droidlab_autograder.sandbox.conversation import Conversation
from droidlab_autograder.sandbox.job import Job

LIBRARIES = {
    "PIL": "PIL.Image",
    "cv2": "cv2",
    "keras": "keras",
    "matplotlib": "matplotlib.pyplot",
    "numpy": "numpy.random",
    "pandas": "pandas",
    "scipy": "scipy.linalg",
    "skimage": "skimage",
    "sklearn": "sklearn",
    "tensorflow": "keras",
    "tqdm": "tqdm",
}
"""What answers can rely on, and the module to load for it before the student's clock starts."""

ONE_THREAD = dict.fromkeys(
    [
        *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
        *("TF_NUM_INTEROP_THREADS", "TF_NUM_INTRAOP_THREADS"),
    ],
    "1",
)
_SETTINGS = {
    "CUDA_VISIBLE_DEVICES": "-1",
    "JOBLIB_MULTIPROCESSING": "0",
    "KERAS_BACKEND": "tensorflow",
    "MPLBACKEND": "Agg",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}
_INHERITED = ("HOME", "PATH", "LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class _Server:
    def __init__(self, hidden: list[Path], folder: str) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        homes = [str(Path(p.__path__[0]).parent) for p in (droidlab_kit, droidlab_autograder)]
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        start = "from droidlab_autograder.sandbox.server import serve; serve()"
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", start, str(theirs.fileno()), *map(str, hidden)],
                env=inherited
                | ONE_THREAD
                | _SETTINGS
                | {"PYTHONPATH": os.pathsep.join(homes), "KERAS_HOME": folder},
                cwd=folder,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def ask(self, request: bytes, *descriptors: int) -> dict[str, Any]:
        try:
            socket.send_fds(self._control, [request], descriptors)
            reply: dict[str, Any] = json.loads(self._control.recv(8192))
        except (OSError, ValueError):
            self.close()
            raise GraderFault(
                f"the fork server ended with status {self._process.returncode}. "
                "It needs libseccomp, and memory enough for the libraries"
            ) from None
        return reply

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        self._control.close()
        self._process.kill()
        self._process.wait()


class Nursery:
    """Keeps two servers, so that answers without Keras never pay for its size."""

    def __init__(self, hidden: list[Path]) -> None:
        """No child is run that could open one of the `hidden` paths.

        With none, the code is the course's own, and runs under whatever confinement there is.
        """
        if sys.platform != "linux":
            raise NoConfinement("confining student code needs Linux")
        self._hidden = [path.absolute() for path in hidden]
        self._folder = tempfile.mkdtemp(prefix="droidlab-")
        self._servers = {False: _Server(self._hidden, self._folder)}

    def __enter__(self) -> "Nursery":
        return self

    def __exit__(self, *_: object) -> None:
        for server in self._servers.values():
            server.close()
        _remove(self._folder)

    @contextmanager
    def start(
        self, job: Job, lent: Mapping[str, Callable[..., Any]] | None = None
    ) -> Iterator[Conversation]:
        libraries = sorted({LIBRARIES[name] for name in job.imports if name in LIBRARIES})
        heavy = "keras" in libraries
        if heavy not in self._servers or not self._servers[heavy].running:
            self._servers[heavy] = _Server(self._hidden, self._folder)
        server = self._servers[heavy]
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                reply = server.ask(json.dumps(libraries).encode(), theirs.fileno())
            if "refused" in reply:
                raise NoConfinement(reply["refused"])
            if "fault" in reply:
                raise GraderFault(f"a library that answers rely on is broken: {reply['fault']}")
            scratch = tempfile.mkdtemp(prefix="droidlab-answer-")
            child = Conversation(ours, reply["pid"], scratch, lambda: server.ask(b".")["exit"])
            try:
                child.begin(job, lent or {})
                yield child
            finally:
                child.end()
                _remove(scratch)


def _remove(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # An answer can leave folders that are locked, or nested deeper than Python recurses.
        subprocess.run(["chmod", "-R", "u+rwx", folder], check=False, capture_output=True)
        subprocess.run(["rm", "-rf", folder], check=False, capture_output=True)
