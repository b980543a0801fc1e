"""Choosing the modules that go into a zip: only those that its assignment uses."""

import ast
import importlib.util
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from droidlab.release.content import Content, package_files
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell
from droidlab_kit.source.reading import Source
from droidlab_kit.source.statements import Statement

PACKAGES = ("droidlab_autograder", "droidlab_check", "droidlab_kit")
_NEVER_HANDED_OUT = ("solution.py", "samples.py", "data.py")
_DECLARATIONS = ("check", "by_hand", "predictions_file", "model_file", "settings")


def modules_for(texts: Iterable[str], *modules: str) -> dict[str, bytes]:
    """Our modules that these texts name, with all that those import or read, by path."""
    pending = [*modules, *(name for text in texts for name in _named_in(text))]
    files: dict[str, bytes] = {}
    while pending:
        name = pending.pop()
        pending += [name.rpartition(".")[0]] if "." in name else []
        if (found := _file_of(name)) and found[0] not in files:
            relative, path = found
            files[relative] = path.read_bytes()
            pending += _imports(path)
            files |= _resources(path, relative.rpartition("/")[0])
    return dict(sorted(files.items()))


def check_files(content: Content, for_handout: bool) -> dict[str, str]:
    """checks.py and the modules beside it that it imports. A handout's lack the hidden checks."""
    hidden = [check.function.__code__ for check in content.assignment.checks if check.hidden]
    files: dict[str, str] = {}
    wanted: dict[str, set[str]] = defaultdict(set)
    pending = ["checks.py"]
    while pending:
        name = pending.pop()
        text = content.text(name)
        lines = [code.co_firstlineno for code in hidden if Path(code.co_filename).name == name]
        files[name] = _for_students(text, lines, wanted[name]) if for_handout else text
        words = set(re.findall(r"\w+", files[name]))
        imported = {other for _, other in _beside(files[name])}
        for line, other in _beside(text):
            if other not in imported or not (content.folder / other).exists():
                continue
            if for_handout and other in (*_NEVER_HANDED_OUT, *content.assignment.scripts):
                raise UserError(
                    f"{content.folder / name}, line {line}: students get this file, so it cannot "
                    f"import {other}. Give the check a parameter `solution`, or make it hidden."
                )
            pending += [] if other in files and words <= wanted[other] else [other]
            wanted[other] |= words
    return files


def _for_students(text: str, hidden_lines: Collection[int], wanted: Collection[str]) -> str:
    """Only the declarations and what the public checks use, with no hidden body and no rubric.

    `wanted` are the names that other modules take from this one.
    """
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and any(
            d.lineno in hidden_lines for d in node.decorator_list
        ):
            node.body, node.returns = [ast.Expr(ast.Constant(...))], None
            node.args = ast.arguments([], [], None, [], [], None, [])
        elif isinstance(node, ast.Call) and _called(node) == "by_hand":
            node.args, node.keywords = (
                node.args[:3],
                [k for k in node.keywords if k.arg != "rubric"],
            )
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


def _named_in(text: str) -> Iterator[str]:
    """In code or in prose, since a lesson may only suggest a module."""
    for package, names in re.findall(r"\b(droidlab_[\w.]*\w)(?: import \(?([\w, ]+))?", text):
        yield package
        yield from (f"{package}.{name}" for name in re.findall(r"\w+", names))


@cache
def _file_of(module: str) -> tuple[str, Path] | None:
    top, *inner = module.split(".")
    spec = importlib.util.find_spec(top) if top in PACKAGES else None
    if spec is None or spec.origin is None:
        return None
    home, stem = Path(spec.origin).parents[1], "/".join([top, *inner])
    return next(
        ((n, home / n) for n in (f"{stem}.py", f"{stem}/__init__.py") if (home / n).exists()), None
    )


@cache
def _imports(path: Path) -> tuple[str, ...]:
    names: list[str] = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return tuple(name for name in names if name.startswith(PACKAGES))


def _resources(module: Path, under: str) -> dict[str, bytes]:
    """The files and folders beside a module, other than code, that it names."""
    text, files = module.read_text(encoding="utf-8"), dict[str, bytes]()
    for path in module.parent.iterdir():
        if path.suffix != ".py" and f'"{path.name}' in text and not (path / "__init__.py").exists():
            is_folder = path.is_dir()
            files |= (
                package_files(path, f"{under}/{path.name}")
                if is_folder
                else {f"{under}/{path.name}": path.read_bytes()}
            )
    return files
