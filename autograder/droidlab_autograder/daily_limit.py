"""The daily limit on scoring prediction files, which keeps the labels from being probed.

Gradescope shows a run only the latest earlier result. So each result carries the whole record of
attempts in its `extra_data`, and a run reads those from before its own submission's time.
If that run has left no result, as when it is still going, each earlier submission counts as one.
"""

import base64
import zlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from droidlab_autograder.results_format import ScoredFile, ScoredUpload
from droidlab_check.array_type import Array
from droidlab_check.predictions import predictions_digest

DAY = timedelta(hours=24)


@dataclass
class DailyLimit:
    now: datetime | None = None
    """When the submission was made. Unknown outside Gradescope, where there is no limit."""
    earlier: list[ScoredUpload] = field(default_factory=list)
    """The uploads that were scored before this one, oldest first."""
    scored: dict[str, ScoredFile] = field(default_factory=dict)
    """The files that this submission has had scored, by name."""

    @classmethod
    def from_metadata(cls, metadata: dict[str, Any]) -> "DailyLimit":
        """Read the record from the content of submission_metadata.json."""
        if not metadata.get("created_at"):
            return cls()
        now = _time(metadata["created_at"])
        previous = metadata.get("previous_submissions") or []
        previous = sorted(previous, key=lambda submission: _time(submission["submission_time"]))
        # Unless a result holds the record, each earlier submission counts as one attempt.
        times = (s["submission_time"] for s in previous if not s.get("autograder_error"))
        record: list[ScoredUpload] = [{"time": time, "files": {}} for time in times]
        for submission in previous:
            extra = (submission.get("results") or {}).get("extra_data") or {}
            if "attempts" in extra:
                record = list(extra["attempts"])
        return cls(now, [attempt for attempt in record if _time(attempt["time"]) < now])

    def admit(self, name: str, predictions: Array, score: float, limit: int) -> bool:
        """Whether the file may be scored. Predictions that were scored before are always free."""
        digest = predictions_digest(predictions)
        if self.now and digest not in [file["digest"] for file in self._files(name)]:
            if len(self._today()) >= limit:
                return False
            self.scored[name] = {"digest": digest, "score": score}
        return True

    def remember(self, name: str, predictions: Array) -> None:
        """Keep a scored file's predictions in the record, for `last_predictions`."""
        if name in self.scored:
            packed = zlib.compress(predictions.astype("<i4").tobytes())
            self.scored[name]["predictions"] = base64.b64encode(packed).decode()

    def last_score(self, name: str) -> float | None:
        return next((file["score"] for file in reversed(self._files(name))), None)

    def last_predictions(self, name: str) -> Array:
        """Those of the last scored file with this name. Empty if they were not remembered."""
        packed = self._files(name)[-1].get("predictions")
        return np.frombuffer(zlib.decompress(base64.b64decode(packed)) if packed else b"", "<i4")

    def reopens(self, limit: int) -> str:
        """When the next file can be scored, in words."""
        moment = self._today()[-limit] + DAY + timedelta(minutes=1)
        return moment.strftime("%H:%M on %d %B (%Z)")

    @property
    def used_today(self) -> int:
        return len(self._today()) + bool(self.scored)

    @property
    def record(self) -> list[ScoredUpload]:
        if not (self.now and self.scored):
            return self.earlier
        return [*self.earlier, {"time": self.now.isoformat(), "files": self.scored}]

    def _today(self) -> list[datetime]:
        times = (_time(attempt["time"]) for attempt in self.earlier)
        return [time for time in times if self.now and self.now - time < DAY]

    def _files(self, name: str) -> list[ScoredFile]:
        return [attempt["files"][name] for attempt in self.earlier if name in attempt["files"]]


def _time(text: str) -> datetime:
    """Times are cut to the second, since Gradescope sometimes leaves out the fraction."""
    return datetime.fromisoformat(text).replace(microsecond=0)
