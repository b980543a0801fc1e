"""What an assignment tells the engine, and what each of its checks gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from droidlab_kit.judging.observation import Miss

if TYPE_CHECKING:
    from droidlab_autograder.grading import Grading


@dataclass(frozen=True)
class Outcome:
    share: float
    """Of the check's points, from 0 to 1."""
    feedback: str
    miss: Miss | None = None
    distance: float | None = None
    """The error as a multiple of the tolerance, where values were compared."""


class Check(Protocol):
    @property
    def name(self) -> str:
        """The graded function's or file's name."""

    @property
    def section(self) -> str: ...

    @property
    def points(self) -> float: ...

    def run(self, grading: "Grading") -> Outcome: ...


@dataclass(frozen=True)
class ForStaff:
    """Something that staff mark, which the student gives as a string variable in the notebook."""

    variable: str
    title: str
    points: float
    rubric: str


@dataclass(frozen=True)
class ModelInput:
    """How a test image is made ready for the ranked model, so that an audit can run it."""

    function: str
    """The student's own function for that, used when their notebook is at hand."""
    shape: tuple[int, int, int]
    range: tuple[float, float]


@dataclass(frozen=True)
class Assignment:
    name: str
    title: str
    checks: Sequence[Check]
    classes: list[list[str]]
    """For each class number, the words that name it; the handout's own word comes first."""
    ranked_file: str
    model_input: ModelInput
    for_staff: Sequence[ForStaff] = ()
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Other names under which a file is accepted."""

    @property
    def notebook(self) -> str:
        return f"{self.name}.ipynb"


def missed(miss: Miss, feedback: str = "", distance: float | None = None) -> Outcome:
    return Outcome(0, feedback or miss.message, miss, distance)
