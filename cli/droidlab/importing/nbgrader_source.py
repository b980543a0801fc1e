"""Reading an nbgrader source notebook."""

import ast
import copy
import re
import shutil
import tempfile
from pathlib import Path

from nbformat import NotebookNode

from droidlab.importing.draft import Draft, DraftCell, Test, region
from droidlab.release.lesson.solved import BEGIN, END, REGION
from droidlab_check.errors import UserError

_HIDDEN = re.compile(r"(?ms)^[^\n]*BEGIN HIDDEN TESTS.*?END HIDDEN TESTS[^\n]*\n?")
_MARK_SCHEME = re.compile(r"(?ms)^[^\n]*BEGIN MARK SCHEME[^\n]*\n(.*?)^[^\n]*END MARK SCHEME[^\n]*")
_AUTOTEST = re.compile(r"(?m)^\s*#.*\bAUTOTEST\b")
_SETTINGS = re.compile(r"(?m)^\s*c\.(\w+\.(?:\w+_delim[ei]ter|header|footer))\b")
_TEMPLATES = "autotests.yml"


def is_source(notebook: NotebookNode) -> bool:
    marks = (cell.metadata.get("nbgrader") for cell in notebook.cells)
    return any(isinstance(m, dict) and (m.get("grade") or m.get("solution")) for m in marks)


def read(notebook: NotebookNode, draft: Draft) -> None:
    was_generated = any("checksum" in cell.metadata.get("nbgrader", {}) for cell in notebook.cells)
    if was_generated and not any("BEGIN SOLUTION" in cell.source for cell in notebook.cells):
        raise UserError(f"{draft.path} is a student's copy. Give the notebook in source/.")
    if draft.path.absolute().parent.parent.name == "source":
        draft.add_files([draft.path.parent])
        draft.files.pop(_TEMPLATES, None)
        config = draft.path.absolute().parents[2] / "nbgrader_config.py"
        settings = config.read_text("utf-8", errors="replace") if config.exists() else ""
        for setting in _SETTINGS.findall(settings):
            draft.undecided.append((1, f"{config.name} sets {setting}, which is not followed"))
    for number, cell in enumerate(_with_autotests(notebook, draft).cells, start=1):
        _read_cell(number, cell, draft)


def _read_cell(number: int, cell: NotebookNode, draft: Draft) -> None:
    marks, is_code = cell.metadata.get("nbgrader", {}), cell.cell_type == "code"
    source = _with_our_marks(cell.source)
    is_graded, is_answer = marks.get("grade") or marks.get("task"), marks.get("solution")
    label = marks.get("grade_id") or f"cell_{number}"
    points = draft.points(number, marks.get("points")) if is_graded else 0
    if source.count("BEGIN HIDDEN TESTS") != len(_HIDDEN.findall(source)):
        raise draft.error(number, "BEGIN HIDDEN TESTS has no END HIDDEN TESTS")
    if is_code and marks.get("grade") and not is_answer:
        return _add_test(number, source, draft.new_name(label), points, draft)
    if _HIDDEN.search(source):
        problem = "hidden tests outside a test cell were left out. Write a hidden check for them"
        draft.undecided.append((number, problem))
        source = _HIDDEN.sub("", source)
    if is_answer and not is_code and is_graded:
        if BEGIN in source:
            draft.parts.append(DraftCell(number, "markdown", source, cell.get("attachments", {})))
        name = draft.mark_by_hand(label, points)
        return draft.add_written_answer(number, name, "" if BEGIN in source else source)
    if is_answer and not REGION.search(source):
        source = region([source])
    if is_answer and is_graded:
        source = f"# {draft.mark_by_hand(label, points)}:\n{source}"
    draft.parts.append(DraftCell(number, cell.cell_type, source, cell.get("attachments", {})))
    if is_graded and not is_answer:
        draft.add_written_answer(number, draft.mark_by_hand(label, points), "")


def _with_our_marks(source: str) -> str:
    """nbgrader takes any line that holds the words, as in `=== BEGIN SOLUTION ===`."""
    source = re.sub(r"(?m)^([ \t]*).*BEGIN SOLUTION.*", rf"\1{BEGIN}", source)
    source = re.sub(r"(?m)^([ \t]*).*END SOLUTION.*", rf"\1{END}", source)
    return _MARK_SCHEME.sub(lambda scheme: region([scheme[1].rstrip()], [""]), source)


def _add_test(number: int, source: str, question: str, points: float, draft: Draft) -> None:
    """A cell passes or fails whole, so its public lines are a condition for the hidden ones."""
    public = _HIDDEN.sub("", source)
    is_hidden = public != source
    if is_hidden and re.search(r"(?m)^\s*[^#\s]", public):
        draft.parts.append(Test(number, source=public, question=question))
    draft.parts.append(
        Test(number, source=source, question=question, points=points, hidden=is_hidden)
    )
    if _may_give_partial_credit(source):
        problem = (
            "nbgrader takes a number at the end of a test as partial credit. This check passes or "
            "fails whole: split it into checks with their own points"
        )
        draft.undecided.append((number, problem))


def _may_give_partial_credit(source: str) -> bool:
    try:
        last = ast.parse(source).body[-1]
    except (SyntaxError, IndexError):
        return False
    if not isinstance(last, ast.Expr) or source.rstrip().endswith(";"):
        return False
    if isinstance(last.value, ast.Call):
        return not re.search(r"(?i)assert|print|display|^(ok|eq)_$", ast.unparse(last.value.func))
    is_text = isinstance(last.value, ast.Constant) and isinstance(last.value.value, str)
    return not (is_text or isinstance(last.value, ast.Compare))


def _with_autotests(notebook: NotebookNode, draft: Draft) -> NotebookNode:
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
    with tempfile.TemporaryDirectory() as scratch:
        for name, file in {**draft.files, _TEMPLATES: templates}.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, Path(scratch, name))
        try:
            notebook, _ = InstantiateTests().preprocess(notebook, {"metadata": {"path": scratch}})
        except Exception as error:
            why = f"{getattr(error, 'ename', type(error).__name__)}: {getattr(error, 'evalue', '')}"
            raise UserError(f"nbgrader could not run {draft.path} for AUTOTEST ({why}).") from None
    return notebook
