"""One submission under way: what its checks read, and what they learn from one another."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from droidlab_autograder.assignment import Assignment, Outcome
from droidlab_autograder.attempts import Attempts
from droidlab_autograder.intake import MAX_FILE_BYTES, Submission
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.sandbox.nursery import Nursery
from droidlab_autograder.submitted_code import choose_notebook
from droidlab_check.errors import UserError
from droidlab_check.notebook.slicing import Program


@dataclass(frozen=True)
class Verdict:
    """On one function."""

    outcome: Outcome
    program: Program | None = None
    dtype: np.dtype | None = None
    gave_no_result: bool = False
    hit_a_limit: bool = False

    @property
    def right(self) -> bool:
        return self.outcome.share == 1

    @property
    def recognised(self) -> bool:
        return self.outcome.miss is not None and self.outcome.miss.recognised


class Grading:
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
        answers = [check.name for check in assignment.checks if check.name.isidentifier()]
        self.notebook = choose_notebook(submission, assignment.notebook, answers)
        self.verdicts: dict[str, Verdict] = {}
        self.predictions: dict[str, np.ndarray] = {}
        self.scores: dict[str, float] = {}
        self.files_used: dict[str, str] = {}

    def read(self, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
        """A submitted file. Feedback says which it was, if that is not obvious."""
        found = self.submission.named(name, self.assignment.aliases.get(name, ()))
        if not found:
            raise UserError(f"{name} was not handed in.")
        file, *others = found
        if others:
            passed_over = ", ".join(str(other.path) for other in others[:5])
            self.files_used[name] = f"\nUsed {file.path}, not {passed_over}."
        elif file.path.name != name:
            self.files_used[name] = f"\nUsed {file.path} as {name}."
        return file.read(limit)
