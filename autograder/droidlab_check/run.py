"""Running one check on somebody's code, and matching a failure with the known mistakes."""

import inspect
import math
import re
import traceback
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.comparison import Comparison
from droidlab_check.errors import (
    CannotCheckHere,
    GraderFault,
    Mistake,
    NotWritten,
    Raised,
    Relayed,
    Stopped,
    forget_tracebacks,
)
from droidlab_check.imported.files import FilesForTests
from droidlab_check.questions import Check
from droidlab_check.remote.code import Code, Solution
from droidlab_check.remote.link import Setup
from droidlab_check.remote.proxy import Namespace

CORRECT = "Correct."

Place = tuple[int, str, int]
"""A point in a check: which `setup`, and which `expect` or call after it."""

_current: ContextVar["CheckRun"] = ContextVar("run")


def current() -> "CheckRun":
    if (run := _current.get(None)) is None:
        raise RuntimeError("this can be used only inside a check")
    return run


@dataclass(frozen=True)
class Symptom:
    """Where a check failed, and on what value. Two answers with one symptom share a mistake."""

    place: Place
    got: Any
    comparison: Comparison = field(default_factory=Comparison)


@dataclass(frozen=True)
class Result:
    """How one check, or a whole question, came out."""

    share: float
    """The share of its points earned, from 0 to 1."""
    feedback: str
    mistake: Mistake | None = None
    distance: float | None = None
    """The worst error as a multiple of its tolerance, where values were compared."""
    returned: str = ""
    """For a mistake with no diagnosis: its output for an input that the whole class gets."""

    @property
    def right(self) -> bool:
        return self.share == 1

    @classmethod
    def of(cls, mistake: Mistake, distance: float | None = None) -> "Result":
        forget_tracebacks()
        return cls(mistake.share, mistake.feedback, mistake, distance)


class Excused(Exception):
    """The answer is wrong only through a mistake that another question has been charged for."""


class CheckCrashed(Mistake):
    """The check raised an error of its own after using the student's code."""

    cause: Exception


class _Reached(BaseException):
    """Ends a check at its `stop_at`."""


@dataclass
class CheckRun:
    """One run of one check."""

    check: Check
    student: Code
    solution: Solution
    seed: int
    data: Mapping[str, Array] = field(default_factory=dict)
    lost: Collection[str] = ()
    """The earlier questions that were attempted and lost marks."""
    results: Collection[str] = ()
    """The solution's variables whose values no feedback may tell."""
    files: FilesForTests = field(default_factory=FilesForTests)
    stop_at: Place | None = None
    """Where to end early, when only the symptom at one place is wanted."""

    def __post_init__(self) -> None:
        self.case = ""
        self.distance: float | None = None
        self.symptoms: list[Symptom] = []
        self._setups = self._comparisons = 0

    def play(self) -> Mistake | None:
        """The mistake that the check finds, if any. May raise Excused."""
        token = _current.set(self)
        try:
            self.start(Setup(self.check.seconds))
            with np.errstate(all="ignore"):
                self._call_check()
        except Mistake as mistake:
            self.annotate(mistake)
            self._keep_secrets(mistake)
            return mistake
        except _Reached:
            pass
        finally:
            _current.reset(token)
            self.student.finish()
            self.solution.finish()
            forget_tracebacks()
        return None

    def result(self) -> Result:
        """Play the check. A mistake is not yet matched with the known ones."""
        try:
            mistake = self.play()
        except Excused as excuse:
            return Result(1, str(excuse))
        is_near = (self.distance or 0) <= 1
        if mistake is None:
            return Result(1, CORRECT, distance=self.distance if is_near else None)
        return Result.of(mistake, None if is_near else self.distance)

    def start(self, setup: Setup) -> None:
        self._setups, self._comparisons = self._setups + 1, 0
        if self.stop_at and self._setups > self.stop_at[0]:
            raise _Reached
        self.student.start(setup)
        self.solution.start(setup)

    def compared(self, distance: float, got: Any, comparison: Comparison) -> Symptom | None:
        """Note an `expect`, and give its symptom if it failed."""
        self._comparisons += 1
        symptom = Symptom((self._setups, "expect", self._comparisons), got, comparison)
        if distance > 1:
            self.symptoms.append(symptom)
        if symptom.place == self.stop_at:
            raise _Reached
        self.note_distance(distance)
        return symptom if distance > 1 else None

    def note_distance(self, distance: float) -> None:
        # If the check caught an earlier failure and went on, that failure's distance is forgotten.
        self.distance = distance if (self.distance or 0) > 1 else max(self.distance or 0, distance)

    def annotate(self, mistake: Mistake, symptom: Symptom | None = None) -> None:
        """Say what the answer was called with and what it printed, once."""
        if mistake.symptom or isinstance(mistake, NotWritten):
            return
        student = self.student
        got = student.printed if student.last_value is None else student.last_value
        got = (mistake.kind, mistake.text) if isinstance(mistake, Raised) else got
        mistake.symptom = symptom or Symptom((self._setups, "call", student.calls), got)
        # With nothing returned or printed, one mistake cannot be told from another.
        is_blank = isinstance(got, str) and not got
        if symptom is None and not (is_blank or isinstance(mistake, Stopped)):
            self.symptoms.append(mistake.symptom)
        if not mistake.quotes_the_student:
            return
        if given := ": ".join(filter(None, [self.case, student.last_call])):
            mistake.context.append(f"It was called with {given}.")
        if printed := student.printed_briefly():
            mistake.context.append(f"It printed:\n{printed}")

    def _keep_secrets(self, mistake: Mistake) -> None:
        """Take values out of the feedback, if the check is hidden or reads a solution's variable.

        A hidden check keeps only a message that stands word for word in the author's code.
        """
        reads_a_result = not self.solution.variables.keys().isdisjoint(self.results)
        if not (self.check.hidden or reads_a_result) or isinstance(mistake, NotWritten | Stopped):
            return
        mistake.details, mistake.context, mistake.pictures = [], [], None
        if self.check.hidden:
            may_be_said = _is_literal(mistake) and not isinstance(mistake, Relayed)
        else:
            has_figures = re.search(r"\d", mistake.message)
            may_be_said = isinstance(mistake, Relayed) or _is_literal(mistake) or not has_figures
        if not may_be_said:
            is_error = isinstance(mistake, Raised)
            mistake.message = "It raised an error." if is_error else "The result is not right."
            mistake.diagnosed = False

    def _call_check(self) -> None:
        offered = {
            "student": Namespace(self.student),
            "solution": Namespace(self.solution),
            "rng": np.random.default_rng(self.seed),
            "data": self.data,
        }
        function = self.check.function
        try:
            function(**{name: offered[name] for name in inspect.signature(function).parameters})
        except (Mistake, GraderFault, Excused):
            raise
        except AssertionError as error:
            raise _failed_assertion(error).with_traceback(error.__traceback__) from None
        except Exception as error:
            if isinstance(error, OSError) or not self.student.used:
                raise
            crashed = CheckCrashed(
                "The result is not of the kind that the handout asks for.",
                [f"Using it raised {type(error).__name__}: {str(error)[:300]}"],
                diagnosed=False,
            )
            crashed.cause = error
            raise crashed from None


def _is_literal(mistake: Mistake) -> bool:
    frames = [frame for frame, _ in traceback.walk_tb(mistake.__traceback__)]
    texts = (v for f in frames for v in (*f.f_code.co_consts, *f.f_globals.values()))
    return any(isinstance(text, str) and text.strip() == mistake.message for text in texts)


def _failed_assertion(error: AssertionError) -> Mistake:
    last = traceback.extract_tb(error.__traceback__)[-1]
    text = str(error).strip()[:1500]
    if text and "-packages" not in last.filename:
        return Mistake(text)
    # numpy.testing's message holds the values, and a bare assert's line may hold the answer.
    detail = text or f"This does not hold: {last.line}"
    return Mistake("The result is not right.", [detail], diagnosed=False)


def diagnose(mistake: Mistake, known: Iterable[tuple[str, list[Symptom]]]) -> None:
    """Give it the message of the closest `@wrong` that fails at the same place, on its value."""
    closest, least = "", math.inf
    for message, symptoms in known:
        distance = min((_distance(mistake.symptom, one) for one in symptoms), default=math.inf)
        if distance < 0.999 * least:  # Of two that differ only by rounding, the first stands.
            closest, least = message, distance
        if least == 0:  # None can be closer, and each costs a run of the check.
            break
    if least <= 1:
        mistake.message = (
            f"{closest}\n{mistake.message}" if isinstance(mistake, Raised) else closest
        )
        mistake.diagnosed, mistake.details = True, []


def _distance(seen: Symptom, other: Symptom) -> float:
    if other.place != seen.place:
        return math.inf
    try:
        return seen.comparison.distance(seen.got, other.got)
    except (TypeError, GraderFault, Stopped):  # Objects cannot be compared.
        return math.inf


Parts = Sequence[tuple[Check, Result | CannotCheckHere]]
"""How each check of a question came out."""


def points_missed(failed: Iterable[tuple[Check, Result]], total: float) -> float:
    """What these failures cost. A check with no points is a condition, and costs everything."""
    costs = (total if c.points is None else c.points * (1 - result.share) for c, result in failed)
    return min(total, math.fsum(costs))


def combined(parts: Parts) -> Result:
    """A question's result from those of its checks. One that cannot be run here is only noted."""
    judged = [(check, result) for check, result in parts if isinstance(result, Result)]
    unjudged = [(check, why) for check, why in parts if isinstance(why, CannotCheckHere)]
    failed = [(check, result) for check, result in judged if not result.right]
    passed = [(check, result) for check, result in judged if result.right]
    lacks_only_hidden = judged and all(check.hidden for check, _ in unjudged)
    if unjudged and not failed and not lacks_only_hidden:
        raise unjudged[0][1]
    total = math.fsum(check.points or 0 for check, _ in parts)
    missed = points_missed(failed, total)
    share = 1 - missed / total if total else float(not failed)
    lines = _said_of(failed + passed)
    if unjudged:
        lines.append("Gradescope has a hidden check of it too.")
    worst = max((result for _, result in failed or judged), key=lambda result: result.distance or 0)
    return replace(worst, share=share, feedback="\n".join(lines))


def _said_of(parts: Sequence[tuple[Check, Result]]) -> list[str]:
    """Each message once, with the parts that it is about, unless it is about all of them."""
    names: dict[str, list[str]] = {}
    for check, result in parts:
        names.setdefault(result.feedback, []).append(check.label)
    if len(names) == 1:
        return list(names)
    return [f"{', '.join(about)}: {message}" for message, about in names.items()]
