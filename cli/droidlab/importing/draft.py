"""An assignment as it was read from a notebook, in neither nbgrader's terms nor otter's."""

import keyword
import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from droidlab.release.lesson.skeleton import cleared
from droidlab.release.lesson.solved import BEGIN, END, PROMPT, with_prompts
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell
from droidlab_check.questions import ByHand
from droidlab_kit.source.reading import Source

_POINTS = r"[(\[][\d. ]+(points?|pts?|marks?)[)\]]"
_TAKEN = {"by_hand", "check", "lab", "settings", "Scope", "NotebookScope"}


class NotASource(UserError):
    """The notebook is a student's copy, or has no questions."""


@dataclass(eq=False)
class DraftCell:
    """A cell of the lesson, or a test."""

    number: int
    """The number of the source notebook's cell, counting every cell from 1."""
    kind: str
    source: str
    attachments: dict[str, Any] = field(default_factory=dict)
    is_skipped: bool = False

    @property
    def cell(self) -> Cell:
        return Cell(f"cell {self.number}", self.source)

    @property
    def handed_out(self) -> str:
        return cleared(self.source) if self.kind == "code" else with_prompts(self.source)


@dataclass(eq=False, kw_only=True)
class Test(DraftCell):
    kind: str = "test"
    question: str
    points: float | None = None
    """None makes it a condition for its question's points."""
    hidden: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    """For `Scope.run`."""
    seconds: float = 30
    names: list[str] = field(default_factory=list)
    """The names that are the student's."""
    first: str = ""
    """What it needs of the supplied cells and of earlier tests."""
    in_notebook: bool = False
    """Whether it runs in the student's process."""

    @property
    def handed_out(self) -> str:
        return "" if self.hidden else self.source


@dataclass
class Draft:
    path: Path
    parts: list[DraftCell] = field(default_factory=list)
    by_hand: list[ByHand] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    tests_leave_names: bool = False
    """Whether later cells can read what a test has set."""
    files: dict[str, Path] = field(default_factory=dict)
    """The files to hand out, by their path from the notebook, with forward slashes."""
    hidden_files: dict[str, Path] = field(default_factory=dict)
    requirements: list[str] = field(default_factory=list)
    undecided: list[tuple[int, str]] = field(default_factory=list)
    """What the author must settle before a release, with its cell."""
    notes: list[str] = field(default_factory=list)
    """What the author should know."""
    _names: set[str] = field(default_factory=_TAKEN.copy)

    @property
    def code(self) -> list[DraftCell]:
        return [part for part in self.parts if part.kind == "code"]

    @property
    def tests(self) -> list[Test]:
        return [part for part in self.parts if isinstance(part, Test)]

    @property
    def handed_out(self) -> str:
        """All the text that students get."""
        return unquote("\n".join(part.handed_out for part in self.parts))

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
        words = re.findall(r"\w+", unicodedata.normalize("NFKC", str(written)))
        stem = "".join(c for c in "_".join(words) if f"_{c}".isidentifier())
        name = stem = stem if stem[:1].isalpha() else f"q{stem}"
        count = 1
        while name in self._names or keyword.iskeyword(name):
            count += 1
            name = f"{stem}_{count}"
        self._names.add(name)
        return name

    def mark_by_hand(self, written: object, points: float, asked: str, rubric: str = "") -> str:
        """`asked` is the text that sets the question."""
        name, title = self.new_name(written), gist(asked) or str(written)
        self.by_hand.append(ByHand(name, title, points, rubric))
        return name

    def add_written_answer(
        self, number: int, name: str, text: str, attachments: dict[str, Any] | None = None
    ) -> None:
        """Staff read the text cell that starts with the answer's name."""
        how = "*Write your answer in the next cell, under its name.*"
        self.parts.append(DraftCell(number, "markdown", how))
        self.parts.append(
            DraftCell(number, "markdown", f"**{name}:**\n\n{text}", attachments or {})
        )

    def modules_used_by(self, cells: list[Cell]) -> list[Cell]:
        """The `.py` files that the cells import, and that those import in turn."""
        files = {n: f for n, f in (self.files | self.hidden_files).items() if n.endswith(".py")}
        found: list[Cell] = []
        while cells:
            imported = {
                name for statement in Source(cells).statements for name in statement.imports
            }
            used = [name for name in files if imported.intersection(name[:-3].split("/"))]
            cells = [Cell(name, files.pop(name).read_text("utf-8", "replace")) for name in used]
            found += cells
        return found

    def files_in(self, paths: Iterable[Path]) -> Iterator[tuple[str, Path]]:
        """Each path is a file or a folder, within the notebook's folder."""
        for path in paths:
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                name = file.relative_to(self.path.parent)
                is_junk = any(part.startswith((".", "__pycache__")) for part in name.parts)
                # Another notebook may hold solutions.
                if file.is_file() and not is_junk and file.suffix != ".ipynb":
                    yield name.as_posix(), file


def region(solution: list[str], prompt: Iterable[str] = (), indent: str = "") -> str:
    prompt = (f"{indent}{PROMPT} {line.removeprefix(indent)}".rstrip() for line in prompt)
    return "\n".join([indent + BEGIN, *solution, *prompt, indent + END])


def heading_of(text: str) -> str:
    """The last heading in a text cell, as plain words."""
    outside_code = re.sub(r"(?ms)^```.*?^```", "", text)
    return _plain("".join(re.findall(r"(?m)^#+ *(.+)", outside_code)[-1:]))


def gist(text: str) -> str:
    """A few of a text cell's own words: from its last heading on, or else from its start."""
    heading, words = heading_of(text), _plain(text)
    if heading:  # "Question 2" says too little on its own.
        words = heading if len(heading.split()) > 2 else words[words.rfind(heading) :]
    return textwrap.shorten(words, 70, placeholder="…")


def _plain(text: str) -> str:
    return " ".join(re.sub(rf"(?s)<[/!\w].*?>|!\[.*?\)|[#*`$|@]|{_POINTS}", "", text).split())
