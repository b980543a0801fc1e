"""The modules of an assignment's checks: whole for the autograder, and cut for the handout."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from droidlab.release.lesson.folder import AssignmentFolder
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell
from droidlab_kit.source.reading import Source
from droidlab_kit.source.statements import Statement

_NEVER_HANDED_OUT = ("solution.py", "samples.py", "data.py")
_DECLARATIONS = ("check", "by_hand", "predictions_file", "model_file", "settings")


def check_files(folder: AssignmentFolder, for_handout: bool) -> dict[str, str]:
    """checks.py and the modules beside it that it imports. A handout's lack the hidden checks."""
    hidden = [check.function.__code__ for check in folder.assignment.checks if check.hidden]
    files: dict[str, str] = {}
    wanted: dict[str, set[str]] = defaultdict(set)
    pending = ["checks.py"]
    while pending:
        name = pending.pop()
        text = folder.text(name)
        lines = [code.co_firstlineno for code in hidden if Path(code.co_filename).name == name]
        files[name] = _for_students(text, lines, wanted[name]) if for_handout else text
        words = set(re.findall(r"\w+", files[name]))
        imported = {other for _, other in _beside(files[name])}
        for line, other in _beside(text):
            if other not in imported or not (folder.path / other).exists():
                continue
            if for_handout and other in (*_NEVER_HANDED_OUT, *folder.assignment.scripts):
                raise UserError(
                    f"{folder.path / name}, line {line}: students get this file, so it cannot "
                    f"import {other}. Give the check a parameter `solution`, or make it hidden."
                )
            pending += [] if other in files and words <= wanted[other] else [other]
            wanted[other] |= words
    return files


def _for_students(text: str, hidden_lines: Collection[int], wanted: Collection[str]) -> str:
    """The module cut down to its declarations and what public checks use. No rubric, no seed.

    `wanted` are the names that other modules take from this one.
    """
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and any(
            d.lineno in hidden_lines for d in node.decorator_list
        ):
            node.body, node.returns = [ast.Expr(ast.Constant(...))], None
            node.args = ast.arguments([], [], None, [], [], None, [])
        elif isinstance(node, ast.Call) and _called(node) in ("by_hand", "settings"):
            node.args = node.args[:3]
            node.keywords = [k for k in node.keywords if k.arg not in ("rubric", "seed")]
    source = Source([Cell("", ast.unparse(tree))])
    roots = [s for s in source.statements if _declares(s, source) or s.is_star_import]
    used = source.reach({*wanted, *(name for statement in roots for name in statement.reads)})
    return "\n\n".join(s.text for s in source.statements if s in roots or s.touches & used) + "\n"


def _declares(statement: Statement, source: Source) -> bool:
    """Whether it could declare something, itself or through a function that it calls."""
    node, calls = statement.node, statement.calls
    if isinstance(node, ast.FunctionDef):
        calls = [
            call
            for one in node.decorator_list
            for call in ast.walk(one)
            if isinstance(call, ast.Call)
        ]
    called = source.reach(map(_called, calls))
    return "__future__" in statement.imports or not called.isdisjoint(_DECLARATIONS)


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "id", None) or getattr(call.func, "attr", ""))


def _beside(text: str) -> Iterator[tuple[int, str]]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.level:
            names = [node.module] if node.module else [alias.name for alias in node.names]
            yield from ((node.lineno, f"{name}.py") for name in names)
