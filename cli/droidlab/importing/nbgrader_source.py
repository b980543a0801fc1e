"""Reading an nbgrader source notebook."""

import copy
import re
import shutil
import tempfile
import textwrap
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path

from nbformat import NotebookNode

from droidlab.importing.draft import Draft, DraftCell, NotASource, Test, heading_of, region
from droidlab.importing.nbgrader_settings import Settings
from droidlab.release.lesson.folder import read_ipynb
from droidlab.release.lesson.skeleton import cleared
from droidlab.release.lesson.solved import BEGIN
from droidlab_autograder.limits import PATIENT_SECONDS
from droidlab_check.errors import UserError
from droidlab_kit.source.reading import Source

_AUTOTEST = re.compile(r"(?m)^\s*#.*\bAUTOTEST\b")
_GENERATED_ID = re.compile(r"(cell-)?[0-9a-f]{12,}|")
_TEMPLATES = "autotests.yml"


def is_source(notebook: NotebookNode) -> bool:
    marks = (cell.metadata.get("nbgrader") for cell in notebook.cells)
    return any(isinstance(m, dict) and (m.get("grade") or m.get("task")) for m in marks)


def read(notebook: NotebookNode, draft: Draft) -> None:
    settings = Settings(draft.path)
    reader = _Reader(draft, settings)
    if (
        _is_a_students_copy(notebook, reader.solution_marks[0])
        and not settings.is_assignment_folder
    ):
        raise NotASource(f"{draft.path} is a student's copy. Give the notebook in source/.")
    draft.tests_leave_names = True
    beside = _files_beside(notebook, draft, settings)
    for cell in _included("header", settings):
        reader.read_cell(1, cell)
    for number, cell in enumerate(_with_autotests(notebook, draft, beside).cells, start=1):
        reader.read_cell(number, cell)
    for cell in _included("footer", settings):
        reader.read_cell(len(notebook.cells), cell)
    if settings.is_assignment_folder:
        draft.files = beside
    else:
        draft.files = _named_in(draft.handed_out, beside)
        for_tests = _named_in("\n".join(test.source for test in draft.tests), beside)
        draft.hidden_files = {n: file for n, file in for_tests.items() if n not in draft.files}
    if any(test.hidden for test in draft.tests):
        draft.settings |= {"visibility": "after_published", "shows_public_results": True}


def _is_a_students_copy(notebook: NotebookNode, begins: list[str]) -> bool:
    was_generated = any("checksum" in cell.metadata.get("nbgrader", {}) for cell in notebook.cells)
    return was_generated and not any(m in cell.source for cell in notebook.cells for m in begins)


def _included(setting: str, settings: Settings) -> list[NotebookNode]:
    name = settings.get("IncludeHeaderFooter", setting, "")
    return read_ipynb(settings.root / name).cells if name else []


def _files_beside(notebook: NotebookNode, draft: Draft, settings: Settings) -> dict[str, Path]:
    """Those that nbgrader would not withhold. A notebook on its own may lie among anything."""
    text = "\n".join(cell.source for cell in notebook.cells)
    paths = [
        path
        for path in draft.path.parent.iterdir()
        if settings.is_assignment_folder or path.is_file() or path.name in text
    ]
    found = draft.files_in(path for path in paths if path.name != _TEMPLATES)
    return {name: file for name, file in found if not settings.withholds(name, file)}


def _named_in(text: str, files: dict[str, Path]) -> dict[str, Path]:
    """The files that the text names or imports, and those that such modules name in turn."""
    found: dict[str, Path] = {}
    while new := [name for name in sorted(files.keys() - found.keys()) if _is_named(name, text)]:
        found |= {name: files[name] for name in new}
        text = "\n".join(files[n].read_text("utf-8", "replace") for n in new if n.endswith(".py"))
    return found


def _is_named(name: str, text: str) -> bool:
    top = re.escape(name.partition("/")[0].removesuffix(".py"))
    ways = [rf"(?<![\w-]){re.escape(Path(name).name)}(?!\w)"]
    if name.endswith(".py"):
        ways.append(rf"^\s*(from|import)( [\w. ]+,)* +{top}\b")
    if "/" in name:  # The folder itself, or a pattern of files in it.
        ways.append(rf"""['"](\./)?{top}/?['"*{{]""")
    return bool(re.search("|".join(ways), text, re.M))


class _Reader:
    def __init__(self, draft: Draft, settings: Settings) -> None:
        self._draft, self._settings = draft, settings
        self.solution_marks = settings.marks("ClearSolutions", "solution", "SOLUTION")
        self._hidden_marks = settings.marks("ClearHiddenTests", "test", "HIDDEN TESTS")
        self._scheme_marks = settings.marks("ClearMarkScheme", "mark_scheme", "MARK SCHEME")

    def read_cell(self, number: int, cell: NotebookNode) -> None:
        draft, marks = self._draft, cell.metadata.get("nbgrader", {})
        is_graded, is_answer = marks.get("grade") or marks.get("task"), marks.get("solution")
        points = draft.points(number, marks.get("points")) if is_graded else 0
        source, schemes = self._replaced(number, cell.source, self._scheme_marks)
        source, _ = self._replaced(number, source, self.solution_marks, self._region_in(cell))
        public, hidden = self._replaced(number, source, self._hidden_marks)
        label = str(marks.get("grade_id") or "")
        if cell.cell_type == "code" and marks.get("grade") and not is_answer:
            return self._add_test(number, source, cleared(public), label, points)
        if hidden:
            draft.notes.append(f"Cell {number} is no test, so its hidden lines are left out.")
        if is_answer and BEGIN not in public:
            public = self._region_in(cell)(public.split("\n"), "")
        part = DraftCell(number, cell.cell_type, public, cell.get("attachments", {}))
        if is_graded:
            return self._add_for_staff(part, bool(is_answer), label, points, "\n".join(schemes))
        draft.parts.append(part)

    def _region_in(self, cell: NotebookNode) -> Callable[[list[str], str], str]:
        stub = self._settings.code_stub if cell.cell_type == "code" else ""
        return lambda lines, indent: region(
            lines, textwrap.indent(stub, indent).splitlines(), indent
        )

    def _replaced(
        self,
        number: int,
        text: str,
        marks: tuple[list[str], list[str]],
        replacement: Callable[[list[str], str], str] | None = None,
    ) -> tuple[str, list[str]]:
        """The text with each marked region replaced or left out, and the regions' own texts."""
        begins, ends = marks
        lines, kept, regions = iter(text.split("\n")), [], []
        for line in lines:
            if any(mark in line for mark in begins):
                inside = []
                for later in lines:
                    if any(mark in later for mark in ends):
                        break
                    inside.append(later)
                else:
                    raise self._draft.error(number, f"{begins[-1]} has no {ends[-1]}")
                regions.append("\n".join(inside))
                if replacement:
                    kept.append(replacement(inside, line.removesuffix(line.lstrip())))
            elif not any(mark in line for mark in ends):
                kept.append(line)
        return "\n".join(kept), regions

    def _add_test(self, number: int, whole: str, public: str, label: str, points: float) -> None:
        """A cell is marked whole, so its public lines are a condition for the hidden ones."""
        draft, is_hidden = self._draft, public != whole
        question = draft.new_name(self._own_words(label, public))
        seconds = min(self._settings.seconds or PATIENT_SECONDS, PATIENT_SECONDS)
        test = Test(number, source=whole, question=question, points=points, seconds=seconds)
        test.hidden, test.options = is_hidden, {"out_of": points}
        if public.strip():
            draft.parts.append(DraftCell(number, "markdown", f"````python\n{public.strip()}\n````"))
        if is_hidden and re.search(r"(?m)^\s*[^#\s]", public):
            draft.parts.append(Test(number, source=public, question=question, seconds=seconds))
        draft.parts.append(test)

    def _add_for_staff(
        self, part: DraftCell, is_answer: bool, label: str, points: float, rubric: str
    ) -> None:
        draft = self._draft
        if not is_answer:  # It is a task, which holds only the question.
            draft.parts.append(part)
        asked = next((p.handed_out for p in reversed(draft.parts) if p.kind == "markdown"), "")
        name = draft.mark_by_hand(self._own_words(label, ""), points, asked, rubric)
        if not is_answer:
            draft.add_written_answer(part.number, name, region([]))
        elif part.kind == "code":
            part.source = f"# {name}:\n{part.source}"
            draft.parts.append(part)
        else:
            draft.add_written_answer(part.number, name, part.source, part.attachments)

    def _own_words(self, label: str, test: str) -> str:
        """In place of a generated id: a new heading, an answer's name, or the last heading."""
        if not _GENERATED_ID.fullmatch(label):
            return label
        earlier = self._draft.parts[::-1]
        recent = list(takewhile(lambda part: not isinstance(part, Test), earlier))
        written = Source([p.cell for p in self._draft.code if BEGIN in p.source][-1:]).statements
        answers = {name for s in written if not s.is_import for name in s.touches}
        tested = [word for word in re.findall(r"\w+", test) if word in answers]
        names = [*_headings(recent), *tested, *_headings(earlier), "question"]
        return textwrap.shorten(names[0], 40, placeholder="") or names[0][:40]


def _headings(parts: list[DraftCell]) -> list[str]:
    texts = (part.handed_out for part in parts if part.kind == "markdown")
    return list(filter(None, map(heading_of, texts)))


def _with_autotests(notebook: NotebookNode, draft: Draft, files: dict[str, Path]) -> NotebookNode:
    """nbgrader itself turns AUTOTEST lines into assertions, by running a copy of the notebook."""
    cells = enumerate(notebook.cells, start=1)
    numbers = [n for n, c in cells if c.cell_type == "code" and _AUTOTEST.search(c.source)]
    if not numbers:
        return notebook
    folder = draft.path.absolute().parent
    places = (place / _TEMPLATES for place in (folder, folder.parent.parent, Path.cwd()))
    if (templates := next(filter(Path.exists, places), None)) is None:
        raise draft.error(numbers[0], f"AUTOTEST needs {_TEMPLATES}. Put it beside the notebook")
    # nbgrader is an optional extra, and nothing else here needs it.
    from nbgrader.preprocessors import InstantiateTests

    notebook = copy.deepcopy(notebook)
    notebook.metadata.kernelspec = {"name": "python3"}
    text = "\n".join(cell.source for cell in notebook.cells)
    with tempfile.TemporaryDirectory() as scratch:
        for name, file in {**_named_in(text, files), _TEMPLATES: templates}.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, Path(scratch, name))
        try:
            notebook, _ = InstantiateTests().preprocess(notebook, {"metadata": {"path": scratch}})
        except Exception as error:
            why = f"{getattr(error, 'ename', type(error).__name__)}: {getattr(error, 'evalue', '')}"
            raise UserError(f"nbgrader could not run {draft.path} for AUTOTEST ({why}).") from None
    return notebook
