"""Other people's notebooks: imported, released, and graded by their own tool and by droidlab.

It takes the source notebooks that ship with nbgrader, and any others that are named. One whose
solution passes in its own tool gets a right submission, a blank one, and wrong ones that have one
line of the solution changed.
"""

import argparse
import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import nbformat
import nbgrader
from figures import report
from nbformat import NotebookNode
from nbgrader.api import Gradebook
from peers import install, run

from droidlab.files import write_files
from droidlab.importing.otter_master import is_master
from droidlab.release.lesson.folder import read_ipynb
from droidlab.release.lesson.solved import REGION

SHIPPED = [
    *("docs/source/user_guide/source/*/problem?.ipynb", "tests/apps/files/test.ipynb"),
    *(
        f"tests/apps/files/autotest-{kind}.ipynb"
        for kind in ("simple", "hidden", "hashed", "multi")
    ),
    "tests/preprocessors/files/test_taskcell.ipynb",
]
"""Its other notebooks are submissions, copies of these, or broken on purpose."""
WRONG = 3
LIBRARIES = "ipykernel matplotlib numpy pandas scipy"
UNPINNED = ["datascience", "pynose", "seaborn", "statsmodels"]
DROIDLAB = Path(sys.executable).with_name("droidlab")

Shares = list[float]
"""Of each question that has points, in the notebook's order."""


class Nbgrader:
    def __init__(self, environment: Path, folder: Path, source: Path) -> None:
        self.environment, self.folder = environment, folder
        own = _copy(source, folder / "source" / "hw")
        for place in (source.parent, source.parents[2]):
            if (place / "autotests.yml").exists():
                shutil.copy(place / "autotests.yml", folder)
        (folder / "nbgrader_config.py").write_text("c = get_config()\n")
        run(environment, "nbgrader update source", folder)
        run(environment, "nbgrader generate_assignment hw", folder)
        self.blank = read_ipynb(folder / "release" / "hw" / own.name)
        self.right = read_ipynb(folder / "release" / "hw" / own.name)
        self.questions = []
        for cell, solved in zip(self.right.cells, read_ipynb(own).cells, strict=True):
            marks = cell.metadata.get("nbgrader", {})
            if marks.get("solution"):
                cell.source = solved.source
            elif marks.get("grade") and marks["points"] and cell.cell_type == "code":
                self.questions.append(marks["grade_id"])

    def grade(self, notebooks: list[NotebookNode]) -> list[Shares]:
        for student, notebook in enumerate(notebooks):
            write_files(
                self.folder, {f"submitted/{student}/hw/hw.ipynb": nbformat.writes(notebook)}
            )
        run(self.environment, "nbgrader autograde hw", self.folder)
        with Gradebook(f"sqlite:///{self.folder}/gradebook.db") as gradebook:
            find = partial(gradebook.find_grade, notebook="hw", assignment="hw")
            grades = [
                [find(name, student=str(student)) for name in self.questions]
                for student in range(len(notebooks))
            ]
            return [[grade.score / grade.max_score for grade in own] for own in grades]


class Otter:
    def __init__(self, environment: Path, folder: Path, source: Path) -> None:
        self.environment, self.folder = environment, folder
        master = read_ipynb(own := _copy(source, folder))
        for cell in master.cells:
            # PDFs need LaTeX, and would only slow otter down.
            cell.source = re.sub(r"(?m)^(\s*\w*pdf): true", r"\1: false", cell.source)
            cell.source = re.sub(r"(?m)^config_file:.*", "", cell.source)
        nbformat.write(master, own)
        text = "\n".join(cell.source for cell in master.cells if cell.cell_type != "code")
        self.questions = re.findall(r"(?m)^name: *(\S+)", text)
        run(environment, "otter assign --no-run-tests --no-pdfs hw.ipynb out", folder)
        next(folder.glob("out/autograder/*.zip")).rename(folder / "autograder.zip")
        self.blank = read_ipynb(folder / "out" / "student" / "hw.ipynb")
        self.right = read_ipynb(folder / "out" / "autograder" / "hw.ipynb")

    def grade(self, notebooks: list[NotebookNode]) -> list[Shares]:
        return list(map(self._grade, notebooks))

    def _grade(self, notebook: NotebookNode) -> Shares:
        nbformat.write(notebook, self.folder / "hw.ipynb")
        # A changed line can make a list grow for ever, and otter sets no limit on memory.
        command = "prlimit --data=4000000000 otter run -a autograder.zip hw.ipynb"
        run(self.environment, command, self.folder)
        shares = _shares((self.folder / "results.json").read_text())
        return [shares[name] for name in self.questions if name in shares]


@dataclass
class Tally:
    sound: int = 0
    """Notebooks whose solution passes in its own tool."""
    released: int = 0
    tests: Counter[str] = field(default_factory=Counter)
    """By the kind of scope that they run in."""
    agreed: list[bool] = field(default_factory=list)
    """For each submission, whether every question agrees."""
    questions: int = 0
    differing: int = 0


def _copy(source: Path, folder: Path) -> Path:
    shutil.copytree(source.parent, folder, ignore=shutil.ignore_patterns("*.ipynb"))
    return Path(shutil.copy(source, folder / "hw.ipynb"))


def _shares(results: str) -> dict[str, float]:
    tests = (test for test in json.loads(results)["tests"] if test.get("max_score"))
    return {test["name"]: test.get("score", math.nan) / test["max_score"] for test in tests}


def droidlab(folder: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
    command = [DROIDLAB, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def our_shares(folder: Path, notebook: NotebookNode) -> dict[str, float]:
    (folder / "submission").mkdir(exist_ok=True)
    nbformat.write(notebook, folder / "submission" / "hw.ipynb")
    done = droidlab(folder, "grade", "dist/hw/autograder.zip", "submission", "--json")
    return _shares(done.stdout)


def mistakes(solved: NotebookNode) -> Iterator[tuple[str, str]]:
    """Lines of the solution, each with a number raised by one, or with its result doubled."""
    code = "\n".join(cell.source for cell in solved.cells if cell.cell_type == "code")
    for region in REGION.finditer(code):
        for line in (line.partition("#")[0].strip() for line in region[2].split("\n")):
            changed = re.sub(r"(?<![\w.])\d+", lambda n: str(int(n[0]) + 1), line, count=1)
            changed = (
                changed if changed != line else re.sub(r"^return (.+)", r"return 2 * (\1)", line)
            )
            if changed != line and code.count(line) == 1:
                yield line, changed


def with_line(notebook: NotebookNode, old: str, new: str) -> NotebookNode:
    notebook = nbformat.from_dict(notebook)
    for cell in notebook.cells:
        cell.source = cell.source.replace(old, new) if cell.cell_type == "code" else cell.source
    return notebook


def released(source: Path, course: Path) -> str:
    """Returns what went wrong, if anything."""
    course.mkdir(parents=True)
    done = droidlab(course, "new", "hw", "--from", source)
    done = done if done.returncode else droidlab(course, "release", "hw")
    return done.stderr.strip()[-800:] if done.returncode else ""


def submissions(course: Path, peer: Nbgrader | Otter) -> dict[str, tuple[NotebookNode, ...]]:
    """Each as the peer's notebook, and as ours."""
    right = read_ipynb(course / "dist" / "hw" / "reference" / "hw.ipynb")
    with zipfile.ZipFile(course / "dist" / "hw" / "handout.zip") as handout:
        blank = nbformat.reads(handout.read("hw.ipynb").decode(), 4)
    found = {"right": (peer.right, right), "blank": (peer.blank, blank)}
    changes = list(mistakes(right))
    for old, new in changes[:: max(1, len(changes) // WRONG)][:WRONG]:
        found[f"`{new[:60]}`"] = with_line(peer.right, old, new), with_line(right, old, new)
    return dict(found)


def measure(source: Path, folder: Path, environments: dict[str, Path], tally: Tally) -> None:
    is_otters = is_master(read_ipynb(source))
    name, kind = ("otter-grader", Otter) if is_otters else ("nbgrader", Nbgrader)
    problem = released(source, course := folder / "ours")
    try:
        peer = kind(environments[name], folder / "peer", source)
        pairs = {} if problem else submissions(course, peer)
        theirs = peer.grade([pair[0] for pair in pairs.values()] or [peer.right])
    except SystemExit as failure:
        return print(f"  {name} cannot use it: {str(failure).strip()[-200:]}")
    if min(theirs[0], default=1) < 0.999:
        return print(f"  its solution fails in {name}, and it is {'not ' * bool(problem)}released")
    tally.sound += 1
    if problem:
        return print(f"  NOT RELEASED: {problem}")
    tally.released += 1
    checks = (course / "solutions" / "hw" / "checks.py").read_text()
    tally.tests.update(re.findall(r"scope = (\w+)", checks))
    for (label, (_, ours)), shares in zip(pairs.items(), theirs, strict=True):
        _compare(label, shares, our_shares(course, ours), tally)


def _compare(label: str, theirs: Shares, ours: dict[str, float], tally: Tally) -> None:
    pairs = zip(ours.items(), theirs, strict=True)
    differing = [f"{n} {own:.2f}, not {t:.2f}" for (n, own), t in pairs if not abs(own - t) < 0.011]
    tally.agreed.append(not differing)
    tally.questions += len(theirs)
    tally.differing += len(differing)
    verdict = f"DIFFERENT: {'; '.join(differing)}" if differing else "the same"
    print(f"  {label}: {sum(theirs):.3g} of {len(theirs)} questions, {verdict}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path)
    parser.add_argument("--only-these", action="store_true", help="leave out nbgrader's own")
    parser.add_argument("--peers", type=Path, help="an environment that has both tools")
    options, tally = parser.parse_args(), Tally()
    shipped = [
        path for pattern in SHIPPED for path in sorted(Path(*nbgrader.__path__).glob(pattern))
    ]
    sources = [*([] if options.only_these else shipped), *map(Path.resolve, options.notebooks)]
    with tempfile.TemporaryDirectory() as scratch:
        environments = {
            peer: options.peers or install(peer, Path(scratch, peer), LIBRARIES, *UNPINNED)
            for peer in ("nbgrader", "otter-grader")
        }
        for number, source in enumerate(sources):
            print(Path(*source.parts[-2:]), flush=True)
            measure(source, Path(scratch, str(number)), environments, tally)
    report(
        "Sound notebooks that release unedited", f"{tally.released} of {tally.sound}", "19 in 20"
    )
    report("Their tests that run in the judge", f"{tally.tests['Scope']} of {tally.tests.total()}")
    report("Submissions marked as by the peer", f"{sum(tally.agreed)} of {len(tally.agreed)}")
    report("Questions marked otherwise", f"{tally.differing} of {tally.questions}")


if __name__ == "__main__":
    main()
