"""The child's side: answer the judge's requests, one at a time.

Once a statement has run, everything here belongs to the student. The judge trusts none of it.
"""

import contextlib
import io
import json
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from typing import Any

from droidlab_autograder.process import homes_in
from droidlab_autograder.student.notebook_host import NotebookHost
from droidlab_check.array_type import Array
from droidlab_check.remote import wire
from droidlab_check.remote.requests import RequestUnpickler

GO_ON = "go on"

_channel: "_Channel"
_one_stand_in_at_a_time = threading.RLock()


class StandIn:
    """A function whose calls go to the judge: the solution's, or one that makes a variable."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        tree, buffers = wire.encode((arguments, keywords), lambda _: 0)
        with _one_stand_in_at_a_time:
            worked, value = _channel.pause({"stand_in": self.__name__, "value": tree}, buffers)
        if not worked:
            raise RuntimeError(f"{self.__name__} cannot take these arguments")
        return value


class _Channel:
    def __init__(self, connection: socket.socket, scratch: str) -> None:
        self._connection, self._incoming = connection, connection.makefile("rb")
        self._lock = threading.Lock()
        self.host = NotebookHost(scratch, self.pause)

    def pause(self, event: dict[str, Any], buffers: Sequence[Array] = ()) -> Any:
        """Report the event, and answer requests until the judge says how to go on."""
        reply = event, list(buffers)
        while True:
            method, arguments = self._exchange(*reply)
            if method == GO_ON:
                return arguments
            reply = {}, []
            with contextlib.suppress(KeyboardInterrupt):
                reply = self.host.answer(method, arguments)
            del arguments  # They may be large.

    def _exchange(self, header: dict[str, Any], buffers: list[Array]) -> Any:
        with self._lock:
            self.send(header, buffers)
            buffers.clear()
            return RequestUnpickler(self._incoming, self.host.objects).load()

    def interrupt(self, *_: object) -> None:
        """Handle SIGINT, unless a message is half sent. The judge ends a child that goes on."""
        if not self._lock.locked():
            raise KeyboardInterrupt

    def send(self, header: dict[str, Any], buffers: list[Array]) -> None:
        text = json.dumps(header | {"sizes": [buffer.nbytes for buffer in buffers]}).encode()
        outgoing = io.BufferedWriter(socket.SocketIO(self._connection, "wb"), 1 << 16)
        outgoing.write(len(text).to_bytes(4) + text)
        for buffer in buffers:
            outgoing.write(buffer.data)
        outgoing.flush()
        outgoing.detach()


def serve(connection: socket.socket, scratch: str, confine: Callable[[], None]) -> None:
    global _channel
    os.chdir(scratch)
    os.environ.update(homes_in(scratch), HOME=scratch)
    tempfile.tempdir, sys.dont_write_bytecode = scratch, True
    _channel = _Channel(connection, scratch)
    signal.signal(signal.SIGINT, _channel.interrupt)
    try:
        confine()
    except Exception as error:
        _channel.send({"refused": str(error)}, [])
        return
    while True:
        with contextlib.suppress(KeyboardInterrupt):
            _channel.host.run_cell(*_channel.host.pause())
