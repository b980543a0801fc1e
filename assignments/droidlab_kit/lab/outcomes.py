"""What `lab.check` and `lab.pack` tell a student of each question."""

import textwrap
from dataclasses import dataclass
from enum import Enum, auto

from droidlab_check.errors import NotWritten
from droidlab_check.run import CORRECT, Result

RIGHT, WRONG, WAITING = "✓", "✗", "…"


class Status(Enum):
    RIGHT = auto()
    WRONG = auto()
    TO_DO = auto()
    UNKNOWN = auto()
    """Only Gradescope can tell."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    name: str
    message: str = ""

    @classmethod
    def of(cls, name: str, result: Result) -> "Outcome":
        if result.right:
            return cls(Status.RIGHT, name, result.feedback.removeprefix(CORRECT))
        is_blank = isinstance(result.mistake, NotWritten)
        return cls(Status.TO_DO if is_blank else Status.WRONG, name, result.feedback)

    @classmethod
    def unknown(cls, name: str, reason: str) -> "Outcome":
        return cls(Status.UNKNOWN, name, f"Only Gradescope can tell: {reason}.")

    def __str__(self) -> str:
        mark = {Status.RIGHT: RIGHT, Status.WRONG: WRONG}.get(self.status, WAITING)
        first, _, rest = self.message.partition("\n")
        heading = f"{mark} {self.name}: {first}" if first else f"{mark} {self.name}"
        return f"{heading}\n{textwrap.indent(rest, '    ')}" if rest else heading


@dataclass(frozen=True)
class PackReport:
    """How the zip that `lab.pack` wrote would be graded."""

    questions: list[Outcome]
    for_staff: list[Outcome]
    notes: list[str]
