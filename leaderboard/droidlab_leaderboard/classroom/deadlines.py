"""When work is due, for whom, and how late it was."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo, available_timezones

from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.people import Person, by_person


@dataclass(frozen=True)
class Deadline:
    """Each moment is the last second that counts, in seconds since the epoch."""

    due: float
    extensions: Mapping[str, float] = field(default_factory=dict)
    """By email, student id or name."""
    grace: timedelta = timedelta()
    """Work that is no later than this is in time."""

    @property
    def latest(self) -> float:
        """When the longest extension ends."""
        return max([self.due, *self.extensions.values()])

    def extended_to(self, moment: datetime | None) -> "Deadline":
        """For a submission that has an extension on Gradescope, where 23:59 includes its minute."""
        if moment and moment.minute == 59:
            moment = moment.replace(second=59)
        return replace(self, due=max(self.due, int(moment.timestamp()))) if moment else self

    def due_for(self, people: Iterable[Person]) -> float:
        """A group has the longest extension of its members. No extension shortens the time."""
        dates = (due for p in people for who, due in self.extensions.items() if p.is_called(who))
        return max([self.due, *dates])

    def lateness(self, people: Iterable[Person], submitted_at: datetime) -> timedelta:
        """In whole seconds; zero for work that is in time."""
        late = timedelta(seconds=int(submitted_at.timestamp()) - self.due_for(people))
        return late if late > self.grace else timedelta()

    def doubtful_extensions(self, everyone: Iterable[Person]) -> list[str]:
        """A warning for each extension that fits nobody, or more than one person."""
        people = [records for _, records in by_person((person, person) for person in everyone)]
        warnings = []
        for who in self.extensions:
            count = sum(any(record.is_called(who) for record in records) for records in people)
            if count != 1:
                warnings.append(
                    f"The extension for {who} fits {count} people. Name them as grades.csv does."
                )
        return warnings


def in_words(lateness: timedelta) -> str:
    """Such as "2 d 3 h 5 min", rounded up to a minute."""
    hours, minutes = divmod(math.ceil(lateness / timedelta(minutes=1)), 60)
    days, hours = divmod(hours, 24)
    parts = {"d": days, "h": hours, "min": minutes}
    return " ".join(f"{count} {unit}" for unit, count in parts.items() if count)


def zone_name(typed: str) -> str:
    for name in available_timezones():
        if name.casefold() == typed.strip().replace(" ", "_").casefold():
            return name
    raise UserError(f"{typed!r} is not a time zone. Use a name such as America/New_York.")


def parse_deadline(
    typed: str, time_zone: str | None, zone_advice: str = "add --time-zone America/New_York"
) -> float | None:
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
            raise UserError(f"The deadline needs a time zone: {zone_advice}.")
        moment = moment.replace(tzinfo=ZoneInfo(time_zone))
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise UserError(
                f"The clocks change at {typed} in {time_zone}, so that time is skipped or comes "
                "twice. Choose another, or add an offset such as -05:00."
            )
    return moment.astimezone(UTC).timestamp()
