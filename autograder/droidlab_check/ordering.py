"""Sorting names as people expect."""

import re


def natural_order(name: str) -> tuple[str, str]:
    """A sort key that puts 2 before 10, in any letter case."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name
