"""The solution in place of an earlier wrong answer, so that one mistake is charged once.

It runs in a confined process of its own, since the student chooses its inputs and must not see it.
"""

from collections.abc import Collection
from functools import partial
from typing import Any

from droidlab_autograder.student.child import StandIn
from droidlab_autograder.student.link import Children, in_child
from droidlab_check.notebook.sliced import Sliced
from droidlab_check.notebook.work import Work
from droidlab_check.remote.code import Lazy
from droidlab_check.remote.link import Link
from droidlab_check.remote.proxy import Handle


class StandIns:
    def __init__(
        self, names: Collection[str], solved: Work, words: Collection[str], children: Children
    ) -> None:
        self._children = children
        self._solution = Sliced(solved, words, partial(in_child, children), exact=True)
        self.values = {name: Lazy(partial(self._value, name)) for name in names}

    def connect(self, student: Sliced, libraries: set[str]) -> Link:
        """Starts the student's process. The solution gets the same variables and files."""
        self._solution.start(student.setup)
        return in_child(self._children, student, libraries, self)

    def call(self, name: str, arguments: Any, keywords: Any) -> Any:
        if name not in self.values:
            raise LookupError(name)
        return self._solution.get("", name)(*arguments, **keywords)

    def close(self) -> None:
        self._solution.finish()

    def _value(self, name: str) -> Any:
        value = self._solution.get("", name)
        return StandIn(name) if isinstance(value, Handle) else value
