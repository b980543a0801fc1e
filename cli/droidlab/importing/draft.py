"""An assignment as it was read from a notebook, in neither nbgrader's terms nor otter's."""

import keyword
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from droidlab.release.lesson.solved import BEGIN, END, PROMPT
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell
from droidlab_check.questions import ByHand

_TAKEN = {"check", "by_hand", "lab"}


@dataclass
class DraftCell:
    """A cell of the lesson, or a test."""

    number: int
    """The number of the source notebook's cell, counting every cell from 1."""
    kind: str
    source: str
    attachments: dict[str, Any] = field(default_factory=dict)

    @property
    def cell(self) -> Cell:
        return Cell(f"cell {self.number}", self.source)


@dataclass(kw_only=True)
class Test(DraftCell):
    kind: str = "test"
    question: str
    points: float | None = None
    """None makes it a condition for its question's points."""
    hidden: bool = False
    shows: str | None = None
    message: str = ""


@dataclass
class Draft:
    path: Path
    parts: list[DraftCell] = field(default_factory=list)
    by_hand: list[ByHand] = field(default_factory=list)
    files: dict[str, Path] = field(default_factory=dict)
    """The files to hand out, by their path from the notebook, with forward slashes."""
    requirements: list[str] = field(default_factory=list)
    undecided: list[tuple[int, str]] = field(default_factory=list)
    """What could not be carried over, with its cell."""
    _names: set[str] = field(default_factory=_TAKEN.copy)

    @property
    def code(self) -> list[DraftCell]:
        return [part for part in self.parts if part.kind == "code"]

    @property
    def tests(self) -> list[Test]:
        return [part for part in self.parts if isinstance(part, Test)]

    @property
    def modules(self) -> set[str]:
        """The modules and packages among the files to hand out."""
        return {re.split(r"[/.]", name)[0] for name in self.files if name.endswith(".py")}

    def error(self, number: int, problem: str) -> UserError:
        return UserError(f"{self.path}, cell {number}: {problem}.")

    def points(self, number: int, written: object) -> float:
        try:
            if 0 <= (points := float(str(written))) <= 10_000:
                return points
        except ValueError:
            pass
        raise self.error(number, f"points must be a number from 0, not {written!r}")

    def new_name(self, written: object) -> str:
        """A valid Python name that no other question or check has."""
        name = re.sub(r"\W", "_", str(written), flags=re.ASCII)
        name = name if name[:1].isalpha() else f"q{name}"
        while name in self._names or keyword.iskeyword(name):
            name += "_"
        self._names.add(name)
        return name

    def mark_by_hand(self, written: object, points: float) -> str:
        self.by_hand.append(ByHand(name := self.new_name(written), str(written), points, ""))
        return name

    def add_written_answer(self, number: int, name: str, model_answer: str) -> None:
        """Staff read the text cell that starts with the answer's name."""
        how = "*Write your answer in the next cell, under its name.*"
        answer = f"**{name}:**\n\n{region([model_answer])}"
        self.parts += [DraftCell(number, "markdown", how), DraftCell(number, "markdown", answer)]

    def add_files(self, paths: Iterable[Path]) -> None:
        """Each is a file or a folder, within the notebook's folder."""
        for path in paths:
            files = sorted(path.rglob("*")) if path.is_dir() else [path]
            for file in files:
                name = file.relative_to(self.path.parent)
                is_junk = any(part.startswith((".", "__pycache__")) for part in name.parts)
                # Another notebook may hold solutions.
                if file.is_file() and not is_junk and file.suffix != ".ipynb":
                    self.files[name.as_posix()] = file


def region(solution: list[str], prompt: Iterable[str] = (), indent: str = "") -> str:
    prompt = (f"{indent}{PROMPT} {line.removeprefix(indent)}".rstrip() for line in prompt)
    return "\n".join([indent + BEGIN, *solution, *prompt, indent + END])
