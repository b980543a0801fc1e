"""Each entrant's active submission, from a Gradescope export or the server's database."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.export import ExportedSubmission, Person, open_export
from droidlab_autograder.intake import SubmittedFile, open_submission
from droidlab_check.errors import UserError
from droidlab_check.predictions import MAX_PREDICTIONS_BYTES, read_predictions
from droidlab_leaderboard.server.contest import unpack
from droidlab_leaderboard.server.database import Database, is_database
from droidlab_leaderboard.server.students import all_students


@dataclass(frozen=True, eq=False)
class Entry:
    """One student's or one group's."""

    id: str
    people: list[Person]
    predictions: np.ndarray | None
    """None when there is nothing to rank; `notes` then says why."""
    pseudonym: str = ""
    submitted_at: datetime | None = None
    notes: tuple[str, ...] = ()

    def is_called(self, who: str) -> bool:
        """Whether `who` is this entry's id or pseudonym, or a member's name, id or email."""
        names = {self.id, self.pseudonym, *(text for p in self.people for text in astuple(p))}
        return who.strip().casefold() in {name.casefold() for name in names if name}


def read_entries(source: Path, key: AnswerKey, aliases: Sequence[str] = ()) -> list[Entry]:
    """`aliases` are the other names under which the grader accepts the ranked file."""
    if is_database(source):
        with closing(Database(source, key)) as database:
            return _from_database(database)
    with open_export(source, only=[key.ranked_file, *aliases]) as submissions:
        return [_from_submission(submission, key, aliases) for submission in submissions]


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


def _from_submission(exported: ExportedSubmission, key: AnswerKey, aliases: Sequence[str]) -> Entry:
    notes = [exported.problem] if exported.problem else []
    predictions = None
    if exported.path.exists():
        with open_submission(exported.path) as submission:
            notes += submission.problems
            files = submission.named(key.ranked_file, aliases)
            if len(files) > 1:
                notes.append(f"Of {len(files)} files like {key.ranked_file}, used {files[0].path}.")
            try:
                predictions = predictions_in(files, key).astype("u2")
            except UserError as error:
                notes.append(f"{files[0].path}: {error}" if files else str(error))
    return Entry(exported.id, exported.people, predictions, "", exported.created_at, tuple(notes))


def predictions_in(files: list[SubmittedFile], key: AnswerKey) -> np.ndarray:
    """Of the likeliest file, which is the one that the grader scores."""
    if not files:
        raise UserError(f"No {key.ranked_file} was submitted.")
    return read_predictions(files[0].read(MAX_PREDICTIONS_BYTES), len(key.labels), key.classes)


def _from_database(database: Database) -> list[Entry]:
    rules = database.rules()
    members = defaultdict(list)
    with database.reading() as sql:
        for student in all_students(sql):
            if not student.is_removed:
                members[student.entrant].append(student.person)
        rows = sql.execute(
            "SELECT active_entrants.id, pseudonym, at, predictions FROM active_entrants"
            " LEFT JOIN uploads ON uploads.id = counted ORDER BY active_entrants.id"
        ).fetchall()
    return [
        Entry(f"entrant_{number}", members[number], unpack(stored), pseudonym, rules.local(at))
        if stored
        else Entry(f"entrant_{number}", members[number], None, pseudonym, None, ("No upload.",))
        for number, pseudonym, at, stored in rows
    ]
