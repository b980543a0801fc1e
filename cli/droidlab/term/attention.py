"""What staff should look at in a class, and what a regrade changed."""

from collections import defaultdict

from droidlab.term.records import Change, Cohort, GradedSubmission, total_points
from droidlab_leaderboard.classroom.text import some_of


def notes_by_submission(cohort: Cohort) -> dict[str, list[str]]:
    """Each submission's own notes, and those that come from comparing it with the others."""
    notes = {submission.id: list(submission.notes) for submission in cohort.submissions}
    for person, own in cohort.students:
        for submission in own:
            if others := [other.id for other in own if other is not submission]:
                notes[submission.id].append(f"{person.name} is also in {some_of(others)}.")
    for group in _identical_groups(cohort):
        names = [f"{submission.names} ({submission.id})" for submission in group]
        for number, submission in enumerate(group):
            what = "notebook" if submission.notebook_digest else "upload"
            twins = some_of(names[:number] + names[number + 1 :], separator="; ")
            notes[submission.id].append(f"Its {what} is identical to that of {twins}.")
    for first, second, score in cohort.likely_copies:
        for one, other in ((first, second), (second, first)):
            if one in notes:
                notes[one].append(f"It may share its work with {other} (similarity {score:.0f}).")
    if total_points(cohort.automatic):
        for submission in cohort.submissions:
            if not (submission.score or submission.faults or notes[submission.id]):
                notes[submission.id].append("It has no automatic points at all.")
    return notes


def _identical_groups(cohort: Cohort) -> list[list[GradedSubmission]]:
    """Submissions with the same notebooks, or with none but the same files and some points."""
    groups = defaultdict(list)
    for submission in cohort.submissions:
        if submission.notebook_digest or (submission.files_digest and submission.score):
            groups[submission.notebook_digest or submission.files_digest].append(submission)
    return [group for group in groups.values() if len(group) > 1]


def changes_between(before: Cohort, after: Cohort) -> list[Change]:
    gone = [old for old in before.submissions if old.id not in after.by_id]
    changes = []
    for new in after.submissions:
        old = before.by_id.get(new.id)
        if not old:
            # On Gradescope, handing in again gives the same people a submission with a new id.
            old = next((each for each in gone if set(each.people) == set(new.people)), None)
            if old:
                gone.remove(old)
        if detail := _difference(old, new) if old else "New submission.":
            changes.append(Change(new.id, new.names, _final(old), _final(new), detail))
    for old in gone:
        changes.append(Change(old.id, old.names, _final(old), None, "No longer exported."))
    return changes


def _final(submission: GradedSubmission | None) -> float | None:
    return submission.score if submission and not submission.faults else None


def _difference(old: GradedSubmission, new: GradedSubmission) -> str:
    def shown(score: float | None) -> str:
        return "none" if score is None else f"{score:g}"

    parts = [f"Replaces {old.id}."] if old.id != new.id else []
    for name in new.outcomes | old.outcomes:
        was, now = old.outcome(name).score, new.outcome(name).score
        if was != now:
            parts.append(f"{name}: {shown(was)} to {shown(now)}.")
    return " ".join(parts)
