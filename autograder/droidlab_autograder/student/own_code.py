"""Where the solution and the known mistakes run.

That is the judge's own process, unless they need PyTorch. A second copy of it would take much of
a small container, while a child shares the fork server's.
"""

from typing import Any

from droidlab_autograder.process import Launcher
from droidlab_autograder.student.link import ChildLink, Children
from droidlab_check.errors import GraderFault, Stopped
from droidlab_check.notebook.sliced import Sliced, in_this_process
from droidlab_check.remote.link import Link

_KEPT_OUT_OF_THE_JUDGE = {"torch", "torchvision"}
_TIME_FACTOR = 3


def connect(launcher: Launcher | None, code: Sliced, libraries: set[str]) -> Link:
    if launcher is None or libraries.isdisjoint(_KEPT_OUT_OF_THE_JUDGE):
        return in_this_process(code, libraries)
    return _OwnLink(code, Children(launcher), libraries, _TIME_FACTOR * code.setup.seconds)


class _OwnLink(ChildLink):
    def ask(self, method: str, *arguments: Any) -> Any:
        try:
            return super().ask(method, *arguments)
        except Stopped as stop:  # It must not pass for the student's mistake.
            why = stop.message.partition(". ")[0].rstrip(".")
            raise GraderFault(f"the course's own code was stopped ({why})") from None
