"""What `lab.pack` decides and says: whether a new zip replaces the old, and what to do next."""

import json
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from droidlab_check.errors import UserError
from droidlab_kit.lab import packing
from droidlab_kit.lab.cards import Card
from droidlab_kit.lab.outcomes import Outcome, Status
from droidlab_kit.lab.session import Session

SUBMISSION = "submission.zip"
MAX_UPLOAD_BYTES = 95_000_000

Progress = dict[str, list[float]]
"""By answer: the share of its points that it earns, and 1 if it is attempted."""


def record_progress(path: Path, outcomes: Sequence[Outcome]) -> None:
    """Keep it in the zip's comment, so that the next `lab.pack` need not grade this zip again."""
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = json.dumps(_progress(outcomes)).encode()


def reason_to_keep(path: Path, outcomes: Sequence[Outcome], session: Session) -> str:
    """Why this zip should not give way to one with these outcomes. It is empty if it may."""
    if not outcomes:
        return "the new zip could not be graded here"
    before: Progress = {}
    with suppress(OSError, zipfile.BadZipFile, UserError), zipfile.ZipFile(path) as old:
        try:
            before = json.loads(old.comment)
        except ValueError:
            before = _progress(packing.preview(path, session).outcomes)
    judged = _progress([one for one in outcomes if one.status is not Status.UNKNOWN])
    worse = [name for name, now in judged.items() if now < before.get(name, now)]
    return f"the new zip does worse on {', '.join(worse)}" if worse else ""


def _progress(outcomes: Sequence[Outcome]) -> Progress:
    return {one.name: [one.share, int(one.status is not Status.TO_DO)] for one in outcomes}


@dataclass
class Packed:
    """How one `lab.pack` came out."""

    size: int
    stale: Sequence[str]
    """The answers whose code, as it was last run, is not in the packed notebook."""
    notes: list[str]
    outcomes: Sequence[Outcome] = ()
    """It is empty if the zip could not be graded."""
    refusal: str = ""
    """Why the earlier zip was kept, if it was."""

    @property
    def can_be_uploaded(self) -> bool:
        return not self.refusal and self.size <= MAX_UPLOAD_BYTES

    def card(self) -> Card:
        if self.stale or self._named(Status.WRONG) or not self.can_be_uploaded:
            status = Status.WRONG
        else:
            status = Status.TO_DO if self._named(Status.TO_DO) else Status.RIGHT
        order = [Status.WRONG, Status.TO_DO, Status.UNKNOWN, Status.RIGHT]
        outcomes = sorted(self.outcomes, key=lambda outcome: order.index(outcome.status))
        return Card(status, outcomes, list(self._next_steps()), self.notes)

    def _next_steps(self) -> Iterator[str]:
        if self.stale:
            yield (
                "Save the notebook, and run this cell again: what you last ran differs from the "
                f"notebook in {', '.join(self.stale)}. If it is saved, restart and choose Run all."
            )
        if self.refusal:
            yield (
                f"NOT PACKED: {self.refusal}, so your earlier {SUBMISSION} is kept. To replace it "
                "all the same, run `lab.pack(replace=True)`."
            )
        elif self.size > MAX_UPLOAD_BYTES:
            yield (
                f"{self.size / 1e6:.0f} MB is too much for Gradescope. Save arrays as float32, "
                "keep models small, and choose Run all."
            )
        elif self.stale:
            return
        elif left := self._named(Status.WRONG) + self._named(Status.TO_DO):
            yield (
                f"Next, work on {left[0]} ({len(left)} left to do). Upload {SUBMISSION} to "
                "Gradescope whenever you want the marks so far."
            )
        elif self.outcomes:
            yield f"Nothing is left to do. Upload {SUBMISSION} to Gradescope."
        else:
            yield f"Upload {SUBMISSION} to Gradescope, which will tell you what is left to do."

    def _named(self, status: Status) -> list[str]:
        return [outcome.name for outcome in self.outcomes if outcome.status is status]
