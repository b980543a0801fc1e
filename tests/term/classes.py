"""A made-up class whose results are stored already, so that a regrade runs no student code."""

import csv
import io
import json
import shutil
from dataclasses import dataclass, field

import numpy as np

from droidlab.main import main
from droidlab.term.folder import Folder
from droidlab.term.stored_results import digest, write_result
from droidlab_leaderboard.classroom.people import Person
from submissions import write_files, zipped

ADA = Person("Ada Lovelace", "0071", "ada@example.edu")
BO = Person("Bo Diddley", "0072", "bo@example.edu")
CY = Person("Cy Peña", "0073", "cy@example.edu")
DI = Person("Di Wray", "0074", "di@example.edu")
PNG = b"\x89PNG\r\n\x1a\n"
MANIFEST = {
    "format": 2,
    "name": "hw",
    "title": "Means",
    "sample": False,
    "points": {"mean": 6, "best.p": 4},
    "for_staff": ["WHY"],
    "staff_marks": [
        {"name": "WHY", "title": "Why it works", "points": 3, "rubric": "3 for a reason."},
        {"name": "loss.png", "title": "The loss", "points": 2, "rubric": "2 for <axes>."},
    ],
    "ranked_file": "best.p",
    "aliases": {},
    "bonus": [5],
    "daily_attempts": None,
    "classes": [["no"], ["yes"]],
    "reference_scores": {"best.p": 1},
}
KEY = io.BytesIO()
np.savez(KEY, labels=[0, 1], is_public=[True, False], groups=[0, 1])


def text_cell(source, **more):
    return {"cell_type": "markdown", "source": source, **more}


def lesson(mean="pass", why="WHY = ''", below=(), at_end=()):
    """The assignment's notebook, with the student's cells `below` the written answer."""
    cells = [
        text_cell("# Means\n" + "\nRead this first.\n" * 60),
        f"def mean(x):\n    {mean}",
        "lab.check('mean')",
        text_cell("Say why it works."),
        why,
        *below,
        text_cell("Now plot the loss."),
        "with lab.plot_for_staff('loss.png'):\n    plot()",
        "lab.pack()",
        *at_end,
    ]
    cells = [{"cell_type": "code", "source": c} if isinstance(c, str) else c for c in cells]
    return json.dumps({"cells": cells}).encode()


@dataclass
class HandedIn:
    people: list[Person]
    mean: float | None = 6
    why: str = "Because."
    at: str = "2027-03-14 12:00:00 Z"
    mistake: dict = field(default_factory=dict)
    files: dict | None = None
    extension: str = ""

    def results(self):
        mean = {"name": "mean", "number": "1", "max_score": 6, "output": "Checked."}
        mean |= {"extra_data": self.mistake} | ({} if self.mean is None else {"score": self.mean})
        best = {"name": "best.p", "number": "2", "max_score": 4, "score": 4, "output": "Good."}
        faults = {"mean": "the disk is full"} if self.mean is None else {}
        return {
            "score": (self.mean or 0) + 4,
            "output": "Used hw.ipynb.\nMarked by staff, out of a further 5:\n- Why it works",
            "tests": [mean, best],
            "extra_data": {
                "grader_faults": faults,
                "flags": [],
                "remarks": ["Used hw.ipynb."],
                "for_staff": {"WHY": self.why},
            },
        }


class Term:
    """A course's folder. Submissions are numbered from `first`."""

    def __init__(self, path):
        self.path, self.out = path, path / "grades"

    def regrade(self, *submissions, first=1, **manifest):
        grader = self.path / "autograder.zip"
        files = {"release.json": json.dumps(MANIFEST | manifest), "grade.py": ECHO}
        files["skeleton.ipynb"] = lesson()
        grader.write_bytes(zipped(files | {"data/answer_key.npz": KEY.getvalue()}))
        shutil.rmtree(export := self.path / "export", ignore_errors=True)
        Folder(self.out).make()
        listed = {}
        for number, each in enumerate(submissions, first):
            name = f"submission_{number}"
            own = {"hw.ipynb": lesson(f"return {number}", f"WHY = {each.why.strip()!r}")}
            write_files(export / name, own if each.files is None else each.files)
            key = f"{digest(grader)} False {digest(export / name)}"
            write_result(Folder(self.out).result_of(name), key, each.results())
            listed[name] = {
                "submitters": list(map(vars, each.people)),
                "created_at": each.at,
                "results": {"extra_data": {"extension": each.extension}},
            }
        lines = (f"{name}: {json.dumps(listing)}\n" for name, listing in listed.items())
        (export / "submission_metadata.yml").write_text("".join(lines))
        return self.run("regrade", grader, export, "--out", self.out)

    def run(self, *arguments):
        return main(list(map(str, arguments)))

    def gradebook(self, *options):
        return self.run("gradebook", self.out, "--out", self.path / "final.csv", *options)

    def mark(self, *lines):
        """Start again, with these marks alone."""
        (self.out / "marks.log").unlink(missing_ok=True)
        text = "\n".join(["submission,question,points,comment", *lines])
        (self.out / "marks.csv").write_text(text, "utf-8")

    def mark_all(self, count, *more):
        """2 and 1, for each of the first `count` submissions."""
        marks = ("WHY,2,", "loss.png,1,")
        self.mark(*(f"submission_{n + 1},{m}" for n in range(count) for m in marks), *more)

    def read(self, name):
        return (self.out / name).read_text("utf-8")

    def rows(self, name="grades/grades.csv"):
        with (self.path / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def totals(self, column="total"):
        return [row[column] for row in self.rows("final.csv")]


COURSE = """\
time_zone = "America/New_York"
late_percent_per_day = 10
late_days_allowed = 3
[hw]
deadline = 2027-03-14
extensions = { "cy@example.edu" = 2027-03-16 }
"""
ECHO = """
import json, sys
from pathlib import Path
for line in sys.stdin:
    stored = Path("grades/results", Path(json.loads(line)).name + ".json")
    print(stored.read_text(), flush=True)
"""
"""A result with a fault is graded again. This engine repeats it."""
