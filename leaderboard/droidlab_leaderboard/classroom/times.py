"""The times of submissions, as other systems write them."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from droidlab_check.errors import UserError

_DAY_AND_MONTH = re.compile(r"(?<![\d./-])(\d\d?)[./-](\d\d?)[./-]\d{2,4}\b")
_MAX_CHARACTERS = 100


def read_time(typed: str, zone: tzinfo | None) -> datetime:
    """A date and a time of day, in any language. If it names no time zone, it is in `zone`."""
    written, _, last_word = typed.strip().rpartition(" ")
    if last_word == "UTC" or ("/" in last_word and last_word in _zone_names()):
        return _parse(written).replace(tzinfo=UTC if last_word == "UTC" else ZoneInfo(last_word))
    moment = _parse(typed.strip())
    # Several places use abbreviations such as CST, so the course's own meaning comes first.
    if zone and (not moment.tzinfo or moment.replace(tzinfo=zone).tzname() == last_word):
        return moment.replace(tzinfo=zone)
    if not moment.tzinfo:
        raise UserError(f"{typed!r} has no time zone. Set time_zone in course.toml.")
    return moment


def _parse(text: str) -> datetime:
    numbers = _DAY_AND_MONTH.search(text)
    if numbers and int(numbers[1]) != int(numbers[2]) and max(map(int, numbers.groups())) <= 12:
        raise UserError(f"{text!r} could be either of two days. Write it as 2027-03-14 23:59.")
    if len(text) <= _MAX_CHARACTERS and re.search(r"\d:\d\d", text):
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            import dateparser  # Slow to import.

            if moment := dateparser.parse(text, settings={"STRICT_PARSING": True}):
                return datetime.fromisoformat(moment.isoformat())
    raise UserError(f"{text[:_MAX_CHARACTERS]!r} is not a date with a time of day.")


@cache
def _zone_names() -> set[str]:
    return available_timezones()
