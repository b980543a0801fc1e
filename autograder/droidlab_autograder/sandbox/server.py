"""The fork server: it has libraries loaded, and nothing else. Children are forked from it.

It starts afresh and never sees an input, an expected value or a student's code, so a child's
memory holds nothing of the judge or of another student.
"""

import contextlib
import gc
import importlib.util
import json
import os
import signal
import socket
import sys
from pathlib import Path
from typing import Any

from droidlab_autograder.process import NoConfinement
from droidlab_autograder.sandbox.confinement import Confinement
from droidlab_autograder.student import child
from droidlab_autograder.student.shell import shell


def serve() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    hidden = [Path(path) for path in sys.argv[3:]]
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with contextlib.suppress(Exception):  # It is reported when a child needs the library.
        _load(sys.argv[2].split())
    shell()
    confinement = None
    while True:
        text, channels, _, _ = socket.recv_fds(control, 4096, 1)
        if not text:
            os._exit(0)  # The kernel then kills the children.
        request = json.loads(text)
        reply: dict[str, Any]
        try:
            if "end" in request:
                os.kill(request["end"], signal.SIGKILL)
                reply = {"exit": os.waitstatus_to_exitcode(os.waitpid(request["end"], 0)[1])}
            else:
                confinement = confinement or Confinement(hidden)
                reply = {"pid": _fork(request, control, channels[0], confinement)}
        except Exception as error:
            reply = {"refused" if isinstance(error, NoConfinement) else "fault": str(error)[:1000]}
        for channel in channels:
            os.close(channel)
        control.send(json.dumps(reply).encode())


def _load(modules: list[str]) -> None:
    for module in modules:
        if module not in sys.modules and importlib.util.find_spec(module.partition(".")[0]):
            importlib.import_module(module)
    if "pandas" in sys.modules:
        importlib.import_module("droidlab_check.remote.pandas_types")


def _fork(
    request: dict[str, Any], control: socket.socket, channel: int, confinement: Confinement
) -> int:
    _load(request["libraries"])
    # Otherwise each child's first collection would copy every library's pages.
    gc.freeze()
    if pid := os.fork():
        return pid
    try:
        gc.enable()
        control.close()
        scratch = request["scratch"]
        child.serve(
            socket.socket(fileno=channel),
            scratch,
            lambda: confinement.enter(scratch, request["memory_bytes"]),
        )
    finally:
        os._exit(0)
