"""A contest's deadline and limits."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from droidlab_check.errors import UserError
from droidlab_check.predictions import MAX_PREDICTIONS_BYTES
from droidlab_leaderboard.classroom.deadlines import Deadline, parse_deadline, zone_name


@dataclass(frozen=True)
class ContestRules:
    """Moments are seconds since the epoch."""

    deadline: float | None = None
    time_zone: str | None = None
    daily_limit: int = 5
    max_bytes: int = MAX_PREDICTIONS_BYTES

    def changed(
        self,
        deadline: str | None = None,
        time_zone: str | None = None,
        daily_limit: int | None = None,
        max_mb: float | None = None,
    ) -> "ContestRules":
        """These rules with what staff typed. None keeps the present value."""
        rules = self
        if time_zone is not None:
            rules = replace(rules, time_zone=zone_name(time_zone))
        if deadline is not None:
            rules = replace(rules, deadline=parse_deadline(deadline, rules.time_zone))
        if daily_limit is not None:
            if not 1 <= daily_limit <= 1_000_000:
                raise UserError("The daily limit must be from 1 to 1,000,000.")
            rules = replace(rules, daily_limit=daily_limit)
        if max_mb is not None:
            if not 0 < max_mb * 1e6 <= MAX_PREDICTIONS_BYTES:
                most = MAX_PREDICTIONS_BYTES / 1e6
                raise UserError(f"The size limit must be above 0 and at most {most:g} MB.")
            rules = replace(rules, max_bytes=round(max_mb * 1e6))
        return rules

    def filled_in(self, deadline: Deadline | None, time_zone: str | None) -> "ContestRules":
        """With the course's deadline and time zone, where these rules have none."""
        due = self.deadline or (deadline.due if deadline else None)
        return replace(self, deadline=due, time_zone=self.time_zone or time_zone)

    def with_extensions(self, course: Deadline | None) -> Deadline | None:
        """These rules' deadline, with the course's extensions and grace period."""
        due = self.deadline
        return None if due is None else replace(course or Deadline(due), due=due)

    def is_closed(self, now: float) -> bool:
        return self.deadline is not None and now >= self.deadline + 1

    def local(self, moment: float) -> datetime:
        return datetime.fromtimestamp(moment, ZoneInfo(self.time_zone or "UTC"))

    def day_around(self, moment: float) -> tuple[float, float]:
        """The local midnights before and after `moment`."""
        start = self.local(moment).replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
        return start.timestamp(), (start + timedelta(days=1)).timestamp()

    def in_words(self, moment: float) -> str:
        local = self.local(moment)
        return f"{local:%a} {local.day} {local:%b %Y, %H:%M %Z}"
