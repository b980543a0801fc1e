"""Top-level statements, and the names that each one reads, binds and changes."""

import ast
import copy
import hashlib
import re
import symtable
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from droidlab_check.notebook.cells import MAX_CELLS, Cell
from droidlab_kit.source.parsing import Broken, Parsed, parse_cell

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_LOOK_UP_BY_TEXT = {"eval", "exec", "globals", "get_ipython"}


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
    changes_arguments: bool = False
    calls: list[ast.Call] = field(default_factory=list)
    """The calls that it makes when it is run."""

    @cached_property
    def outer_nodes(self) -> list[ast.AST]:
        """Its AST nodes, excluding the bodies of functions and classes."""
        nodes: list[ast.AST] = [self.node]
        for node in nodes:
            if not isinstance(node, _SCOPES):
                nodes += ast.iter_child_nodes(node)
        return nodes

    @property
    def replaces(self) -> bool:
        """Whether nothing of a name's earlier value is left once this has bound it."""
        if isinstance(self.node, ast.Import):
            return "." not in self.node.names[0].name or bool(self.node.names[0].asname)
        return isinstance(self.node, (*_SCOPES, ast.Assign, ast.AnnAssign, ast.ImportFrom))

    @cached_property
    def key(self) -> str:
        """An identifier of its code that is stable across Python versions."""
        return hashlib.sha256("".join(self.text.split()).encode()).hexdigest()[:16]

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall(r"\w+", self.code))

    @cached_property
    def code(self) -> str:
        """Its text, less a docstring, which may name a file or an answer without using it."""
        if isinstance(self.node, ast.Expr) and isinstance(self.node.value, ast.Constant):
            return ""
        if isinstance(self.node, ast.FunctionDef) and (doc := ast.get_docstring(self.node, False)):
            return self.text.replace(f'"{doc}"', "", 1).replace(f"'{doc}'", "", 1)
        return self.text

    @cached_property
    def constants(self) -> list[object]:
        return [node.value for node in ast.walk(self.node) if isinstance(node, ast.Constant)]

    @cached_property
    def imports(self) -> set[str]:
        """The top-level packages that it imports, now or when its functions are called."""
        names: list[str] = []
        for node in ast.walk(self.node):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module:
                names.append(node.module)
        return {name.partition(".")[0] for name in names}

    @cached_property
    def checks(self) -> set[str]:
        """The names that it gives to `lab.check`."""
        given = [c.args[0] for c in self.calls if c.args and getattr(c.func, "attr", "") == "check"]
        return {str(getattr(node, "value", getattr(node, "id", ""))) for node in given}

    @property
    def touches(self) -> set[str]:
        return self.binds | self.changes

    @property
    def reads(self) -> set[str]:
        return self.reads_now | self.reads_later

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, _SCOPES)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @property
    def is_star_import(self) -> bool:
        return isinstance(self.node, ast.ImportFrom) and self.node.names[0].name == "*"


def read_statements(cells: list[Cell]) -> tuple[list[Statement], list[Broken]]:
    statements: list[Statement] = []
    broken: list[Broken] = []
    for cell in cells:
        for piece in _read_cell(cell.text):
            if isinstance(piece, Broken):
                broken.append(replace(piece, place=cell.place))
                continue
            statements.append(statement := copy.copy(piece))
            statement.index, statement.place = len(statements) - 1, cell.place
    _follow_calls(statements)
    return statements, broken


@lru_cache(maxsize=MAX_CELLS)  # Each `lab.check` reads the history again.
def _read_cell(text: str) -> list[Statement | Broken]:
    pieces: list[Statement | Broken] = []
    for piece in parse_cell(Cell("", text)):
        if isinstance(piece, Broken):
            pieces.append(piece)
            continue
        for line, code, node in _split(piece):
            try:
                _find_names(statement := Statement(0, "", line, code, node))
                pieces.append(statement)
            except (SyntaxError, RecursionError, MemoryError) as error:
                at = line + (getattr(error, "lineno", None) or 1) - 1
                pieces.append(Broken("", line, code, at, getattr(error, "msg", "too deep")))
    return pieces


def _split(piece: Parsed) -> Iterator[tuple[int, str, ast.stmt]]:
    for node in _unguarded(piece.tree.body):
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        line = piece.first_line + first - 1
        # Split `import a, b`, so that each can be taken without the other.
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single: ast.stmt = ast.Import([alias])
                if isinstance(node, ast.ImportFrom):
                    single = ast.ImportFrom(node.module, [alias], node.level)
                yield line, ast.unparse(single), single
        else:
            lines = [text.encode() for text in piece.lines[first - 1 : node.end_lineno]]
            lines[-1] = lines[-1][: node.end_col_offset]
            indent = lines[0][: node.col_offset]
            lines = [lines[0][node.col_offset :], *(t.removeprefix(indent) for t in lines[1:])]
            yield line, b"\n".join(lines).decode(), node


def _unguarded(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """A skeleton's `if lab.ready(...):` only makes a cell wait, so its lines stand on their own."""
    for node in body:
        test = getattr(node, "test", None)
        is_guard = isinstance(test, ast.Call) and getattr(test.func, "attr", "") == "ready"
        is_plain = isinstance(node, ast.If) and not node.orelse
        yield from getattr(node, "body", []) if is_guard and is_plain else [node]


def _find_names(statement: Statement) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = symtable.symtable(statement.text, "", "exec")
    for symbol in module.get_symbols():
        if symbol.is_referenced():
            statement.reads_now.add(symbol.get_name())
        if symbol.is_assigned() or symbol.is_imported():
            statement.binds.add(symbol.get_name())
    # Python 3.12 lists a comprehension's variables among those of the scope around it.
    loop_only = {
        name.id
        for node in statement.outer_nodes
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
    if (statement.reads_now | statement.reads_later) & _LOOK_UP_BY_TEXT:
        statement.reads_later |= statement.words - statement.binds
    if not isinstance(statement.node, ast.FunctionDef):
        statement.reads_now |= statement.reads_later
    statement.changes = _changed(statement.outer_nodes)
    statement.calls = [node for node in statement.outer_nodes if isinstance(node, ast.Call)]
    if isinstance(function := statement.node, ast.FunctionDef):
        changed = _changed(ast.walk(function))
        statement.changes_later |= changed & statement.reads_later
        statement.changes_arguments = any(arg.arg in changed for arg in function.args.args)


def _follow_calls(statements: list[Statement]) -> None:
    """Calling a function changes the globals it changes, and perhaps what is passed to it."""
    functions = {s.node.name: s for s in statements if isinstance(s.node, ast.FunctionDef)}
    imported = {name for s in statements if s.is_import for name in s.binds}
    for statement in statements:
        changes = set(statement.changes)
        for call in statement.calls:
            if (name := getattr(call.func, "id", "")) in functions:
                changes |= functions[name].changes_later
                changes |= _roots(call.args) if functions[name].changes_arguments else set()
        # `np.save(...)` and `plt.show()` look like changes to `np` and `plt`.
        statement.changes = changes - imported


def _changed(nodes: Iterable[ast.AST]) -> set[str]:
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
