"""Judging one check on a notebook: an answer that is right after Run all gets its marks.

The notebook is read in several ways, the quickest first, and any that passes the check will do:
a slice or the whole of it, where the lesson checks the answer or at the very end, and with the
student's own earlier answers or the solution's.
"""

import hashlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from droidlab_autograder.student import causes
from droidlab_autograder.student.link import Children, OutOfTime, in_child
from droidlab_autograder.student.stand_ins import StandIns
from droidlab_autograder.student.whole import Whole
from droidlab_check.errors import CannotCheckHere, Mistake
from droidlab_check.judge import Judge
from droidlab_check.notebook.sliced import Sliced
from droidlab_check.notebook.slicing import Slice
from droidlab_check.notebook.work import Work
from droidlab_check.questions import Check
from droidlab_check.run import CheckCrashed, Result, Run

MAX_CHECKPOINTS = 3

Reading = TypeVar("Reading", bound=Sliced)


@dataclass
class Answer:
    """One check, on one submission."""

    judge: Judge
    check: Check
    work: Work
    children: Children
    seed: int
    lost: Collection[str]
    names: set[tuple[str, str]] = field(default_factory=set)
    """What the check asked for."""

    def result(self) -> Result:
        first = self._reading(Sliced, self._moments[0])
        teller, (told_run, told) = first, self._try(first)
        self.names = first.names
        if told.mistake is None:
            return self._noted(told, first)
        wrong, notes = self._wrong_answers_used(), []
        for code, run, result in self._other_readings(first, told.mistake, wrong):
            if result.mistake is None:
                return self._noted(result, code)
            if isinstance(result.mistake, OutOfTime):
                notes.append("No time was left to try it with the whole notebook.")
                break
            # Report the failure from the point where the student called lab.check.
            if isinstance(code, Whole) and code.moment == first.moment and not code.stand_ins:
                teller, told_run, told = code, run, result
        if wrong and self.judge.solved is None:
            raise CannotCheckHere(f"it uses {wrong[0]}, so get that right first")
        told = self.judge.diagnosed(told_run, told)
        assert told.mistake
        self._refuse_if_the_check_is_at_fault(told.mistake)
        notes += [f"It uses {name}, which is not right yet." for name in wrong]
        notes += teller.skipped_lines() if isinstance(teller, Whole) else []
        notes += causes.hints(told.mistake, teller, self.judge.manifest)
        told = replace(told, returned=self._returned(told.mistake, teller))
        return self._noted(told, teller, notes)

    @cached_property
    def _moments(self) -> list[int | None]:
        """Where the lesson checks the answer, or else after its own cell; then the very end."""
        if (notebook := self.work.notebook) is None:
            return [None]
        answers = self.check.words & self.work.lesson.answers.keys()
        is_named = self.check.question in self.work.lesson.answers
        checked = notebook.checked_at({self.check.question} | (set() if is_named else answers))
        # Try the latest lab.check calls, then the first, which came with the lesson.
        chosen: list[int | None] = [*checked[::-1][: MAX_CHECKPOINTS - 1], *checked[:1]]
        return list(dict.fromkeys([*(chosen or [None]), notebook.end]))

    def _other_readings(
        self, first: Sliced, mistake: Mistake, wrong: list[str]
    ) -> Iterator[tuple[Sliced, Run, Result]]:
        replacements = [[], wrong] if wrong and self.judge.solved else [[]]
        distinct = {self._slices(first, moment): moment for moment in reversed(self._moments)}
        for replaced in replacements:
            for moment in reversed(distinct.values()):
                if replaced or moment != first.moment:
                    yield (code := self._reading(Sliced, moment, replaced)), *self._try(code)
        for replaced in replacements:
            for moment in self._moments:
                whole = self._reading(Whole, moment, replaced)
                if whole.could_differ(first, mistake):
                    run, result = self._try(whole)
                    yield whole, run, result
                    if whole.left_out_too_much(result.mistake):
                        whole = self._reading(Whole, moment, replaced)
                        whole.everything = True
                        yield whole, *self._try(whole)

    def _slices(self, first: Sliced, moment: int | None) -> tuple[Slice, ...]:
        code = self._reading(Sliced, moment)
        code.start(first.setup)
        asked = sorted(name for file, name in self.names if not file and self.work.notebook)
        return tuple(code.slice("", name) for name in asked)

    def _reading(
        self, kind: type[Reading], moment: int | None, replaced: Collection[str] = ()
    ) -> Reading:
        if not (replaced and self.judge.solved):
            return kind(self.work, self.check.words, partial(in_child, self.children), moment)
        stand_ins = StandIns(replaced, self.judge.solved, self.check.words, self.children)
        return kind(self.work, self.check.words, stand_ins.connect, moment, stand_ins.values)

    def _try(self, code: Sliced) -> tuple[Run, Result]:
        run = self.judge.run_of(self.check, code, self.seed, self.lost)
        result = run.result()
        if result.mistake:
            causes.refuse_if_ours(result.mistake, code, self.judge.manifest)
        return run, result

    def _wrong_answers_used(self) -> list[str]:
        answers = self.work.lesson.answers.keys()
        asked = {name for file, name in self.names if not file}
        if self.work.notebook is None:
            return []
        used = self.work.notebook.reach(asked, stop=self.work.lesson.supplies) - asked
        earlier = [c for c in self.judge.assignment.checks if c.question in self.lost]
        wrong = {w for c in earlier for w in ({c.question} if c.question in answers else c.words)}
        return sorted(used & wrong & answers)

    def _refuse_if_the_check_is_at_fault(self, mistake: Mistake) -> None:
        """An error in the check is the student's only if the solution does not cause it too."""
        if isinstance(mistake, CheckCrashed) and self.judge.solved:
            connect = partial(in_child, self.children)
            solution = Sliced(self.judge.solved, self.check.words, connect, exact=True)
            if not self.judge.run_of(self.check, solution, self.seed).result().right:
                raise mistake.cause

    def _noted(self, result: Result, code: Sliced, notes: Collection[str] = ()) -> Result:
        lines = [result.feedback, *dict.fromkeys(notes)]
        if code.stand_ins:
            lines.append(
                f"It was run with a correct {', '.join(code.stand_ins)} in place of yours."
            )
        source = self.work.notebook
        for name in sorted(name for file, name in code.names if not file):
            if source is None or not source.is_written(name):
                continue
            used = source.definition(name, code.moment, self.work.lesson.argument_count(name))
            if used and used.function(name) and len(source.definitions(name)) > 1:
                place = f"{used.place}, line {used.line}"
                lines.append(f"{name} is defined more than once. Used {place}.")
            if broken := source.syntax_error(name):
                place = f"{broken.place}, line {broken.line}"
                lines.append(f"Another {name} was skipped for a SyntaxError at {place}.")
        return replace(result, feedback="\n".join(lines))

    def _returned(self, mistake: Mistake, code: Sliced) -> dict[str, str] | None:
        """What an undiagnosed answer gives for one fixed input, so that staff can group them."""
        place = mistake.symptom and mistake.symptom.place
        if (
            mistake.diagnosed
            or self.check.hidden
            or not self.judge.solved
            or "expect" not in (place or ())
        ):
            return None
        seed = self.judge.seed(f"the whole class, {self.check.name}")
        again = self._reading(type(code), code.moment)
        run = replace(self.judge.run_of(self.check, again, seed), stop_at=place)
        run.play()
        got = next((symptom.got for symptom in run.symptoms if symptom.place == place), None)
        if got is None:
            return None
        # To four figures, so that two ways of making one mistake agree.
        with np.printoptions(threshold=200, edgeitems=8, formatter={"float_kind": "{:.4g}".format}):
            shown = str(np.atleast_1d(got)) if isinstance(got, float | np.ndarray) else repr(got)
        text = " ".join(f"{getattr(got, 'shape', None) or ''} {shown}".split())
        return {
            "digest": hashlib.sha256(ascii(text).encode()).hexdigest()[:12],
            "summary": text[:120],
        }
