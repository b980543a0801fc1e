"""The solution and the known mistakes, which run in children just as a student's notebook does."""

import math
import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from droidlab_autograder import limits
from droidlab_autograder.student.child_link import ChildLink
from droidlab_check.questions import Assignment
from droidlab_check.remote.code import Code, Solution
from droidlab_check.remote.host import Reply
from droidlab_check.remote.link import Link, Setup
from droidlab_check.remote.proxy import Owner

_MAX_REMEMBERED_BYTES = 5 * limits.MB


class OwnLink(ChildLink):
    most_returned = math.inf

    def enter(self, owner: Owner, setup: Setup) -> None:
        super().enter(owner, setup)
        self.set_limit(max(setup.seconds, limits.PATIENT_SECONDS))

    def exchange(self, method: str, arguments: tuple[Any, ...]) -> Reply:
        reply, buffers = super().exchange(method, arguments)
        if "error" in reply:  # Its lines of code would reach the feedback, or the handout.
            reply["error"]["frames"] = []
        return reply, buffers


class Remembering(Solution):
    """Keeps the solution's variables, so that a check which only reads them needs no new run."""

    def __init__(
        self, connect: Callable[[], Link], read_file: Callable[[str], bytes], kept: dict[str, Any]
    ) -> None:
        super().__init__(connect, read_file)
        self._kept = kept

    def get(self, file: str, name: str) -> Any:
        is_untouched = not (file or self.calls or self.setup.variables or self.setup.files)
        if is_untouched and name in self._kept:
            self.variables[name] = pickle.loads(self._kept[name])
            return self.variables[name]
        value = super().get(file, name)
        with suppress(TypeError):  # An object stays in its process.
            if is_untouched and len(content := pickle.dumps(value)) < _MAX_REMEMBERED_BYTES:
                self._kept[name] = content
        return value


class Mistaken(Code):
    """The solution, with a `@wrong` in it."""

    def __init__(
        self,
        connect: Callable[[], Link],
        read_file: Callable[[str], bytes],
        definitions: str,
        assignment: Assignment,
    ) -> None:
        super().__init__(connect, read_file)
        self._definitions, self._assignment = definitions, assignment

    @property
    def link(self) -> Link:
        is_new, link = self._link is None, super().link
        if is_new and self._definitions:
            link.ask("run_aside", self._definitions)
        return link

    def get(self, file: str, name: str) -> Any:
        """A mistake in a notebook's function also stands for that function's copy in a script."""
        if self._definitions and name in self._assignment.scripts.get(file, {}).values():
            file, name = "", self._assignment.in_notebook(file, name)
        return super().get(file, name)
