"""What a release records of its lesson, so that the grader can find its way in a notebook."""

import ast
import hashlib
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field

from droidlab_check.notebook.cells import Cell


@dataclass(frozen=True)
class Outline:
    answers: list[str] = field(default_factory=list)
    """The names that the answer cells define or change."""
    results: list[str] = field(default_factory=list)
    """The variables that are answers, or are made from answers."""
    supplied: list[str] = field(default_factory=list)
    """The variables that only the supplied cells make."""
    skipped: list[str] = field(default_factory=list)
    """The keys of the statements that run only if something reads their variables."""
    cells: list[str] = field(default_factory=list)
    """The key of each cell, text cells too. It is empty where students write, or if not unique."""
    checked_in: dict[str, int] = field(default_factory=dict)
    """For each question, which of `cells` checks it, or else holds its answer."""
    own_answers: dict[str, list[str]] = field(default_factory=dict)
    """For each question, the answers that are charged to it, since it checks them first."""
    builds_on: dict[str, list[str]] = field(default_factory=dict)
    """For each question, the answers that its solution uses."""
    blank_shares: dict[str, list[float]] = field(default_factory=dict)
    """For each question on which the blank notebook passes something: its share of each check."""
    blank_cells: dict[str, list[str]] = field(default_factory=dict)
    """For those: the keys of that notebook's code cells, from the answer to the `lab.check`."""

    def is_left_blank(self, question: str, shares: Sequence[float], cells: Sequence[Cell]) -> bool:
        """Whether the answer's cells are as they were handed out, and it does no better for it."""
        if question not in self.blank_shares:
            return False
        blank, keys = self.blank_cells[question], [cell.key for cell in cells if cell.is_code]
        ends = [number for number, key in enumerate(keys, start=1) if key == blank[-1]]
        is_untouched = keys[: ends[-1]][-len(blank) :] == blank if ends else not keys
        return is_untouched and all(map(operator.le, shares, self.blank_shares[question]))

    def cell_before(self, question: str, cells: Sequence[Cell]) -> int | None:
        """The number of the cell, among these, after which the lesson has the question's check."""
        if question not in self.checked_in:
            return None
        present = {cell.key: number for number, cell in enumerate(cells)}
        following = self.cells[self.checked_in[question] + 1 :]
        return next((present[key] - 1 for key in following if key in present), None)


def statement_key(node: ast.stmt) -> str:
    """A hash of the statement, whatever its comments, its layout or the version of Python.

    An `if` block is known by its code alone, so that its strings can be reworded in mid-term.
    """
    is_block = isinstance(node, ast.If)
    words = [
        [type(part).__name__, *(value for _, value in ast.iter_fields(part) if _is_word(value))]
        for part in ast.walk(node)
        if not (is_block and isinstance(part, ast.Constant) and isinstance(part.value, str))
    ]
    return hashlib.sha256(ascii(words).encode()).hexdigest()[:16]


def _is_word(value: object) -> bool:
    return isinstance(value, str | int | float)
