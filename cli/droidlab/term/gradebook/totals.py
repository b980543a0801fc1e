"""Each student's total, or why there is none yet."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from droidlab.term.attention import notes_by_submission
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import Marks
from droidlab.term.records import Cohort, GradedSubmission, total_points
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.spreadsheet import plain_number, write_csv


@dataclass
class Total:
    person: Person
    submission: GradedSubmission | None
    """None for a student who is in several submissions."""
    automatic: float | None = None
    staff: float | None = None
    bonus: float = 0
    percent_lost: float = 0
    unmarked: list[str] = field(default_factory=list)
    """The staff questions without a mark that counts."""
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    not_written: str = ""
    """Why the total is not in the instructor's own gradebook file."""

    @property
    def who(self) -> str:
        known_by = self.person.email or self.person.sid or self.person.account
        return f"{self.person.name} ({known_by})" if known_by else self.person.name

    @property
    def reasons(self) -> list[str]:
        """Why there is no total."""
        return self.doubts + ([f"unmarked: {', '.join(self.unmarked)}"] if self.unmarked else [])

    @property
    def late_penalty(self) -> float | None:
        if self.automatic is None or self.staff is None:
            return None
        return round((self.automatic + self.staff) * self.percent_lost / 100, 2)

    @property
    def total(self) -> float | None:
        if self.reasons or self.automatic is None or self.staff is None:
            return None
        return round(self.automatic + self.staff - (self.late_penalty or 0) + self.bonus, 2)


def add_up(
    cohort: Cohort, marks: Marks, policy: LatePolicy, chosen: Sequence[Collection[str]]
) -> list[Total]:
    """Of a student's several submissions, the one that was `chosen` last counts."""
    notes = notes_by_submission(cohort)
    has_times = any(each.submitted_at for each in cohort.submissions)
    totals = []
    for person, own in cohort.students:
        choices = ([each for each in own if each.id in ids] for ids in reversed(chosen))
        candidates = next(filter(None, choices), own)
        if len(candidates) > 1:
            ids = ", ".join(each.id for each in candidates)
            doubt = f"in {len(candidates)} submissions ({ids}): choose one with --use"
            totals.append(Total(person, None, doubts=[doubt]))
            continue
        (submission,) = candidates
        total = _from_marks(person, submission, cohort, marks)
        total.percent_lost, total.notes = policy.percent_lost(submission), notes[submission.id]
        may_be_late = submission.timing != "on time" and (submission.timing or has_times)
        if policy.costs_points and may_be_late and not submission.submitted_at:
            total.doubts.append(
                "its lateness is unknown: regrade with a --class-list that has times"
            )
        totals.append(total)
    return totals


def _from_marks(
    person: Person, submission: GradedSubmission, cohort: Cohort, marks: Marks
) -> Total:
    total = Total(
        person,
        submission,
        automatic=marks.automatic_total(submission, cohort.automatic),
        staff=marks.staff_total(submission, cohort.for_staff),
    )
    if total.automatic is None and submission.faults:
        total.doubts.append(f"grader fault: {'; '.join(submission.faults)}")
    for question in cohort.questions:
        if marks.is_outdated(submission, question):
            total.doubts.append(f"{question.name} has changed since it was marked")
        elif marks.is_due(submission, question) and question.by_staff:
            total.unmarked.append(question.name)
        elif marks.is_due(submission, question) and not submission.faults:
            total.doubts.append(f"the grader gave {question.name} no score")
    return total


def write_totals(path: Path, totals: list[Total], cohort: Cohort, policy: LatePolicy) -> None:
    rows = [_row(total, total_points(cohort.questions), policy) for total in totals]
    write_csv(path, list(rows[0]), [list(row.values()) for row in rows])


def _row(total: Total, max_points: float, policy: LatePolicy) -> dict[str, object]:
    submission = total.submission
    return {
        "name": total.person.name,
        "sid": total.person.sid,
        "email": total.person.email,
        "total": plain_number(total.total),
        "max_points": plain_number(max_points),
        "automatic": plain_number(total.automatic),
        "staff": plain_number(total.staff),
        "bonus": plain_number(total.bonus),
        "late_penalty": plain_number(total.late_penalty),
        "lateness": policy.lateness_text(submission) if submission else "",
        "submitted_at": policy.time_text(submission) if submission else "",
        "status": "; ".join(total.reasons) or total.not_written or "final",
        "submission": submission.id if submission else "",
        "notes": " ".join(total.notes),
    }
