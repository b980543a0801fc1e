"""One version of an answer, and how its checks came out."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from droidlab_autograder.process import OutOfMemory
from droidlab_autograder.student.notebook_run import NotebookRun, Stop
from droidlab_check.errors import CannotCheckHere, Mistake, NotWritten
from droidlab_check.judge import Judge
from droidlab_check.questions import Check, Question
from droidlab_check.remote.code import as_a_cause, missing_name
from droidlab_check.run import CheckRun, Parts, Result, points_missed


@dataclass
class Part:
    """One check's outcome."""

    run: CheckRun
    result: Result
    notes: list[str] = field(default_factory=list)
    """Likely causes. They quote the student's process, so a hidden check drops them."""
    missing_modules: Collection[str] = ()
    """The modules that the notebook fails to import."""

    @property
    def is_wrong(self) -> bool:
        return not (self.result.right or isinstance(self.result.mistake, NotWritten))

    @property
    def errors(self) -> list[Mistake]:
        """Its mistake, and what may be behind it."""
        return [self.result.mistake, *self.run.student.causes] if self.result.mistake else []


@dataclass
class Attempt:
    question: Question
    stop: Stop
    lost: Collection[str]
    is_tainted: bool
    """Whether the child had already been given hidden inputs or the solution's values."""
    parts: dict[Check, Part | CannotCheckHere] = field(default_factory=dict)
    missing: Mistake | None = None
    """For a question whose checks are all hidden: why its answer is not there."""

    @property
    def failed(self) -> list[Part]:
        return [p for p in self.parts.values() if isinstance(p, Part) and not p.result.right]

    @property
    def passes(self) -> bool:
        """Whether it is right, as far as the public checks can tell."""
        return not (self.missing or self._failed_in_public)

    @property
    def is_complete(self) -> bool:
        return len(self.parts) == len(self.question.checks)

    @property
    def is_wrong(self) -> bool:
        """Whether it was attempted and lost marks."""
        return any(part.is_wrong for part in self.failed)

    @property
    def has_tainted_words(self) -> bool:
        """Whether its feedback came from a process that could have put a secret into it."""
        mistakes = [self.missing] if self.missing else self._public_errors
        return self.is_tainted and not self.is_blank and any(m.quotes_the_student for m in mistakes)

    def counts_rather_than(self, earlier: "Attempt", is_end: bool) -> bool:
        """Whether this replaces the earlier one. It wins a tie, but not at the notebook's end."""
        is_tie = self._merit == earlier._merit
        return self._merit > earlier._merit or (is_tie and (self.is_blank or not is_end))

    def keep_hidden_results_of(self, earlier: "Attempt | None") -> None:
        """A hidden check is never run twice, so that one upload is one guess."""
        if earlier:
            self.parts |= {check: part for check, part in earlier.parts.items() if check.hidden}

    def results(self) -> Parts:
        ordered = ((check, self.parts[check]) for check in self.question.checks)
        return [(c, p.result if isinstance(p, Part) else p) for c, p in ordered]

    @property
    def _failed_in_public(self) -> list[Part]:
        return [part for part in self.failed if not part.run.check.hidden]

    @property
    def _public_errors(self) -> list[Mistake]:
        return [error for part in self._failed_in_public for error in part.errors]

    @property
    def is_blank(self) -> bool:
        mistakes = [self.missing] if self.missing else [p.errors[0] for p in self._failed_in_public]
        return bool(mistakes) and all(isinstance(mistake, NotWritten) for mistake in mistakes)

    @property
    def _merit(self) -> tuple[bool, float, bool]:
        """Ranks versions by their public checks. Any attempt is better than a blank."""
        failed = ((part.run.check, part.result) for part in self._failed_in_public)
        return self.passes, -points_missed(failed, self.question.points), not self.is_blank


@dataclass
class Checker:
    """Runs checks on one submission's notebook."""

    judge: Judge
    digest: str
    """The submission's hash. It seeds the inputs, so hard-coding them changes them."""

    def try_public(
        self, question: Question, notebook: NotebookRun, stop: Stop, lost: Collection[str]
    ) -> Attempt:
        attempt = Attempt(question, stop, lost, notebook.has_seen_secrets)
        for check in (check for check in question.checks if not check.hidden):
            attempt.parts[check] = part = self.play(check, notebook, stop, lost)
            if isinstance(part, Part) and part.is_wrong:
                part.result = replace(part.result, returned=self._returned(part, notebook, stop))
        if not attempt.parts:
            attempt.missing = self._missing_answer(question, notebook, stop)
        return attempt

    def add_hidden(self, attempt: Attempt, notebook: NotebookRun) -> None:
        for check in (check for check in attempt.question.checks if check not in attempt.parts):
            attempt.parts[check] = self.play(check, notebook, attempt.stop, attempt.lost)

    def play(
        self, check: Check, notebook: NotebookRun, stop: Stop, lost: Collection[str]
    ) -> Part | CannotCheckHere:
        """Run a check. If memory runs out, try again without the cells that hold the most."""
        try:
            part = self._play(check, notebook, stop, lost)
            if any(isinstance(error, OutOfMemory) for error in part.errors):
                for lighter in notebook.without_hogs():
                    if (again := self._play(check, lighter, stop, lost)).result.right:
                        lighter.close()
                        return again
        except CannotCheckHere as reason:
            return reason
        return part

    def _play(self, check: Check, notebook: NotebookRun, stop: Stop, lost: Collection[str]) -> Part:
        seed = self.judge.seed(f"{check.name} {self.digest}")
        run = self.judge.run_of(check, notebook.code_at(stop), seed, lost)
        if check.hidden:
            notebook.note_secrets()
        part = Part(run, run.result(), missing_modules=notebook.missing_modules)
        if part.errors:
            _add_causes(part, notebook, stop)
        return part

    def _missing_answer(
        self, question: Question, notebook: NotebookRun, stop: Stop
    ) -> Mistake | None:
        try:
            with notebook.looking_at(stop) as code:
                for name in self.judge.outline.own_answers.get(question.name, ()):
                    code.require("", name)
        except Mistake as mistake:
            return mistake
        return None

    def _returned(self, part: Part, notebook: NotebookRun, stop: Stop) -> str:
        """What an undiagnosed answer gives for one fixed input, so that staff can group them."""
        mistake, check = part.errors[0], part.run.check
        place = mistake.symptom and mistake.symptom.place
        if mistake.diagnosed or not self.judge.has_solution or "expect" not in (place or ()):
            return ""
        seed = self.judge.seed(f"the whole class, {check.name}")
        run = replace(self.judge.run_of(check, notebook.code_at(stop), seed), stop_at=place)
        run.play()
        got = next((symptom.got for symptom in run.symptoms if symptom.place == place), None)
        if got is None:
            return ""
        # To four figures, so that two ways of making one mistake agree.
        with np.printoptions(threshold=200, edgeitems=8, formatter={"float_kind": "{:.4g}".format}):
            shown = str(np.atleast_1d(got)) if isinstance(got, float | np.ndarray) else repr(got)
        return " ".join(f"{getattr(got, 'shape', None) or ''} {shown}".split())


def _add_causes(part: Part, notebook: NotebookRun, stop: Stop) -> None:
    """Note the statements that were stopped, or that failed to set a variable that it reads."""
    student = part.run.student
    names = {name for _, name in student.names} | set(filter(None, map(missing_name, part.errors)))
    for place, reason in notebook.passed_over(names):
        student.causes.append(reason)
        part.notes.append(f"Skipped {place}. {reason.what_happened}")
    if part.notes and isinstance(part.result.mistake, NotWritten):
        part.result = Result.of(Mistake("The statement that makes it did not finish."))
    with suppress(Mistake), notebook.looking_at(stop) as code:
        for error in (error for name in student.variables for error in code.errors_behind(name)):
            student.causes.append(error)
            part.notes.append(as_a_cause(error))
