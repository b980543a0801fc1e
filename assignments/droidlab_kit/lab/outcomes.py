"""What `lab.check` and `lab.pack` tell a student of each question."""

import textwrap
from dataclasses import dataclass, field
from enum import Enum

from droidlab_check.array_type import Array
from droidlab_check.errors import NotWritten
from droidlab_check.run import CORRECT, Result


class Status(Enum):
    """Each has the mark that shows it in plain text."""

    RIGHT = "✓"
    WRONG = "✗"
    TO_DO = "…"
    UNKNOWN = "?"
    """Only Gradescope can tell."""


@dataclass(frozen=True)
class Outcome:
    status: Status
    name: str
    message: str = ""
    share: float = 0.0
    """The share of its points that it is known to earn."""
    pictures: tuple[Array, Array] | None = field(default=None, compare=False)
    """The student's picture and the right one."""

    @classmethod
    def of(cls, name: str, result: Result) -> "Outcome":
        if result.right:
            return cls(Status.RIGHT, name, result.feedback.removeprefix(CORRECT), 1)
        status = Status.TO_DO if isinstance(result.mistake, NotWritten) else Status.WRONG
        pictures = result.mistake.pictures if result.mistake else None
        return cls(status, name, result.feedback, result.share, pictures)

    @classmethod
    def unknown(cls, name: str, reason: str) -> "Outcome":
        return cls(Status.UNKNOWN, name, f"Only Gradescope can tell: {reason}.")

    def __str__(self) -> str:
        first, _, rest = self.message.partition("\n")
        heading = f"{self.status.value} {self.name}" + (f": {first}" if first else "")
        return f"{heading}\n{textwrap.indent(rest, '    ')}" if rest else heading


@dataclass(frozen=True)
class PackReport:
    """How the zip that `lab.pack` wrote would be graded."""

    outcomes: list[Outcome]
    """The questions, and then what staff mark."""
    notes: list[str]
