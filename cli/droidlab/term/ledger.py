"""A folder's marks and totals as they are now. The gradebook and every page are made from it."""

from collections import defaultdict

from droidlab.course import FILE
from droidlab.term.gradebook.outside_marks import add_bonus, add_gradescope_marks
from droidlab.term.gradebook.totals import Total, add_up
from droidlab.term.grades_csv import edit_warnings
from droidlab.term.inputs import Inputs
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks_file import MarkStore
from droidlab_check.errors import UserError


class Ledger:
    def __init__(self, store: MarkStore, inputs: Inputs) -> None:
        folder, cohort = store.folder, store.cohort
        self.cohort, self.marks = cohort, store.read()
        self.policy = LatePolicy.of(inputs.course(folder), cohort.assignment)
        self.totals = add_up(cohort, self.marks, self.policy, inputs.chosen)
        own = folder.path / "standings.csv"
        self.standings = inputs.path(folder, "standings.csv") or (own if own.exists() else None)
        self.gradescope = inputs.path(folder, "gradescope.csv")
        self.unplaced: list[str] = []
        """The rows of those two files that belong to no submission."""
        self.error = ""
        """Why nobody has a total. Marking can go on meanwhile."""
        try:
            self._add_outside_marks()
        except UserError as error:
            self.error = str(error)
        self.by_submission: dict[str, list[Total]] = defaultdict(list)
        for total in self.totals:
            total.doubts += filter(None, [self.error])
            if total.submission:
                self.by_submission[total.submission.id].append(total)
        self.notes = [
            *cohort.notes,
            *self.policy.warnings(cohort),
            *filter(None, [self.error]),
            *self.marks.refused,
            *self.marks.notes,
            *edit_warnings(folder, cohort),
        ]

    def _add_outside_marks(self) -> None:
        if self.cohort.has_deadline and not self.policy.deadline:
            raise UserError(
                f"The regrade had a deadline, but no {FILE} gives one now. Run this in the "
                "course's folder or, if the deadline is gone, run `droidlab regrade` again."
            )
        if self.gradescope:
            self.unplaced += add_gradescope_marks(
                self.totals, self.gradescope, self.cohort, self.marks, self.policy
            )
        if self.standings:
            self.unplaced += add_bonus(self.totals, self.standings, self.policy)
