"""Writing a draft's lesson.ipynb."""

import ast
import re
import textwrap
from collections import defaultdict

import nbformat
from nbformat import NotebookNode, v4

from droidlab.importing.draft import Draft, Part, Test
from droidlab.release.lesson import BEGIN
from droidlab.release.lesson_errors import waiting_statements
from droidlab_check.notebook.cells import Cell
from droidlab_check.notebook.slicing import Source

_SETUP = """\
# Students get a cell that fetches the handout instead. This one lets you run the lesson here.
from droidlab_check.notebook.quiet_lab import QuietLab

lab = QuietLab(sample=False)"""
_SHOWS_NO_VALUE = re.compile(r"(print|display|plt\.\w+|.*\.show)\(|.*;\s*$", re.S)


def lesson_text(draft: Draft) -> str:
    guarded = _guarded(draft.code)
    cells: list[NotebookNode] = []
    for part in draft.parts:
        if isinstance(part, Test):
            cells += _in_place_of(part, [t for t in draft.tests if t.question == part.question])
        elif part.kind == "code" and part.source.strip():
            cells.append(v4.new_code_cell(guarded[id(part)]))
        elif part.kind != "code":
            cells.append(getattr(v4, f"new_{part.kind}_cell")(part.source))
            cells[-1].update({"attachments": part.attachments} if part.attachments else {})
    cells.append(v4.new_code_cell("lab.pack()"))
    setup = v4.new_code_cell(_SETUP + "\n%cd files" * bool(draft.files), metadata={"tags": ["setup"]})
    cells.insert(cells[0].cell_type == "markdown" and cells[0].source.startswith("# "), setup)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.writes(v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})) + "\n"


def _in_place_of(test: Test, question: list[Test]) -> list[NotebookNode]:
    """nbgrader's students read the public tests, so those stay as text."""
    is_shown = not test.hidden and test.shows is None and test.source.strip()
    cells = [v4.new_markdown_cell(f"````python\n{test.source.strip()}\n````")] if is_shown else []
    return cells + [v4.new_code_cell(f'lab.check("{test.question}")')] * (test is question[-1])


def _guarded(code: list[Part]) -> dict[int, str]:
    """By each part's id, its code with what needs an answer under `if lab.ready(...)`."""
    cells = [Cell(str(id(part)), part.source) for part in code]
    source = Source(cells)
    answers = {n for s in source.statements if BEGIN in _text(cells, s.place) for n in s.binds}
    runs: dict[str, list[tuple[list[ast.stmt], set[str]]]] = defaultdict(list)
    for cell, node, needs in waiting_statements(cells):
        # A supplied function is always there, so wait for the answers that it calls.
        needs |= source.reach(needs, stop=lambda s: not s.is_definition) & answers
        needs -= {name for s in source.statements if s.is_import for name in s.binds}
        own = runs[cell.place]
        between = cell.text.split("\n")[own[-1][0][-1].end_lineno : node.lineno - 1] if own else []
        if own and not "".join(between).strip():
            made = Source([Cell("", "\n".join(map(ast.unparse, own[-1][0])))])
            own[-1][0].append(node)
            own[-1][1].update(name for name in needs if not made.definitions(name))
        else:
            own.append(([node], needs))
    return {int(cell.place): _with_guards(cell.text, runs[cell.place]) for cell in cells}


def _text(cells: list[Cell], place: str) -> str:
    return next(cell.text for cell in cells if cell.place == place)


def _with_guards(code: str, runs: list[tuple[list[ast.stmt], set[str]]]) -> str:
    lines = code.split("\n")
    for nodes, needs in reversed(runs):
        start, end, last = nodes[0].lineno - 1, nodes[-1].end_lineno or 0, nodes[-1]
        body = lines[start:end]
        # Indenting would change a string that spans lines.
        if re.search("'''|\"\"\"", "".join(body)):
            body = "\n".join(map(ast.unparse, nodes)).split("\n")
        # Only a cell's last line shows its value, and only if it is not indented.
        is_last = not re.search(r"(?m)^\s*[^#\s]", "\n".join(lines[end:]))
        own = "\n".join(lines[last.lineno - 1 : end])
        if is_last and isinstance(last, ast.Expr) and not last.col_offset and "%" not in own[:1]:
            if not _SHOWS_NO_VALUE.match(own) and "\n".join(body).endswith(own):
                body[-(own.count("\n") + 1) :] = [f"display({ast.unparse(last)})"]
        names = ", ".join(f'"{name}"' for name in sorted(needs))
        lines[start:end] = [f"if lab.ready({names}):", textwrap.indent("\n".join(body), "    ")]
    return "\n".join(lines)
