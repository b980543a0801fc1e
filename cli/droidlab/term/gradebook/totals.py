"""Each student's total, or why there is none yet."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from droidlab.term.attention import notes_by_entry
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import Key, Marks
from droidlab.term.people import Student, students_in
from droidlab.term.records import Cohort, Entry, total_points
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.people import Person
from droidlab_leaderboard.classroom.spreadsheet import plain_number, write_csv

_COLUMNS = (
    *("name", "sid", "email", "total", "max_points", "automatic", "staff", "bonus"),
    *("late_penalty", "lateness", "submitted_at", "status", "submission", "notes"),
)


@dataclass
class Total:
    person: Person
    entry: Entry | None
    """None for a student who is in several submissions."""
    automatic: float | None = None
    staff: float | None = None
    bonus: float = 0
    percent_lost: float = 0
    unmarked: list[str] = field(default_factory=list)
    """The staff questions without a mark that counts."""
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def reasons(self) -> list[str]:
        """Why there is no total."""
        return self.doubts + ([f"unmarked: {', '.join(self.unmarked)}"] if self.unmarked else [])

    @property
    def late_penalty(self) -> float | None:
        if self.automatic is None or self.staff is None:
            return None
        return round((self.automatic + self.staff) * self.percent_lost / 100, 2)

    @property
    def total(self) -> float | None:
        if self.reasons or self.automatic is None or self.staff is None:
            return None
        return round(self.automatic + self.staff - (self.late_penalty or 0) + self.bonus, 2)


def add_up(
    cohort: Cohort,
    marks: Marks,
    uncounted: dict[Key, str],
    policy: LatePolicy,
    chosen: Sequence[str],
) -> list[Total]:
    """`chosen` are the submissions that count for students who are in several."""
    for unknown in sorted(set(chosen) - cohort.by_id.keys()):
        raise UserError(f"--use {unknown}: grades.csv lists no such submission.")
    notes = notes_by_entry(cohort)
    needs_time = policy.costs_points and any(entry.submitted_at for entry in cohort.entries)
    totals = []
    for student in students_in(cohort.entries):
        totals.append(total := _with_entry(student, chosen))
        if entry := total.entry:
            _add_marks(total, entry, cohort, marks, uncounted)
            total.percent_lost, total.notes = policy.percent_lost(entry), list(notes[entry.id])
            if needs_time and not entry.submitted_at:
                total.doubts.append("the export has no time for it, so its lateness is unknown")
    return totals


def _with_entry(student: Student, chosen: Sequence[str]) -> Total:
    entries = [entry for entry in student.entries if entry.id in chosen] or student.entries
    if len(entries) == 1:
        return Total(student.person, entries[0])
    ids = ", ".join(entry.id for entry in entries)
    doubt = f"in {len(entries)} submissions ({ids}): choose one with --use"
    return Total(student.person, None, doubts=[doubt])


def _add_marks(
    total: Total, entry: Entry, cohort: Cohort, marks: Marks, uncounted: dict[Key, str]
) -> None:
    total.automatic = marks.automatic_total(entry, cohort.automatic)
    total.staff = marks.staff_total(entry, cohort.for_staff)
    if total.automatic is None and entry.faults:
        total.doubts.append(f"grader fault: {'; '.join(entry.faults)}")
    for question in cohort.questions:
        if marks.is_outdated(entry, question):
            total.doubts.append(f"{question.name} has changed since it was marked")
        elif file := uncounted.get((entry.id, question.name)):
            total.doubts.append(f"its mark for {question.name} is in {file}, not in marks.csv")
        elif marks.is_due(entry, question) and question.by_staff:
            total.unmarked.append(question.name)
        elif marks.is_due(entry, question) and not entry.faults:
            total.doubts.append(f"the grader gave {question.name} no score")


def write_totals(path: Path, totals: list[Total], cohort: Cohort, policy: LatePolicy) -> None:
    def row(t: Total) -> list[object]:
        most, entry = total_points(cohort.questions), t.entry
        return [
            *(t.person.name, t.person.sid, t.person.email),
            *map(plain_number, (t.total, most, t.automatic, t.staff, t.bonus, t.late_penalty)),
            *((policy.lateness_text(entry), policy.time_text(entry)) if entry else ("", "")),
            *("; ".join(t.reasons) or "final", entry.id if entry else "", " ".join(t.notes)),
        ]

    write_csv(path, _COLUMNS, map(row, totals))
