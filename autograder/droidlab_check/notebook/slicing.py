"""Finding an answer by name, with only the imports, helpers and constants that it needs."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell
from droidlab_check.notebook.parsing import Broken
from droidlab_check.notebook.statements import Statement, read_statements

MAX_DEPENDENCIES = 5_000
_SHADOW_BUILTINS = {"numpy", "math", "pylab"}


@dataclass(frozen=True)
class Program:
    name: str
    answer: Statement
    statements: tuple[Statement, ...]
    """In the order of the source; includes `answer`."""
    supplied: frozenset[str]
    """The names it expects from outside, of those on offer."""
    undefined: frozenset[str]

    @property
    def text(self) -> str:
        return "\n".join(statement.text for statement in self.statements)

    @property
    def constants(self) -> list[object]:
        return [node.value for node in self._nodes() if isinstance(node, ast.Constant)]

    @property
    def imports(self) -> set[str]:
        modules: list[str] = []
        for node in self._nodes():
            if isinstance(node, ast.Import):
                modules += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module:
                modules.append(node.module)
        return {module.partition(".")[0] for module in modules}

    def _nodes(self) -> Iterator[ast.AST]:
        return (node for statement in self.statements for node in ast.walk(statement.node))


class Source:
    """All the code of one notebook or script."""

    def __init__(self, cells: list[Cell]) -> None:
        self.cells = cells
        self.statements, self.broken = read_statements(cells)
        self._touching: dict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for name in statement.binds | statement.changes:
                self._touching[name].append(statement)
        for name, touching in self._touching.items():
            written = [s for s in touching if not (name in s.binds and s.is_stub(name))]
            if any(name in statement.binds for statement in written):
                touching[:] = written

    def definitions(self, name: str, argument_count: int | None = None) -> list[Statement]:
        """What could be the function `name`. The last counts; stubs only if there is no other."""
        binding = [s for s in self._touching.get(name, []) if name in s.binds]
        functions = {s: function for s in binding if (function := self._function(s, name))}
        fitting = [s for s, function in functions.items() if _accepts(function, argument_count)]
        return fitting or list(functions) or binding

    def is_written(self, name: str) -> bool:
        return any(not statement.is_stub(name) for statement in self.definitions(name))

    def has_stub(self, name: str) -> bool:
        return any(name in s.binds and s.is_stub(name) for s in self.statements)

    def syntax_error(self, name: str) -> Broken | None:
        return next((piece for piece in reversed(self.broken) if piece.defines(name)), None)

    def text_value(self, name: str) -> str:
        """The last non-empty string that is assigned to `name` as it stands."""
        assigned = [getattr(s.node, "value", None) for s in self._touching.get(name, [])]
        texts = [node.value for node in assigned if isinstance(node, ast.Constant)]
        return next((t.strip() for t in reversed(texts) if isinstance(t, str) and t.strip()), "")

    def line_text(self, place: str, line: int) -> str:
        lines = next((cell.text for cell in self.cells if cell.place == place), "").split("\n")
        return lines[line - 1].strip() if 0 < line <= len(lines) else ""

    def programs(
        self, name: str, answer: Statement, offered: Collection[str] = ()
    ) -> list[Program]:
        """The answer as it ran in its own cell and, if that differs, after the last cell.

        A constant that is given a new value further down is right in one of the two.
        """
        cell_end = max(s.index for s in self.statements if s.place == answer.place) + 1
        in_place = self._slice(name, answer, offered, cell_end)
        at_end = self._slice(name, answer, offered, len(self.statements))
        return [in_place] if in_place == at_end else [in_place, at_end]

    def _slice(self, name: str, answer: Statement, offered: Collection[str], now: int) -> Program:
        supplied, undefined = set(), set()
        seen: set[tuple[Statement, int]] = set()
        pending = [(answer, now)]
        while pending:
            if len(pending) + len(seen) > MAX_DEPENDENCIES:
                raise UserError(f"{name} depends on too much of the code around it to be graded.")
            statement, called_at = step = pending.pop()
            if step in seen:
                continue
            seen.add(step)
            reads = [(used, statement.index) for used in statement.reads_now | statement.changes]
            reads += [(used, called_at) for used in statement.reads_later]
            for used, moment in reads:
                if used == name and moment > answer.index:
                    continue
                sources = self._sources(used, moment)
                if used in offered and not _is_own_constant(sources):
                    supplied.add(used)
                elif sources:
                    pending += [(source, moment) for source in sources]
                    if used in statement.reads_now:
                        # A decorator or an aliased function runs again when this is called.
                        pending += [(s, called_at) for s in sources if s.function(used)]
                else:
                    undefined.add(used)
        unknown = undefined - set(dir(builtins))
        needed = {statement for statement, _ in seen} | {
            s
            for s in self.statements
            if s.star_module and (unknown or s.star_module in _SHADOW_BUILTINS)
        }
        ordered = tuple(sorted(needed, key=lambda statement: statement.index))
        return Program(name, answer, ordered, frozenset(supplied), frozenset(unknown))

    def _sources(self, name: str, moment: int) -> list[Statement]:
        """The statements that give `name` its value at `moment`, or else its first value."""
        touching = self._touching.get(name, [])
        replacing = [s.index for s in touching if name in s.binds and s.replaces]
        if not any(name in s.binds and s.index < moment for s in touching):
            later = [index for index in replacing if index > moment]
            moment = later[1] if len(later) > 1 else len(self.statements)
        if hasattr(builtins, name) and not any(s.replaces for s in touching):
            return []
        start = max((index for index in replacing if index < moment), default=0)
        return [s for s in touching if start <= s.index < moment]

    def _function(self, statement: Statement, name: str) -> ast.FunctionDef | ast.Lambda | None:
        alias = getattr(statement.node, "value", None)
        if isinstance(alias, ast.Name):
            sources = self._sources(alias.id, statement.index)
            return sources[0].function(alias.id) if sources else None
        return statement.function(name)


def _accepts(function: ast.FunctionDef | ast.Lambda, count: int | None) -> bool:
    most = len(function.args.posonlyargs + function.args.args)
    least = most - len(function.args.defaults)
    return count is None or (least <= count and (count <= most or bool(function.args.vararg)))


def _is_own_constant(sources: list[Statement]) -> bool:
    """Whether a handout name was reused for a number, as in `H, W, C = 64, 64, 3`."""
    value = getattr(sources[-1].node, "value", None) if sources else None
    parts = value.elts if isinstance(value, ast.Tuple) else [value]
    return all(isinstance(part, ast.Constant) and isinstance(part.value, int) for part in parts)
