"""A whole class, graded by droidlab, nbgrader and otter, each from cold and on every core.

On a light notebook it compares their times. On a heavier one it compares what each adds to the
time of the notebook's own cells, imports included, in a plain Python process.
"""

import argparse
import csv
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Protocol, TypeVar

import nbformat
import sales_assignment as sales
from figures import report
from imported import Nbgrader, Otter, droidlab
from nbformat import NotebookNode
from peers import install, run
from sales_assignment import Assignment, Student

from droidlab.workers import core_count
from droidlab_autograder.process import ONE_THREAD
from droidlab_autograder.zip_layout import read_manifest

T = TypeVar("T")
Marks = dict[str, float]
PEERS = ("nbgrader", "otter-grader")
LIBRARIES = "ipykernel numpy pandas scikit-learn"
NOTEBOOK = "hw.ipynb"
RUN_CELLS = """
import contextlib, json, sys
setup, *answers = json.loads(sys.argv[1])
exec(setup)
for answer in answers:
    with contextlib.suppress(Exception):
        exec(answer)
"""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f} CPU-seconds)"

    def beyond(self, other: "Cost", students: int) -> "Cost":
        """For each student."""
        return Cost((self.wall - other.wall) / students, (self.cpu - other.cpu) / students)


class Tool(Protocol):
    """Only `grade` is timed. Each class has a folder of its own."""

    blank: NotebookNode

    def collect(self, folder: Path, notebooks: Mapping[str, NotebookNode]) -> None: ...

    def grade(self, folder: Path) -> None: ...

    def marks(self, folder: Path) -> dict[str, Marks]: ...


class Droidlab:
    def __init__(self, course: Path, source: Path) -> None:
        course.mkdir(parents=True)
        self.release = course / "dist" / "hw"
        _droidlab(course, "new", "hw", "--from", source)
        _droidlab(course, "release", "hw")
        with zipfile.ZipFile(self.release / "handout.zip") as handout:
            self.blank = nbformat.reads(handout.read(NOTEBOOK).decode(), 4)

    def collect(self, folder: Path, notebooks: Mapping[str, NotebookNode]) -> None:
        for name, notebook in notebooks.items():
            _save(notebook, folder / "class" / name)

    def grade(self, folder: Path) -> None:
        _droidlab(folder, "regrade", self.release / "autograder.zip", "class", "--out", "grades")

    def marks(self, folder: Path) -> dict[str, Marks]:
        questions = read_manifest(self.release / "autograder.zip").points
        with (folder / "grades" / "grades.csv").open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        return {row["name"]: {name: float(row[name]) for name in questions} for row in rows}


class NbgraderOnEveryCore:
    """Each core gets a copy of the course, so that none waits for another's database."""

    def __init__(self, peer: Nbgrader) -> None:
        self.peer, self.blank = peer, peer.blank

    def collect(self, folder: Path, notebooks: Mapping[str, NotebookNode]) -> None:
        for number, (name, notebook) in enumerate(notebooks.items()):
            if not (course := folder / str(number % core_count())).exists():
                shutil.copytree(self.peer.folder, course)
            _save(notebook, course / "submitted" / name / "hw")

    def grade(self, folder: Path) -> None:
        on_every_core(
            partial(run, self.peer.environment, "nbgrader autograde hw"), folder.iterdir()
        )

    def marks(self, folder: Path) -> dict[str, Marks]:
        query = """
            select student_id, base_cell.name, auto_score from grade
            join base_cell on cell_id = base_cell.id
            join submitted_notebook on grade.notebook_id = submitted_notebook.id
            join submitted_assignment on submitted_notebook.assignment_id = submitted_assignment.id
        """
        marks: dict[str, Marks] = {}
        for course in folder.iterdir():
            with closing(sqlite3.connect(course / "gradebook.db")) as gradebook:
                for student, question, score in gradebook.execute(query):
                    marks.setdefault(student, {})[question] = score
        return marks


class OtterOnEveryCore:
    """`otter run` takes one submission."""

    def __init__(self, peer: Otter) -> None:
        self.peer, self.blank = peer, peer.blank

    def collect(self, folder: Path, notebooks: Mapping[str, NotebookNode]) -> None:
        for name, notebook in notebooks.items():
            _save(notebook, folder / name)
            shutil.copy(self.peer.folder / "autograder.zip", folder / name)

    def grade(self, folder: Path) -> None:
        command = f"otter run -a autograder.zip {NOTEBOOK}"
        on_every_core(partial(run, self.peer.environment, command), folder.iterdir())

    def marks(self, folder: Path) -> dict[str, Marks]:
        marks = {}
        for student in folder.iterdir():
            tests = json.loads((student / "results.json").read_bytes())["tests"]
            marks[student.name] = {test["name"]: test["score"] for test in tests if "score" in test}
        return marks


def _droidlab(folder: Path, *arguments: object) -> None:
    if (done := droidlab(folder, *arguments)).returncode:
        sys.exit(f"droidlab {arguments[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")


def _save(notebook: NotebookNode, folder: Path) -> None:
    folder.mkdir(parents=True)
    nbformat.write(notebook, folder / NOTEBOOK)


def on_every_core(work: Callable[[T], object], items: Iterable[T]) -> None:
    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(work, items))


def cost_of(work: Callable[[], object]) -> Cost:
    """The CPU time is that of the processes which it starts."""
    started, cpu_before = time.perf_counter(), sum(os.times()[2:4])
    work()
    return Cost(time.perf_counter() - started, sum(os.times()[2:4]) - cpu_before)


def set_up(assignment: Assignment, work: Path, environments: Mapping[str, Path]) -> dict[str, Tool]:
    notebook = sales.write_for_nbgrader(assignment, work / "source" / "hw")
    master = sales.write_for_otter(assignment, work / "master")
    nbgrader = Nbgrader(environments["nbgrader"], work / "nbgrader", notebook)
    otter = Otter(environments["otter-grader"], work / "otter", master)
    return {
        "nbgrader": NbgraderOnEveryCore(nbgrader),
        "otter-grader": OtterOnEveryCore(otter),
        "droidlab, from nbgrader": Droidlab(work / "from_nbgrader", notebook),
        "droidlab, from otter": Droidlab(work / "from_otter", master),
    }


def grade_with_each(
    tools: Mapping[str, Tool], assignment: Assignment, students: Mapping[str, Student], work: Path
) -> dict[str, Cost]:
    costs = {}
    for name, tool in tools.items():
        folder = Path(tempfile.mkdtemp(prefix="class-", dir=work))
        notebooks = {n: sales.filled_in(tool.blank, assignment, s) for n, s in students.items()}
        tool.collect(folder, notebooks)
        costs[name] = cost_of(partial(tool.grade, folder))
        print(f"  {name}: {costs[name]}", flush=True)
        marks = tool.marks(folder)
        for who, student in students.items():
            assert marks[who] == student.marks, f"{name}, {who}: {marks[who]}, not {student.marks}"
    return costs


def cells_alone(assignment: Assignment, students: Iterable[Student], folder: Path) -> Cost:
    def run_cells(student: Student) -> None:
        cells = json.dumps([assignment.setup, *student.cells.values()])
        subprocess.run([sys.executable, "-c", RUN_CELLS, cells], cwd=folder, check=True)

    sales.write_data(folder)
    return cost_of(partial(on_every_core, run_cells, students))


def ours_and_theirs(costs: Mapping[str, Cost]) -> tuple[Cost, Cost]:
    """The slower of our two imports, and the faster peer."""
    ours = (cost for name, cost in costs.items() if name not in PEERS)
    by_wall = attrgetter("wall")
    return max(ours, key=by_wall), min((costs[name] for name in PEERS), key=by_wall)


def measure_light(size: int, work: Path, environments: Mapping[str, Path]) -> None:
    print(f"A light notebook, {size} students, {core_count()} cores", flush=True)
    tools = set_up(sales.LIGHT, work, environments)
    students = sales.make_class(sales.LIGHT, size, sales.SHARE_RIGHT)
    ours, theirs = ours_and_theirs(grade_with_each(tools, sales.LIGHT, students, work))
    report(
        f"A class of {size} on a light notebook, beside the faster peer",
        f"{ours}: {theirs.wall / ours.wall:.1f} times as fast, {theirs.cpu / ours.cpu:.1f} by CPU",
        "10 times, in a class of 100",
    )


def measure_heavy(size: int, work: Path, environments: Mapping[str, Path]) -> None:
    tools = set_up(sales.HEAVY, work, environments)
    for kind, share_right in (("right", 1), ("mixed", sales.SHARE_RIGHT)):
        print(f"A heavier notebook, {size} {kind} submissions", flush=True)
        students = sales.make_class(sales.HEAVY, size, share_right)
        own = cells_alone(sales.HEAVY, students.values(), work)
        print(f"  the cells alone: {own}", flush=True)
        costs = grade_with_each(tools, sales.HEAVY, students, work)
        added = {name: cost.beyond(own, size) for name, cost in costs.items()}
        for name, cost in added.items():
            print(f"  {name} adds {cost} for each")
        ours, theirs = ours_and_theirs(added)
        report(
            f"Time added to each of {size} {kind} heavier notebooks, beside the faster peer",
            f"{ours}: {ours.wall / theirs.wall:.2f} of theirs, {ours.cpu / theirs.cpu:.2f} by CPU",
            "0.1 at most",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=100)
    parser.add_argument("--only", choices=["light", "heavy"])
    parser.add_argument("--peers", type=Path, help="an environment that has both peers already")
    parser.add_argument("--keep", type=Path, help="keep the courses and classes in this new folder")
    options = parser.parse_args()
    # Every core is busy with a submission, so a library's own threads would only slow the peers.
    os.environ.update(ONE_THREAD)
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.keep or Path(scratch)).absolute()
        environments = {
            peer: (options.peers or install(peer, work / peer, LIBRARIES)).absolute()
            for peer in PEERS
        }
        for name, measure in (("light", measure_light), ("heavy", measure_heavy)):
            if options.only in (None, name):
                measure(options.students, work / name, environments)


if __name__ == "__main__":
    main()
