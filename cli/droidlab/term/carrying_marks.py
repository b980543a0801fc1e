"""Which marks still hold after a regrade has found their answers anew, or renamed a submission."""

from collections import defaultdict
from collections.abc import Iterator

from droidlab.term.marks import Key, Mark, Marks, answer_digest
from droidlab.term.records import Cohort, CohortQuestion, GradedSubmission


def carried_marks(marks: Marks, before: Cohort, after: Cohort) -> dict[Key, Mark]:
    """The marks to give again, since they were given for the very same work."""
    questions = {question.name: question for question in after.questions}
    carried = {}
    for old, new in _successors(before, after):
        for was in before.questions if _is_same_work(old, new) else []:
            now, mark = questions.get(was.name), marks.of(old, was)
            if not now or mark == Mark() or marks.is_outdated(old, was):
                continue
            is_logged = old.id == new.id and answer_digest(old, was) == answer_digest(new, now)
            if not is_logged and _what_counts(old, was) == _what_counts(new, now):
                carried[new.id, now.name] = mark
    return carried


def _successors(
    before: Cohort, after: Cohort
) -> Iterator[tuple[GradedSubmission, GradedSubmission]]:
    """Each submission, and the one that it has become."""
    newcomers = defaultdict(list)
    for submission in after.submissions:
        if submission.id not in before.by_id and submission.people[0].account:
            newcomers[submission.notebook_digest].append(submission)
    for old in before.submissions:
        # Its student's name may have changed. droidlab 0.3.0 named it after one of its files.
        renamed = (
            new
            for new in newcomers[old.notebook_digest]
            if new.people[0].account == old.people[0].account or old.id.startswith(f"{new.id}_")
        )
        if new := after.by_id.get(old.id) or next(renamed, None):
            yield old, new


def _is_same_work(old: GradedSubmission, new: GradedSubmission) -> bool:
    """droidlab 0.3.0 also chose a submission's files differently, so only its notebook can tell."""
    if old.files is None and old.notebook_digest:
        return old.notebook_digest == new.notebook_digest
    return old.files_digest == new.files_digest


def _what_counts(submission: GradedSubmission, question: CohortQuestion) -> tuple[object, ...]:
    name = question.name
    return question.points, submission.outcome(name).score, submission.answer(name).picture
