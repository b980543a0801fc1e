"""Writing each student's feedback page, and the class report."""

import base64
from collections import Counter

from droidlab.term import report
from droidlab.term.folder import Folder, page_of, write_if_changed
from droidlab.term.grades_csv import is_edited, uncounted_marks
from droidlab.term.lateness import LatePolicy
from droidlab.term.marks import Marks
from droidlab.term.records import Cohort, Entry, total_points
from droidlab.term.text import counted, with_links
from droidlab_leaderboard.pages import Pages

_EDITED = "Nothing that is typed into grades.csv counts. Marks go in marks.csv."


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
            with_links=with_links,
        )

    def write_all(self, marks: Marks) -> None:
        for entry in self.cohort.entries:
            self.write_feedback(entry, marks)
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

    def write_feedback(self, entry: Entry, marks: Marks) -> None:
        page = self.render("feedback.html", entry=entry, marks=marks)
        write_if_changed(self.folder.path / page_of(entry.id), page.encode())

    def class_notes(self, marks: Marks) -> list[str]:
        uncounted = Counter(uncounted_marks(self.folder, self.cohort, marks).values())
        edited = [_EDITED] if is_edited(self.folder, self.cohort) else []
        return [
            *(*self.cohort.notes, *self.policy.warnings(self.cohort)),
            *(*marks.refused, *marks.unused, *edited),
            *(
                f"{file} has {counted(count, 'typed mark')} that will not count until entered in "
                "marks.csv."
                for file, count in uncounted.items()
            ),
        ]

    def _picture(self, name: str) -> str:
        """Within the page, so that one file can be sent to its student."""
        content = base64.b64encode(self.folder.kept(name)).decode()
        return f"data:image/{name.rpartition('.')[2]};base64,{content}"
