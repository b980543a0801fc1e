"""A contest's deadline and limits."""

from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo, available_timezones

from droidlab_check.errors import UserError
from droidlab_check.predictions import MAX_PREDICTIONS_BYTES


@dataclass(frozen=True)
class Rules:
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
    ) -> "Rules":
        """These rules with what staff typed. None keeps the present value."""
        rules = self
        if time_zone is not None:
            rules = replace(rules, time_zone=_zone_name(time_zone))
        if deadline is not None:
            rules = replace(rules, deadline=_parse_deadline(deadline, rules.time_zone))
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


def _zone_name(typed: str) -> str:
    for name in available_timezones():
        if name.casefold() == typed.strip().replace(" ", "_").casefold():
            return name
    raise UserError(f"{typed!r} is not a time zone. Use a name such as America/New_York.")


def _parse_deadline(typed: str, time_zone: str | None) -> float | None:
    """The last second at which an upload counts. 23:59 includes all of that minute."""
    typed = typed.strip()
    if typed.lower() == "none":
        return None
    try:
        moment = datetime.fromisoformat(typed)
    except ValueError:
        raise UserError(
            f"{typed!r} is not a deadline. Write it as '2027-03-14 23:59', on a 24-hour clock."
        ) from None
    if len(typed) <= len(date.min.isoformat()):
        moment = datetime.combine(moment, time(23, 59))
    if (moment.minute, moment.second) == (59, 0):
        moment = moment.replace(second=59)
    if moment.tzinfo is None:
        if time_zone is None:
            raise UserError("The deadline needs a time zone: add --time-zone America/New_York.")
        moment = moment.replace(tzinfo=ZoneInfo(time_zone))
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise UserError(
                f"The clocks change at {typed} in {time_zone}, so that time is skipped or comes "
                "twice. Choose another, or add an offset such as -05:00."
            )
    return moment.astimezone(UTC).timestamp()
