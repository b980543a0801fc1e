"""Writing each student's feedback page, and the class report."""

import inspect
import json

from markupsafe import Markup

from droidlab.term import report
from droidlab.term.folder import Folder, page_of, write_if_changed
from droidlab.term.ledger import Ledger
from droidlab.term.records import Cohort, GradedSubmission, ManualAnswer, total_points
from droidlab.term.rendering.markup import Mask, from_markdown
from droidlab.term.rendering.notebook import cell_html, file_html
from droidlab_leaderboard.classroom.text import counted
from droidlab_leaderboard.pages import Pages


class ClassPages(Pages):
    def __init__(self, folder: Folder, cohort: Cohort) -> None:
        self.folder, self.cohort = folder, cohort
        self._written: dict[str, object] = {}
        """For each submission, what its page was last written from."""
        super().__init__(
            __package__,
            title=cohort.title,
            is_sample=cohort.is_sample,
            cohort=cohort,
            counted=counted,
            page_of=page_of,
            total_points=total_points,
            answer_html=self._answer_html,
            from_markdown=from_markdown,
            as_it_is=str,
        )

    def write_all(self, ledger: Ledger) -> None:
        cohort, marks = self.cohort, ledger.marks
        for submission in cohort.submissions:
            self._write_feedback(submission, ledger)
        page = self.render(
            "report.html",
            ledger=ledger,
            attention=report.needing_attention(cohort, marks),
            summary=report.summary(cohort, marks),
            spreads=[report.spread(q, cohort, marks) for q in cohort.questions if q.points],
            mistakes=report.mistakes(cohort),
            has_similar=(self.folder.path / "similar.html").exists(),
        )
        write_if_changed(self.folder.report, page.encode())

    def _write_feedback(self, submission: GradedSubmission, ledger: Ledger) -> None:
        totals = ledger.by_submission[submission.id]
        marks = [ledger.marks.of(submission, question) for question in self.cohort.questions]
        if self._written.get(submission.id) != (basis := (totals, marks, ledger.policy)):
            page = self.render("feedback.html", submission=submission, totals=totals, ledger=ledger)
            content = page.encode(errors="replace")
            if write_if_changed(self.folder.path / page_of(submission.id), content):
                self.folder.feedback_zip.unlink(missing_ok=True)  # It is out of date.
            self._written[submission.id] = basis

    def _answer_html(self, answer: ManualAnswer, mask: Mask) -> list[Markup]:
        """Pictures are included, so that a student's page is a single file."""
        pieces = []
        if answer.text.strip() and not answer.is_in_cells:
            pieces.append(from_markdown(inspect.cleandoc(answer.text), mask))
        if answer.picture:
            pieces.append(file_html(answer.picture, self.folder.kept(answer.picture)) or Markup())
        if answer.cells:
            pieces += [cell_html(cell, mask) for cell in json.loads(self.folder.kept(answer.cells))]
        return pieces
