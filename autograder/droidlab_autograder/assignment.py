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
    """Something that staff mark: a string variable in the notebook, or a plot's `.png` file."""

    variable: str
    title: str
    points: float
    rubric: str

    @property
    def is_plot(self) -> bool:
        return self.variable.endswith(".png")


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
    classes: list[list[str]] = field(default_factory=list)
    """For each class number, the words that name it; the handout's own word comes first."""
    ranked_file: str | None = None
    """The predictions that the leaderboard ranks, if there is one."""
    model_input: ModelInput | None = None
    for_staff: Sequence[ForStaff] = ()
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Other names under which a file is accepted."""

    # A course can set these three.
    bonus: Sequence[float] = ()
    """Points for each place on the leaderboard."""
    daily_attempts: int | None = 10
    changed_points: Mapping[str, float] = field(default_factory=dict)

    @property
    def notebook(self) -> str:
        return f"{self.name}.ipynb"

    @property
    def points(self) -> dict[str, float]:
        """By the name of each check and of each thing that staff mark."""
        points = {check.name: check.points for check in self.checks}
        points |= {item.variable: item.points for item in self.for_staff}
        return points | dict(self.changed_points)

    @property
    def automatic_points(self) -> float:
        return round(sum(self.points[check.name] for check in self.checks), 2)

    @property
    def staff_points(self) -> float:
        return round(sum(self.points[item.variable] for item in self.for_staff), 2)


def missed(miss: Miss, feedback: str = "", distance: float | None = None) -> Outcome:
    return Outcome(0, feedback or miss.message, miss, distance)
