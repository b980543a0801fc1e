"""The kinds of error: a user's, the grader's own, and a student's mistakes."""

import builtins
import importlib.util
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


class UserError(Exception):
    """Something a person can put right. The message says what is wrong and what to do."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return [str(self)]


class GraderFault(Exception):
    """The answer could not be judged, through no fault of the student's. Staff are told why."""


class CannotCheckHere(GraderFault):
    """The check needs something that only the autograder has."""


class Mistake(Exception):
    """The student's answer is not right. The message is for the student."""

    def __init__(self, message: str, details: Sequence[str] = (), diagnosed: bool = True) -> None:
        self.message = message
        self.details = list(details)
        """Lines with values. A hidden check leaves them out, and a diagnosis replaces them."""
        self.context: list[str] = []
        """Lines on what the answer was given and printed. A hidden check leaves them out."""
        self.pictures: tuple[Any, Any] | None = None
        """The wrong picture and the right one, to show. A hidden check leaves them out."""
        self.diagnosed = diagnosed
        self.quotes_the_student = True
        """Whether its words may hold something from the student's process."""
        self.share = 0.0
        """The share of the check's points that the answer still earns."""
        self.symptom: Any = None
        """Where the check failed and on what value, to compare with the known mistakes."""
        _mistakes.add(self)

    def __str__(self) -> str:
        return self.feedback

    @property
    def feedback(self) -> str:
        return "\n".join([self.message, *self.details, *self.context])


_mistakes: weakref.WeakSet[Mistake] = weakref.WeakSet()


def forget_tracebacks() -> None:
    """Drop every mistake's traceback, which would keep a finished check's arrays in memory."""
    for mistake in _mistakes:
        mistake.__traceback__ = mistake.__context__ = mistake.__cause__ = None


class NotWritten(Mistake):
    """There is no attempt to judge."""


class NotHandedIn(NotWritten):
    """A file that the check needs is not in the submission."""


class Stopped(Mistake):
    """The student's code passed a limit, or crashed."""

    def __init__(self, what_happened: str, advice: str = "") -> None:
        super().__init__(f"{what_happened} {advice}".strip())
        self.what_happened = what_happened


class TooSlow(Stopped):
    pass


class Relayed(Mistake):
    """A mistake whose message comes from the student's process, which could have made it up."""


@dataclass(frozen=True)
class ErrorRecord:
    """An exception, as the process that raised it describes it."""

    lineage: list[str]
    """The names of its class and of that class's bases."""
    text: str
    frames: list[tuple[str, int, str]]
    """The last places in the student's own code: the cell or file, the line and its text."""
    missing: str
    """For a NameError or a failed import, the name that was not found."""
    needs_newer_python: bool


class Raised(Relayed):
    """The student's code raised an exception."""

    kind: str
    text: str
    lineage: list[str]
    record: ErrorRecord

    @property
    def missing_name(self) -> str:
        return self.record.missing if self.kind == "NameError" else ""

    @property
    def missing_module(self) -> str:
        return self.record.missing if self.kind == "ModuleNotFoundError" else ""


def require_library(name: str) -> None:
    """Fail as a grader fault if a library that the container has is not installed here."""
    if importlib.util.find_spec(name) is None:
        raise GraderFault(f"{name} is not installed here. Grade again with --pinned")


def raised(record: ErrorRecord, message: str) -> Raised:
    """The result is also of the student's built-in kind, so `except ValueError` catches it."""
    bases = (getattr(builtins, name, None) for name in record.lineage if "Group" not in name)
    base = next((b for b in bases if isinstance(b, type) and issubclass(b, Exception)), Exception)
    error: Raised = type("Raised", (Raised, base), {})(message)
    error.kind, error.text, error.lineage = record.lineage[0], record.text, record.lineage
    error.record = record
    return error
