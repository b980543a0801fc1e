"""Judging one check on a notebook: an answer that is right after Run all gets its marks.

A notebook is read in several ways, the quickest first, and any that passes the check will do.
"""

import hashlib
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from droidlab_autograder import limits
from droidlab_autograder.student.child import StandIn
from droidlab_autograder.student.link import ChildLink, Children, OutOfTime
from droidlab_autograder.student.whole import Whole
from droidlab_check.errors import CannotCheckHere, GraderFault, Mistake, Raised
from droidlab_check.judge import Judge
from droidlab_check.notebook.sliced import Sliced, missing_name
from droidlab_check.notebook.work import Work
from droidlab_check.questions import Check
from droidlab_check.remote.code import Lazy
from droidlab_check.remote.link import Link
from droidlab_check.remote.proxy import Handle
from droidlab_check.run import CheckCrashed, Result, Run

MAX_CHECKPOINTS = 3
_NEARLY_FULL_BYTES = 10 * limits.MB
_HINTS = {
    "PermissionError": "Answers cannot use the network, start programs or open the grader's files.",
    "FileNotFoundError": "Only the handout's files and those that you handed in are here.",
}


def in_child(children: Children, code: Sliced, libraries: set[str], stand_in: Any = None) -> Link:
    folders = {str(PurePosixPath(name).parent) for name in code.work.modules}
    return ChildLink(
        code, children, libraries, code.setup.seconds, sorted(folders - {"."}), stand_in
    )


@dataclass
class Answer:
    """One check, on one submission."""

    judge: Judge
    check: Check
    work: Work
    children: Children
    seed: int
    lost: Collection[str]

    def result(self) -> Result:
        first = self._code(Sliced, self._moments()[0])
        shown = self._try(first)
        self.names = first.names
        if shown.mistake is None:
            return self._noted(shown, first)
        told, wrong = first, self._wrong_answers_used(first)
        for code in self._other_ways(first, shown.mistake, wrong):
            result = self._try(code)
            if result.mistake is None:
                return self._noted(result, code)
            if isinstance(result.mistake, OutOfTime):
                shown = replace(
                    shown,
                    feedback=f"{shown.feedback}\nThere was no time to run the whole notebook.",
                )
                break
            self._refuse_if_ours(result.mistake, code)
            if isinstance(code, Whole) and code.moment == first.moment and not code.stand_ins:
                shown, told = result, code
        assert shown.mistake
        self._refuse_if_ours(shown.mistake, told)
        if wrong and self.judge.solved is None:
            raise CannotCheckHere(f"it uses {wrong[0]}, so get that right first")
        notes = [f"It uses {name}, which is not right yet." for name in wrong]
        notes += told.skipped_lines() if isinstance(told, Whole) else []
        shown = replace(shown, returned=self._returned(shown.mistake, told))
        return self._noted(shown, told, *notes, *self._hints(shown.mistake, told))

    def _moments(self) -> list[int | None]:
        """Where the lesson checks the answer, or else after its own cell; then the very end."""
        if (notebook := self.work.notebook) is None:
            return [None]
        checked = notebook.checked_at({self.check.question, self.check.name})
        # The first is the lesson's own, and the last is the latest that the student saw.
        chosen = [*checked[::-1][: MAX_CHECKPOINTS - 1], *checked[:1]]
        return list(dict.fromkeys([*(chosen or [None]), notebook.end]))

    def _other_ways(self, first: Sliced, mistake: Mistake, wrong: list[str]) -> Iterator[Sliced]:
        helps = [[], wrong] if wrong and self.judge.solved else [[]]
        moments, tried = self._moments(), [self._slices(first.moment, first)]
        distinct = [first.moment]
        for moment in moments[1:]:
            if (slices := self._slices(moment, first)) not in tried:
                tried.append(slices)
                distinct.append(moment)
        for names in helps:
            yield from (
                self._code(Sliced, m, names) for m in distinct if names or m != first.moment
            )
        for names in helps:
            for moment in moments:
                whole = self._code(Whole, moment, names)
                whole.start(first.setup)
                if whole.could_differ(first, mistake) and self._adds_to(moment, whole, first):
                    yield whole
                    if whole.left_out(missing_name(self._last_mistake)):
                        whole = self._code(Whole, moment, names)
                        whole.everything = True
                        yield whole

    def _adds_to(self, moment: int | None, whole: Whole, first: Sliced) -> bool:
        """The end of the notebook is worth a run only if something happens after the check."""
        if moment == first.moment or moment != self._moments()[-1]:
            return True
        return whole.has_more_after(first)

    def _slices(self, moment: int | None, first: Sliced) -> list[Any]:
        code = self._code(Sliced, moment)
        code.start(first.setup)
        return [code.slice("", name) for file, name in sorted(first.names) if not file]

    def _code(self, kind: Any, moment: int | None, wrong: Collection[str] = ()) -> Any:
        solution = _Solution(self) if wrong else None
        stand_ins = {name: Lazy(partial(solution.value, name)) for name in wrong if solution}
        connect = partial(in_child, self.children, stand_in=solution and solution.call)
        code = kind(self.work, self.check.words, connect, moment, stand_ins)
        self._solution = solution
        if solution:
            solution.student = code
        return code

    def _try(self, code: Sliced) -> Result:
        solution = self._solution
        try:
            result = self.judge.judge(self.check, code, self.seed, self.lost)
        finally:
            if solution:
                solution.code.close()
        self._last_mistake = result.mistake
        return result

    def _wrong_answers_used(self, code: Sliced) -> list[str]:
        asked = {name for file, name in code.names if not file}
        if self.work.notebook is None:
            return []
        used = self.work.notebook.reach(asked, stop=self.work.lesson.supplies) - asked
        coded = (c for c in self.judge.assignment.checks if c.question in self.lost)
        return sorted(
            used & self.work.lesson.answers.keys() & {w for c in coded for w in self._answers_of(c)}
        )

    def _answers_of(self, check: Check) -> set[str]:
        return {check.question} if check.question in self.work.lesson.answers else check.words

    def _refuse_if_ours(self, mistake: Mistake, code: Sliced) -> None:
        """Raises GraderFault where Gradescope might not have failed the answer."""
        if shutil.disk_usage(tempfile.gettempdir()).free < _NEARLY_FULL_BYTES:
            raise GraderFault("the temporary disk is full")
        python = self.judge.manifest["python"]
        for error in _causes(mistake, code):
            if error.needs_newer_python and list(sys.version_info[:2]) < python:
                raise GraderFault(
                    f"{error.kind}: {error.text[:200]}, which may be right in Colab's Python "
                    f"{python[0]}.{python[1]}. Grade again with --pinned"
                )
            module = _missing_module(error)
            if module in (self.children.modules or ()) and module not in sys.stdlib_module_names:
                raise GraderFault(f"{module} is not installed here. Grade again with --pinned")
        if isinstance(mistake, CheckCrashed) and self.judge.solved:
            solved = Sliced(self.judge.solved, self.check.words, partial(in_child, self.children))
            if not self.judge.judge(self.check, solved, self.seed).right:
                raise mistake.cause

    def _hints(self, mistake: Mistake, code: Sliced) -> Iterator[str]:
        for error in _causes(mistake, code):
            if _missing_module(error):
                libraries = ", ".join(self.judge.manifest["libraries"])
                yield f"Answers can import your own modules, the standard library, and {libraries}."
            elif error.kind in _HINTS:
                yield _HINTS[error.kind]

    def _noted(self, result: Result, code: Sliced, *notes: str) -> Result:
        lines = [result.feedback, *dict.fromkeys(notes)]
        if result.right and code.stand_ins:
            lines.append(
                f"It was run with a correct {', '.join(code.stand_ins)} in place of yours."
            )
        for file, name in sorted(code.names):
            source = self.work.notebook
            if file or source is None or not source.is_written(name):
                continue
            used = source.definition(name, code.moment, self.work.lesson.argument_count(name))
            if used and used.function(name) and len(source.definitions(name)) > 1:
                lines.append(
                    f"{name} is defined more than once. Used {used.place}, line {used.line}."
                )
            if broken := source.syntax_error(name):
                lines.append(
                    f"Another {name} was skipped for a SyntaxError at {broken.place}, line {broken.line}."
                )
        return replace(result, feedback="\n".join(lines))

    def _returned(self, mistake: Mistake, code: Sliced) -> dict[str, str] | None:
        """What an undiagnosed answer gives for one fixed input, so that staff can group them."""
        place = mistake.symptom and mistake.symptom.place
        if mistake.diagnosed or not place or place[1] != "expect" or self.judge.solved is None:
            return None
        seed = self.judge.seed(f"the whole class, {self.check.name}")
        again = self._code(type(code), code.moment)
        run = Run(
            self.check, again, self.judge.solution(self.check), seed, self.judge.data, stop_at=place
        )
        run.play()
        if not run.symptoms:
            return None
        got = run.symptoms[0].got
        with np.printoptions(precision=3, threshold=1000, edgeitems=8, floatmode="maxprec"):
            text = (
                f"{getattr(got, 'shape', '')} {got:.4g}"
                if isinstance(got, float)
                else f"{getattr(got, 'shape', '')} {got!r}"
            )
        summary = " ".join(text.split())[:120]
        return {"digest": hashlib.sha256(ascii(text).encode()).hexdigest()[:12], "summary": summary}


class _Solution:
    """The solution, standing in for wrong answers. It is confined, as students choose its inputs."""

    student: Sliced

    def __init__(self, answer: Answer) -> None:
        assert answer.judge.solved
        connect = partial(in_child, answer.children)
        self.code = Sliced(answer.judge.solved, answer.check.words, connect, exact=True)

    def value(self, name: str) -> Any:
        value = self._get(name)
        return StandIn(name) if isinstance(value, Handle) else value

    def call(self, name: str, arguments: Any, keywords: Any) -> Any:
        if name not in self.student.stand_ins:
            raise LookupError(name)
        return self._get(name)(*arguments, **keywords)

    def _get(self, name: str) -> Any:
        if self.code.setup is not self.student.setup:
            self.code.start(self.student.setup)
        return self.code.get("", name)


def _causes(mistake: Mistake, code: Sliced) -> list[Raised]:
    """The answer's exception, and that of the statement which should have made a missing name."""
    name = missing_name(mistake)
    failed = [e for s, e in code.failed.items() if name and (name in s.binds or s.star_module)]
    return [error for error in (mistake, *failed) if isinstance(error, Raised)]


def _missing_module(error: Raised) -> str | None:
    if error.kind != "ModuleNotFoundError" or "'" not in error.text:
        return None
    return error.text.split("'")[1]
