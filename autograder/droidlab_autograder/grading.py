"""Grading one submission: its saved files, its notebook, and what staff will mark."""

import math
import shutil
import tempfile
import traceback
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from droidlab_autograder import limits, written
from droidlab_autograder.process import Launcher, NoConfinement
from droidlab_autograder.results_format import ScoredUpload
from droidlab_autograder.student import faults
from droidlab_autograder.student.attempt import Attempt, Checker, Part
from droidlab_autograder.student.child_link import Children
from droidlab_autograder.student.examiner import Examiner
from droidlab_autograder.submission import Submission
from droidlab_autograder.work import Work
from droidlab_check.errors import GraderFault, Mistake, NotWritten
from droidlab_check.judge import Judge
from droidlab_check.questions import Accuracy, Question
from droidlab_check.run import CheckCrashed, Parts, Result, combined


@dataclass
class Report:
    """All that grading found out about one submission."""

    results: dict[str, Result] = field(default_factory=dict)
    parts: dict[str, Parts] = field(default_factory=dict)
    faults: dict[str, Exception] = field(default_factory=dict)
    """Questions that could not be judged, through no fault of the student's."""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """The notes that staff should see too."""
    flags: list[str] = field(default_factory=list)
    """Warnings for staff alone."""
    written: dict[str, str] = field(default_factory=dict)
    plots: dict[str, bytes | Mistake] = field(default_factory=dict)
    """Each plot's PNG, or why there is none."""
    ranked_score: float = 0.0
    attempts: list[ScoredUpload] = field(default_factory=list)
    used: dict[str, set[str]] = field(default_factory=dict)
    """The names and files that each question asked for."""


def children_for(
    judge: Judge, launcher: Launcher, work: Work | None = None, deadline: float = math.inf
) -> Children:
    manifest = judge.manifest
    libraries = {*manifest.preloaded, *(work.libraries() if work else ())}
    skipped, sample = judge.outline.skipped, manifest.sample
    children = Children(launcher, libraries, manifest.modules, skipped, sample, deadline=deadline)
    return replace(
        children, seed=judge.assignment.seed, seed_variable=judge.assignment.seed_variable
    )


@dataclass
class Grading:
    """Grades one submission. `score` marks a predictions file or a model file."""

    judge: Judge
    submission: Submission
    children: Children
    score: Callable[[Accuracy], Result]
    report: Report = field(default_factory=Report)

    def run(self, only: Collection[str] | None = None) -> Report:
        assignment, submission, report = self.judge.assignment, self.submission, self.report
        questions = [q for q in assignment.questions if only is None or q.name in only]
        by_hand = assignment.by_hand
        if only is not None:
            questions += [question for question in assignment.practice if question.name in only]
            by_hand = []
        # Saved files come first, so that a slow notebook cannot use up their time.
        for accuracy in (q for q in questions if isinstance(q, Accuracy)):
            self._record(accuracy.name, {accuracy.name}, partial(self._scored, accuracy))
        texts = [item.name for item in by_hand if not item.is_plot]
        variables = self._examine([q for q in questions if isinstance(q, Question)], texts)
        report.written = {n: written.written_answer(n, submission, variables) for n in texts}
        report.plots = {i.name: written.plot(i.name, submission) for i in by_hand if i.is_plot}
        report.problems = submission.problems
        report.notes = [*report.problems, *submission.notes]
        return report

    def _examine(self, questions: list[Question], texts: list[str]) -> dict[str, str]:
        """Run the notebook and record the questions' results. Returns the written answers in it."""
        unsaved = [name for name in texts if not written.saved_answer(name, self.submission)]
        children = replace(self.children, written=unsaved)
        checker = Checker(self.judge, self.submission.digest)
        examiner = Examiner(self.judge, self.submission.work, children, checker)
        examiner.examine(questions)
        for name in (question.name for question in questions):
            if name in examiner.faults:
                self._record_fault(name, examiner.faults[name])
                continue
            attempt = examiner.attempts[name]
            codes = (p.run.student for p in attempt.parts.values() if isinstance(p, Part))
            used = {name, *(file or asked for code in codes for file, asked in code.names)}
            self._record(name, used, partial(self._explained, attempt))
        return examiner.texts or {}

    def _record(self, name: str, used: set[str], judged: Callable[[], Result]) -> None:
        self.report.used[name] = used
        try:
            result = judged()
            # A full disk can make a right answer fail in any way. Do not charge the student for it.
            if result.mistake and _free_bytes() < limits.SCRATCH_BYTES:
                raise GraderFault("the temporary disk is full")
        except NoConfinement:
            raise
        except Exception as error:
            return self._record_fault(name, error)
        choices = [text for file, text in self.submission.choices.items() if file in used]
        self.report.results[name] = replace(result, feedback="\n".join([result.feedback, *choices]))

    def _record_fault(self, name: str, fault: Exception) -> None:
        if not isinstance(fault, GraderFault | OSError):
            traceback.print_exception(fault)
        self.report.used.setdefault(name, {name})
        self.report.faults[name] = fault

    def _scored(self, question: Accuracy) -> Result:
        try:
            return self.score(question)
        except Mistake as mistake:
            return Result.of(mistake)

    def _explained(self, attempt: Attempt) -> Result:
        for part in attempt.failed:
            self._refuse_if_ours(part)
            result = self.judge.diagnosed(part.run, part.result)
            assert result.mistake
            feedback = "\n".join(dict.fromkeys([result.feedback, *self._notes(attempt, part)]))
            returned = "" if result.mistake.diagnosed else result.returned
            part.result = replace(result, feedback=feedback, returned=returned)
        name, cells = attempt.question.name, self.submission.work.cells
        self.report.parts[name] = self.judge.without_free_marks(name, attempt.results(), cells)
        return combined(self.report.parts[name])

    def _refuse_if_ours(self, part: Part) -> None:
        missing = part.missing_modules if part.is_wrong else ()
        faults.refuse_if_ours(part.errors, missing, self.judge.manifest)
        # An error in the check is the student's only if the solution does not cause it too.
        if isinstance(crash := part.result.mistake, CheckCrashed) and self.judge.has_solution:
            check = part.run.check
            again = self.judge.run_of(check, self.judge.understudy(check.question), part.run.seed)
            if not again.result().right:
                raise crash.cause

    def _notes(self, attempt: Attempt, part: Part) -> Iterator[str]:
        names = [name for file, name in part.run.student.names if not file]
        if isinstance(part.result.mistake, NotWritten) and names:
            yield from filter(None, [self.submission.why_no_notebook])
            texts = [cell.text for cell in self.submission.work.cells if not cell.is_code]
            for name in (n for n in names if any(f"def {n}(" in text for text in texts)):
                yield f"Your {name} is in a text cell, which does not run. Move it to a code cell."
        may_hold_secrets = part.run.check.hidden or (attempt.is_tainted and not part.is_wrong)
        if not may_hold_secrets:
            yield from [*part.notes, *faults.hints(part.errors, self.judge.manifest)]
        elif attempt.missing and not isinstance(attempt.missing, NotWritten):
            yield attempt.missing.message


def _free_bytes() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free


def reason(fault: Exception) -> str:
    if isinstance(fault, GraderFault):
        return str(fault)
    if isinstance(fault, OSError) and fault.strerror:
        return f"the grader's machine reported: {fault.strerror}"
    return f"the check itself raised {type(fault).__name__}"
