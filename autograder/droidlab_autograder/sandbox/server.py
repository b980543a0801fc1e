"""The fork server: a process with libraries loaded, and nothing else, that children are cut from.

It starts afresh and never sees an input, an expected value or a student's code, so a child's
memory holds nothing of the judge or of another student.
"""

import gc
import importlib
import json
import os
import pkgutil
import signal
import socket
import sys
from pathlib import Path

from droidlab_autograder.faults import NoConfinement
from droidlab_autograder.sandbox.child import Child
from droidlab_autograder.sandbox.confinement import Confinement
from droidlab_kit import judging


def serve() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    hidden = [Path(path) for path in sys.argv[2:]]
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A confined child could not read the probes' modules.
    for module in pkgutil.iter_modules(judging.__path__):
        importlib.import_module(f"{judging.__name__}.{module.name}")
    confinement = None
    while True:
        request, channels, _, _ = socket.recv_fds(control, 4096, 1)
        if not request:
            os._exit(0)
        try:
            confinement = confinement or Confinement(hidden)
            for library in json.loads(request):
                importlib.import_module(library)
        except Exception as error:
            kind = "refused" if isinstance(error, NoConfinement) else "fault"
            control.send(json.dumps({kind: str(error)[:1000]}).encode())
            os.close(channels[0])
            continue
        # Otherwise each child's first collection would copy every library's pages.
        gc.freeze()
        pid = os.fork()
        if pid == 0:
            try:
                control.close()
                os.dup2(1, 2)
                Child(channels[0]).serve(confinement)
            finally:
                os._exit(0)
        os.close(channels[0])
        try:
            control.send(json.dumps({"pid": pid}).encode())
            control.recv(1)
        finally:
            os.kill(pid, signal.SIGKILL)
            status = os.waitpid(pid, 0)[1]
        control.send(json.dumps({"exit": os.waitstatus_to_exitcode(status)}).encode())
