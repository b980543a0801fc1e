"""Errors in a lesson that would otherwise reach students, or be reported far from their cause."""

import ast
import re
from collections.abc import Iterator

from droidlab.release.lesson.solved import REGION, Solved
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell
from droidlab_kit.source.parsing import Parsed, parse_cell
from droidlab_kit.source.reading import Source


def refuse_errors(solved: Solved) -> None:
    code = "\n".join(cell.text for cell in solved.source.cells)
    found = {*_in_code(solved), *_in_lab_calls(solved, code), *_in_answers(solved, code)}
    found.update(_unguarded(solved))
    if found:
        raise UserError("\n".join(sorted(found)))


def _in_code(solved: Solved) -> Iterator[str]:
    for broken in (b for b in solved.source.broken if b.place not in solved.raising_cells):
        line = solved.source.line_text(broken.place, broken.line)
        yield f"{solved.place_of(line)}: SyntaxError: {broken.reason}"


def _in_lab_calls(solved: Solved, code: str) -> Iterator[str]:
    checks = solved.assignment.checks
    asked = {word for check in checks for word in check.words}.intersection(solved.answers)
    checked = asked | {check.question for check in checks}
    for name in set(re.findall(r"lab\.check\([\"']([\w.]+)", code)) - checked:
        place = solved.place_of(f'lab.check("{name}")')
        yield f"{place}: there is no check of {name}. Choose from: {', '.join(sorted(checked))}."
    for waiting in re.findall(r"lab\.ready\(.*?\)", code):
        for name in re.findall(r"[\"'](\w+)[\"']", waiting):
            if not solved.source.definitions(name):
                yield f"{solved.place_of(waiting)}: lab.ready waits for an undefined {name}."
    if "lab.pack()" not in code:
        yield f"End {solved.folder.lesson_file.name} with a python block that calls lab.pack()."


def _in_answers(solved: Solved, code: str) -> Iterator[str]:
    file, cells = solved.folder.lesson_file.name, solved.folder.lesson_cells
    for item in solved.assignment.by_hand:
        name = re.escape(item.name)
        has_cell = any(re.match(rf"[#*_` ]*{name}\b", cell.source) for cell in cells)
        if not (has_cell or re.search(rf"\b{name}\b", code)):
            yield f"Staff mark {item.name}, but no code in {file} makes it."
    for cell in solved.source.cells:
        if cell.place in solved.skipped_cells and cell.place in solved.answer_cells:
            yield f"{solved.place_of(cell.text)}: grading cannot skip a cell that holds an answer."


def _unguarded(solved: Solved) -> Iterator[str]:
    for cell, node, needs in _waiting_statements(solved.source.cells):
        if cell.place not in solved.answer_cells.keys() | solved.raising_cells:
            place = solved.place_of(cell.text.split("\n")[node.lineno - 1])
            yield (
                f"{place}: this needs {min(needs)}, which a blank notebook lacks. "
                "Put it under `if lab.ready(...):`."
            )


def _waiting_statements(cells: list[Cell]) -> Iterator[tuple[Cell, ast.stmt, set[str]]]:
    """Statements that would raise in a blank notebook, each with the names that it would lack."""
    waits: set[str] = set()  # The names that a blank notebook lacks at this point.
    always: set[str] = set()  # The names that it has, since an unguarded statement made them.
    for cell in cells:
        regions = [
            (cell.text.count("\n", 0, found.start()) + 1, cell.text.count("\n", 0, found.end()) + 1)
            for found in REGION.finditer(cell.text)
        ]
        pieces = (piece for piece in parse_cell(cell) if isinstance(piece, Parsed))
        # A cell that is broken, or is not Python, cannot be put under a guard.
        trees = (p.tree for p in pieces if p.first_line == 1 and "run_cell_magic" not in p.lines[0])
        for node in (node for tree in trees for node in tree.body):
            text = ast.unparse(node)
            statements = Source([Cell("", text)]).statements
            made = {name for s in statements if not s.is_import for name in s.binds}
            used = {name for s in statements for name in s.reads_now | s.reads_later}
            used -= set() if isinstance(node, ast.Assign | ast.AugAssign) else made
            is_guarded = isinstance(node, ast.If) and "lab.ready(" in ast.unparse(node.test)
            if any(
                first <= (node.end_lineno or 0) and node.lineno <= last for first, last in regions
            ):
                waits |= {name for s in statements if not s.is_import for name in s.touches}
            elif is_guarded or (isinstance(node, ast.FunctionDef | ast.ClassDef) and used & waits):
                waits |= made - always
            elif used & waits and "lab.check(" not in text and "lab.ready(" not in text:
                yield cell, node, used & waits
                waits |= made - always
            else:
                waits, always = waits - made, always | made
