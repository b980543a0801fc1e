"""Grading one submission: every question in turn, then what staff will mark."""

import shutil
import tempfile
import time
import traceback
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from droidlab_autograder import limits, written
from droidlab_autograder.process import NoConfinement
from droidlab_autograder.student.answers import Answer
from droidlab_autograder.student.link import Children
from droidlab_autograder.submission import Submission
from droidlab_check.errors import CannotCheckHere, GraderFault, Mistake, NotWritten
from droidlab_check.judge import Judge
from droidlab_check.notebook.sliced import Sliced
from droidlab_check.questions import Accuracy, Check, Model, Predictions, Question
from droidlab_check.run import Result, combined


@dataclass
class Report:
    results: dict[str, Result] = field(default_factory=dict)
    faults: dict[str, Exception] = field(default_factory=dict)
    """Questions that could not be judged, through no fault of the student's."""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Those of the notes that staff should see too."""
    flags: list[str] = field(default_factory=list)
    """For staff only."""
    written: dict[str, str] = field(default_factory=dict)
    plots: dict[str, bytes | str] = field(default_factory=dict)
    """Each plot's PNG, or why there is none."""
    ranked_score: float = 0.0
    attempts: list[dict[str, Any]] = field(default_factory=list)
    used: dict[str, set[str]] = field(default_factory=dict)
    """The names and files that each question asked for."""


@dataclass
class Grading:
    judge: Judge
    submission: Submission
    children: Children
    score: Callable[[Accuracy], Result]
    report: Report = field(default_factory=Report)

    def run(self, only: Collection[str] | None = None) -> Report:
        assignment, report = self.judge.assignment, self.report
        ends = self.children.deadline
        questions = [q for q in assignment.questions if only is None or q.name in only]
        questions += [q for q in assignment.practice if q.name in (only or ())]
        for libraries in self._libraries(questions):
            self.children.launcher.prepare(libraries)
        for number, question in enumerate(questions, start=1):
            # A slow answer cannot use up the time of those after it.
            later = sum(not isinstance(other, Predictions) for other in questions[number:])
            fair_share = (ends - time.monotonic()) / (later + 1)
            self.children.deadline = ends - later * min(limits.RESERVED_SECONDS, fair_share)
            self._grade(question)
        self.children.deadline = ends
        for item in assignment.by_hand if only is None else ():
            if item.is_plot:
                report.plots[item.name] = written.plot(item.name, self.submission)
            else:
                report.written[item.name] = written.written_answer(
                    item.name, self.submission, self.children
                )
        report.problems = self.submission.problems
        report.notes = [*report.problems, *self.submission.notes]
        return report

    def _libraries(self, questions: list[Question | Accuracy]) -> Iterator[set[str]]:
        """For each child: what its written answers import, or what its model needs."""
        for question in questions:
            if isinstance(question, Model) and self.submission.upload.named(question.name):
                yield {question.library}
            for check in question.checks if isinstance(question, Question) else ():
                yield Sliced(self.submission.work, check.words).imports_of_answers()

    def _grade(self, question: Question | Accuracy) -> None:
        self.submission.choices.clear()
        self.report.used[question.name] = {question.name}
        try:
            result = self._result(question)
            # A failed write can show as any mistake, so the disk must have had a child's share.
            if result.mistake and _free_bytes() < limits.SCRATCH_BYTES:
                raise GraderFault("the temporary disk is full")
        except NoConfinement:
            raise
        except Exception as error:
            if not isinstance(error, GraderFault | OSError):
                traceback.print_exc()
            self.report.faults[question.name] = error
            return
        lines = [result.feedback, *dict.fromkeys(self.submission.choices)]
        self.report.results[question.name] = replace(result, feedback="\n".join(lines))

    def _result(self, question: Question | Accuracy) -> Result:
        if isinstance(question, Question):
            return combined([(check, self._check(check)) for check in question.checks])
        try:
            return self.score(question)
        except Mistake as mistake:
            return Result.of(mistake)

    def _check(self, check: Check) -> Result | CannotCheckHere:
        results = self.report.results
        lost = [
            n for n, r in results.items() if r.mistake and not isinstance(r.mistake, NotWritten)
        ]
        seed = self.judge.seed(f"{check.name} {self.submission.digest}")
        answer = Answer(self.judge, check, self.submission.work, self.children, seed, lost)
        try:
            result = answer.result()
        except CannotCheckHere as reason:
            return reason
        self.report.used[check.question] |= {part for asked in answer.names for part in asked}
        return self._with_text_cells(result, answer)

    def _with_text_cells(self, result: Result, answer: Answer) -> Result:
        texts = self.submission.notebook.get("texts", [])
        for _, name in answer.names if isinstance(result.mistake, NotWritten) else ():
            if name and any(f"def {name}(" in text for text in texts):
                hint = f"Your {name} is in a text cell, which does not run. Move it to a code cell."
                return replace(result, feedback=f"{result.feedback}\n{hint}")
        return result


def _free_bytes() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free


def reason(fault: Exception) -> str:
    if isinstance(fault, GraderFault):
        return str(fault)
    if isinstance(fault, OSError) and fault.strerror:
        return f"the grader's machine reported: {fault.strerror}"
    return f"the check itself raised {type(fault).__name__}"
