"""The figures and lists in the class report."""

import re
import statistics
from collections import defaultdict
from dataclasses import dataclass, field

from droidlab.term.attention import notes_by_submission
from droidlab.term.marks import Marks
from droidlab.term.records import Cohort, CohortQuestion, GradedSubmission, QuestionOutcome

_MEASUREMENT = re.compile(r"-?\d[\d.e+-]+")
"""Figures that differ between two students who made the same mistake."""


@dataclass
class MistakeGroup:
    """Submissions that went wrong in one way."""

    question: str = ""
    description: str = ""
    submissions: list[GradedSubmission] = field(default_factory=list)


@dataclass(frozen=True)
class Spread:
    question: CohortQuestion
    mean: float | None
    counts: tuple[int, int, int]
    """How many submissions got full, part and no marks."""


def needing_attention(cohort: Cohort, marks: Marks) -> list[tuple[GradedSubmission, list[str]]]:
    notes = notes_by_submission(cohort)
    for submission in cohort.submissions:
        notes[submission.id] += [f"No final score: {fault}." for fault in submission.faults]
    for submission_id, question in sorted(marks.outdated):
        notes[submission_id].append(f"{question} has changed since staff marked it.")
    return [(each, notes[each.id]) for each in cohort.submissions if notes[each.id]]


def summary(cohort: Cohort, marks: Marks) -> dict[str, float]:
    totals = (marks.automatic_total(each, cohort.automatic) for each in cohort.submissions)
    final = [total for total in totals if total is not None]
    if not final:
        return {}
    figures = {"lowest": min(final), "median": statistics.median(final), "highest": max(final)}
    return figures | {"mean": statistics.mean(final)}


def spread(question: CohortQuestion, cohort: Cohort, marks: Marks) -> Spread:
    counted = (marks.score(submission, question) for submission in cohort.submissions)
    scores = [score for score in counted if score is not None]
    full, none = sum(score >= question.points for score in scores), scores.count(0)
    mean = statistics.mean(scores) if scores else None
    return Spread(question, mean, (full, len(scores) - full - none, none))


def mistakes(cohort: Cohort) -> dict[str, list[MistakeGroup]]:
    """The groups under the keys diagnosed, undiagnosed and missing, largest first."""
    groups: dict[tuple[str, str, str], MistakeGroup] = {}
    for submission in cohort.submissions:
        for name, outcome in submission.outcomes.items():
            # With no notebook, every answer in it fails for the one reason that staff are shown.
            is_its_own = submission.has_notebook or "." in name
            if is_its_own and (outcome.mistake or outcome.returned_digest):
                kind, likeness, description = _classified(outcome)
                group = groups.setdefault((kind, name, likeness), MistakeGroup(name, description))
                group.submissions.append(submission)
        for name in (name for name, answer in submission.answers.items() if answer.is_blank):
            group = groups.setdefault(("missing", name, ""), MistakeGroup(name))
            group.submissions.append(submission)
    by_kind = defaultdict(list)
    for (kind, _, _), group in sorted(groups.items(), key=lambda item: -len(item[1].submissions)):
        by_kind[kind].append(group)
    return by_kind


def _classified(outcome: QuestionOutcome) -> tuple[str, str, str]:
    """Its kind, what it shares with others of its group, and how to describe the group."""
    if outcome.returned_digest:
        return "undiagnosed", outcome.returned_digest, f"Returned {outcome.returned_summary}"
    if outcome.mistake_kind == "undiagnosed":
        return "undiagnosed", _MEASUREMENT.sub("#", outcome.message), outcome.message
    if outcome.mistake_kind == "missing":
        return "missing", "", ""
    return "diagnosed", _MEASUREMENT.sub("#", outcome.mistake), outcome.mistake
