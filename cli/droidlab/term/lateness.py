"""An assignment's deadline and late policy, applied to submissions."""

import math
from dataclasses import dataclass
from datetime import timedelta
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
        if not (self.deadline and submission.submitted_at):
            return timedelta()
        return self.deadline.lateness(submission.people, submission.submitted_at)

    def percent_lost(self, submission: GradedSubmission) -> float:
        """Every 24 hours that have begun count as a day."""
        days = math.ceil(self.lateness(submission) / timedelta(days=1))
        if self.days_allowed is not None and days > self.days_allowed:
            return 100
        return min(100, days * self.percent_per_day)

    def time_text(self, submission: GradedSubmission) -> str:
        at = submission.submitted_at
        return at.astimezone(self.zone).isoformat(" ", "seconds") if at else ""

    def lateness_text(self, submission: GradedSubmission) -> str:
        """Empty for work that is in time."""
        return in_words(self.lateness(submission))

    def warnings(self, cohort: Cohort) -> list[str]:
        if not self.deadline:
            return []
        if not any(submission.submitted_at for submission in cohort.submissions):
            return [f"{FILE} has a deadline, but only Gradescope's export has submission times."]
        people = (person for submission in cohort.submissions for person in submission.people)
        return [clean(warning) for warning in self.deadline.doubtful_extensions(people)]
