"""Values of the standard library that cross as simpler parts: a Fraction as two integers, say."""

import collections
import datetime
import functools
import zoneinfo
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

Parts = tuple[Any, ...]
"""A word for the type, and then what a value of it is made from."""

_FACTORIES = {
    kind.__name__: kind
    for kind in (bool, int, float, str, list, tuple, set, dict, collections.Counter)
}
"""What a defaultdict may call in the judge. One with any other factory arrives with none."""


def parts_of(value: Any) -> Parts | None:
    match value:
        case Fraction():
            return "fraction", value.numerator, value.denominator
        case Decimal() if not value.is_snan():  # Comparing a signalling NaN raises an error.
            return "decimal", str(value)
        case range():
            return "range", value.start, value.stop, value.step
        case bytearray():
            return "bytearray", bytes(value)
        case collections.deque():
            return "deque", list(value), value.maxlen
        case collections.Counter():
            return "counter", dict(value)
        case collections.OrderedDict():
            return "ordered dict", dict(value)
        case collections.defaultdict():
            names = (name for name, kind in _FACTORIES.items() if kind is value.default_factory)
            return "default dict", dict(value), next(names, "")
        case datetime.datetime() if name := zone_name(value.tzinfo):
            return "zoned", value.astimezone(datetime.UTC), name
    return None


def made_from(parts: Parts) -> Any:
    """The value, from parts that nobody vouches for."""
    match parts:
        case "fraction", int(numerator), int(denominator):
            return Fraction(numerator, denominator)
        case "decimal", str(text) if not Decimal(text).is_snan():
            return Decimal(text)
        case "range", int(start), int(stop), int(step):
            return range(start, stop, step)
        case "bytearray", bytes(content):
            return bytearray(content)
        case "deque", list() | np.ndarray(ndim=1) as items, int() | None as limit:
            return collections.deque(items, limit)
        case "counter", dict(counts):
            return collections.Counter(counts)
        case "ordered dict", dict(items):
            return collections.OrderedDict(items)
        case "default dict", dict(items), str(factory):
            return collections.defaultdict(_FACTORIES.get(factory), items)
        case "zoned", datetime.datetime() as moment, str(name):
            return moment.astimezone(zoneinfo.ZoneInfo(known_zone(name)))
    raise ValueError("no such value")


def cost(parts: Parts) -> int:
    """How many items a value counts for, where a few bytes stand for a great deal of work."""
    match parts:
        case "fraction", int(numerator), int(denominator):
            # Reducing a fraction takes time in the square of its length.
            return (numerator.bit_length() + denominator.bit_length()) ** 2 // 1_000_000
        case "decimal", str(text):
            # So does comparing 1e999999 with a fraction, which writes out its digits.
            return (len(text) + abs(Decimal(text).adjusted())) ** 2 // 100_000
        case "range", int(start), int(stop), int(step):
            words = 1 + max(start.bit_length(), stop.bit_length()) // 64
            if words > 100:  # Even finding its length would be slow.
                return words**2
            return max(0, (stop - start) // step) * words // 16
    return 0


def zone_name(zone: Any) -> str:
    """Such as "Europe/Paris", from zoneinfo, pytz or dateutil. A fixed offset has none."""
    path = getattr(zone, "_filename", "")
    return getattr(zone, "key", "") or getattr(zone, "zone", "") or path.split("zoneinfo/")[-1]


def known_zone(name: str) -> str:
    """The name, or else "UTC". A zone is read from a file, which a reply must not choose."""
    return name if name in _zone_names() else "UTC"


@functools.cache
def _zone_names() -> set[str]:
    return zoneinfo.available_timezones() - {"localtime", "Factory"}
