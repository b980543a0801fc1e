"""One submission's way through the checks."""

import itertools
import traceback
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from droidlab_autograder.assignment import Assignment, Check, Outcome, missed
from droidlab_autograder.faults import GraderFault, NoConfinement
from droidlab_autograder.functions import FunctionCheck, Verdict
from droidlab_autograder.intake import MAX_FILE_BYTES, Submission
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.sandbox.nursery import Nursery
from droidlab_autograder.submitted_code import choose_notebook
from droidlab_kit.errors import UserError
from droidlab_kit.judging.observation import Miss


@dataclass
class Report:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    """Checks that could not be judged through no fault of the student's, and why."""
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    """For staff only."""
    for_staff: dict[str, str] = field(default_factory=dict)
    ranked_score: float = 0.0


class Grading:
    """What the checks of one submission share."""

    def __init__(
        self,
        assignment: Assignment,
        data: ReleaseData,
        nursery: Nursery,
        submission: Submission,
        memo: dict[Any, Verdict] | None = None,
    ) -> None:
        """`memo` holds verdicts by code. Only a release's proof shares one between submissions."""
        self.assignment, self.data, self.nursery = assignment, data, nursery
        self.submission = submission
        self.memo = {} if memo is None else memo
        self.function_checks = [c for c in assignment.checks if isinstance(c, FunctionCheck)]
        answers = [check.name for check in self.function_checks]
        self.notebook = choose_notebook(submission, assignment.notebook, answers)
        self.verdicts: dict[str, Verdict] = {}
        self.predictions: dict[str, np.ndarray] = {}

    def read(self, name: str, limit: int = MAX_FILE_BYTES) -> tuple[bytes, str]:
        """A submitted file, and a line on which it was if that is not obvious."""
        found = self.submission.named(name, self.assignment.aliases.get(name, ()))
        if not found:
            raise UserError(f"{name} was not handed in.")
        file, *others = found
        note = ""
        if others:
            note = f"\nUsed {file.path}, not {', '.join(str(other.path) for other in others[:5])}."
        elif file.path.name != name:
            note = f"\nUsed {file.path} as {name}."
        return file.read(limit), note

    def report(self) -> Report:
        report = Report(notes=self.submission.problems[:10] + self.notebook.notes)
        if not self.submission.files:
            report.notes.append("The submission holds no files.")
        for check in self.assignment.checks:
            self._run(check, report)
        if (ranked := self.predictions.get(self.assignment.ranked_file)) is not None:
            report.ranked_score = self.data.key.public_score(ranked)
        report.flags = [
            f"{first} and {second} hold identical predictions."
            for (first, a), (second, b) in itertools.combinations(self.predictions.items(), 2)
            if np.array_equal(a, b) and np.ptp(a)
        ]
        source = self.notebook.source
        for item in self.assignment.for_staff:
            report.for_staff[item.variable] = (
                source.text_value(item.variable)[:4000] if source else ""
            )
        return report

    def _run(self, check: Check, report: Report) -> None:
        try:
            report.outcomes[check.name] = check.run(self)
        except UserError as error:
            report.outcomes[check.name] = missed(Miss(str(error)))
        except NoConfinement:
            raise
        except GraderFault as fault:
            report.faults[check.name] = str(fault)
        except Exception as error:
            traceback.print_exc()
            report.faults[check.name] = f"the check itself raised {type(error).__name__}"
