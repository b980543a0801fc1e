"""`droidlab gradebook`: writing the totals, and saying who was left out."""

from collections.abc import Sequence
from pathlib import Path

from droidlab.term.folder import Folder
from droidlab.term.gradebook.feedback_zip import write_feedback_zip
from droidlab.term.gradebook.lms import Destination, fill_in
from droidlab.term.gradebook.totals import write_totals
from droidlab.term.inputs import Inputs
from droidlab.term.ledger import Ledger
from droidlab.term.marks_file import MarkStore
from droidlab.term.pages import ClassPages
from droidlab.term.records import Cohort, total_points
from droidlab_check import atomic
from droidlab_check.errors import UserError
from droidlab_leaderboard.classroom.text import counted


def write_gradebook(
    folder: Folder,
    out: Path,
    into: Destination | None = None,
    *,
    standings: Path | None = None,
    gradescope: Path | None = None,
    use: Sequence[str] = (),
    forget: bool = False,
) -> bool:
    """Returns whether every student who handed in has a total, and every bonus an owner."""
    cohort, inputs = folder.read(), Inputs.of(folder)
    if forget:
        inputs = Inputs(paths={k: path for k, path in inputs.paths.items() if k == "course.toml"})
    inputs.adopt_course(folder, cohort.assignment)
    if standings:
        inputs.set_path(folder, "standings.csv", _existing(_standings_file(standings)))
    if gradescope:
        inputs.set_path(folder, "gradescope.csv", _existing(gradescope))
    if use:
        inputs.chosen.append([_chosen_id(cohort, typed) for typed in use])
    ledger = Ledger(MarkStore(folder, cohort), inputs)
    _check_destination(out, folder, [ledger.standings, ledger.gradescope])
    if refused := ledger.marks.refused:
        raise UserError("\n".join(["Nothing was written. Correct these rows:", *refused]))
    if ledger.error:
        raise UserError(ledger.error)
    totals, notes = ledger.totals, [*_basis(ledger), *ledger.notes, *ledger.unplaced]
    filled = fill_in(into, totals, total_points(cohort.questions)) if into else None

    inputs.save(folder)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_totals(folder.totals if filled else out, totals, cohort, ledger.policy)
    if filled:
        atomic.write(out, filled.content, private=True)
        notes += [*filled.notes, f"The parts of each total are in {folder.totals}."]
    ClassPages(folder, cohort).write_all(ledger)
    if write_feedback_zip(folder, cohort):
        notes.append(f"To hand the feedback back, upload {folder.feedback_zip}.")

    held = [total for total in totals if total.total is None or total.not_written]
    count = filled.count if filled else len(totals) - len(held)
    print(f"Wrote {out}, with totals for {count:,} of {counted(len(totals), 'student')}.")
    print(*notes, sep="\n")
    if held:
        print("No total was written for:")
    for total in held:
        print(f"  {total.who}: {'; '.join(filter(None, [*total.reasons, total.not_written]))}")
    return not (held or ledger.unplaced)


def _basis(ledger: Ledger) -> list[str]:
    """What the totals include."""
    counting = (total.submission for total in ledger.totals if total.submission)
    late = sum(bool(ledger.policy.lateness_text(submission)) for submission in counting)
    lines = ["No deadline is set."]
    if ledger.policy.deadline:
        lines = [f"{counted(late, 'student')} handed in late."]
    if ledger.gradescope:
        lines.append(f"Staff marks and extensions are from {ledger.gradescope}.")
    if ledger.standings:
        lines.append(f"The bonus is from {ledger.standings}.")
    elif ledger.cohort.has_bonus:
        lines.append("No bonus is included. Give --standings to add the leaderboard's.")
    if ledger.cohort.is_sample:
        lines.append("These marks are from generated sample data, not the course's real test set.")
    return lines


def _standings_file(given: Path) -> Path:
    if not given.exists():
        raise UserError(
            f"There are no standings at {given}. Write them with `droidlab leaderboard final`, "
            "or leave out --standings if there is no bonus."
        )
    return given / "standings.csv" if given.is_dir() else given


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    return path


def _chosen_id(cohort: Cohort, typed: str) -> str:
    submission = cohort.find(typed)
    if not submission:
        raise UserError(f"--use {typed}: grades.csv lists no such submission.")
    return submission.id


def _check_destination(out: Path, folder: Folder, inputs: list[Path | None]) -> None:
    own = [folder.marks, folder.mark_history, folder.grades, folder.record, folder.inputs]
    if out.is_dir() or out.resolve() in [path.resolve() for path in [*own, *filter(None, inputs)]]:
        raise UserError(f"--out {out} would replace something that is needed. Name a new file.")
