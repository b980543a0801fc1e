"""The judge's side of one child. Pickles go in; only JSON and raw numbers come out."""

import json
import math
import pickle
import re
import signal
import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from droidlab_autograder.faults import GraderFault, NoConfinement
from droidlab_autograder.sandbox import limits
from droidlab_autograder.sandbox.job import Job
from droidlab_autograder.sandbox.watchdog import POLL_SECONDS, Stopped, Watchdog, out_of_memory
from droidlab_kit.judging.observation import MAX_ARRAY_BYTES, Observation, Probe

_PLAIN_DTYPE = re.compile(r"[<>|](b1|[iu][1248]|f[248]|c8|c16)")
_MAX_BORROWED_ARGUMENTS = 2
_SETUP_SECONDS = 30


@dataclass(frozen=True)
class Error:
    kind: str
    text: str
    frames: list[tuple[str, int]]


@dataclass
class Raised(Exception):
    error: Error
    failed_steps: list[Error]
    """Imports and other lines that the answer depends on, which failed before it was called."""


class Conversation:
    def __init__(
        self, channel: socket.socket, pid: int, scratch: str, kill: Callable[[], int]
    ) -> None:
        channel.settimeout(POLL_SECONDS)
        self._channel, self._pid, self._scratch, self._kill = channel, pid, scratch, kill
        self._exit_code: int | None = None
        self.printed = ""

    def begin(self, job: Job, lent: Mapping[str, Callable[..., Any]]) -> None:
        self._job, self._lent = job, lent
        self._watchdog = Watchdog(self._pid, self._scratch, _SETUP_SECONDS, job.memory_bytes)
        try:
            self._send((self._scratch, job))
            header, _ = self._receive()
        except Stopped as stop:
            raise GraderFault(
                f"the child failed before any student code ran: {stop.message}"
            ) from None
        if "refused" in header:
            raise NoConfinement(header["refused"])
        self._watchdog = Watchdog(self._pid, self._scratch, job.seconds, job.memory_bytes)

    def call(self, arguments: tuple[Any, ...], probe: Probe) -> Observation:
        self._send((arguments, probe))
        try:
            header, array = self._receive_answer()
            self.printed = self._clean(header["printed"], limits.PRINTED_CHARACTERS)
            if "error" not in header:
                facts = [dict(fact) for fact in header["facts"]]
                return Observation(array, self._clean(header["description"], 200), facts)
            error = self._error(header["error"])
            failed_steps = [self._error(step) for step in header["failed_steps"]]
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
            raise Stopped("It interfered with the way its result is sent to the grader.") from None
        if error.kind == "MemoryError":
            raise out_of_memory(self._job.memory_bytes)
        raise Raised(error, failed_steps)

    def end(self) -> int:
        if self._exit_code is None:
            self._exit_code = 0
            self._exit_code = self._kill()
        return self._exit_code

    def _receive_answer(self) -> tuple[dict[str, Any], np.ndarray | None]:
        arguments: list[np.ndarray | None] = []
        for _ in range(limits.HELPER_CALLS):
            header, array = self._receive()
            if "argument" in header:
                arguments = [*arguments, array][-_MAX_BORROWED_ARGUMENTS:]
            elif "borrow" in header:
                self._send(self._lend(self._lent[header["borrow"]], arguments))
                arguments = []
            else:
                return header, array
        raise Stopped("It called another answer too many times.")

    def _lend(self, function: Callable[..., Any], arguments: list[np.ndarray | None]) -> Any:
        try:
            return function(*arguments)
        except Exception:
            raise Stopped("It passed another answer something of the wrong shape.") from None

    def _send(self, message: object) -> None:
        pickle.dump(message, self, protocol=5)

    def write(self, data: Any) -> None:
        rest = pickle.PickleBuffer(data).raw()
        while len(rest):
            rest = rest[self._transfer(self._channel.send, rest) :]

    def _receive(self) -> tuple[dict[str, Any], np.ndarray | None]:
        length = int.from_bytes(self._read(4).tobytes())
        if length > limits.HEADER_BYTES:
            raise ValueError("header too long")
        header = dict(json.loads(self._read(length).tobytes()))
        if "dtype" not in header:
            return header, None
        shape = [int(side) for side in header["shape"][:32]]
        if not _PLAIN_DTYPE.fullmatch(header["dtype"]) or not all(0 <= n < 2**31 for n in shape):
            raise ValueError("not a plain array")
        size = math.prod(shape) * np.dtype(header["dtype"]).itemsize
        if size > MAX_ARRAY_BYTES:
            raise ValueError("array too large")
        return header, self._read(size).view(header["dtype"]).reshape(shape)

    def _read(self, size: int) -> np.ndarray:
        buffer = np.empty(size, np.uint8)
        rest = buffer.data
        while len(rest):
            rest = rest[self._transfer(self._channel.recv_into, rest) :]
        return buffer

    def _transfer(self, move: Callable[[memoryview], int], buffer: memoryview) -> int:
        while True:
            self._watchdog.check()
            try:
                if count := move(buffer):
                    return count
            except TimeoutError:
                continue
            except ConnectionError:
                pass
            raise self._death()

    def _death(self) -> Stopped:
        code = self.end()
        if code == -signal.SIGKILL:
            return Stopped("It crashed: the system ended it, most likely for lack of memory.")
        if code < 0:
            return Stopped(f"It crashed Python ({signal.strsignal(-code)}).")
        return Stopped("It made Python exit instead of returning a result.")

    def _error(self, record: dict[str, Any]) -> Error:
        frames = [(str(place), int(line)) for place, line in record["frames"]]
        return Error(self._clean(record["kind"], 60), self._clean(record["text"], 1000), frames)

    def _clean(self, text: object, limit: int) -> str:
        """Short, printable, and the same on every run."""
        plain = re.sub(r"\x1b\[[\d;]*m", "", str(text)).replace(self._scratch, ".")
        plain = re.sub(r"0x[0-9a-f]{8,}", "0x…", plain)
        plain = "".join(c for c in plain if c.isprintable() or c == "\n").strip()
        return plain if len(plain) <= limit else plain[:limit] + " … (cut)"
