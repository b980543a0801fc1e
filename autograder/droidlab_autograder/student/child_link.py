"""The judge's side of one child. Pickles go in; only JSON and raw buffers come out."""

import json
import math
import pickle
import signal
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from droidlab_autograder import limits
from droidlab_autograder.process import (
    Killed,
    Launcher,
    NoConfinement,
    OutOfTime,
    out_of_memory,
)
from droidlab_autograder.student.child import GO_ON, StandIn
from droidlab_autograder.student.notebook_host import Later
from droidlab_check.array_type import Array
from droidlab_check.errors import GraderFault, Mistake, Raised, Stopped
from droidlab_check.imported.files import Files
from droidlab_check.remote import wire
from droidlab_check.remote.host import Reply
from droidlab_check.remote.link import TAMPERED, Lazy, Link, Setup, too_slow
from droidlab_check.remote.proxy import Handle, Owner
from droidlab_check.remote.requests import RequestPickler, send_helpers_by_value

_POLL_SECONDS = 0.025
_SECONDS_TO_STOP = 1
"""How long an interrupted child has before it is killed."""
_SECONDS_FOR_OUR_OWN = 60
"""The time limit for requests that run no student code."""
_NOTHING_LENT = Setup(0)


def _no_solution(name: str, *_: Any) -> Any:
    raise LookupError(name)


@dataclass(frozen=True)
class Children:
    """What all the children of one submission are started with."""

    launcher: Launcher
    libraries: set[str] = field(default_factory=set)
    """The libraries to load before the clock starts."""
    modules: list[str] | None = None
    """All that student code may import."""
    skipped: Collection[str] = ()
    """The lesson's skipped statements."""
    sample: bool = False
    written: Collection[str] = ()
    """The variables to keep as written answers."""
    seed: int | None = None
    seed_variable: str = ""
    deadline: float = math.inf
    """The submission's deadline, on the monotonic clock."""
    memory_bytes: int = limits.MEMORY_BYTES
    solution: Callable[[str, Setup, Any, Any], Any] = _no_solution
    """Serves a call of a stand-in: its name, what the check has lent, and its arguments."""


@dataclass
class Clock:
    """The time of one statement or one check."""

    limit: float
    used: float = 0
    was_interrupted: bool = False


class ChildLink(Link):
    most_returned: float = limits.RETURNED_BYTES

    def __init__(self, children: Children, files: Files) -> None:
        self._children = children
        self.owner = self  # type: ignore[assignment]  # No handle is of use outside a check.
        self._ended: Stopped | None = None
        self._setup, self._returned, self._next_look = _NOTHING_LENT, 0, 0.0
        self.clock = self._outer_clock = Clock(_SECONDS_FOR_OUR_OWN)
        self._watch_the_deadline()
        send_helpers_by_value()
        self._process = children.launcher.start(children.libraries, children.memory_bytes)
        self.folder, self._exit_code = self._process.scratch, 0
        self._process.channel.settimeout(_POLL_SECONDS)
        try:
            self._seconds_at_last_look = self._process.watch.seconds_used()
            self._furnish(files)
        except BaseException as error:
            self.close()
            if isinstance(error, Mistake):
                why = f"the child failed before any student code ran: {error}"
                raise GraderFault(why) from None
            raise

    @property
    def has_ended(self) -> bool:
        return self._ended is not None

    @property
    def memory_used(self) -> int:
        return self._process.watch.memory_used

    def set_limit(self, seconds: float) -> None:
        self.clock, self._returned = Clock(seconds), 0

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        """Run a block on a clock of its own."""
        outer, self.clock = self.clock, Clock(seconds)
        try:
            yield
        finally:
            self.clock = outer

    def go_on(self, instruction: Any) -> dict[str, Any]:
        """Let the notebook run, and give the next event. Being interrupted is no error here."""
        event, _ = self._converse(GO_ON, instruction)
        with self._ending_if_stopped():
            self._look()
        return event

    def enter(self, owner: Owner, setup: Setup) -> None:
        self._outer_clock, self._setup = self.clock, setup
        self.set_limit(setup.seconds)
        later = {n: Later(StandIn(n)) for n, v in setup.variables.items() if isinstance(v, Lazy)}
        with self.allowing(_SECONDS_FOR_OUR_OWN):
            super().enter(owner, replace(setup, variables={**setup.variables, **later}))

    def leave(self) -> None:
        self.set_limit(limits.STATEMENT_SECONDS)
        try:
            self.ask("leave")
        except Mistake:
            self.close()
        finally:
            self.clock, self._setup = self._outer_clock, _NOTHING_LENT

    def read(self, reply: dict[str, Any], buffers: list[Array]) -> Any:
        with self._ending_if_stopped():
            try:
                return super().read(reply, buffers)
            except Raised as error:
                if "MemoryError" in error.lineage:
                    raise out_of_memory(self._children.memory_bytes) from None
                raise

    def exchange(self, method: str, arguments: tuple[Any, ...]) -> Reply:
        if not self.clock.was_interrupted:
            reply = self._converse(method, arguments)
            if not self.clock.was_interrupted:
                return reply
        raise too_slow(self.clock.limit)

    def close(self, reason: Stopped | None = None) -> None:
        is_running, self._ended = not self._ended, reason or self._ended or Stopped("It has ended.")
        if is_running:
            self._exit_code = self._process.end()

    def write(self, data: Any) -> None:
        """The pickler writes here, so that an array goes to the child without a copy."""
        rest = pickle.PickleBuffer(data).raw()
        while len(rest):
            rest = rest[self._transfer(self._process.channel.send, rest) :]

    def _furnish(self, files: Files) -> None:
        """Give a fresh child its files and its settings."""
        children = self._children
        if refusal := self._receive()[0].get("refused"):
            raise NoConfinement(refusal)
        for name, read in files.items():
            self.ask("write_files", {name: read()})
        self.ask(
            "begin", children.modules, [*children.skipped], children.sample, [*children.written]
        )
        if children.seed is not None:
            self.ask("seed_each_cell", children.seed, children.seed_variable)
        self._process.watch.count_files_from_now()

    @contextmanager
    def _ending_if_stopped(self) -> Iterator[None]:
        try:
            yield
        except Stopped as reason:
            self.close(reason)
            raise
        except GraderFault:  # A message may be half sent.
            self.close()
            raise

    def _converse(self, method: str, arguments: Any) -> Reply:
        if self._ended:
            raise self._ended
        with self._ending_if_stopped():
            self._send((method, arguments))
            while "stand_in" in (reply := self._receive())[0]:
                self._send((GO_ON, self._for_stand_in(*reply)))
        return reply

    def _send(self, message: object) -> None:
        RequestPickler(self, self.owner).dump(message)

    def _for_stand_in(self, header: dict[str, Any], buffers: list[Array]) -> tuple[bool, Any]:
        self._returned = 0  # The judge keeps none of its arguments.
        try:
            if isinstance(lent := self._setup.variables.get(header["stand_in"]), Lazy):
                return True, lent.make()
            arguments, keywords = wire.decode(header["value"], buffers, partial(Handle, self.owner))
            value = self._children.solution(header["stand_in"], self._setup, arguments, keywords)
            pickle.dumps(value, 5, buffer_callback=lambda _: None)  # A handle cannot be passed on.
        except Stopped:
            raise
        except (Mistake, wire.Malformed, LookupError, TypeError, ValueError, AttributeError):
            return False, None
        return True, value

    def _receive(self) -> Reply:
        length = int.from_bytes(self._read(4).tobytes())
        if length > limits.HEADER_BYTES:
            raise Stopped(TAMPERED)
        header = parse_header(self._read(length).tobytes())
        size = sum(header["sizes"])
        # JSON and lists of numbers take several times their size once they are Python objects.
        self._returned += 10 * length + size + min(3 * size, 30 * limits.MB)
        if self._returned > self.most_returned:
            raise Stopped(f"It returned more than {limits.RETURNED_BYTES // limits.MB} MB in all.")
        return header, [self._read(size) for size in header["sizes"]]

    def _read(self, size: int) -> Array:
        buffer = np.empty(size, np.uint8)
        rest = buffer.data
        while len(rest):
            rest = rest[self._transfer(self._process.channel.recv_into, rest) :]
        return buffer

    def _transfer(self, move: Callable[[memoryview], int], buffer: memoryview) -> int:
        while True:
            try:
                count = move(buffer)
            except TimeoutError:
                self._look(is_silent=True)
                continue
            except ConnectionError:
                count = 0
            if not count:
                raise self._death()
            if time.monotonic() > self._next_look:
                self._look()
            return count

    def _look(self, is_silent: bool = False) -> None:
        """Charge the child's time, and hold it to its limits."""
        self._watch_the_deadline()
        seconds, clock = self._process.watch.seconds_used(is_silent), self.clock
        clock.used += seconds - self._seconds_at_last_look
        self._seconds_at_last_look, self._next_look = seconds, time.monotonic() + _POLL_SECONDS
        if clock.used > clock.limit and not clock.was_interrupted:
            clock.was_interrupted = True
            self._process.interrupt()
        elif clock.used > clock.limit + _SECONDS_TO_STOP:
            raise too_slow(clock.limit)

    def _watch_the_deadline(self) -> None:
        if time.monotonic() > self._children.deadline:
            raise OutOfTime(
                "grading ran out of time, which depends on the machine's speed. "
                "Slow cells and endless loops make that more likely"
            )

    def _death(self) -> Stopped:
        self.close()
        if self.clock.was_interrupted:
            return too_slow(self.clock.limit)
        if self._exit_code == -9:
            return Killed("It crashed: the system ended it, most likely for lack of memory.")
        if self._exit_code < 0:
            return Stopped(f"It crashed Python ({signal.strsignal(-self._exit_code)}).")
        return Stopped("It made Python exit instead of returning a result.")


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
