"""Writing a draft's lesson.ipynb."""

import ast
import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass

import nbformat
from nbformat import NotebookNode, v4

from droidlab.importing.draft import Draft, DraftCell, Test
from droidlab.release.lesson.errors import waiting_statements
from droidlab_check.notebook.cells import Cell
from droidlab_kit.source.reading import Source

_SETUP = """\
# Students get a cell that fetches the handout instead. This one lets you run the lesson here.
from droidlab_check.notebook.quiet_lab import QuietLab

lab = QuietLab(sample=False)"""
_SHOWS_NO_VALUE = re.compile(r"[%!?]|(print|display|plt\.\w+|.*\.show)\(|.*;\s*$", re.S)


def lesson_text(draft: Draft) -> str:
    guarded = _guarded(draft.code)
    cells: list[NotebookNode] = []
    for part in draft.parts:
        if isinstance(part, Test):
            cells += _in_place_of(part, [t for t in draft.tests if t.question == part.question])
        elif part.kind == "code" and part.source.strip():
            cells.append(v4.new_code_cell(guarded[part.number]))
        elif part.kind != "code":
            cells.append(getattr(v4, f"new_{part.kind}_cell")(part.source))
            if part.attachments:
                cells[-1].attachments = part.attachments
    cells.append(v4.new_code_cell("lab.pack()"))
    setup = f"{_SETUP}\n%cd files" if draft.files else _SETUP
    has_title = cells[0].cell_type == "markdown" and cells[0].source.startswith("# ")
    cells.insert(1 if has_title else 0, v4.new_code_cell(setup, metadata={"tags": ["setup"]}))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    return f"{nbformat.writes(notebook)}\n"


def _in_place_of(test: Test, question: list[Test]) -> list[NotebookNode]:
    """nbgrader's students read the public tests, so those stay as text."""
    is_shown = not test.hidden and test.shows is None and test.source.strip()
    cells = [v4.new_markdown_cell(f"````python\n{test.source.strip()}\n````")] if is_shown else []
    if test is question[-1]:
        cells.append(v4.new_code_cell(f'lab.check("{test.question}")'))
    return cells


@dataclass
class _Wait:
    """Neighbouring statements of one cell, and the names that they wait for."""

    statements: list[ast.stmt]
    names: set[str]


def _guarded(code: list[DraftCell]) -> dict[int, str]:
    """Each cell's code by its number. Statements that need an answer go under `lab.ready`."""
    waits: dict[str, list[_Wait]] = defaultdict(list)
    for cell, statement, names in waiting_statements([part.cell for part in code]):
        own, lines = waits[cell.place], cell.text.split("\n")
        above = own[-1].statements if own else []
        if above and not "".join(lines[above[-1].end_lineno : statement.lineno - 1]).strip():
            made = Source([Cell("", "\n".join(map(ast.unparse, above)))])
            own[-1].names |= {name for name in names if not made.definitions(name)}
            above.append(statement)
        else:
            own.append(_Wait([statement], names))
    return {part.number: _with_guards(part.source, waits[part.cell.place]) for part in code}


def _with_guards(code: str, waits: list[_Wait]) -> str:
    lines = code.split("\n")
    for wait in reversed(waits):
        first, last = wait.statements[0], wait.statements[-1]
        start, end = first.lineno - 1, last.end_lineno or 0
        body = "\n".join(lines[start:end])
        # Indenting would change a string that spans lines.
        if re.search("'''|\"\"\"", body):
            body = "\n".join(map(ast.unparse, wait.statements))
        # A cell shows the value of its last line, but not if that is indented.
        ends_the_cell = not re.search(r"(?m)^\s*[^#\s]", "\n".join(lines[end:]))
        shown = "\n".join(lines[last.lineno - 1 : end])
        has_value = isinstance(last, ast.Expr) and not _SHOWS_NO_VALUE.match(shown)
        if ends_the_cell and has_value and not last.col_offset and body.endswith(shown):
            body = f"{body.removesuffix(shown)}display({ast.unparse(last)})"
        names = ", ".join(f'"{name}"' for name in sorted(wait.names))
        lines[start:end] = [f"if lab.ready({names}):", textwrap.indent(body, "    ")]
    return "\n".join(lines)
