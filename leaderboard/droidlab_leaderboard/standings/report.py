"""Writing the final standings: a spreadsheet for staff, and a page for everyone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Literal

from droidlab_autograder.answer_key import AnswerKey
from droidlab_check import atomic
from droidlab_leaderboard.classroom.people import Person, by_person
from droidlab_leaderboard.classroom.spreadsheet import write_csv
from droidlab_leaderboard.classroom.text import some_of
from droidlab_leaderboard.entries import Entry
from droidlab_leaderboard.pages import Pages
from droidlab_leaderboard.privacy import Identifiers, Names
from droidlab_leaderboard.standings.table import Standing

COLUMNS = (
    *("rank", "name", "sid", "email", "score", "bonus", "score_low", "score_high"),
    *("clearly_ahead_of_next", "public_rank", "public_score", "shown_as", "entry"),
    *("submitted_at", "identical_to", "notes", "lms_account"),
)

Show = Literal["pseudonyms", "names", "nothing"]
"""What the page calls entrants. Whoever is left without a name is "Entrant N"."""


def write_report(
    out: Path,
    key: AnswerKey,
    entries: Sequence[Entry],
    standings: Sequence[Standing],
    show: Show,
) -> list[str]:
    """Write standings.csv and standings.html. Returns what staff should look into."""
    everyone = [person for entry in entries for person in entry.people]
    identifiers, names = Identifiers(everyone), Names(everyone)

    def public_name(entry: Entry) -> str:
        if show == "names":
            return _real_names(entry, identifiers)
        is_telling = identifiers.appear_in(entry.pseudonym) or names.appear_in(entry.pseudonym)
        return "" if show == "nothing" or is_telling else entry.pseudonym

    shown = {s.entry: public_name(s.entry) or f"Entrant {n}" for n, s in enumerate(standings, 1)}
    unranked = [entry for entry in entries if entry.predictions is None]
    rows = list(_rows(standings, unranked, shown))
    out.mkdir(parents=True, exist_ok=True)
    cells = ([row.get(column, "") for column in COLUMNS] for row in rows)
    write_csv(out / "standings.csv", COLUMNS, cells)
    pages = Pages(__package__, title=key.manifest.title, is_sample=key.manifest.sample)
    private_count = int((~key.is_public).sum())
    page = pages.render(
        "standings.html", standings=standings, shown=shown, private_count=private_count
    )
    atomic.write(out / "standings.html", page.encode(errors="replace"))
    return [
        *(
            f"Identical predictions: {_list_some(s.identical)}."
            for s in standings
            if len(s.identical) > 1 and s.entry is s.identical[0]
        ),
        *(f"{row['name']} ({row['entry']}): {row['notes']}" for row in rows if row["notes"]),
    ]


def _real_names(entry: Entry, identifiers: Identifiers) -> str:
    """Empty if they cannot be shown."""
    names = [
        person.name
        for person in entry.people
        if person.name
        and not identifiers.appear_in(person.name)
        # With no id on record to compare it with, a folder called ab123 may well be one.
        and (person.sid or not re.search(r"\d{2}", person.name))
    ]
    return "; ".join(names) if len(names) == len(entry.people) else ""


def _rows(
    standings: Sequence[Standing], unranked: list[Entry], shown: dict[Entry, str]
) -> Iterator[dict[str, object]]:
    """One per person and entry. Someone in two entries gets the bonus of the better one only."""
    figures = {s.entry: _figures(s) | {"shown_as": shown[s.entry]} for s in standings}
    best_first = [(person, entry) for entry in [*figures, *unranked] for person in entry.people]
    best_of: dict[Person, Entry] = {}
    for _, records in by_person((record[0], record) for record in best_first):
        best_of |= {person: records[0][1] for person, _ in records}
    for person, entry in best_first:
        row = {"bonus": 0, **figures.get(entry, {}), **_about(entry, person)}
        if best_of[person] is not entry:
            note = f"Also in {best_of[person].id}, whose row holds any bonus."
            row |= {"bonus": 0, "notes": " ".join([*entry.notes, note])}
        yield row


def _about(entry: Entry, person: Person) -> dict[str, object]:
    when = entry.submitted_at.isoformat(" ", "seconds") if entry.submitted_at else ""
    return asdict(person) | {
        "lms_account": person.account,
        "entry": entry.id,
        "submitted_at": when,
        "notes": " ".join(entry.notes),
    }


def _figures(standing: Standing) -> dict[str, object]:
    twins = [entry for entry in standing.identical if entry is not standing.entry]
    return {
        "rank": standing.rank,
        "score": round(standing.score, 6),
        "bonus": f"{standing.bonus:g}",
        "score_low": round(standing.low, 6),
        "score_high": round(standing.high, 6),
        "clearly_ahead_of_next": {True: "yes", False: "no", None: ""}[standing.ahead_of_next],
        "public_rank": standing.public_rank,
        "public_score": round(standing.public_score, 6),
        "identical_to": _list_some(twins),
    }


def _list_some(entries: list[Entry]) -> str:
    return some_of([f"{entry.people[0].name} ({entry.id})" for entry in entries], separator="; ")
