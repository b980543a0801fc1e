"""Running a check on an answer that the test already holds, with no notebook and no child."""

from droidlab_check.questions import Check
from droidlab_check.remote.code import Code
from droidlab_check.remote.host import Host
from droidlab_check.remote.link import LocalLink
from droidlab_check.run import Run


class _Holding(Code):
    def __init__(self, **names):
        self._names = names
        super().__init__()

    def connect(self):
        return LocalLink(self, Host(self._names))

    def define(self, file, name):
        pass


def told(function, answer, seed=0):
    """What the check `function` says of `student.answer`, or "right"."""
    check = Check(function, "answer", 1, "", hidden=False, graded=True, seconds=10)
    mistake = Run(check, _Holding(answer=answer), _Holding(), seed).play()
    return mistake.message if mistake else "right"
