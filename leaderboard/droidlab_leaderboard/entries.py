"""What one student or group entered, wherever it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.intake import SubmittedFile
from droidlab_check.array_type import Array
from droidlab_check.errors import UserError
from droidlab_check.predictions import MAX_PREDICTIONS_BYTES, read_predictions
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.text import folded


@dataclass(frozen=True, eq=False)
class Entry:
    id: str
    people: list[Person]
    predictions: Array | None
    """None when there is nothing to rank; `notes` then says why."""
    pseudonym: str = ""
    submitted_at: datetime | None = None
    notes: tuple[str, ...] = ()

    def is_called(self, who: str) -> bool:
        """Whether `who` is this entry's id or pseudonym, or a member's name, id or email."""
        own = {folded(name) for name in (self.id, self.pseudonym) if name}
        return folded(who) in own or any(p.is_called(who) for p in self.people)


def find_entry(entries: Sequence[Entry], who: str) -> Entry:
    found = [entry for entry in entries if entry.is_called(who)]
    if len(found) != 1:
        ids = "".join(f" {entry.id}" for entry in found[:10])
        raise UserError(f"{len(found)} entries match {who!r}. Give an email or entry's id.{ids}")
    return found[0]


def excluding(entries: list[Entry], names: Sequence[str]) -> list[Entry]:
    excluded = {find_entry(entries, who) for who in names}
    return [
        replace(entry, predictions=None, notes=("Excluded by staff.",))
        if entry in excluded
        else entry
        for entry in entries
    ]


def predictions_in(files: list[SubmittedFile], key: AnswerKey) -> Array:
    """The predictions in the first and likeliest file, which is the one that the grader scores."""
    if not files:
        raise UserError(f"No {key.ranked_file} was submitted.")
    return read_predictions(
        files[0].read(MAX_PREDICTIONS_BYTES), len(key.labels), key.manifest.classes
    )
