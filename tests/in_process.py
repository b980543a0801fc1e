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
    mistake = mistake_found(check, answers, seed)
    return mistake and mistake.message


def mistake_found(check, answers, seed=0, hidden=False):
    described = Check(check, check.__name__, 1, "", hidden=hidden, graded=True, seconds=30)
    with tempfile.TemporaryDirectory() as theirs, tempfile.TemporaryDirectory() as ours:
        student = Code(lambda: LocalLink(_Answers(answers, theirs)))
        solution = Solution(lambda: LocalLink(Host({}, ours)))
        return CheckRun(described, student, solution, seed).play()
