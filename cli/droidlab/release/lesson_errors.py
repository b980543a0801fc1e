"""Errors in a lesson that would otherwise reach students, or be reported far from their cause."""

import ast
import re
from collections.abc import Iterator

from droidlab.release.lesson import Solved
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell
from droidlab_check.notebook.parsing import Parsed, parse_cell
from droidlab_check.notebook.slicing import Source


def refuse_errors(solved: Solved) -> None:
    if found := sorted({*_in_code(solved), *_in_names(solved), *_unguarded(solved)}):
        raise UserError("\n".join(found))


def _in_code(solved: Solved) -> Iterator[str]:
    for broken in solved.source.broken:
        line = solved.source.line_text(broken.place, broken.line)
        yield f"{solved.place_of(line)}: SyntaxError: {broken.reason}"


def _in_names(solved: Solved) -> Iterator[str]:
    assignment, answers = solved.assignment, solved.lesson.answers
    code = "\n".join(cell.text for cell in solved.source.cells)
    checked = {c.question for c in assignment.checks} | {
        w for c in assignment.checks for w in c.words & {*answers}
    }
    for name in set(re.findall(r"lab\.check\([\"']([\w.]+)", code)) - checked:
        place = solved.place_of(f'lab.check("{name}")')
        yield f"{place}: there is no check of {name}. Choose from: {', '.join(sorted(checked))}."
    for waiting in re.findall(r"lab\.ready\(.*?\)", code):
        for name in re.findall(r"[\"'](\w+)[\"']", waiting):
            if not solved.source.definitions(name):
                yield f"{solved.place_of(waiting)}: lab.ready waits for an undefined {name}."
    for item in assignment.by_hand:
        if not re.search(rf"\b{re.escape(item.name)}\b", code):
            yield f"Staff mark {item.name}, but no code in lesson.md makes it."
    if "lab.pack()" not in code:
        yield "End lesson.md with a python block that calls lab.pack()."


def _unguarded(solved: Solved) -> Iterator[str]:
    """Statements that would raise in a blank notebook, since they depend on an answer."""
    waits, always = set(solved.answer_cells.values()), set[str]()
    for cell in solved.source.cells:
        trees = (p.tree for p in parse_cell(cell) if isinstance(p, Parsed))
        for node in (
            (node for tree in trees for node in tree.body)
            if cell.place not in solved.answer_cells
            else ()
        ):
            text = ast.unparse(node)
            statements = Source([Cell("", text)]).statements
            made = {name for s in statements if not s.is_import for name in s.binds}
            used = {name for s in statements for name in s.reads_now | s.reads_later} - made
            is_guarded = isinstance(node, ast.If) and "lab.ready(" in ast.unparse(node.test)
            if is_guarded or (isinstance(node, ast.FunctionDef | ast.ClassDef) and used & waits):
                waits |= made - always
            elif used & waits and "lab.check(" not in text and "lab.ready(" not in text:
                place = solved.place_of(cell.text.split("\n")[node.lineno - 1])
                name = min(used & waits)
                yield (
                    f"{place}: this needs {name}, which a blank notebook lacks. "
                    "Put it under `if lab.ready(...):`."
                )
            else:
                waits, always = waits - made, always | made
