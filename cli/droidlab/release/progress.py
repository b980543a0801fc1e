"""Telling the instructor how far a release has come. Several may print at once, so no bars."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import ClassVar, TypeVar

T = TypeVar("T")
QUIET_SECONDS = 15
SILENT_SECONDS = 20
"""Longer than QUIET_SECONDS, so that a step which can count its work speaks first."""


@dataclass
class Progress:
    name: str
    # All in one process share a clock, since it works on one assignment at a time.
    _started: ClassVar[float] = time.monotonic()
    _spoke: ClassVar[float] = _started

    def __call__(self, text: str) -> None:
        Progress._spoke = time.monotonic()
        print(f"[{self.name} {_clock(self._spoke - self._started)}] {text}", flush=True)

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

    @contextmanager
    def never_silent(self) -> Iterator[None]:
        """Starts the clock, and speaks during steps that cannot report, such as one slow cell."""
        Progress._started = Progress._spoke = time.monotonic()
        finished = threading.Event()

        def speak_up() -> None:
            while not finished.wait(SILENT_SECONDS / 20):
                if time.monotonic() - self._spoke >= SILENT_SECONDS:
                    self("  Still working")

        threading.Thread(target=speak_up, daemon=True).start()
        try:
            yield
        finally:
            finished.set()


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes}:{seconds:02}"
