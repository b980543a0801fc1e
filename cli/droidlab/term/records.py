"""The records in class.json: a graded class, as the last regrade found it."""

import re
from datetime import datetime
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.dataclasses import dataclass

from droidlab_autograder.results_format import MistakeKind
from droidlab_leaderboard.classroom.export_folders import Timing
from droidlab_leaderboard.classroom.people import Person, by_person
from droidlab_leaderboard.classroom.text import folded


class CohortQuestion(BaseModel):
    """Something that has points, whether the grader marks it or staff do."""

    name: str
    points: float
    by_staff: bool = False
    title: str = ""
    rubric: str = ""


@dataclass(slots=True)  # A large class has tens of thousands.
class QuestionOutcome:
    """What the grader made of one question."""

    score: float | None = None
    section: str = ""
    message: str = ""
    mistake: str = ""
    mistake_kind: MistakeKind = "diagnosed"
    returned_digest: str = ""
    returned_summary: str = ""


class ManualAnswer(BaseModel):
    """What was handed in for a question that staff mark."""

    text: str = ""
    picture: str = ""
    """The name under which `Folder.keep` stored it."""
    cells: str = ""
    """Likewise for a JSON list of the cells that the student added at the question."""
    is_in_cells: bool = False
    """Whether `text` only repeats those cells."""
    is_blank: bool = False
    """True only if the student is known to have added nothing there."""


@dataclass(slots=True)
class KeptFile:
    path: str
    stored: str
    """The name under which `Folder.keep` stored it. Empty if it was not kept."""


class GradedSubmission(BaseModel):
    id: str
    people: list[Person]
    score: float
    outcomes: dict[str, QuestionOutcome]
    answers: dict[str, ManualAnswer]
    remarks: str
    """What the grader told the student about the submission as a whole."""
    faults: list[str]
    """Why the score is not final."""
    notes: list[str]
    """For staff only."""
    submitted_at: datetime | None = None
    files_digest: str = ""
    notebook_digest: str = ""
    files: list[KeptFile] | None = None
    """None in a folder from droidlab 0.3.0."""
    has_notebook: bool = True
    """Whether one could be graded. It is then the first of `files`."""
    extension: datetime | None = None
    timing: Timing = ""
    return_as: str = ""
    """These three are as in `ExportedSubmission`."""

    @property
    def names(self) -> str:
        return ", ".join(person.name for person in self.people)

    def outcome(self, question: str) -> QuestionOutcome:
        return self.outcomes.get(question) or QuestionOutcome()

    def answer(self, question: str) -> ManualAnswer:
        return self.answers.get(question) or ManualAnswer()


@dataclass
class Change:
    """Scores are None where there was no submission, or no final score."""

    id: str
    names: str
    before: float | None
    after: float | None
    detail: str


class Cohort(BaseModel):
    model_config = ConfigDict(populate_by_name=True)

    format: Literal[1] = 1
    assignment: str
    title: str
    is_sample: bool
    questions: list[CohortQuestion]
    submissions: list[GradedSubmission] = Field(
        validation_alias="entries", serialization_alias="entries"
    )
    has_bonus: bool = False
    has_deadline: bool = False
    blank_notebook: str = ""
    """The name under which `Folder.keep` stored it."""
    likely_copies: list[tuple[str, str, float]] = []
    """Two submissions, and their score in similar.csv."""
    notes: list[str] = []
    """For staff, about the class as a whole."""
    changes: list[Change] | None = None
    """None after the first run."""
    grades_digest: str = ""
    """A hash of grades.csv as it was written, to notice when someone edits it."""

    @cached_property
    def by_id(self) -> dict[str, GradedSubmission]:
        return {submission.id: submission for submission in self.submissions}

    @cached_property
    def students(self) -> list[tuple[Person, list[GradedSubmission]]]:
        """Each student once, with every submission that they are in."""
        return by_person((person, each) for each in self.submissions for person in each.people)

    def find(self, typed_id: str) -> GradedSubmission | None:
        """The one submission with this id, as a person or a spreadsheet may have retyped it."""
        if typed_id in self.by_id:
            return self.by_id[typed_id]
        alike = self._by_loose_id.get(_loosely(typed_id), [])
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def _by_loose_id(self) -> dict[str, list[GradedSubmission]]:
        groups: dict[str, list[GradedSubmission]] = {}
        for submission in self.submissions:
            groups.setdefault(_loosely(submission.id), []).append(submission)
        return groups

    @cached_property
    def automatic(self) -> list[CohortQuestion]:
        return [question for question in self.questions if not question.by_staff]

    @cached_property
    def for_staff(self) -> list[CohortQuestion]:
        return [question for question in self.questions if question.by_staff]


def _loosely(submission_id: str) -> str:
    """Excel saves a folder named 007 as 7."""
    return re.sub(r"^0+(?=.)", "", folded(submission_id))


def total_points(questions: list[CohortQuestion]) -> float:
    return round(sum(question.points for question in questions), 2)
