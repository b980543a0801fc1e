"""Writing each student's feedback page, and the class report."""

import base64
import re

from markupsafe import Markup, escape

from droidlab.term import report
from droidlab.term.folder import Folder, page_of, write_if_changed
from droidlab.term.grades_csv import edit_warnings
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import Marks
from droidlab.term.records import Cohort, GradedSubmission, total_points
from droidlab_leaderboard.classroom.text import counted
from droidlab_leaderboard.pages import Pages

_LINK = re.compile(r"""((?:https?://|\bwww\.)[^\s<>"']*[^\s<>"'.,;:!?)\]}])""")


class ClassPages(Pages):
    def __init__(self, folder: Folder, cohort: Cohort, policy: LatePolicy) -> None:
        self.folder, self.cohort, self.policy = folder, cohort, policy
        super().__init__(
            __package__,
            title=cohort.title,
            is_sample=cohort.is_sample,
            cohort=cohort,
            policy=policy,
            counted=counted,
            page_of=page_of,
            picture=self._picture,
            total_points=total_points,
            with_links=_with_links,
        )

    def write_all(self, marks: Marks) -> None:
        for submission in self.cohort.submissions:
            self.write_feedback(submission, marks)
        page = self.render(
            "report.html",
            marks=marks,
            notes=self.class_notes(marks),
            attention=report.needing_attention(self.cohort, marks),
            summary=report.summary(self.cohort, marks),
            spreads=[
                report.spread(q, self.cohort, marks) for q in self.cohort.questions if q.points
            ],
            mistakes=report.mistakes(self.cohort),
            has_similar=(self.folder.path / "similar.html").exists(),
        )
        write_if_changed(self.folder.report, page.encode())

    def write_feedback(self, submission: GradedSubmission, marks: Marks) -> None:
        page = self.render("feedback.html", submission=submission, marks=marks)
        write_if_changed(self.folder.path / page_of(submission.id), page.encode())

    def class_notes(self, marks: Marks) -> list[str]:
        return [
            *self.cohort.notes,
            *self.policy.warnings(self.cohort),
            *marks.refused,
            *marks.unused,
            *edit_warnings(self.folder, self.cohort),
        ]

    def _picture(self, name: str) -> str:
        """The picture as a data address, so that a student's page is a single file."""
        content = base64.b64encode(self.folder.kept(name)).decode()
        return f"data:image/{name.rpartition('.')[2]};base64,{content}"


def _with_links(text: str) -> Markup:
    """Escape the text and link its addresses. Jinja's `urlize` misses Markdown's [words](link)."""
    link = Markup('<a href="{}{}" target="_blank" rel="noopener noreferrer">{}</a>')
    html = Markup()
    for index, part in enumerate(_LINK.split(text)):
        if index % 2:
            html += link.format("https://" if part.startswith("www.") else "", part, part)
        else:
            html += escape(part)
    return html
