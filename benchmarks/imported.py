"""Other people's notebooks: imported, released, and graded by their own tool and by droidlab.

It takes the source notebooks that ship with nbgrader, and any others that are named. Each gets a
right submission, a blank one, and wrong ones that have one line of the solution changed.
"""

import argparse
import json
import re
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
import nbgrader
from figures import report
from nbformat import NotebookNode
from peers import PEERS, install, run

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
UNDECIDED = "solutions/hw/undecided.md"
DROIDLAB = Path(sys.executable).with_name("droidlab")

Marks = dict[str, float]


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
        for cell, solved in zip(self.right.cells, read_ipynb(own).cells, strict=True):
            if cell.metadata.get("nbgrader", {}).get("solution"):
                cell.source = solved.source

    def grade(self, notebook: NotebookNode) -> Marks:
        (submitted := self.folder / "submitted" / "student" / "hw").mkdir(
            parents=True, exist_ok=True
        )
        nbformat.write(notebook, submitted / "hw.ipynb")
        run(self.environment, "nbgrader autograde hw --force", self.folder)
        query = "select name, auto_score from grade join base_cell on cell_id = base_cell.id"
        with closing(sqlite3.connect(self.folder / "gradebook.db")) as gradebook:
            return {name: score or 0 for name, score in gradebook.execute(query)}


class Otter:
    def __init__(self, environment: Path, folder: Path, source: Path) -> None:
        self.environment, self.folder = environment, folder
        master = read_ipynb(own := _copy(source, folder))
        for cell in master.cells:  # PDFs need LaTeX, and would only slow otter down.
            cell.source = re.sub(r"(?m)^(\s*\w*pdf): true", r"\1: false", cell.source)
        nbformat.write(master, own)
        run(environment, "otter assign --no-run-tests --no-pdfs hw.ipynb out", folder)
        next(folder.glob("out/autograder/*.zip")).rename(folder / "autograder.zip")
        self.blank = read_ipynb(folder / "out" / "student" / "hw.ipynb")
        self.right = read_ipynb(folder / "out" / "autograder" / "hw.ipynb")

    def grade(self, notebook: NotebookNode) -> Marks:
        nbformat.write(notebook, self.folder / "hw.ipynb")
        run(self.environment, "otter run -a autograder.zip hw.ipynb", self.folder)
        tests = json.loads((self.folder / "results.json").read_bytes())["tests"]
        return {test["name"]: test["score"] for test in tests if "score" in test}


@dataclass
class Tally:
    released: int = 0
    agreed: list[bool] = field(default_factory=list)
    seconds: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    """By peer: its time and droidlab's, for each submission."""


def _copy(source: Path, folder: Path) -> Path:
    shutil.copytree(source.parent, folder, ignore=shutil.ignore_patterns("*.ipynb"))
    return Path(shutil.copy(source, folder / "hw.ipynb"))


def droidlab(folder: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
    command = [DROIDLAB, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def our_marks(folder: Path, notebook: NotebookNode) -> Marks:
    (folder / "submission").mkdir(exist_ok=True)
    nbformat.write(notebook, folder / "submission" / "hw.ipynb")
    done = droidlab(folder, "grade", "dist/hw/autograder.zip", "submission", "--json")
    return {test["name"]: test.get("score", 0) for test in json.loads(done.stdout)["tests"]}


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


def _earned(marks: Marks) -> Marks:
    """By question, whose name the import may have made like a variable's."""
    return {re.sub(r"^q|[\W_]", "", name): round(m, 2) for name, m in marks.items() if m}


def measure(source: Path, folder: Path, environment: dict[str, Path], tally: Tally) -> None:
    (course := folder / "ours").mkdir(parents=True)
    done, undecided = droidlab(course, "new", "hw", "--from", source), course / UNDECIDED
    if is_edited := undecided.exists():
        print("  accepted:", *re.findall("(?m)^- .*", undecided.read_text()))
        undecided.unlink()
    if done.returncode or (done := droidlab(course, "release", "hw")).returncode:
        return print(f"  not released: {done.stderr.strip()[-800:]}")
    tally.released += not is_edited
    right = read_ipynb(course / "dist" / "hw" / "reference" / "hw.ipynb")
    with zipfile.ZipFile(course / "dist" / "hw" / "handout.zip") as handout:
        blank = nbformat.reads(handout.read("hw.ipynb").decode(), 4)
    name, kind = (
        ("otter-grader", Otter) if is_master(read_ipynb(source)) else ("nbgrader", Nbgrader)
    )
    peer = kind(environment[name], folder / "peer", source)
    changes = list(mistakes(right))
    submissions = {"right": (peer.right, right), "blank": (peer.blank, blank)}
    for old, new in changes[:: max(1, len(changes) // WRONG)][:WRONG]:
        submissions[f"`{new[:40]}`"] = with_line(peer.right, old, new), with_line(right, old, new)
    for label, (for_peer, for_us) in submissions.items():
        started = time.perf_counter()
        theirs, between = peer.grade(for_peer), time.perf_counter()
        ours, ended = our_marks(course, for_us), time.perf_counter()
        earned = [_earned(theirs), _earned(ours)]
        tally.agreed.append(earned[0] == earned[1])
        tally.seconds.setdefault(name, []).append((between - started, ended - between))
        print(
            f"  {label}: {name} {sum(earned[0].values()):g} in {between - started:.1f} s, "
            f"droidlab {sum(earned[1].values()):g} in {ended - between:.1f} s",
            "" if tally.agreed[-1] else f"DIFFERENT: {theirs} {ours}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path)
    parser.add_argument("--only-these", action="store_true", help="leave out nbgrader's own")
    options, tally = parser.parse_args(), Tally()
    shipped = [
        path for pattern in SHIPPED for path in sorted(Path(*nbgrader.__path__).glob(pattern))
    ]
    sources = [*([] if options.only_these else shipped), *map(Path.resolve, options.notebooks)]
    with tempfile.TemporaryDirectory() as scratch:
        libraries = "ipykernel matplotlib numpy pandas scipy"
        environments = {peer: install(peer, Path(scratch, peer), libraries) for peer in PEERS}
        for number, source in enumerate(sources):
            print(Path(*source.parts[-2:]), flush=True)
            measure(source, Path(scratch, str(number)), environments, tally)
    report("Imported notebooks that release unedited", f"{tally.released} of {len(sources)}")
    report("Their marks that agree with the peer's", f"{sum(tally.agreed)} of {len(tally.agreed)}")
    for name, pairs in tally.seconds.items():
        theirs, ours = (statistics.median(times) for times in zip(*pairs, strict=True))
        report(f"Grading them, beside {name}", f"{ours:.2f} s: {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
