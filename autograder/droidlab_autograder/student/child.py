"""The child's side: answer the judge's requests, one at a time.

Once a statement has run, everything here belongs to the student. The judge trusts none of it.
"""

import io
import json
import os
import pickle
import random
import socket
import sys
import tempfile
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

# A confined child could not read these, which the judge's requests and the kit refer to.
import cloudpickle  # noqa: F401
import numpy as np
import numpy.random

import droidlab_check.api
import droidlab_check.atomic
import droidlab_check.notebook.quiet_lab
import droidlab_check.ordering
import droidlab_check.vision.layers
import droidlab_check.vision.model_files  # noqa: F401
from droidlab_autograder.student import colab
from droidlab_check.remote import wire
from droidlab_check.remote.host import Host

_channel: "_Channel"


class StandIn:
    """In place of an earlier answer that is wrong: the solution, run in another process."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        tree, buffers = wire.encode((arguments, keywords), lambda _: 0)
        with _channel.lock:
            _channel.send({"stand_in": self.__name__, "value": tree}, buffers)
            worked, value = _channel.receive()
        if not worked:
            raise RuntimeError(f"{self.__name__} cannot take these arguments")
        return value


class _NotebookHost(Host):
    def __init__(self, scratch: str) -> None:
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        super().__init__(vars(main))
        self._scratch = scratch

    def begin(self, modules: list[str] | None, folders: list[str]) -> None:
        """`modules` are all that the container can import, and `folders` hold the student's."""
        sys.path[:0] = [self._scratch]
        sys.path += [str(Path(self._scratch, folder)) for folder in folders]
        colab.imitate(self._scratch, modules)
        random.seed(0)
        np.random.seed(0)
        if torch := sys.modules.get("torch"):
            torch.default_generator.manual_seed(0)

    def run(self, file: str, place: str, line: int, text: str) -> None:
        super().run(file, place, line, colab.relocated(text, self._scratch))

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        os.chdir(self._scratch)  # Return to the folder with the check's files, in case of a `%cd`.
        return super().call(function, arguments, keywords)

    def write_files(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            if name.endswith(".py"):
                content = colab.relocated(content.decode("latin-1"), self._scratch).encode(
                    "latin-1"
                )
            super().write_files({str(Path(self._scratch, name)): content})


class _Channel:
    def __init__(self, connection: socket.socket, host: Host) -> None:
        self._connection, self._host = connection, host
        self._incoming = connection.makefile("rb")
        self.lock = threading.Lock()

    def receive(self) -> Any:
        objects = self._host.objects

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, number: int) -> Any:
                return objects[number]

        return Unpickler(self._incoming).load()

    def send(self, header: dict[str, Any], buffers: list[np.ndarray]) -> None:
        text = json.dumps(header | {"sizes": [buffer.nbytes for buffer in buffers]}).encode()
        outgoing = io.BufferedWriter(socket.SocketIO(self._connection, "wb"), 1 << 16)
        outgoing.write(len(text).to_bytes(4) + text)
        for buffer in buffers:
            outgoing.write(buffer.data)
        outgoing.flush()
        outgoing.detach()


def serve(connection: socket.socket, scratch: str, confine: Callable[[], None]) -> None:
    global _channel
    host = _NotebookHost(scratch)
    _channel = _Channel(connection, host)
    try:
        os.chdir(scratch)
        os.environ["HOME"] = tempfile.tempdir = scratch
        sys.dont_write_bytecode = True
        confine()
    except Exception as error:
        _channel.send({"refused": str(error)}, [])
        return
    _channel.send({}, [])
    while True:
        _channel.send(*host.answer(*_channel.receive()))
