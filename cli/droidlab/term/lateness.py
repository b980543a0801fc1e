"""An assignment's deadline and late policy, applied to submissions."""

import math
from dataclasses import dataclass
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

from droidlab.course import FILE, Course
from droidlab.term.records import Cohort, GradedSubmission
from droidlab_leaderboard.classroom.deadlines import Deadline, in_words
from droidlab_leaderboard.classroom.text import clean


@dataclass(frozen=True)
class LatePolicy:
    deadline: Deadline | None
    zone: ZoneInfo
    percent_per_day: float
    days_allowed: int | None

    @classmethod
    def of(cls, course: Course, assignment: str) -> "LatePolicy":
        return cls(
            course.deadline_of(assignment),
            ZoneInfo(course.zone_of(assignment) or "UTC"),
            course.setting(assignment, "late_percent_per_day") or 0,
            course.setting(assignment, "late_days_allowed"),
        )

    @property
    def costs_points(self) -> bool:
        return bool(self.deadline and (self.percent_per_day or self.days_allowed is not None))

    def lateness(self, submission: GradedSubmission) -> timedelta:
        """By the course's own clock, on which a day may have 23 or 25 hours."""
        if not (self.deadline and (at := submission.submitted_at)):
            return timedelta()
        late = self.deadline.extended_to(submission.extension).lateness(submission.people, at)
        now, due = (moment.astimezone(self.zone) for moment in (at, at.astimezone(UTC) - late))
        clock_change = (now.utcoffset() or timedelta()) - (due.utcoffset() or timedelta())
        return late + clock_change if late + clock_change > timedelta() else late

    def percent_lost(self, submission: GradedSubmission) -> float:
        """Every day that has begun counts."""
        days = math.ceil(self.lateness(submission) / timedelta(days=1))
        if self.days_allowed is not None and days > self.days_allowed:
            return 100
        return min(100, days * self.percent_per_day)

    def time_text(self, submission: GradedSubmission) -> str:
        at = submission.submitted_at
        return at.astimezone(self.zone).isoformat(" ", "seconds") if at else ""

    def lateness_text(self, submission: GradedSubmission) -> str:
        """Empty for work that is in time."""
        if not submission.submitted_at and submission.timing == "late":
            return "late"
        return in_words(self.lateness(submission))

    def warnings(self, cohort: Cohort) -> list[str]:
        if not self.deadline:
            return []
        if not any(each.submitted_at or each.timing for each in cohort.submissions):
            return [f"{FILE} has a deadline, but the submissions have no times. Nothing is late."]
        people = (person for submission in cohort.submissions for person in submission.people)
        return [clean(warning) for warning in self.deadline.doubtful_extensions(people)]
