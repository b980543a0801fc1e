"""Judging a function: find it, run it confined on each trial, and compare what comes back."""

import pickle
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from droidlab_autograder import explaining
from droidlab_autograder.assignment import Outcome, missed
from droidlab_autograder.grading import Grading, Verdict
from droidlab_autograder.release_data import Draw
from droidlab_autograder.sandbox.conversation import Raised
from droidlab_autograder.sandbox.job import Job, Step
from droidlab_autograder.sandbox.watchdog import Stopped
from droidlab_autograder.submitted_code import own_modules
from droidlab_check.notebook.slicing import Program, Source
from droidlab_kit.judging.observation import Miss, Observation, observe_array
from droidlab_kit.judging.trials import Call, Trial

QUICK_SECONDS = 3


@dataclass(frozen=True)
class FunctionCheck:
    name: str
    section: str
    points: float
    argument_count: int
    trials: Callable[[Draw], Iterable[Trial]]
    """Quickest first. The last is at the handout's own sizes."""
    offered: Sequence[str] = ()
    """The handout's variables that come before this answer, and so may be read by it."""
    seconds: float = 10
    reference: Callable[..., Any] | None = None
    """Stands in for a wrong answer that a later one calls. It runs in the judge, on arrays of
    the student's choosing, so its cost must be no more than their size."""

    def run(self, grading: Grading) -> Outcome:
        if grading.notebook.source is None:
            return missed(Miss(grading.notebook.problem))
        grading.verdicts[self.name] = verdict = self.judge(grading, grading.notebook.source)
        return verdict.outcome

    def judge(self, grading: Grading, source: Source) -> Verdict:
        definitions = source.definitions(self.name, self.argument_count)
        if not source.is_written(self.name):
            return Verdict(missed(explaining.not_written(source, self.name)))
        notes = []
        answer = definitions[-1]
        if len(everywhere := source.definitions(self.name)) > 1 or source.has_stub(self.name):
            choice = (
                "the last one" if answer is everywhere[-1] else "the last that fits the handout"
            )
            notes.append(
                f"{self.name} is defined more than once. Used {choice} that is written: "
                f"{answer.place}, line {answer.line}."
            )
        if broken := source.syntax_error(self.name):
            notes.append(
                f"Another definition was skipped for a {explaining.syntax_message(source, broken)}"
            )
        offered = [*self.offered, "lab"]
        verdict = self._best(grading, source, source.programs(self.name, answer, offered), {})
        if not verdict.right and (lent := self._stand_ins(grading, verdict)):
            programs = source.programs(self.name, answer, [*offered, *lent])
            if (with_help := self._best(grading, source, programs, lent)).right:
                verdict = with_help
                notes.append(f"It was run with a correct {', '.join(lent)} in place of yours.")
        feedback = "\n".join([verdict.outcome.feedback, *notes])
        return replace(verdict, outcome=replace(verdict.outcome, feedback=feedback))

    def rerun(
        self, grading: Grading, arguments: tuple[Any, ...], variables: Mapping[str, Any]
    ) -> np.ndarray | None:
        """What the notebook's answer gives for other inputs."""
        program, source = grading.verdicts[self.name].program, grading.notebook.source
        assert program and source
        trial = Trial([], {name: lambda v=value: v for name, value in variables.items()})
        try:
            with grading.nursery.start(
                make_job(grading, source, program, trial, self.seconds)
            ) as child:
                return child.call(arguments, observe_array).array
        except (Raised, Stopped):
            return None

    def _stand_ins(self, grading: Grading, verdict: Verdict) -> dict[str, Callable[..., Any]]:
        used = (
            {name for s in verdict.program.statements for name in s.binds}
            if verdict.program
            else set()
        )
        return {
            check.name: check.reference
            for check in grading.assignment.checks
            if isinstance(check, FunctionCheck) and check.reference
            if check.name in used - {self.name}
            if (earlier := grading.verdicts.get(check.name))
            and earlier.program
            and not earlier.right
        }

    def _best(
        self, grading: Grading, source: Source, programs: list[Program], lent: dict[str, Any]
    ) -> Verdict:
        first, *others = programs
        verdict = self._judge_program(grading, source, first, lent)
        for program in others if not (verdict.right or verdict.hit_a_limit) else ():
            if (other := self._judge_program(grading, source, program, lent)).right:
                return other
        return verdict

    def _judge_program(
        self, grading: Grading, source: Source, program: Program, lent: dict[str, Any]
    ) -> Verdict:
        dtypes = {name: v.dtype for name, v in grading.verdicts.items() if v.dtype is not None}
        subject = f"{self.name}\n{program.text}\n{_imported(grading, source, program)}"
        memo_key = (subject, tuple(lent), self.trials)
        if memo_key not in grading.memo:
            trials = self.trials(Draw(grading.data, grading.data.random(subject), dtypes))
            grading.memo[memo_key] = _Attempt(grading, source, program, lent).judge(
                trials, self.seconds
            )
        return grading.memo[memo_key]


@dataclass(frozen=True)
class _Attempt:
    grading: Grading
    source: Source
    program: Program
    lent: dict[str, Callable[..., Any]]

    def judge(self, trials: Iterable[Trial], seconds: float) -> Verdict:
        numbers = [value for value in self.program.constants if isinstance(value, int)]
        passed_small = diagnosed_small = None
        for trial in trials:
            conclusive = not any(number in trial.blind_spot for number in numbers)
            limit = QUICK_SECONDS if trial.blind_spot else seconds
            verdict = self._try(trial, limit, known=diagnosed_small)
            if verdict.right and conclusive:
                return verdict
            if verdict.right:
                passed_small = verdict
            elif verdict.recognised and conclusive:
                diagnosed_small = verdict
        if passed_small and verdict.hit_a_limit:
            return passed_small
        return diagnosed_small or verdict

    def _try(self, trial: Trial, seconds: float, known: Verdict | None) -> Verdict:
        job = make_job(self.grading, self.source, self.program, trial, seconds, list(self.lent))
        seen = []
        try:
            with self.grading.nursery.start(job, self.lent) as child:
                for call in trial.calls:
                    seen.append(child.call(call.arguments, call.expect.probe))
        except Raised as raised:
            miss = Miss(explaining.exception_message(self.source, self.program, raised))
            outcome = missed(miss, call.miss_in_context(miss) + _printed(child.printed))
            return Verdict(outcome, self.program, gave_no_result=True)
        except Stopped as stop:
            outcome = missed(Miss(stop.message))
            return Verdict(outcome, self.program, gave_no_result=True, hit_a_limit=True)
        with np.errstate(all="ignore"):
            distances = [
                call.expect.distance(one) for call, one in zip(trial.calls, seen, strict=True)
            ]
            wrong = [
                pair for *pair, d in zip(trial.calls, seen, distances, strict=True) if not d <= 1
            ]
            if not wrong:
                dtype = getattr(seen[0].array, "dtype", None)
                return Verdict(Outcome(1, "Correct.", distance=max(distances)), self.program, dtype)
            return known or Verdict(_diagnose(wrong, child.printed, max(distances)), self.program)


def _diagnose(wrong: list[Any], printed: str, distance: float) -> Outcome:
    calls: list[tuple[Call, Observation]] = wrong
    explained = [(call, call.expect.explain(seen)) for call, seen in calls]
    call, miss = max(explained, key=lambda pair: pair[1].specific)
    return missed(miss, call.miss_in_context(miss) + _printed(printed), distance)


def _printed(text: str) -> str:
    return f"\nIt printed:\n{text}" if text else ""


def make_job(
    grading: Grading,
    source: Source,
    program: Program,
    trial: Trial,
    seconds: float,
    borrowed: Sequence[str] = (),
) -> Job:
    modules = _imported(grading, source, program)
    mentioned = [text for text in program.constants if isinstance(text, str)]
    data_files = {
        name: pickle.dumps(make())
        for name, make in trial.variables.items()
        if "." in name and any(name in text for text in mentioned)
    }
    words = set(re.findall(r"\w+", b"\n".join(modules.values()).decode(errors="replace")))
    return Job(
        program.name,
        [Step(s.place, s.line, s.text, s is program.answer) for s in program.statements],
        seconds,
        imports=program.imports | words,
        variables={
            n: trial.variables[n]() for n in sorted(program.supplied) if n in trial.variables
        },
        files=modules | data_files | dict(trial.files),
        borrowed=list(borrowed),
    )


def _imported(grading: Grading, source: Source, program: Program) -> dict[str, bytes]:
    """The student's own modules, if the program imports any of them."""
    modules = own_modules(grading.submission, source)
    return modules if any(f"{name}.py" in modules for name in program.imports) else {}
