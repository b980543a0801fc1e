"""Top-level statements, and the names that each one reads, binds and changes."""

import ast
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field

from droidlab_kit.source.cells import Cell
from droidlab_kit.source.parsing import Broken, Parsed, parse_cell

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


@dataclass(eq=False)
class Statement:
    index: int
    place: str
    line: int
    text: str
    node: ast.stmt
    reads_now: set[str] = field(default_factory=set)
    reads_later: set[str] = field(default_factory=set)
    """Globals that the functions it defines read when they are called."""
    binds: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)
    changes_later: set[str] = field(default_factory=set)

    @property
    def replaces(self) -> bool:
        """Whether nothing of a name's earlier value is left once this has bound it."""
        if isinstance(self.node, ast.Import):
            return "." not in self.node.names[0].name or bool(self.node.names[0].asname)
        return isinstance(self.node, (*_SCOPES, ast.Assign, ast.AnnAssign, ast.ImportFrom))

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def star_module(self) -> str | None:
        if isinstance(self.node, ast.ImportFrom) and self.node.names[0].name == "*":
            return self.node.module
        return None

    def function(self, name: str) -> ast.FunctionDef | ast.Lambda | None:
        """The function that this defines as `name`, even inside an `if` or a `with`."""
        for node in _outside_scopes(self.node):
            if isinstance(node, ast.FunctionDef) and node.name == name:
                return node
        value = getattr(self.node, "value", None)
        return value if isinstance(value, ast.Lambda) and name in self.binds else None

    def is_stub(self, name: str) -> bool:
        function = self.function(name)
        return isinstance(function, ast.FunctionDef) and all(map(_is_filler, function.body))


def read_statements(cells: list[Cell]) -> tuple[list[Statement], list[Broken]]:
    statements: list[Statement] = []
    broken: list[Broken] = []
    for piece in (piece for cell in cells for piece in parse_cell(cell)):
        if isinstance(piece, Broken):
            broken.append(piece)
            continue
        for line, text, node in _split(piece):
            statement = Statement(len(statements), piece.place, line, text, node)
            try:
                _find_names(statement)
                statements.append(statement)
            except (SyntaxError, RecursionError, MemoryError) as error:
                at = line + (getattr(error, "lineno", None) or 1) - 1
                broken.append(
                    Broken(piece.place, line, text, at, getattr(error, "msg", "too deep"))
                )
    _follow_calls(statements)
    return statements, broken


def _split(piece: Parsed) -> Iterator[tuple[int, str, ast.stmt]]:
    for node in piece.tree.body:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        line = piece.first_line + first - 1
        # One import each, so that a missing library does not take its neighbours with it.
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single: ast.stmt = ast.Import([alias])
                if isinstance(node, ast.ImportFrom):
                    single = ast.ImportFrom(node.module, [alias], node.level)
                yield line, ast.unparse(single), single
        else:
            lines = [text.encode() for text in piece.lines[first - 1 : node.end_lineno]]
            lines[-1] = lines[-1][: node.end_col_offset]
            yield line, b"\n".join(lines)[node.col_offset :].decode(), node


def _find_names(statement: Statement) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = symtable.symtable(statement.text, statement.place, "exec")
    for symbol in module.get_symbols():
        if symbol.is_referenced():
            statement.reads_now.add(symbol.get_name())
        if symbol.is_assigned() or symbol.is_imported():
            statement.binds.add(symbol.get_name())
    # Python 3.12 lists a comprehension's variables among those of the scope around it.
    loop_only = {
        name.id
        for node in _outside_scopes(statement.node)
        if isinstance(node, ast.comprehension)
        for name in ast.walk(node.target)
        if isinstance(name, ast.Name)
    }
    statement.binds -= loop_only - _roots(getattr(statement.node, "targets", []))
    scopes = list(module.get_children())
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            if symbol.is_global():
                statement.reads_later.add(symbol.get_name())
            if symbol.is_declared_global() and symbol.is_assigned():
                statement.changes_later.add(symbol.get_name())
    if not isinstance(statement.node, ast.FunctionDef):
        statement.reads_now |= statement.reads_later
    statement.changes = _changed(_outside_scopes(statement.node))
    statement.changes_later |= _changed(ast.walk(statement.node)) & statement.reads_later


def _follow_calls(statements: list[Statement]) -> None:
    """Calling a function changes the globals it changes, and perhaps what is passed to it."""
    functions = {s.node.name: s for s in statements if isinstance(s.node, ast.FunctionDef)}
    changes_arguments = {
        name
        for name, s in functions.items()
        if _changed(ast.walk(s.node)) & {n.arg for n in ast.walk(s.node) if isinstance(n, ast.arg)}
    }
    imported = {name for s in statements if s.is_import for name in s.binds}
    for statement in statements:
        for call in _outside_scopes(statement.node):
            if isinstance(call, ast.Call) and (name := getattr(call.func, "id", "")) in functions:
                statement.changes |= functions[name].changes_later
                if name in changes_arguments:
                    statement.changes |= _roots(call.args)
        # `np.save(...)` and `plt.show()` look like changes to `np` and `plt`.
        statement.changes -= imported


def _outside_scopes(root: ast.AST) -> Iterator[ast.AST]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _SCOPES):
            pending += ast.iter_child_nodes(node)


def _changed(nodes: Iterator[ast.AST]) -> set[str]:
    """Names whose value is changed in place: `a[0] = 1`, `a.b = 1`, `a += 1`, `a.append(1)`."""
    targets: list[ast.expr] = []
    for node in nodes:
        if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
            targets.append(node)
        elif isinstance(node, ast.AugAssign):
            targets.append(node.target)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            targets += [node.value.func] if isinstance(node.value.func, ast.Attribute) else []
    return _roots(targets)


def _roots(expressions: list[ast.expr]) -> set[str]:
    names = set()
    for node in expressions:
        while isinstance(node, ast.Subscript | ast.Attribute):
            node = node.value
        if isinstance(node, ast.Name):
            names.add(node.id)
    return names


def _is_filler(node: ast.stmt) -> bool:
    if isinstance(node, ast.Raise):
        return getattr(getattr(node.exc, "func", node.exc), "id", "") == "NotImplementedError"
    if isinstance(node, ast.Return):
        return node.value is None or getattr(node.value, "value", 0) is None
    return isinstance(node, ast.Pass) or (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    )
