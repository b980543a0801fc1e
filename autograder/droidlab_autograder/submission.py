"""One upload as the grader sees it: the notebook, the files to grade, and the helpers."""

import ast
import contextlib
import difflib
import hashlib
import re
import warnings
from collections.abc import Callable
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from droidlab_autograder import limits
from droidlab_autograder.intake import MAX_FILE_BYTES, MB, SubmittedFile, Upload, likeliest_first
from droidlab_autograder.work import Work
from droidlab_check.errors import Mistake, NotHandedIn, UserError
from droidlab_check.imported.files import Files
from droidlab_check.notebook import cells
from droidlab_check.notebook.blanks import is_blank
from droidlab_check.notebook.cells import Cell
from droidlab_check.notebook.outline import Outline
from droidlab_check.questions import Accuracy, Assignment
from droidlab_check.remote.host import names_set_by

MAX_NOTEBOOKS = 40
MAX_ALL_NOTEBOOKS_BYTES = 150 * MB


class Submission:
    def __init__(
        self, upload: Upload, assignment: Assignment, lesson: Outline, handout: Files
    ) -> None:
        self.upload, self._assignment, self.lesson = upload, assignment, lesson
        self.problems = upload.problems[:10]
        """Notes on the upload that staff should see too."""
        self.notes: list[str] = []
        self.choices: dict[str, str] = {}
        """By the name asked for: which file was used, where that is not obvious."""
        self.metadata: Any = None
        """The notebook's metadata."""
        self._folder = PurePosixPath()
        found, self.why_no_notebook = self._choose_notebook(lesson.answers)
        if not upload.files:
            self.problems.append("The submission holds no files.")
        elif self.why_no_notebook:
            self.problems.append(self.why_no_notebook)
        self._helpers = self._choose_helpers()
        self.work = Work(found, {**handout, **self._helpers}, self.read)

    def read(self, name: str, limit: int = MAX_FILE_BYTES) -> bytes:
        """A file to grade, under any likely name."""
        found = self.upload.named(name, self._assignment.aliases.get(name, ()))
        if not found:
            raise NotHandedIn(self._missing(name))
        file, *others = found
        if others:
            unused = ", ".join(str(other.path) for other in others[:5])
            self.choices[name] = f"Used {file.path}, not {unused}."
        elif file.path.name != PurePosixPath(name).name:
            self.choices[name] = f"Used {file.path} as {name}."
        try:
            return file.read(limit)
        except UserError as error:
            raise Mistake(str(error)) from None

    @cached_property
    def digest(self) -> str:
        """A hash of all that its code can read, so that hard-coding inputs changes them."""
        texts = [cell.text.encode() for cell in self.work.cells if cell.is_code]
        parts = [*texts, *(read() for _, read in sorted(self._helpers.items()))]
        return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()

    def _missing(self, name: str) -> str:
        graded = {*self._assignment.points, *self._assignment.scripts}
        others = {
            file.path.name: None for file in self.upload.files if file.plain_name not in graded
        }
        stem, suffix = PurePosixPath(name.lower()).stem, PurePosixPath(name).suffix
        near = [other for other in others if stem in other.lower() and not other.endswith(".ipynb")]
        near += difflib.get_close_matches(
            name, [o for o in list(others)[:500] if o.endswith(suffix)]
        )
        if suffix == ".ipynb":
            near = list(others)
        if not near:
            return f"{name} was not handed in."
        seen = ", ".join(list(dict.fromkeys(near))[:5])
        return f"{name} was not handed in. There is {seen}, which is not taken for it."

    def _choose_notebook(self, answers: list[str]) -> tuple[list[Cell], str]:
        """Its cells, or else why there are none."""
        name = self._assignment.notebook
        candidates = notebooks_in(self.upload, self._assignment.name)
        best, unread = most_answered(candidates, answers)
        if best is None:
            return [], " ".join(unread[:5]) or self._missing(name)
        file, found, self.metadata = best
        self._folder = file.path.parent
        self.problems += unread[:5]
        if others := [str(other.path) for other in candidates if other is not file]:
            self.notes.append(
                f"Used {file.path}, not {', '.join(others[:8])}: no other has more answers."
            )
        elif file.path.name != name:
            self.notes.append(f"Used {file.path} as {name}.")
        return found, ""

    def _choose_helpers(self) -> Files:
        """The student's modules and small data files, by their path from the notebook."""
        scored = {q.name for q in self._assignment.questions if isinstance(q, Accuracy)}
        files = [
            f
            for f in self.upload.files
            if f.plain_name not in scored and not f.plain_name.endswith(".ipynb")
        ]
        files.sort(
            key=lambda f: (f.path.suffix != ".py", not f.path.is_relative_to(self._folder), f.size)
        )
        helpers: dict[str, Callable[[], bytes]] = {}
        room = limits.ALL_HELPERS_BYTES
        for file in files:
            is_beside = file.path.is_relative_to(self._folder)
            path = file.path.relative_to(self._folder) if is_beside else file.path
            if ".." in path.parts or len(str(path).encode()) > 200 or self._clashes(path, helpers):
                continue
            if file.size > min(room, limits.HELPER_BYTES) or len(helpers) == limits.HELPERS:
                if path.suffix == ".py" and len(self.notes) < 10:
                    self.notes.append(
                        f"{file.path} was left out: helpers are limited to "
                        f"{limits.HELPERS} files of {limits.HELPER_BYTES // MB} MB."
                    )
                continue
            with contextlib.suppress(UserError):
                helpers[str(path)] = file.read().__bytes__
                room -= file.size
        return helpers

    @staticmethod
    def _clashes(path: PurePosixPath, taken: Files) -> bool:
        """A zip can hold a file and a folder of one name, which a disk cannot."""
        inside = f"{path}/"
        return any(str(p) in taken for p in (path, *path.parents)) or any(
            n.startswith(inside) for n in taken
        )


class ReadNotebook(NamedTuple):
    file: SubmittedFile
    cells: list[Cell]
    metadata: Any


def notebooks_in(upload: Upload, assignment: str) -> list[SubmittedFile]:
    """Likeliest first. Colab's .py export serves if there is none."""
    notebooks = likeliest_first(upload.with_suffix(".ipynb"), f"{assignment}.ipynb")
    return notebooks or upload.named(f"{assignment}.py")


def most_answered(
    candidates: list[SubmittedFile], answers: list[str]
) -> tuple[ReadNotebook | None, list[str]]:
    """The notebook that is graded, and why any were not read."""
    unread, best, most, room = [], None, -1, MAX_ALL_NOTEBOOKS_BYTES
    for count, file in enumerate(candidates):
        room -= min(file.size, cells.MAX_NOTEBOOK_BYTES)
        if count == MAX_NOTEBOOKS or room < 0:
            unread.append(
                f"Only the first {count} of the {len(candidates)} notebooks were looked at."
            )
            break
        try:
            notebook = _read(file)
        except UserError as error:
            unread.append(f"{file.path} could not be read: {str(error).rstrip('.')}.")
            continue
        answered = _answered(notebook.cells, answers) if len(candidates) > 1 else 0
        if answered > most:
            best, most = notebook, answered
    return best, unread


def _read(file: SubmittedFile) -> ReadNotebook:
    if file.plain_name.endswith(".py"):
        script = cells.script_cells(file.plain_name, file.read(limits.HELPER_BYTES))
        return ReadNotebook(file, script, None)
    notebook = cells.read_notebook(file.read(cells.MAX_NOTEBOOK_BYTES))
    return ReadNotebook(file, cells.all_cells_of(notebook), notebook.get("metadata"))


def _answered(found: list[Cell], answers: list[str]) -> int:
    """How many answers a notebook seems to have, to choose among several."""
    names = set()
    for cell in (cell for cell in found if cell.is_code):
        try:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(cell.text).body
            names |= {name for s in statements if not is_blank(s) for name in names_set_by(s)}
        except (SyntaxError, RecursionError, MemoryError):
            names |= set(re.findall(r"\w+", cell.text))
    return len(names.intersection(answers))
