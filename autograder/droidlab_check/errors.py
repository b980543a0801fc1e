"""What can go wrong, sorted by whose doing it is."""

import builtins
import importlib.util
import weakref
from collections.abc import Sequence
from typing import Any


class UserError(Exception):
    """Something a person can put right. The message says what is wrong and what to do."""


class GraderFault(Exception):
    """The answer could not be judged, through no fault of the student's. Staff are told why."""


class CannotCheckHere(GraderFault):
    """The check needs something that only the autograder has."""


class Mistake(Exception):
    """The student's answer is not right. The message is for the student."""

    def __init__(self, message: str, details: Sequence[str] = (), diagnosed: bool = True) -> None:
        self.message = message
        self.details = list(details)
        """Lines with inputs, values or printed text. A hidden check leaves them out."""
        self.diagnosed = diagnosed
        self.symptom: Any = None
        """Where the check failed and on what value, to compare with the known mistakes."""
        _mistakes.add(self)

    def __str__(self) -> str:
        return self.feedback

    @property
    def feedback(self) -> str:
        return "\n".join([self.message, *self.details])


_mistakes: weakref.WeakSet[Mistake] = weakref.WeakSet()


def forget_tracebacks() -> None:
    """Those of all mistakes so far. Each would keep a finished check's arrays in memory."""
    for mistake in _mistakes:
        mistake.__traceback__ = mistake.__context__ = mistake.__cause__ = None


class NotWritten(Mistake):
    """There is no attempt to judge."""


class Stopped(Mistake):
    """The student's code passed a limit, or crashed."""

    @property
    def what_happened(self) -> str:
        """The message's first sentence, without the advice or the full stop."""
        return self.message.partition(". ")[0].rstrip(".")


class TooSlow(Stopped):
    pass


class Relayed(Mistake):
    """Its words come from the student's process, which could have made them up."""


class Raised(Relayed):
    """The student's code raised an exception."""

    kind: str
    text: str
    lineage: list[str]
    """The names of the exception's class and of its bases."""
    needs_newer_python: bool


def require_library(name: str) -> None:
    """For one that the container has, whose absence is therefore no fault of the student's."""
    if importlib.util.find_spec(name) is None:
        raise GraderFault(f"{name} is not installed here. Grade again with --pinned")


def raised(lineage: list[str], text: str, message: str, needs_newer_python: bool = False) -> Raised:
    """Also an instance of the student's built-in exception, so `except ValueError` catches it."""
    bases = (getattr(builtins, name, None) for name in lineage if "Group" not in name)
    base = next((b for b in bases if isinstance(b, type) and issubclass(b, Exception)), Exception)
    error: Raised = type("Raised", (Raised, base), {})(message)
    error.kind, error.text, error.lineage = lineage[0], text, lineage
    error.needs_newer_python = needs_newer_python
    return error
