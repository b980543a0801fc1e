"""A cap on how much work each student can ask for in a minute."""

from collections import defaultdict

from droidlab_leaderboard.contest import Refusal

CHANGES_PER_MINUTE = 60
REJECTED_FILE_COST = 6
"""In changes. A file built to be slow can take a second to reject."""


class Throttle:
    def __init__(self) -> None:
        self._paid_until: dict[int, float] = defaultdict(float)

    def admit(self, student: int, now: float) -> None:
        if self._paid_until[student] - now >= 60:
            raise Refusal(429, "Too many attempts in a row. Wait a minute and try again.")
        self.charge(student, now, 1)

    def charge(self, student: int, now: float, changes: int) -> None:
        start = max(self._paid_until[student], now)
        self._paid_until[student] = start + changes * 60 / CHANGES_PER_MINUTE
