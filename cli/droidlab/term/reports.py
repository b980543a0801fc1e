"""grades.csv, each student's feedback page, and the class report."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from droidlab.term.store import Store, file_name
from droidlab_autograder.export import ExportedSubmission
from droidlab_autograder.spreadsheet import write_csv
from droidlab_leaderboard.pages import Pages

COMMONEST = 20
_MEASUREMENT = re.compile(r"-?\d[\d.e+-]+")
"""Figures that differ between two students who made the same mistake."""
_PLOT = re.compile(r'<img [^>]*?src="(data:image/png;base64,[A-Za-z0-9+/=]+)"')


@dataclass
class _Tally:
    marks: dict[str, Counter[float]] = field(default_factory=lambda: defaultdict(Counter))
    totals: Counter[float] = field(default_factory=Counter)
    mistakes: Counter[tuple[str, str]] = field(default_factory=Counter)
    wording: dict[tuple[str, str], str] = field(default_factory=dict)
    attention: list[tuple[ExportedSubmission, str]] = field(default_factory=list)
    faults: int = 0

    def add(self, submission: ExportedSubmission, results: dict[str, Any]) -> None:
        extra = results["extra_data"]
        notes = [submission.problem, *extra["flags"], *set(extra["grader_faults"].values())]
        self.attention += [(submission, note) for note in notes if note]
        if extra["grader_faults"]:
            self.faults += 1
            return
        self.totals[results["score"]] += 1
        for test in results["tests"]:
            if "score" in test:  # A plot that staff mark has none.
                self.marks[test["name"]][test["score"]] += 1
            if mistake := test.get("extra_data", {}).get("mistake"):
                kind = test["name"], _MEASUREMENT.sub("#", mistake)
                self.mistakes[kind] += 1
                self.wording.setdefault(kind, mistake)


def write_reports(
    out: Path, manifest: dict[str, Any], submissions: list[ExportedSubmission], store: Store
) -> int:
    """Results are read back one at a time, so a large class takes no more memory than a small."""
    points = manifest["points"]
    pages = Pages(
        __package__,
        title=manifest["title"],
        is_sample=manifest["sample"],
        most=sum(points.values()),
        page_of=_page_of,
        plots_in=_PLOT.findall,
    )
    tally = _Tally()
    (out / "feedback").mkdir(exist_ok=True)
    for submission in submissions:
        results = store.read(submission)
        tally.add(submission, results)
        pages.write(out / _page_of(submission), "feedback.html", entry=submission, results=results)
    header = ["name", "sid", "email", "score", "max_score", "status", *points]
    header += [*manifest["for_staff"], "flags", "submission", "feedback"]
    rows = (row for each in submissions for row in _rows(each, store.read(each), manifest))
    write_csv(out / "grades.csv", header, rows)
    pages.write(
        out / "report.html",
        "report.html",
        tally=tally,
        totals=sorted(tally.totals.elements()),
        questions=[_spread(name, most, tally.marks[name]) for name, most in points.items() if most],
        mistakes=tally.mistakes.most_common(COMMONEST),
    )
    return tally.faults


def _page_of(submission: ExportedSubmission) -> str:
    return f"feedback/{file_name(submission)}.html"


def _rows(
    submission: ExportedSubmission, results: dict[str, Any], manifest: dict[str, Any]
) -> Iterator[list[Any]]:
    extra = results["extra_data"]
    faults = sorted(set(extra["grader_faults"].values()))
    marks = {test["name"]: test.get("score", "") for test in results["tests"]}
    for person in submission.people:
        yield [
            *(person.name, person.sid, person.email),
            *("" if faults else results["score"], sum(manifest["points"].values())),
            f"grader fault: {'; '.join(faults)}" if faults else "graded",
            *(marks.get(name, "") for name in manifest["points"]),
            *(extra.get("for_staff", {}).get(name, "") for name in manifest["for_staff"]),
            " ".join(filter(None, [submission.problem, *extra["flags"]])),
            *(submission.id, _page_of(submission)),
        ]


def _spread(name: str, most: float, marks: Counter[float]) -> dict[str, Any]:
    full, none = marks[most], marks[0]
    mean = sum(mark * count for mark, count in marks.items()) / (marks.total() or 1)
    return {
        "name": name,
        "most": most,
        "mean": mean,
        "counts": (full, marks.total() - full - none, none),
    }
