"""Telling the instructor how far a release has come. Several may print at once, so no bars."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")
QUIET_SECONDS = 15


@dataclass
class Progress:
    name: str
    started: float = field(default_factory=time.monotonic)
    _spoke: float = field(default_factory=time.monotonic)

    def __call__(self, text: str) -> None:
        self._spoke = time.monotonic()
        print(f"[{self.name} {_clock(self._spoke - self.started)}] {text}", flush=True)

    def count(self, what: str, done: int, total: int, since: float) -> None:
        """Says how long is left, if nothing has been said for a while."""
        now = time.monotonic()
        if 0 < done < total and now - self._spoke >= QUIET_SECONDS:
            left = (now - since) * (total - done) / done
            self(f"  {done} of {total} {what}; about {_clock(left)} left")

    def each(self, items: Sequence[T], what: str) -> Iterator[T]:
        since = time.monotonic()
        for done, item in enumerate(items):
            self.count(what, done, len(items), since)
            yield item


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes}:{seconds:02}"
