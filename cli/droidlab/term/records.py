"""A graded class, as one regrade found it."""

from datetime import datetime
from functools import cached_property
from typing import Literal

from pydantic import BaseModel
from pydantic.dataclasses import dataclass

from droidlab_leaderboard.classroom.people import Person


class Question(BaseModel):
    name: str
    points: float
    by_staff: bool = False
    title: str = ""
    rubric: str = ""


@dataclass(slots=True)  # A large class has tens of thousands.
class Outcome:
    """What the grader made of one question."""

    score: float | None = None
    section: str = ""
    message: str = ""
    mistake: str = ""
    returned_digest: str = ""
    returned_summary: str = ""


class Answer(BaseModel):
    """What was handed in for a question that staff mark."""

    text: str = ""
    picture: str = ""
    """The name of a file that the folder keeps."""

    @property
    def is_blank(self) -> bool:
        return not (self.text.strip() or self.picture)


class Entry(BaseModel):
    """One submission."""

    id: str
    people: list[Person]
    score: float
    outcomes: dict[str, Outcome]
    answers: dict[str, Answer]
    remarks: str
    """What the grader told the student about the submission as a whole."""
    faults: list[str]
    """Why the score is not final."""
    notes: list[str]
    """For staff only."""
    submitted_at: datetime | None = None
    files_digest: str = ""
    notebook_digest: str = ""
    code: str = ""
    """The name of a file that the folder keeps: JSON of each question's code."""

    @property
    def names(self) -> str:
        return ", ".join(person.name for person in self.people)

    def outcome(self, question: str) -> Outcome:
        return self.outcomes.get(question) or Outcome()

    def answer(self, question: str) -> Answer:
        return self.answers.get(question) or Answer()


class Change(BaseModel):
    """Scores are None where there was no submission, or no final score."""

    id: str
    names: str
    before: float | None
    after: float | None
    detail: str


class Cohort(BaseModel):
    format: Literal[1] = 1
    assignment: str
    """Empty in a folder that droidlab 0.2.0 wrote."""
    title: str
    is_sample: bool
    questions: list[Question]
    entries: list[Entry]
    has_bonus: bool = False
    has_deadline: bool = False
    notes: list[str] = []
    """For staff, about the class as a whole."""
    changes: list[Change] | None = None
    """None after the first run."""
    grades_digest: str = ""
    """Of grades.csv as it was written, to notice what is typed into it."""

    @cached_property
    def by_id(self) -> dict[str, Entry]:
        return {entry.id: entry for entry in self.entries}

    @cached_property
    def automatic(self) -> list[Question]:
        return [question for question in self.questions if not question.by_staff]

    @cached_property
    def for_staff(self) -> list[Question]:
        return [question for question in self.questions if question.by_staff]


def total_points(questions: list[Question]) -> float:
    return round(sum(question.points for question in questions), 2)
