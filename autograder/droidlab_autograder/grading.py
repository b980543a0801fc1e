"""One submission's way through the checks."""

import itertools
import traceback
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from droidlab_autograder.assignment import Assignment, Check, Outcome, missed
from droidlab_autograder.attempts import Attempts
from droidlab_autograder.faults import GraderFault, NoConfinement
from droidlab_autograder.functions import FunctionCheck, Verdict
from droidlab_autograder.intake import MAX_FILE_BYTES, Submission
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.sandbox.nursery import Nursery
from droidlab_autograder.submitted_code import choose_notebook
from droidlab_kit.errors import UserError
from droidlab_kit.judging.observation import Miss
from droidlab_kit.staff_plots import MAX_PLOT_BYTES

MAX_WRITTEN_CHARACTERS = 4000


@dataclass
class Report:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    """Checks that could not be judged through no fault of the student's, and why."""
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    """For staff only."""
    for_staff: dict[str, str] = field(default_factory=dict)
    plots: dict[str, bytes | str] = field(default_factory=dict)
    """Each plot's PNG, or why there is none."""
    ranked_score: float = 0.0
    attempts: list[dict[str, Any]] = field(default_factory=list)


class Grading:
    """What the checks of one submission share."""

    def __init__(
        self,
        assignment: Assignment,
        data: ReleaseData,
        nursery: Nursery,
        submission: Submission,
        memo: dict[Any, Any] | None = None,
        attempts: Attempts | None = None,
    ) -> None:
        """`memo` holds verdicts by content. Only a proof shares one between submissions."""
        self.assignment, self.data, self.nursery = assignment, data, nursery
        self.submission, self.attempts = submission, attempts or Attempts()
        self.memo = {} if memo is None else memo
        self.function_checks = [c for c in assignment.checks if isinstance(c, FunctionCheck)]
        answers = [check.name for check in self.function_checks]
        self.notebook = choose_notebook(submission, assignment.notebook, answers)
        self.verdicts: dict[str, Verdict] = {}
        self.predictions: dict[str, np.ndarray] = {}
        self.scores: dict[str, float] = {}
        self._files_used: dict[str, str] = {}

    def read(self, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
        """A submitted file. Feedback says which it was, if that is not obvious."""
        found = self.submission.named(name, self.assignment.aliases.get(name, ()))
        if not found:
            raise UserError(f"{name} was not handed in.")
        file, *others = found
        if others:
            passed_over = ", ".join(str(other.path) for other in others[:5])
            self._files_used[name] = f"\nUsed {file.path}, not {passed_over}."
        elif file.path.name != name:
            self._files_used[name] = f"\nUsed {file.path} as {name}."
        return file.read(limit)

    def report(self) -> Report:
        report = Report(notes=self.submission.problems[:10] + self.notebook.notes)
        if not self.submission.files:
            report.notes.append("The submission holds no files.")
        for check in self.assignment.checks:
            self._run(check, report)
        report.ranked_score = self.scores.get(self.assignment.ranked_file or "", 0.0)
        report.attempts = self.attempts.record
        if self.attempts.now and self.predictions and (limit := self.assignment.daily_attempts):
            left = max(0, limit - self.attempts.used_today)
            report.notes.append(f"New predictions can be scored {left} more times for now.")
        report.flags = [
            f"{first} and {second} hold identical predictions."
            for (first, a), (second, b) in itertools.combinations(self.predictions.items(), 2)
            if np.array_equal(a, b) and np.ptp(a)
        ]
        source = self.notebook.source
        for item in self.assignment.for_staff:
            if item.is_plot:
                report.plots[item.variable] = self._plot(item.variable)
            else:
                text = source.text_value(item.variable) if source else ""
                report.for_staff[item.variable] = text[:MAX_WRITTEN_CHARACTERS]
        return report

    def _plot(self, name: str) -> bytes | str:
        try:
            content = self.read(name)
        except UserError as error:
            return str(error)
        if len(content) > MAX_PLOT_BYTES or not content.startswith(b"\x89PNG"):
            return f"{name} is not a small PNG, so staff will open it from the submitted files."
        return content

    def _run(self, check: Check, report: Report) -> None:
        try:
            outcome = self._outcome(check)
            feedback = outcome.feedback + self._files_used.get(check.name, "")
            report.outcomes[check.name] = replace(outcome, feedback=feedback)
        except NoConfinement:
            raise
        except GraderFault as fault:
            report.faults[check.name] = str(fault)
        except Exception as error:
            traceback.print_exc()
            report.faults[check.name] = f"the check itself raised {type(error).__name__}"

    def _outcome(self, check: Check) -> Outcome:
        try:
            return check.run(self)
        except UserError as error:
            return missed(Miss(str(error)))
