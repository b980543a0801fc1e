"""What staff should look at in a class, and what a regrade changed."""

from collections import defaultdict

from droidlab.term.people import students_in
from droidlab.term.records import Change, Cohort, Entry, total_points
from droidlab.term.text import some_of

_MOST_NAMED = 5


def notes_by_entry(cohort: Cohort) -> dict[str, list[str]]:
    """Each entry's own notes, and those that come from comparing it with the others."""
    notes = {entry.id: list(entry.notes) for entry in cohort.entries}
    for student in students_in(cohort.entries):
        for entry in student.entries if len(student.entries) > 1 else []:
            others = some_of([other.id for other in student.entries if other is not entry])
            notes[entry.id].append(f"{student.person.name} is also in {others}.")
    same = defaultdict(list)
    for entry in cohort.entries:
        if entry.notebook_digest or (entry.files_digest and entry.score):
            same[entry.notebook_digest or entry.files_digest].append(entry)
    for group in same.values():
        for entry in group if len(group) > 1 else []:
            notes[entry.id].append(_identical(entry, group))
    for entry in cohort.entries if total_points(cohort.automatic) else []:
        if not (entry.score or entry.faults or notes[entry.id]):
            notes[entry.id].append("It has no automatic points at all.")
    return notes


def _identical(entry: Entry, group: list[Entry]) -> str:
    others = [other for other in group[: _MOST_NAMED + 1] if other is not entry][:_MOST_NAMED]
    more = len(group) - 1 - len(others)
    named = "; ".join(f"{other.names} ({other.id})" for other in others)
    what = "notebook" if entry.notebook_digest else "upload"
    return f"Its {what} is identical to that of {named}{f' and {more} more' if more else ''}."


def changes_between(before: Cohort, after: Cohort) -> list[Change]:
    """On Gradescope, handing in again gives the same people a submission with a new id."""
    gone = {entry.id: entry for entry in before.entries if entry.id not in after.by_id}
    replaced = {frozenset(entry.people): entry.id for entry in gone.values()}
    changes = []
    for entry in after.entries:
        old = before.by_id.get(entry.id) or gone.pop(
            replaced.get(frozenset(entry.people), ""), None
        )
        detail = _difference(old, entry) if old else "New submission."
        if detail:
            scores = {"before": _final(old), "after": _final(entry)}
            changes.append(Change(id=entry.id, names=entry.names, detail=detail, **scores))
    return changes + [
        Change(id=e.id, names=e.names, before=_final(e), after=None, detail="No longer exported.")
        for e in gone.values()
    ]


def _final(entry: Entry | None) -> float | None:
    return entry.score if entry and not entry.faults else None


def _difference(old: Entry, new: Entry) -> str:
    def shown(score: float | None) -> str:
        return "none" if score is None else f"{score:g}"

    parts = [f"Replaces {old.id}."] if old.id != new.id else []
    for name in new.outcomes | old.outcomes:
        was, now = old.outcome(name).score, new.outcome(name).score
        parts += [f"{name}: {shown(was)} to {shown(now)}."] if was != now else []
    return " ".join(parts)
