"""grades.csv, each student's feedback page, and the class report."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from droidlab.regrade.store import Store, file_name
from droidlab_autograder.export import ExportedSubmission
from droidlab_autograder.spreadsheet import write_csv

COMMONEST = 20
_MEASUREMENT = re.compile(r"-?\d[\d.e+-]+")
"""Figures that differ between two students who made the same mistake."""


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
            self.marks[test["name"]][test["score"]] += 1
            if mistake := test.get("extra_data", {}).get("mistake"):
                kind = test["name"], _MEASUREMENT.sub("#", mistake)
                self.mistakes[kind] += 1
                self.wording.setdefault(kind, mistake)


def write_reports(
    out: Path, manifest: dict[str, Any], submissions: list[ExportedSubmission], store: Store
) -> int:
    """Results are read back one at a time, so a large class takes no more memory than a small."""
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), autoescape=True)
    pages.filters["g"] = "{:g}".format
    points = manifest["points"]
    pages.globals.update(manifest=manifest, most=sum(points.values()), file_name=file_name)
    tally = _Tally()
    (out / "feedback").mkdir(exist_ok=True)

    def rows() -> Iterator[list[Any]]:
        for submission in submissions:
            results = store.read(submission)
            tally.add(submission, results)
            page = f"feedback/{file_name(submission)}.html"
            feedback = pages.get_template("feedback.html").render(entry=submission, results=results)
            (out / page).write_text(feedback, encoding="utf-8", errors="replace")
            faults = set(results["extra_data"]["grader_faults"].values())
            status = f"grader fault: {'; '.join(sorted(faults))}" if faults else "graded"
            marks = {test["name"]: test.get("score", "") for test in results["tests"]}
            given = results["extra_data"].get("for_staff", {})
            for person in submission.people:
                yield [
                    *(person.name, person.sid, person.email),
                    *("" if faults else results["score"], sum(points.values()), status),
                    *(marks.get(name, "") for name in points),
                    *(given.get(name, "") for name in manifest["for_staff"]),
                    " ".join(filter(None, [submission.problem, *results["extra_data"]["flags"]])),
                    *(submission.id, page),
                ]

    header = ["name", "sid", "email", "score", "max_score", "status", *points]
    header += [*manifest["for_staff"], "flags", "submission", "feedback"]
    write_csv(out / "grades.csv", header, rows())
    report = pages.get_template("report.html").render(
        tally=tally,
        graded=tally.totals.total(),
        totals=sorted(tally.totals.elements()),
        questions=[_spread(name, most, tally.marks[name]) for name, most in points.items()],
        mistakes=tally.mistakes.most_common(COMMONEST),
    )
    (out / "report.html").write_text(report, encoding="utf-8", errors="replace")
    return tally.faults


def _spread(name: str, most: float, marks: Counter[float]) -> dict[str, Any]:
    full, none = marks[most], marks[0]
    mean = sum(mark * count for mark, count in marks.items()) / (marks.total() or 1)
    return {
        "name": name,
        "most": most,
        "mean": mean,
        "counts": (full, marks.total() - full - none, none),
    }
