"""The entries in Gradescope's export, which holds only each student's active submission."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.attempts import Attempts
from droidlab_autograder.intake import open_submission
from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.predictions import predictions_digest
from droidlab_leaderboard.classroom.deadlines import Deadline, in_words
from droidlab_leaderboard.classroom.export import ExportedSubmission, open_export
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.entries import Entry, identities, predictions_in

_FETCH_IT = "Make that submission active in Gradescope and export again, or give it with --earlier."


@dataclass(frozen=True)
class ExportReader:
    key: AnswerKey
    aliases: Sequence[str]
    """The other names under which the grader accepts the ranked file."""
    daily_limit: int | None
    deadline: Deadline | None

    def entries(self, export: Path, earlier_exports: Sequence[Path] = ()) -> list[Entry]:
        """A late or held-back file gives way to the last one that counted, if that is at hand."""
        earlier = defaultdict(list)
        for path in earlier_exports:
            for exported, entry in self._read(path):
                if entry.predictions is not None and not self._why_void(exported, entry):
                    for person in entry.people:
                        for identity in identities(person) or [person.name.casefold()]:
                            earlier[identity].append(entry)
        return [
            self._counted(exported, entry, [e for n in _names(entry.people) for e in earlier[n]])
            for exported, entry in self._read(export)
        ]

    def _read(self, export: Path) -> list[tuple[ExportedSubmission, Entry]]:
        with open_export(export, only=[self.key.ranked_file, *self.aliases]) as submissions:
            return [(exported, self._entry(exported)) for exported in submissions]

    def _entry(self, exported: ExportedSubmission) -> Entry:
        name, when = self.key.ranked_file, exported.created_at
        notes = [exported.problem] if exported.problem else []
        if self.deadline and not when:
            notes.append("It has no time, so it was taken to be in time.")
        predictions = None
        if exported.path.exists():
            with open_submission(exported.path) as submission:
                notes += submission.problems
                files = submission.named(name, self.aliases)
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
        if when and self.deadline and (late := self.deadline.lateness(entry.people, when)):
            return f"Late by {in_words(late)}."
        if when and entry.predictions is not None and self._was_held_back(exported, entry):
            return f"The daily limit held this {self.key.ranked_file} back from the board."
        return ""

    def _was_held_back(self, exported: ExportedSubmission, entry: Entry) -> bool:
        assert entry.predictions is not None
        scored = [digest for _, digest in self._scored(exported)]
        if not self.daily_limit or predictions_digest(entry.predictions) in scored:
            return False
        attempts = Attempts(exported.created_at, exported.attempts)
        return not attempts.admit(self.key.ranked_file, entry.predictions, 0, self.daily_limit)

    def _scored(self, exported: ExportedSubmission) -> list[tuple[datetime, str]]:
        """When each ranked file was first scored, and its digest. Oldest first."""
        name = self.key.ranked_file
        return [
            (datetime.fromisoformat(attempt["time"]), attempt["files"][name]["digest"])
            for attempt in exported.attempts
            if name in attempt["files"]
        ]

    def _counted(self, exported: ExportedSubmission, entry: Entry, earlier: list[Entry]) -> Entry:
        why_void = self._why_void(exported, entry)
        if not why_void:
            return entry
        in_time = [
            (when, digest)
            for when, digest in self._scored(exported)
            if not (self.deadline and self.deadline.lateness(entry.people, when))
        ]
        notes = [*entry.notes, why_void]
        if in_time:
            shown_at, shown = in_time[-1]
            if same := [e for e in (entry, *earlier) if _digest(e.predictions) == shown]:
                earlier = [replace(same[0], submitted_at=shown_at), *earlier]
        last = max(earlier, key=_time_of, default=None)
        if last:
            notes.append(f"Ranked on predictions from before {entry.id}.")
            entry = replace(last, people=entry.people)
        else:
            notes.append("Not ranked.")
            entry = replace(entry, predictions=None)
        if in_time and not (last and _time_of(last) >= shown_at):
            notes.append(f"The one that counts is of {shown_at:%d %b %H:%M %Z}. {_FETCH_IT}")
        return replace(entry, notes=tuple(notes))


def _names(people: list[Person]) -> list[str]:
    """How an earlier export, or a folder named after one of them, may know these people."""
    return [name for p in people for name in (*identities(p), p.email.casefold(), p.sid.casefold())]


def _digest(predictions: Array | None) -> str:
    return "" if predictions is None else predictions_digest(predictions)


def _time_of(entry: Entry) -> datetime:
    return entry.submitted_at or datetime.min.replace(tzinfo=UTC)
