"""Running a check on answers that a test has defined, with no sandbox."""

from droidlab_check.questions import Check
from droidlab_check.remote.code import Code
from droidlab_check.remote.host import Host
from droidlab_check.remote.link import LocalLink
from droidlab_check.run import Run


class Answers(Code):
    def __init__(self, answers):
        self.answers = answers
        super().__init__()

    def connect(self):
        return LocalLink(self, Host(dict(self.answers)))

    def define(self, file, name):
        pass


def told(check, seed=0, **answers):
    """What the check says is wrong, or None."""
    described = Check(check, check.__name__, 1, "", hidden=False, graded=True, seconds=30)
    mistake = Run(described, Answers(answers), Answers({}), seed).play()
    return mistake and mistake.message
