"""Which marks still hold after a regrade has found their answers anew, or renamed a submission."""

from collections import defaultdict

from droidlab.term.marks import Key, Mark, Marks, answer_digest
from droidlab.term.records import Cohort, CohortQuestion, GradedSubmission


def carried_marks(marks: Marks, before: Cohort, after: Cohort) -> dict[Key, Mark]:
    """The marks to give again, since they were given for the very same work."""
    newcomers = defaultdict(list)
    for submission in after.submissions:
        if submission.id not in before.by_id:
            newcomers[submission.notebook_digest].append(submission)
    questions = {question.name: question for question in after.questions}
    carried = {}
    for old in before.submissions:
        # droidlab 0.3.0 named a submission from Canvas or Moodle after its file.
        renamed = newcomers[old.notebook_digest] if old.files is None else []
        own = [new for new in renamed if old.id.startswith(new.id)]
        new = after.by_id.get(old.id) or next(iter(own), None)
        for was in before.questions if new and _is_same_work(old, new) else []:
            assert new
            now, mark = questions.get(was.name), marks.of(old, was)
            if not now or mark == Mark() or marks.is_outdated(old, was):
                continue
            is_logged = old.id == new.id and answer_digest(old, was) == answer_digest(new, now)
            if not is_logged and _what_counts(old, was) == _what_counts(new, now):
                carried[new.id, now.name] = mark
    return carried


def _is_same_work(old: GradedSubmission, new: GradedSubmission) -> bool:
    """droidlab 0.3.0 also chose a submission's files differently, so only its notebook can tell."""
    if old.files is None and old.notebook_digest:
        return old.notebook_digest == new.notebook_digest
    return old.files_digest == new.files_digest


def _what_counts(submission: GradedSubmission, question: CohortQuestion) -> tuple[object, ...]:
    name = question.name
    return question.points, submission.outcome(name).score, submission.answer(name).picture
