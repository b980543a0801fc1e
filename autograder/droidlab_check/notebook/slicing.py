"""Finding an answer by name, with only the imports, helpers and constants that it needs.

A slice is a quick guess at what a notebook means. When an answer fails on it, the autograder runs
the whole notebook instead, so a case that is missed here costs time and not marks.
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

from droidlab_check.notebook.cells import Cell
from droidlab_check.notebook.parsing import Broken
from droidlab_check.notebook.statements import Statement, read_statements

MAX_DEPENDENCIES = 20_000
"""Past this many, the slice is the whole notebook."""
_BUILTINS = frozenset(dir(builtins))
_SHADOW_BUILTINS = {"numpy", "math", "pylab"}


@dataclass(frozen=True)
class Slice:
    statements: tuple[Statement, ...]
    """In the order of the source."""
    given: frozenset[str]
    """The names that it takes from those supplied by the check."""
    recorded: frozenset[tuple[Statement, str]]
    """Statements that need not run, since the value that each gives a name is known."""
    undefined: frozenset[str]

    @property
    def text(self) -> str:
        return "\n".join(statement.text for statement in self.statements)

    @property
    def imports(self) -> set[str]:
        return {name for statement in self.statements for name in statement.imports}


class Source:
    """All the code of one notebook or script. A moment is the number of statements run so far."""

    def __init__(self, cells: list[Cell]) -> None:
        self.cells = cells
        self.statements, self.broken = read_statements(cells)
        self.end = len(self.statements)
        self._cell_ends = {statement.place: statement.index + 1 for statement in self.statements}
        self._star_imports = [statement for statement in self.statements if statement.star_module]
        self._touching: dict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for name in statement.touches:
                self._touching[name].append(statement)
        for name, touching in self._touching.items():
            written = [s for s in touching if not (name in s.binds and s.is_stub(name))]
            if any(name in statement.binds for statement in written):
                touching[:] = written

    def definitions(self, name: str, argument_count: int | None = None) -> list[Statement]:
        """What could be the answer `name`. Stubs count only if there is nothing else."""
        binding = [s for s in self._touching.get(name, []) if name in s.binds]
        functions = {s: function for s in binding if (function := self._function(s, name))}
        fitting = [s for s, function in functions.items() if _accepts(function, argument_count)]
        return fitting or list(functions) or binding

    def definition(
        self, name: str, moment: int | None = None, argument_count: int | None = None
    ) -> Statement | None:
        """The definition in force at `moment`, or else the last: cells can run in any order."""
        definitions = self.definitions(name, argument_count)
        earlier = [s for s in definitions if moment is None or s.index < moment]
        return next(reversed(earlier or definitions), None)

    def is_written(self, name: str) -> bool:
        return any(not statement.is_stub(name) for statement in self.definitions(name))

    def syntax_error(self, name: str) -> Broken | None:
        return next((piece for piece in reversed(self.broken) if piece.defines(name)), None)

    def line_text(self, place: str, line: int) -> str:
        lines = next((cell.text for cell in self.cells if cell.place == place), "").split("\n")
        return lines[line - 1].strip() if 0 < line <= len(lines) else ""

    def checked_at(self, names: Collection[str]) -> list[int]:
        """The moments at which `lab.check` is called with one of these."""
        return [s.index for s in self.statements if not s.checks.isdisjoint(names)]

    def cell_end(self, statement: Statement) -> int:
        return self._cell_ends[statement.place]

    def reach(self, names: Iterable[str], stop: Callable[[Statement], bool]) -> set[str]:
        """Every name that these could depend on, at any moment, short of the `stop` statements."""
        found = set(names)
        pending = list(found)
        while pending:
            for statement in self._touching.get(pending.pop(), []):
                used = statement.reads_now | statement.reads_later | statement.changes
                pending += (new := set() if stop(statement) else used - found)
                found |= new
        return found

    def slice(
        self,
        name: str,
        moment: int | None = None,
        argument_count: int | None = None,
        offered: Collection[str] = (),
        is_recorded: Callable[[Statement, str], bool] = lambda statement, name: False,
        scripts: Mapping[Statement, set[str]] | None = None,
    ) -> Slice:
        """What gives `name` its value at `moment`: by default, after the cell that defines it.

        `scripts` has the words of the file that each `%run` runs. It may read or set any of them.
        """
        scripts = scripts or {}
        answer = self.definition(name, moment, argument_count)
        if answer is None:
            return Slice((), frozenset(), frozenset(), frozenset([name]))
        now = max(self.cell_end(answer) if moment is None else moment, answer.index + 1)
        is_function = self._function(answer, name) is not None
        given, recorded, undefined = set(), set(), set()
        seen: set[tuple[Statement, int]] = set()
        pending = [(s, now) for s in ([answer] if is_function else self._sources(name, now))]
        pending += self._scripts_that_may_set(name, now, scripts)
        while pending:
            if len(pending) + len(seen) > MAX_DEPENDENCIES:
                return Slice(
                    tuple(self.statements[:now]), frozenset(offered), frozenset(), frozenset()
                )
            statement, called_at = step = pending.pop()
            if step in seen:
                continue
            seen.add(step)
            reads = [(used, statement.index) for used in statement.reads_now | statement.changes]
            reads += [(used, called_at) for used in statement.reads_later]
            reads += [
                (used, statement.index)
                for used in scripts.get(statement, ())
                if any(s.index < statement.index for s in self._touching.get(used, []))
            ]
            for used, at in reads:
                if used == name and is_function and at > answer.index:
                    continue
                if used in offered:
                    given.add(used)
                    continue
                sources = self._sources(used, at)
                if known := [s for s in sources if is_recorded(s, used)]:
                    recorded.add((known[-1], used))
                    sources = sources[sources.index(known[-1]) + 1 :]
                elif not sources:
                    undefined.add(used)
                pending += self._scripts_that_may_set(used, at, scripts)
                # The time of the call matters only for functions.
                pending += [(s, at if s.reads_later else 0) for s in sources]
                if used in statement.reads_now:
                    # A decorator or an aliased function runs again when this is called.
                    pending += [(s, called_at) for s in sources if s.function(used)]
        unknown = undefined - _BUILTINS
        needed = {statement for statement, _ in seen} | {
            s for s in self._star_imports if unknown or s.star_module in _SHADOW_BUILTINS
        }
        ordered = tuple(sorted(needed, key=lambda statement: statement.index))
        return Slice(ordered, frozenset(given), frozenset(recorded), frozenset(unknown))

    def _sources(self, name: str, moment: int) -> list[Statement]:
        """The statements that give `name` its value at `moment`, or else its first value."""
        touching = self._touching.get(name, [])
        replacing = [s.index for s in touching if name in s.binds and s.replaces]
        if not any(name in s.binds and s.index < moment for s in touching):
            if hasattr(builtins, name):
                return []
            later = [index for index in replacing if index > moment]
            moment = later[1] if len(later) > 1 else self.end
        start = max((index for index in replacing if index < moment), default=0)
        return [s for s in touching if start <= s.index < moment]

    def _scripts_that_may_set(
        self, name: str, moment: int, scripts: Mapping[Statement, set[str]]
    ) -> list[tuple[Statement, int]]:
        """Of the notebook's own variables and functions, not its libraries."""
        runs = [(s, moment) for s, words in scripts.items() if s.index < moment and name in words]
        return runs if runs and any(not s.is_import for s in self._touching.get(name, [])) else []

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
