"""The marks that staff give, and what they add up to."""

import hashlib
import json
import unicodedata
from dataclasses import dataclass, field

from droidlab.term.records import Cohort, CohortQuestion, GradedSubmission
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.spreadsheet import read_number
from droidlab_leaderboard.classroom.text import clean

MAX_COMMENT_CHARACTERS = 5000

Key = tuple[str, str]
"""A submission's id and a question's name."""


@dataclass(frozen=True)
class Mark:
    points: float | None = None
    comment: str = ""


def parse_mark(question: CohortQuestion, points: str, comment: str) -> Mark:
    points, comment = points.strip(), unicodedata.normalize("NFC", clean(comment).strip())
    number = _points_in(points, question.points)
    if points and number is None:
        raise UserError(
            f"{question.name} takes 0 to {question.points:g} points, not {points!r}. "
            f"For extra credit, write {question.points:g}+1."
        )
    if points and not comment and not question.by_staff:
        raise UserError(f"Overriding {question.name} needs a reason, as the comment.")
    if len(comment) > MAX_COMMENT_CHARACTERS:
        raise UserError(f"A comment may have {MAX_COMMENT_CHARACTERS:,} characters.")
    return Mark(number, comment)


def _points_in(typed: str, most: float) -> float | None:
    """Extra credit must follow a plus sign, so that a slip such as 15 for 1.5 is refused."""
    earned, plus, extra = typed.removeprefix("+").partition("+")
    number, more = read_number(earned.strip()), read_number(extra.strip()) if plus else 0
    if number is None or more is None or not 0 <= number <= most or more < 0:
        return None
    return round(number + more, 9)


def points_text(points: float | None, most: float) -> str:
    if points is None:
        return ""
    return f"{most:.15g}+{round(points - most, 9):.15g}" if points > most else f"{points:.15g}"


def answer_digest(submission: GradedSubmission, question: CohortQuestion) -> str:
    """A hash of what a mark was given for. For an override, that is the upload and its score."""
    marked: list[object]
    if question.by_staff:
        answer = submission.answer(question.name)
        marked = [answer.text, answer.picture, *filter(None, [answer.cells])]
    else:
        marked = [submission.files_digest, submission.outcome(question.name).score]
    return hashlib.sha256(json.dumps([*marked, question.points]).encode()).hexdigest()[:16]


@dataclass
class Marks:
    given: dict[Key, Mark] = field(default_factory=dict)
    outdated: set[Key] = field(default_factory=set)
    """The marks whose answers have changed since they were given."""
    refused: list[str] = field(default_factory=list)
    """What is wrong with each bad row."""
    notes: list[str] = field(default_factory=list)
    """On rows that are unused, and marks that were put back."""
    comments: dict[str, list[Mark]] = field(default_factory=dict)
    """By question: each mark with a comment that has ever been given, earliest first."""

    def of(self, submission: GradedSubmission, question: CohortQuestion) -> Mark:
        return self.given.get((submission.id, question.name), Mark())

    def is_outdated(self, submission: GradedSubmission, question: CohortQuestion) -> bool:
        return (submission.id, question.name) in self.outdated

    def points(self, submission: GradedSubmission, question: CohortQuestion) -> float | None:
        """Staff's points. None if there are none, or the answer has changed since."""
        if self.is_outdated(submission, question):
            return None
        return self.of(submission, question).points

    def score(self, submission: GradedSubmission, question: CohortQuestion) -> float | None:
        """Staff's points where there are some, and otherwise the grader's."""
        points = self.points(submission, question)
        return submission.outcome(question.name).score if points is None else points

    def due(self, cohort: Cohort, question: CohortQuestion) -> list[GradedSubmission]:
        return [each for each in cohort.submissions if self.is_due(each, question)]

    def is_due(self, submission: GradedSubmission, question: CohortQuestion) -> bool:
        """Whether someone has yet to mark it."""
        if self.points(submission, question) is not None:
            return False
        if question.by_staff:
            return question.points > 0
        is_unscored = submission.outcome(question.name).score is None
        return is_unscored or self.is_outdated(submission, question)

    def automatic_total(
        self, submission: GradedSubmission, questions: list[CohortQuestion]
    ) -> float | None:
        """The grader's score with staff's overrides. None while it is not final."""
        if any(self.is_due(submission, question) for question in questions):
            return None
        scores = [submission.outcome(question.name).score for question in questions]
        # Overrides settle a fault only if it left some questions without a score.
        if submission.faults and None not in scores:
            return None
        total = submission.score
        for question, score in zip(questions, scores, strict=True):
            if (override := self.points(submission, question)) is not None:
                total += override - (score or 0)
        return round(total, 2)

    def staff_total(
        self, submission: GradedSubmission, questions: list[CohortQuestion]
    ) -> float | None:
        if any(self.is_due(submission, question) for question in questions):
            return None
        return round(sum(self.points(submission, question) or 0 for question in questions), 2)
