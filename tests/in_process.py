"""Running a check on answers that a test has defined, with no sandbox."""

import tempfile

from droidlab_check.questions import Check
from droidlab_check.remote.code import Code, Solution
from droidlab_check.remote.host import Host
from droidlab_check.run import CheckRun
from droidlab_kit.lab.local_link import LocalLink


class _Answers(Host):
    def is_written(self, file, name):
        """A test's None stands for what an answer returned."""
        return True


def told(check, seed=0, **answers):
    """What the check says is wrong, or None."""
    described = Check(check, check.__name__, 1, "", hidden=False, graded=True, seconds=30)
    with tempfile.TemporaryDirectory() as theirs, tempfile.TemporaryDirectory() as ours:
        student = Code(lambda: LocalLink(_Answers(answers, theirs)))
        mistake = CheckRun(
            described, student, Solution(lambda: LocalLink(Host({}, ours))), seed
        ).play()
    return mistake and mistake.message
