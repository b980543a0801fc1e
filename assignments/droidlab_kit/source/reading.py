"""Finding a definition by name, with the imports, helpers and constants that it mentions."""

import builtins
from collections import defaultdict
from collections.abc import Collection, Iterable

from droidlab_check.notebook.blanks import is_blank
from droidlab_check.notebook.cells import Cell
from droidlab_kit.source.parsing import Broken
from droidlab_kit.source.statements import Statement, read_statements


class Source:
    """All the code of one notebook or script. A moment is the number of statements run so far."""

    def __init__(self, cells: list[Cell]) -> None:
        self.cells = cells
        self.statements, self.broken = read_statements(cells)
        self.end = len(self.statements)
        self._touching: dict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for name in statement.touches:
                self._touching[name].append(statement)
        for name, touching in self._touching.items():
            written = [s for s in touching if not is_blank(s.node)]
            if any(name in statement.binds for statement in written):
                touching[:] = written

    def definitions(self, name: str) -> list[Statement]:
        """Functions rather than other values. Blanks count only if there is nothing else."""
        binding = [s for s in self._touching.get(name, []) if name in s.binds]
        return [s for s in binding if s.is_definition] or binding

    def is_written(self, name: str) -> bool:
        return any(not is_blank(statement.node) for statement in self.definitions(name))

    def syntax_error(self, name: str) -> Broken | None:
        return next((piece for piece in reversed(self.broken) if piece.defines(name)), None)

    def line_text(self, place: str, line: int) -> str:
        lines = next((cell.text for cell in self.cells if cell.place == place), "").split("\n")
        return lines[line - 1].strip() if 0 < line <= len(lines) else ""

    def last_checked_at(self, name: str) -> int | None:
        """The moment of the last `lab.check` of it."""
        return max((s.index for s in self.statements if name in s.checks), default=None)

    def reach(self, names: Iterable[str], supplied: Collection[str] = ()) -> set[str]:
        """Every name that these could depend on, leaving out how the `supplied` ones are made."""
        found = set(names)
        pending = list(found)
        while pending:
            for statement in self._touching.get(pending.pop(), []):
                if statement.touches.isdisjoint(supplied):
                    new = (statement.reads | statement.changes) - found
                    pending += new
                    found |= new
        return found

    def needs(
        self, name: str, moment: int | None = None, without: Collection[str] = ()
    ) -> list[Statement]:
        """The statements that define `name` as it is at `moment`, by default after its last cell.

        Nothing is included for the sake of the names in `without`.
        """
        if not (definitions := self.definitions(name)):
            return []
        if moment is None:
            moment = 1 + max(s.index for s in self.statements if s.place == definitions[-1].place)
        own = next((s for s in reversed(definitions) if s.index < moment), definitions[-1])
        needed = {own} if own.is_definition else set(self._sources(name, moment))
        pending, is_complete = list(needed), True
        while pending:
            statement = pending.pop()
            reads = [(used, statement.index) for used in statement.reads_now | statement.changes]
            reads += [(used, moment) for used in statement.reads_later - {name}]
            for used, at in (read for read in reads if read[0] not in without):
                is_complete &= used in self._touching
                pending += (new := set(self._sources(used, at)) - needed)
                needed |= new
        stars = {s for s in self.statements if s.is_star_import and not is_complete}
        return sorted(needed | stars, key=lambda statement: statement.index)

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


def text_of(statements: Iterable[Statement]) -> str:
    return "\n".join(statement.text for statement in statements)
