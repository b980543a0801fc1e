"""The entries in Gradescope's export, which holds only each student's active submission."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.daily_limit import DailyLimit
from droidlab_autograder.intake import open_submission
from droidlab_check.errors import UserError
from droidlab_check.predictions import predictions_digest
from droidlab_leaderboard.classroom.deadlines import Deadline, in_words
from droidlab_leaderboard.classroom.export import open_export
from droidlab_leaderboard.classroom.export_folders import ExportedSubmission
from droidlab_leaderboard.classroom.export_systems import Reading
from droidlab_leaderboard.entries import Entry, predictions_in

_FETCH_IT = "Make that submission active in Gradescope and export again, or give it with --earlier."


@dataclass(frozen=True)
class ExportReader:
    key: AnswerKey
    deadline: Deadline | None
    reading: Reading

    def entries(self, export: Path, earlier_exports: Sequence[Path] = ()) -> list[Entry]:
        """A late or held-back file gives way to the last one that counted, if that is at hand."""
        earlier = [
            entry
            for path in earlier_exports
            for exported, entry in self._read(path, replace(self.reading, class_list=None))
            if entry.predictions is not None and not self._why_void(exported, entry)
        ]
        latest = self._read(export, self.reading)
        return [self._counted(exported, entry, earlier) for exported, entry in latest]

    def _read(self, export: Path, reading: Reading) -> list[tuple[ExportedSubmission, Entry]]:
        names = [self.key.ranked_file, *self.key.aliases]
        with open_export(export, only=names, reading=reading) as submissions:
            return [(exported, self._entry(exported)) for exported in submissions]

    def _entry(self, exported: ExportedSubmission) -> Entry:
        name, when = self.key.ranked_file, exported.created_at
        notes = [exported.problem] if exported.problem else []
        if self.deadline and not when and exported.timing in ("", "unknown"):
            notes.append("It has no time, so it was taken to be in time.")
        predictions = None
        if exported.path.exists():
            with open_submission(exported.path) as submission:
                notes += submission.problems
                files = submission.named(name, self.key.aliases)
                if len(files) > 1:
                    notes.append(f"Of {len(files)} files like {name}, used {files[0].path}.")
                try:
                    predictions = predictions_in(files, self.key).astype("u2")
                except UserError as error:
                    notes.append(f"{files[0].path}: {error}" if files else str(error))
        return Entry(exported.id, exported.people, predictions, "", when, tuple(notes))

    def _why_void(self, exported: ExportedSubmission, entry: Entry) -> str:
        """Empty for a submission that counts."""
        when = exported.created_at
        if when and (late := self._lateness(exported, when)):
            return f"Late by {in_words(late)}."
        if self.deadline and not when and exported.timing == "late":
            return "Canvas marks it late."
        if when and entry.predictions is not None and self._was_held_back(exported, entry):
            return f"The daily limit held this {self.key.ranked_file} back from the board."
        return ""

    def _lateness(self, exported: ExportedSubmission, when: datetime) -> timedelta:
        if not self.deadline:
            return timedelta()
        return self.deadline.extended_to(exported.extension).lateness(exported.people, when)

    def _was_held_back(self, exported: ExportedSubmission, entry: Entry) -> bool:
        assert entry.predictions is not None
        limit = self.key.manifest.daily_attempts
        scored = [digest for _, digest in self._scored(exported)]
        if not limit or predictions_digest(entry.predictions) in scored:
            return False
        attempts = DailyLimit(exported.created_at, exported.attempts)
        return not attempts.admit(self.key.ranked_file, entry.predictions, 0, limit)

    def _scored(self, exported: ExportedSubmission) -> list[tuple[datetime, str]]:
        """When each ranked file was first scored, and its digest. Oldest first."""
        name = self.key.ranked_file
        return [
            (datetime.fromisoformat(attempt["time"]), attempt["files"][name]["digest"])
            for attempt in exported.attempts
            if name in attempt["files"]
        ]

    def _counted(self, exported: ExportedSubmission, entry: Entry, earlier: list[Entry]) -> Entry:
        """The entry itself if it counts, or else its people's last one that did."""
        why_void = self._why_void(exported, entry)
        if not why_void:
            return entry
        candidates = [other for other in earlier if _share_a_member(entry, other)]
        shown_at, shown_digest = self._last_scored_in_time(exported)
        # The late file, or an undated one, may hold the very predictions that were scored in time.
        same = [other for other in (entry, *candidates) if _digest(other) == shown_digest]
        if shown_at and same:
            candidates.insert(0, replace(same[0], submitted_at=shown_at))
        if last := max(candidates, key=_time_of, default=None):
            counted = replace(last, people=entry.people)
            notes = [why_void, f"Ranked on predictions from before {entry.id}."]
        else:
            counted = replace(entry, predictions=None)
            notes = [why_void, "Not ranked."]
        if shown_at and not (last and _time_of(last) >= shown_at):
            notes.append(f"The one that counts is of {shown_at:%d %b %H:%M %Z}. {_FETCH_IT}")
        return replace(counted, notes=(*entry.notes, *notes))

    def _last_scored_in_time(self, exported: ExportedSubmission) -> tuple[datetime | None, str]:
        """When the grader last scored a ranked file before the deadline, and that file's digest."""
        for when, digest in reversed(self._scored(exported)):
            if not self._lateness(exported, when):
                return when, digest
        return None, ""


def _share_a_member(entry: Entry, earlier: Entry) -> bool:
    """An earlier submission may be a folder that is named after a student's email or id."""
    return any(
        person.is_same_as(other) or (not other.ids and person.has_id(other.name))
        for person in entry.people
        for other in earlier.people
    )


def _digest(entry: Entry) -> str:
    return "" if entry.predictions is None else predictions_digest(entry.predictions)


def _time_of(entry: Entry) -> datetime:
    return entry.submitted_at or datetime.min.replace(tzinfo=UTC)
