"""An assignment's folder, built in or under the course's own solutions/, and its modules."""

import difflib
import importlib
import json
import re
import sys
import traceback
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

import jupytext
import nbformat
from nbformat import NotebookNode

from droidlab.course import Course, unknown
from droidlab.installation import PACKAGE, course_folder, course_hint
from droidlab_check.errors import UserError
from droidlab_check.questions import Assignment, load_assignment
from droidlab_datasets.prepared import EDITION

OWN_SOLUTIONS = Path("solutions")
LESSONS = ("lesson.md", "lesson.ipynb")
PROSE = (*LESSONS, "handout.md", "README.md")
UNDECIDED = "undecided.md"
"""Lists what an import could not carry over."""


@dataclass(frozen=True)
class AssignmentFolder:
    name: str
    home: Path
    course: Course = field(default_factory=Course)
    edition: int = EDITION

    @property
    def path(self) -> Path:
        return self.home / self.name

    @cached_property
    def lesson_file(self) -> Path:
        found = [self.path / name for name in LESSONS if (self.path / name).exists()]
        if len(found) > 1:
            raise UserError(f"{self.path} has both {' and '.join(LESSONS)}. Keep one.")
        return found[0] if found else self.path / LESSONS[0]

    @cached_property
    def lesson_cells(self) -> list[NotebookNode]:
        """The cells as the author wrote them."""
        if self.lesson_file.suffix == ".ipynb":
            return list(read_ipynb(self.lesson_file).cells)
        return list(jupytext.reads(self.text(self.lesson_file.name), "md").cells)

    def module(self, name: str) -> ModuleType:
        if PACKAGE not in sys.modules:
            empty = ModuleSpec(PACKAGE, None, is_package=True)
            sys.modules[PACKAGE] = module_from_spec(find_spec(PACKAGE) or empty)
        if str(self.home) not in sys.modules[PACKAGE].__path__:
            sys.modules[PACKAGE].__path__.append(str(self.home))
        try:
            return importlib.import_module(f"{PACKAGE}.{self.name}.{name}")
        except Exception as error:
            raise self.blame(error, f"{name}.py") from error

    def data_step(self, function: str, required: bool = False) -> Any:
        """A function of the optional data.py, or None."""
        if not (self.path / "data.py").exists():
            return None
        module = self.module("data")
        for name in difflib.get_close_matches(function, vars(module), 1, 0.85):
            if name == function:
                return getattr(module, name)
            if getattr(getattr(module, name), "__module__", "") == module.__name__:
                line = getattr(module, name).__code__.co_firstlineno
                raise UserError(f"{module.__file__}, line {line}: rename {name} to {function}.")
        if required:
            raise UserError(f"{module.__file__} needs a function {function}(request).")
        return None

    def text(self, name: str) -> str:
        if not (self.path / name).exists():
            raise UserError(f"{self.name} needs the file {self.path / name}.")
        return (self.path / name).read_text(encoding="utf-8-sig")

    def blame(self, error: Exception, otherwise: str) -> UserError:
        """Point at the author's own line, in place of a traceback through the engine."""
        frames = traceback.extract_tb(error.__traceback__)
        places = [(frame.filename, frame.lineno) for frame in frames]
        if isinstance(error, SyntaxError):
            places.append((error.filename or "", error.lineno))
        # A check runs from a copy of its file.
        own = [
            f"{self.path / path.name}, line {line}"
            for file, line in places
            if (path := Path(file)).parent == self.path
            or (path.parent.name == "checks" and (self.path / path.name).exists())
        ]
        place = own[-1] if own else self.path / otherwise
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        beside = missing and (self.path / f"{missing}.py").exists()
        hint = f". Write `from .{missing} import`, with a dot." if beside else ""
        return UserError(f"{place}: {type(error).__name__}: {getattr(error, 'msg', error)}{hint}")

    @cached_property
    def assignment(self) -> Assignment:
        """What checks.py declares, with the course's points, bonus and limits."""
        self.text("checks.py")
        try:
            assignment = load_assignment(self.path, self.name)
        except Exception as error:
            raise self.blame(error, "checks.py") from error
        opening = takewhile(lambda cell: cell.cell_type == "markdown", self.lesson_cells)
        heading = re.search(r"(?m)^# +([^@\n]+)$", "\n".join(cell.source for cell in opening))
        title = assignment.title or (heading[1].strip() if heading else self.name)
        assignment = replace(assignment, title=title)
        if (ranked := assignment.ranked_editions) is not None and self.edition not in ranked:
            assignment = replace(assignment, ranked_file=None)
        return self.course.applied_to(assignment)


def find_assignments(names: list[str], course: Course | None = None) -> list[AssignmentFolder]:
    """The named assignments, or else the course's, or else all of them."""
    course = course or Course()
    known: dict[str, AssignmentFolder] = {}
    for home in filter(None, [course_folder(), OWN_SOLUTIONS.absolute()]):
        for path in sorted({file.parent for name in LESSONS for file in home.glob(f"*/{name}")}):
            if path.name in known or not path.name.isidentifier():
                raise UserError(f"Rename {path}: give it a name of its own, like a variable's.")
            known[path.name] = AssignmentFolder(path.name, home, course)
    if absent := sorted({*course.tables, *course.assignments} - known.keys()):
        error = unknown(f"the assignment {absent[0]}", absent[0], known)
        raise UserError(f"{error}{course_hint()}")
    if absent := [name for name in names if name not in known]:
        choices = f" Choose from: {', '.join(known)}." if known else ""
        raise UserError(f"There is no assignment named {absent[0]}.{choices}{course_hint()}")
    return [known[name] for name in dict.fromkeys(names or course.assignments or known)]


def find_assignment(name: str, course: Course | None = None) -> AssignmentFolder:
    return find_assignments([name], course)[0]


def read_ipynb(path: Path) -> NotebookNode:
    try:
        stored = json.loads(path.read_bytes())
        notebook: NotebookNode = nbformat.convert(nbformat.reader.reads(json.dumps(stored)), 4)
        for cell in notebook.cells:
            if cell.cell_type not in ("code", "markdown", "raw"):
                raise ValueError(f"a cell is of the kind {cell.cell_type}")
            cell.source = re.sub(r"\r\n?", "\n", cell.source)
            cell.metadata = NotebookNode(cell.metadata)
    except OSError:
        raise
    except Exception as error:  # nbformat raises many kinds.
        raise UserError(
            f"{path} is damaged, or is not a notebook ({str(error)[:100]}). "
            "Open it in Jupyter, and save it again."
        ) from None
    return notebook
