"""How `lab.check` reaches the answers in the notebook's own process."""

import _thread
import contextlib
import io
import signal
import threading
from collections.abc import Iterator
from typing import Any

from droidlab_check.remote.host import Host, Reply
from droidlab_check.remote.link import Link, Setup, too_slow
from droidlab_check.remote.proxy import Owner
from droidlab_check.remote.requests import RequestPickler, RequestUnpickler


class LocalLink(Link):
    """Values are copied and encoded as for a child, so that a check sees no difference."""

    def __init__(self, host: Host) -> None:
        self._host, self.folder = host, str(host.folder)
        self._seconds = 0.0

    def enter(self, owner: Owner, setup: Setup) -> None:
        self._seconds = setup.seconds
        super().enter(owner, setup)

    def leave(self) -> None:
        self._host.leave()

    def exchange(self, method: str, arguments: tuple[Any, ...]) -> Reply:
        RequestPickler(sent := io.BytesIO(), self.owner).dump(arguments)
        sent.seek(0)
        copies = RequestUnpickler(sent, self._host.objects).load()
        with _time_limit(self._seconds):
            reply, buffers = self._host.answer(method, copies)
        return reply, [buffer.copy() for buffer in buffers]


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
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
    """Raise KeyboardInterrupt there, as a notebook's stop button does."""
    if hasattr(signal, "pthread_kill"):  # Only a real signal ends a sleep. Windows has none.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()
