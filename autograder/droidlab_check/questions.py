"""What a `checks.py` declares: its questions, their points, and the assignment's settings."""

import importlib
import inspect
import itertools
import sys
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

PARAMETERS = ("student", "solution", "rng", "data")
PACKAGE = "droidlab_checks"
"""The start of the package name under which an assignment's modules are imported."""

_SETTINGS = (
    *("title", "classes", "aliases", "scripts", "model_input"),
    *("ranked_file", "ranked_editions", "bonus", "shortened"),
    *("seed", "seed_variable", "second_tries", "visibility", "shows_public_results"),
)
_HIDDEN_UNTIL = {
    "after_due_date": "the deadline, and any late one, has passed",
    "after_published": "grades are published",
    "hidden": "staff hand them back",
}
_VISIBILITIES = ("visible", *_HIDDEN_UNTIL)
_declared: ContextVar[list[Any]] = ContextVar("declared")
_loads = itertools.count()


@dataclass(frozen=True)
class Check:
    function: Callable[..., None]
    question: str
    points: float | None
    """None makes it a condition: if it fails, the whole question earns nothing."""
    section: str
    hidden: bool
    graded: bool
    seconds: float
    label: str = ""
    """What feedback calls it, if its question has other parts."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def words(self) -> set[str]:
        """Every name that it mentions, which includes the answers that it will ask for."""
        words, pending = {self.question}, [self.function.__code__]
        while pending:
            code = pending.pop()
            pending += [c for c in code.co_consts if isinstance(c, types.CodeType)]
            words |= {*code.co_names, *(c for c in code.co_consts if isinstance(c, str))}
        return words


@dataclass(frozen=True)
class Question:
    """All the checks of one name."""

    name: str
    checks: Sequence[Check]
    section: str

    @property
    def points(self) -> float:
        """The sum is rounded, so that three thirds of 2 make 2."""
        return round(sum(check.points or 0 for check in self.checks), 6)

    @cached_property
    def words(self) -> set[str]:
        return {word for check in self.checks for word in check.words}


@dataclass(frozen=True)
class Accuracy:
    """A file that is marked by its balanced accuracy on the hidden test set."""

    name: str
    points: float
    section: str
    share_of_reference: float
    """The cut-off for full marks, as a share of the way from chance to the reference."""
    over_baseline: float
    """With a baseline, the cut-off is also at least this share of the way from there."""


@dataclass(frozen=True)
class Predictions(Accuracy):
    pass


@dataclass(frozen=True)
class Model(Accuracy):
    shape: tuple[int, int, int]
    max_bytes: int
    int8: bool
    images: str
    """Which of the release's `model_tests` it is run on."""
    network: str = ""
    """For PyTorch's weights: the notebook's class or function that makes the network."""


def names_a_plot(question: str) -> bool:
    return question.lower().endswith(".png")


@dataclass(frozen=True)
class ByHand:
    name: str
    title: str
    points: float
    rubric: str

    @property
    def is_plot(self) -> bool:
        return names_a_plot(self.name)


@dataclass(frozen=True)
class Assignment:
    name: str
    title: str = ""
    questions: Sequence[Question | Accuracy] = ()
    practice: Sequence[Question] = ()
    """The questions that only `lab.check` runs."""
    by_hand: Sequence[ByHand] = ()
    classes: Sequence[Sequence[str]] = ()
    """For each class number, the words that name it; the handout's own word comes first."""
    ranked_file: str | None = None
    """The predictions that the leaderboard ranks."""
    ranked_editions: Sequence[int] | None = None
    """If given, only courses of these editions have a leaderboard."""
    model_input: Mapping[str, Any] | None = None
    """For an audit: the `function` that prepares an image, and the `shape` and `range` it gives."""
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Other names under which a file is accepted."""
    scripts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each `.py` file to hand in: which notebook functions go into it, under what names."""
    shortened: Mapping[str, int] = field(default_factory=dict)
    """By file: about how many items of that pickled list grading keeps, to save memory."""
    seed: int | None = None
    """In grading, it seeds Python's and NumPy's generators before each cell."""
    seed_variable: str = ""
    """If given, the seed is assigned to this variable instead."""
    second_tries: bool = True
    """Whether a failed answer is tried again at the end, and with earlier answers put right."""
    shows_public_results: bool = False
    """Whether students see how the public checks came out while their marks are hidden."""
    # A course can set the rest.
    bonus: Sequence[float] = ()
    daily_attempts: int | None = 10
    changed_points: Mapping[str, float] = field(default_factory=dict)
    visibility: str = "visible"
    """When students see their marks, in Gradescope's words."""

    @property
    def hides_marks(self) -> bool:
        return self.visibility in _HIDDEN_UNTIL

    @property
    def visibility_notice(self) -> str:
        """A sentence on when marks are shown. It is empty if they are shown at once."""
        until = _HIDDEN_UNTIL.get(self.visibility)
        what = "the hidden checks" if self.shows_public_results else "feedback"
        return f"Gradescope hides marks and {what} until {until}." if until else ""

    @property
    def notebook(self) -> str:
        return f"{self.name}.ipynb"

    @cached_property
    def coded(self) -> dict[str, Question]:
        """By name, the questions that have checks, practice included."""
        return {q.name: q for q in [*self.questions, *self.practice] if isinstance(q, Question)}

    @property
    def checks(self) -> list[Check]:
        return [check for question in self.coded.values() for check in question.checks]

    @property
    def points(self) -> dict[str, float]:
        items: list[Question | Accuracy | ByHand] = [*self.questions, *self.by_hand]
        return {item.name: item.points for item in items} | dict(self.changed_points)

    @property
    def automatic_points(self) -> float:
        return round(sum(self.points[question.name] for question in self.questions), 2)

    @property
    def staff_points(self) -> float:
        return round(sum(self.points[item.name] for item in self.by_hand), 2)

    def rubric(self, item: ByHand) -> str:
        """The rubric as written, with a note if the course has changed the item's points."""
        written, now = item.points, self.points[item.name]
        if now == written or not (item.rubric and written):
            return item.rubric
        return (
            f"{item.rubric} (These marks are out of {written:g}. The course gives {now:g}, "
            f"so multiply them by {now / written:.3g}.)"
        )

    def in_notebook(self, file: str, name: str) -> str:
        """The notebook's name for a function of a script."""
        return next((old for old, new in self.scripts.get(file, {}).items() if new == name), name)


def check(
    points: float | None = None,
    *,
    question: str = "",
    section: str = "",
    hidden: bool = False,
    graded: bool = True,
    seconds: float = 10,
    label: str = "",
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Makes a function a check. It can take `student`, `solution`, `rng` and `data`.

    Args:
        points: left out, the check must pass for the rest of its question to count.
        question: by default the function's name. Checks of one question are its parts.
        section: the number that Gradescope shows.
        hidden: keep it out of the handout, and its values out of the feedback.
        graded: False makes it practice, for `lab.check` alone.
        seconds: the time limit for the student's code.
        label: what feedback calls this part. By default its name, with spaces for underscores.
    """
    if callable(points):
        raise TypeError("write @check(points=...), with the brackets")
    _refuse_bad_points(points or 0)

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        if not inspect.isfunction(function) or inspect.isgeneratorfunction(function):
            raise TypeError("a check is a plain function, with no `yield`")
        _refuse_unknown("a check cannot take", inspect.signature(function).parameters, PARAMETERS)
        name = question or function.__name__
        called = label or function.__name__.replace("_", " ")
        declare(Check(function, name, points, str(section), hidden, graded, seconds, called))
        return function

    return decorate


def by_hand(name: str, title: str, points: float, rubric: str = "") -> None:
    """Something that staff mark: a string variable of the notebook, or a plot's `.png` file."""
    _refuse_bad_points(points)
    declare(ByHand(name, title, points, rubric))


def predictions_file(
    name: str,
    points: float,
    share_of_reference: float,
    section: str = "",
    over_baseline: float = 0.5,
) -> None:
    """A file with a class for each test item."""
    _refuse_bad_points(points)
    declare(Predictions(name, points, section, share_of_reference, over_baseline))


def model_file(
    name: str,
    points: float,
    share_of_reference: float,
    shape: tuple[int, int, int],
    section: str = "",
    max_bytes: int = 60_000_000,
    int8: bool = False,
    images: str = "test",
    network: str = "",
    over_baseline: float = 0.5,
) -> None:
    """A model that maps float images in [0, 1] to class scores.

    It is a `.keras` or `.tflite` file, or a `.pt` file of weights for the notebook's `network()`.
    """
    _refuse_bad_points(points)
    if name.endswith((".pt", ".pth")) != bool(network):
        raise TypeError('a .pt file, and no other, needs `network`, as in network="Net"')
    shares = share_of_reference, over_baseline
    declare(Model(name, points, section, *shares, shape, max_bytes, int8, images, network))


def settings(**values: Any) -> None:
    """Set those fields of `Assignment` that are an author's to choose."""
    _refuse_unknown("there is no setting", values, _SETTINGS)
    _refuse_unknown("there is no visibility", [values.get("visibility", "visible")], _VISIBILITIES)
    if not isinstance(scripts := values.get("scripts", {}), Mapping):
        names = [scripts] if isinstance(scripts, str) else scripts
        values["scripts"] = {name: {} for name in names}
    declare(values)


def import_from(folder: Path, module: str) -> tuple[types.ModuleType, list[Any]]:
    """A fresh import of one of an assignment's modules, and what it declared."""
    package = types.ModuleType(f"{PACKAGE}_{next(_loads)}")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    token = _declared.set([])
    try:
        imported = importlib.import_module(f"{package.__name__}.{module}")
        _let_them_ask_for_kinds(package.__name__)
        return imported, _declared.get()
    finally:
        _declared.reset(token)


def _let_them_ask_for_kinds(package: str) -> None:
    """In the package's modules, `isinstance` and `issubclass` then work on a student's objects."""
    from droidlab_check import kinds  # It needs NumPy, which a command may not.

    for name in [name for name in sys.modules if name.startswith(f"{package}.")]:
        vars(sys.modules[name]).setdefault("isinstance", kinds.is_instance)
        vars(sys.modules[name]).setdefault("issubclass", kinds.is_subclass)


def load_assignment(folder: Path, name: str) -> Assignment:
    _, declared = import_from(folder, "checks")
    values = {k: v for item in declared if isinstance(item, dict) for k, v in item.items()}
    checks = [item for item in declared if isinstance(item, Check)]
    graded = [i for i in declared if isinstance(i, Accuracy) or (isinstance(i, Check) and i.graded)]
    assignment = Assignment(
        name,
        questions=list(_grouped(graded)),
        practice=[
            q for q in _grouped([c for c in checks if not c.graded]) if isinstance(q, Question)
        ],
        by_hand=[item for item in declared if isinstance(item, ByHand)],
        **values,
    )
    names = [
        item.name for item in (*assignment.questions, *assignment.practice, *assignment.by_hand)
    ]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"{repeated[0]} is declared twice")
    for question in assignment.questions:
        if isinstance(question, Question) and all(c.points is None for c in question.checks):
            raise ValueError(f"no check of {question.name} has points. Write @check(points=...)")
    return assignment


def _grouped(items: list[Check | Accuracy]) -> Iterator[Question | Accuracy]:
    groups: dict[Any, list[Any]] = {}
    for item in items:
        groups.setdefault(item.question if isinstance(item, Check) else item, []).append(item)
    for number, (name, members) in enumerate(groups.items(), start=1):
        section = next((member.section for member in members if member.section), str(number))
        yield (
            Question(name, members, section)
            if isinstance(name, str)
            else replace(name, section=section)
        )


def _refuse_unknown(complaint: str, names: Iterable[str], known: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in known]:
        raise TypeError(f"{complaint} `{unknown[0]}`. Choose from: {', '.join(known)}")


def _refuse_bad_points(points: float) -> None:
    if not isinstance(points, int | float) or not 0 <= points <= 10_000:
        raise ValueError(f"points must be a number from 0, not {points!r}")


def declare(item: Any) -> None:
    """Collect an item for `import_from`. An ordinary import of checks.py collects nothing."""
    _declared.get([]).append(item)
