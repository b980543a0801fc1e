"""The judge's side of one child. Pickles go in; only JSON and raw buffers come out."""

import json
import pickle
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Any, Protocol

import cloudpickle
import numpy as np

from droidlab_autograder import limits
from droidlab_autograder.process import Launcher, NoConfinement, out_of_memory
from droidlab_check import vision
from droidlab_check.errors import GraderFault, Mistake, Raised, Stopped
from droidlab_check.notebook.sliced import Sliced
from droidlab_check.questions import PACKAGE
from droidlab_check.remote import wire
from droidlab_check.remote.host import Reply
from droidlab_check.remote.link import TAMPERED, Link, too_slow
from droidlab_check.remote.proxy import Handle, Owner
from droidlab_check.remote.tensors import Tensor

_POLL_SECONDS = 0.025
_OVERLOAD_FACTOR = 20


class OutOfTime(Stopped):
    """The submission as a whole has used its time."""


@dataclass
class Children:
    """What all the children of one submission are started with."""

    launcher: Launcher
    modules: list[str] | None = None
    """What student code may import."""
    deadline: float = float("inf")
    """On the monotonic clock."""
    memory_bytes: int = limits.MEMORY_BYTES


class Solution(Protocol):
    """Serves a child's calls to the solution's version of an earlier wrong answer."""

    def call(self, name: str, arguments: Any, keywords: Any) -> Any: ...
    def close(self) -> None: ...


def in_child(
    children: Children, code: Sliced, libraries: set[str], stand_ins: Solution | None = None
) -> Link:
    folders = sorted({str(PurePosixPath(name).parent) for name in code.work.modules} - {"."})
    return ChildLink(code, children, libraries, code.setup.seconds, folders, stand_ins)


class ChildLink(Link):
    def __init__(
        self,
        owner: Owner,
        children: Children,
        libraries: set[str],
        seconds: float,
        folders: list[str] | None = None,
        stand_ins: Solution | None = None,
    ) -> None:
        super().__init__(owner)
        self._children, self._stand_ins = children, stand_ins
        self._ended: Stopped | None = None
        self._used = self._returned = self._seconds = self._ends = 0.0
        self._set_limit(seconds)
        self._watch_the_clock()
        _send_helpers_by_value()
        self._process = children.launcher.start(libraries, children.memory_bytes)
        self._is_running = True
        self.folder = self._process.scratch
        self._process.channel.settimeout(_POLL_SECONDS)
        try:
            with self.allowing(limits.IMPORT_SECONDS):
                if refusal := self._receive()[0].get("refused"):
                    raise NoConfinement(refusal)
                self.ask("begin", children.modules, folders or [])
        except BaseException as error:
            self.close()
            if isinstance(error, Stopped) and not isinstance(error, OutOfTime):
                raise GraderFault(
                    f"the child failed before any student code ran: {error}"
                ) from None
            raise

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        """Run a block under a separate time limit, not counted against the answer's."""
        limit, left = self._seconds, self._ends - self._used
        self._set_limit(seconds)
        try:
            yield
        finally:
            self._set_limit(left)
            self._seconds = limit

    def ask(self, method: str, *arguments: Any) -> Any:
        try:
            return super().ask(method, *arguments)
        except Raised as error:
            if "MemoryError" in error.lineage:
                raise self._stop(out_of_memory(self._children.memory_bytes)) from None
            raise
        except Stopped as stop:
            raise self._stop(stop) from None

    def exchange(self, method: str, arguments: tuple[Any, ...]) -> Reply:
        if self._ended:
            raise self._ended
        self._send((method, arguments))
        while "stand_in" in (reply := self._receive())[0]:
            self._send(self._for_stand_in(*reply))
        return reply

    def close(self) -> None:
        self._ended = self._ended or Stopped("Its process has ended.")
        if self._stand_ins:
            self._stand_ins.close()
        if self._is_running:
            self._is_running = False
            self._process.end()

    def write(self, data: Any) -> None:
        """For the pickler, so that an array goes to the child without a copy."""
        rest = pickle.PickleBuffer(data).raw()
        while len(rest):
            rest = rest[self._transfer(self._process.channel.send, rest) :]

    def _send(self, message: object) -> None:
        _Pickler(self).dump(message)

    def _for_stand_in(self, header: dict[str, Any], buffers: list[np.ndarray]) -> tuple[bool, Any]:
        try:
            arguments, keywords = wire.decode(header["value"], buffers, partial(Handle, self.owner))
            if self._stand_ins is None:
                raise LookupError
            value = self._stand_ins.call(header["stand_in"], arguments, keywords)
            pickle.dumps(value, 5, buffer_callback=lambda _: None)  # A handle cannot be passed on.
        except Stopped:
            raise
        except (Mistake, wire.Malformed, LookupError, TypeError, ValueError, AttributeError):
            return False, None
        return True, value

    def _receive(self) -> Reply:
        length = int.from_bytes(self._read(4).tobytes())
        header = parse_header(
            self._read(length).tobytes() if length <= limits.HEADER_BYTES else b""
        )
        size = sum(header["sizes"])
        # JSON and lists of numbers take several times their size once they are Python objects.
        self._returned += 10 * length + size + min(3 * size, 30 * limits.MB)
        if self._returned > limits.RETURNED_BYTES:
            raise Stopped(f"It returned more than {limits.RETURNED_BYTES // limits.MB} MB in all.")
        return header, [self._read(size) for size in header["sizes"]]

    def _read(self, size: int) -> np.ndarray:
        buffer = np.empty(size, np.uint8)
        rest = buffer.data
        while len(rest):
            rest = rest[self._transfer(self._process.channel.recv_into, rest) :]
        return buffer

    def _transfer(self, move: Callable[[memoryview], int], buffer: memoryview) -> int:
        while True:
            self._used = self._process.seconds_used()
            if self._used > self._ends:
                raise too_slow(self._seconds)
            self._watch_the_clock()
            try:
                if count := move(buffer):
                    return count
            except TimeoutError:
                continue
            except ConnectionError:
                pass
            raise self._death()

    def _set_limit(self, seconds: float) -> None:
        self._seconds, self._ends = seconds, self._used + seconds
        self._overloaded_at = time.monotonic() + 60 + _OVERLOAD_FACTOR * seconds

    def _watch_the_clock(self) -> None:
        if (now := time.monotonic()) > self._children.deadline:
            raise OutOfTime(
                f"Grading may take {limits.SUBMISSION_SECONDS // 60} minutes in all, and this "
                "answer's share of that ran out. Make your slow answers faster."
            )
        if now > self._overloaded_at:
            raise GraderFault("the machine is too busy to run the answer")

    def _stop(self, stop: Stopped) -> Stopped:
        self.close()
        self._ended = stop
        return stop

    def _death(self) -> Stopped:
        self.close()
        if (code := self._process.exit_code()) == -9:
            return Stopped("It crashed: the system ended it, most likely for lack of memory.")
        if code < 0:
            return Stopped(f"It crashed Python ({signal.strsignal(-code)}).")
        return Stopped("It made Python exit instead of returning a result.")


def _send_helpers_by_value() -> None:
    """The child cannot import an author's helper, so it is sent whole, with only what it uses."""
    cloudpickle.register_pickle_by_value(vision)
    for name in [name for name in sys.modules if name.startswith(PACKAGE) and "." not in name]:
        cloudpickle.register_pickle_by_value(sys.modules[name])


class _Pickler(cloudpickle.Pickler):
    def __init__(self, link: ChildLink) -> None:
        super().__init__(link, protocol=5)
        self._link = link

    def persistent_id(self, value: Any) -> int | None:
        value = value.original if isinstance(value, Tensor) else value
        is_theirs = isinstance(value, Handle) and value._owner is self._link.owner
        return value._number if is_theirs else None

    def reducer_override(self, value: Any) -> Any:
        return value.recipe() if isinstance(value, Tensor) else super().reducer_override(value)


def parse_header(text: bytes) -> dict[str, Any]:
    try:
        # Tiny JSON values cost far more memory than their text.
        if text.count(b"[") + text.count(b"{") > 4 * wire.MAX_ITEMS:
            raise ValueError
        header = json.loads(text)
        sizes = header["sizes"]
        if not isinstance(sizes, list) or not all(type(n) is int and n >= 0 for n in sizes):
            raise ValueError
        if len(sizes) > wire.MAX_ITEMS or sum(sizes) > wire.MAX_BYTES:
            raise ValueError
    except (ValueError, TypeError, LookupError, RecursionError):
        raise Stopped(TAMPERED) from None
    return dict(header)
