"""Where a question is in a student's notebook, and what they added there."""

import math
import re
from difflib import SequenceMatcher
from functools import cached_property

from droidlab_check.notebook.cells import Cell


class ComparedNotebook:
    """A student's notebook beside the blank one."""

    def __init__(self, blank: list[Cell], cells: list[Cell]) -> None:
        self._blank, self._cells = blank, cells

    @cached_property
    def added(self) -> list[Cell]:
        """The cells that the student wrote or changed."""
        supplied = {cell.key for cell in self._blank}
        return [cell for cell in self._cells if cell.key not in supplied]

    def cells_at(self, question: str) -> list[Cell]:
        """The question's own cell, and the student's on either side of it."""
        home = _home(question, self._blank)
        if home is None:
            own = _home(question, self._cells)
            return [] if own is None else [self._cells[own]]
        numbers: set[int] = set()
        for kind, start, end, own_start, own_end in self._alignment:
            if kind != "equal" and start <= home + 1 and end >= home:
                numbers.update(range(own_start, own_end))
            elif start <= home < end:
                numbers.add(own_start + home - start)
        return [self._cells[number] for number in sorted(numbers)]

    def added_for(self, question: str) -> list[Cell]:
        """What they added at the question, or elsewhere under its name."""
        near, mention = set(self.cells_at(question)), _mention(question)
        return [cell for cell in self.added if cell in near or mention.search(cell.text)]

    def text_below(self, question: str, others: list[str]) -> list[Cell]:
        """The text cells that they added further down, before the next of the other questions."""
        first = next((cell.number for cell in self.cells_at(question)), math.inf)
        taken = (cell.number for other in others for cell in self.cells_at(other))
        end = min((number for number in taken if number > first), default=math.inf)
        return [cell for cell in self.added if not cell.is_code and first < cell.number < end]

    def start_of(self, question: str) -> Cell | None:
        """Where the answer begins."""
        added = self.added_for(question)
        home = _home(question, added)
        return next(iter(self.cells_at(question)), None) if home is None else added[home]

    def knows(self, question: str) -> bool:
        """Whether the blank notebook shows where its answer goes."""
        return _home(question, self._blank) is not None

    @cached_property
    def _alignment(self) -> list[tuple[str, int, int, int, int]]:
        blank, own = ([cell.key for cell in cells] for cells in (self._blank, self._cells))
        return list(SequenceMatcher(None, blank, own).get_opcodes())


def sets(question: str, cell: Cell) -> bool:
    """Whether the cell assigns to a variable of that name."""
    return cell.is_code and bool(re.search(rf"(?m)^{re.escape(question)} *\+?=", cell.text))


def _home(question: str, cells: list[Cell]) -> int | None:
    """The cell that defines it or is headed by its name, or else the first that mentions it."""
    name, mention = re.escape(question), _mention(question)
    heading = re.compile(rf"(?m)^((def|class) +{name}\b|[#*_` ]*{name}[*_`]* *[:=])")
    ranks = {
        number: (not heading.search(cell.text), not cell.is_code)
        for number, cell in enumerate(cells)
        if mention.search(cell.text)
    }
    return min(ranks, key=ranks.__getitem__, default=None)


def _mention(question: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_]){re.escape(question)}(?![^\W_])")
