"""`lab.pack`'s grading of the zip that it wrote: the grader's own route, on any system.

It has the handout's checks and the grader's limits. It has no sandbox, since the code is the
student's own, on their machine.
Run as `python -m droidlab_autograder.preview HANDOUT ZIP`, it prints the report as JSON.
"""

import errno
import gc
import json
import multiprocessing
import os
import re
import shutil
import signal
import socket
import sys
import tempfile
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from droidlab_autograder import limits
from droidlab_autograder.grade import Grading, children_for, reason
from droidlab_autograder.intake import open_submission
from droidlab_autograder.process import SETTINGS, Process, Watch, to_preload
from droidlab_autograder.sandbox.watchdog import ScratchWatch, Watchdog, set_limits
from droidlab_autograder.student import child
from droidlab_autograder.student.saved_files import read_predictions_file, run_model
from droidlab_autograder.submission import Submission
from droidlab_autograder.work import shortened
from droidlab_check.errors import Mistake
from droidlab_check.judge import IN_HANDOUT, HandoutJudge
from droidlab_check.questions import Accuracy, Model
from droidlab_check.run import Result

START_METHOD = "forkserver" if sys.platform == "linux" else "spawn"
_FORBIDDEN = {
    "socket.connect",
    "socket.getaddrinfo",
    "subprocess.Popen",
    "os.fork",
    "os.posix_spawn",
}
_ON_A_PATH = {"open", "os.remove", "os.rename", "shutil.rmtree"}


class _Launcher:
    """Linux forks children from a server that has loaded the libraries. Others start afresh."""

    def __init__(self) -> None:
        self._context: Any = multiprocessing.get_context(START_METHOD)

    def start(self, libraries: set[str], memory_bytes: int) -> Process:
        self._context.set_forkserver_preload([__spec__.name, *to_preload(libraries)])
        return _Child(self._context, libraries, memory_bytes)


class _Child:
    def __init__(self, context: Any, libraries: set[str], memory_bytes: int) -> None:
        self.scratch = os.path.realpath(tempfile.mkdtemp(prefix="droidlab-answer-"))
        self.channel, theirs = socket.socketpair()
        given = theirs, self.scratch, libraries, memory_bytes
        self._process = context.Process(target=_serve, args=given)
        self._process.start()
        theirs.close()
        self.channel.recv(1)  # The libraries are loaded, and the clock can start.
        self.watch: Watch = ScratchWatch(self.scratch)
        if sys.platform == "linux":
            self.watch = Watchdog(self._process.pid, self.scratch, memory_bytes)

    def interrupt(self) -> None:
        """On Windows this ends it, and the run starts again."""
        os.kill(self._process.pid, signal.SIGINT)

    def end(self) -> int:
        self._process.kill()
        self._process.join()
        self.channel.close()
        shutil.rmtree(self.scratch, ignore_errors=True)
        return int(self._process.exitcode)


def _serve(channel: socket.socket, scratch: str, libraries: set[str], memory_bytes: int) -> None:
    for module in to_preload(libraries):
        try:
            import_module(module)
        except ImportError:
            continue
    gc.freeze()  # Or the first collection would go through every library.
    # Only what is in the zip may be found, and not what lies beside the notebook.
    handout = str(Path(child.__file__).parents[2])
    sys.path[:] = [
        entry for entry in sys.path if entry not in ("", handout) or "-packages" in entry
    ]
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    if sys.platform == "linux":
        set_limits(memory_bytes)
    channel.send(b".")
    forbid = partial(_forbid, (handout, str(Path.home())), (scratch, sys.prefix, sys.base_prefix))
    child.serve(channel, scratch, lambda: sys.addaudithook(forbid))


def _forbid(
    own: tuple[str, ...], allowed: tuple[str, ...], event: str, given: tuple[Any, ...]
) -> None:
    """The sandbox would refuse these, and the student's `own` folders are not on Gradescope."""
    if event in _FORBIDDEN:
        raise PermissionError(errno.EPERM, "Operation not permitted")
    if event in _ON_A_PATH and (path := str(given[0])).startswith(own):
        is_library = re.search(r"-packages|droidlab_|[/\\]\.", path)
        if not (is_library or path.startswith(allowed)):
            raise FileNotFoundError(errno.ENOENT, "No such file or directory", path)


def preview(handout: Path, packed: Path) -> dict[str, Any]:
    judge = HandoutJudge(handout / IN_HANDOUT)
    assignment = judge.assignment
    paths = {name: handout / name for name in judge.manifest.data_files}
    files = {name: path.read_bytes for name, path in paths.items() if path.is_file()}
    with open_submission(packed) as upload:
        submission = Submission(
            upload, assignment, judge.outline, shortened(files, assignment.shortened)
        )
        deadline = time.monotonic() + limits.SUBMISSION_SECONDS
        children = children_for(judge, _Launcher(), submission.work, deadline)

        def score(question: Accuracy) -> Result:
            if isinstance(question, Model):
                blank = np.full((2, *question.shape), 128, np.uint8)
                run_model(submission, question, blank, len(assignment.classes), children)
            else:
                count = judge.manifest.test_count
                if not np.ptp(
                    read_predictions_file(submission, question, count, assignment.classes)
                ):
                    raise Mistake("Every prediction is the same.")
            return Result(1, "It can be read. Only Gradescope can tell you its marks.")

        report = Grading(judge, submission, children, score).run()
    questions = {
        name: {
            "share": result.share,
            "feedback": result.feedback,
            "mistake": type(result.mistake).__name__,
        }
        for name, result in report.results.items()
    }
    unknown = {n: reason(f) for n, f in report.faults.items()}
    plots = {name: plot if isinstance(plot, str) else "" for name, plot in report.plots.items()}
    return {
        "questions": questions,
        "unknown": unknown,
        "written": report.written,
        "plots": plots,
        "notes": report.notes,
    }


if __name__ == "__main__":
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.environ.update(SETTINGS)
    json.dump(import_module(__spec__.name).preview(*map(Path, sys.argv[1:])), replies)
    replies.close()
