"""From a cell to syntax trees, keeping all that can be kept of a cell that is not valid Python."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from droidlab_check.notebook.cells import Cell

_PYTHON_CELL_MAGICS = {"time", "timeit", "capture", "prun"}
_TIMED_LINE = re.compile(r"(\s*)%time +(.*)")
_IPYTHON_LINE = re.compile(r"(\s*)(?=\S)(?:[\w, ]+= *)?(?:!(?!=)|%[a-zA-Z%]|\?|[\w.]+\?+\s*$)")
_BLOCK_START = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_MAX_REPAIRS = 20
_MAX_JOINED_BLOCKS = 10


@dataclass(frozen=True)
class Parsed:
    place: str
    first_line: int
    lines: list[str]
    tree: ast.Module


@dataclass(frozen=True)
class Broken:
    place: str
    first_line: int
    text: str
    line: int
    reason: str

    def defines(self, name: str) -> bool:
        ways = rf"^[ \t]*(def|class)\s+{name}\b|^{name}\s*=|^(import|from)\b.*\b{name}\b"
        return bool(re.search(ways, self.text, re.M))

    @property
    def may_be_newer_syntax(self) -> bool:
        """Whether Python 3.12's type parameters or freer f-strings could be the cause."""
        lines = self.text.split("\n")[self.line - self.first_line :]
        newer = r"""^\s*((def|class) +\w+ *\[|type +\w+.*=)|\b[rR]?[fF][rR]?["'].*\{"""
        return self.reason.startswith("f-string") or bool(
            lines and re.search(newer, lines[0][:500])
        )


def parse_cell(cell: Cell) -> Iterator[Parsed | Broken]:
    text = textwrap.dedent(cell.text)
    magic = re.match(r"\s*%%(\w+)", text)
    if magic and magic[1] not in _PYTHON_CELL_MAGICS:
        return
    lines = text.split("\n")
    whole = _parse(cell.place, 1, lines)
    if isinstance(whole, Parsed):
        yield whole
        return
    starts = [0] + [
        index
        for index in range(1, len(lines))
        if _BLOCK_START.match(lines[index]) and not lines[index - 1].startswith("@")
    ]
    bounds = [*starts, len(lines)]
    block = 0
    while block < len(starts):
        piece, taken = _parse_block(cell.place, lines, bounds[block : block + _MAX_JOINED_BLOCKS])
        yield piece
        block += taken


def _parse_block(place: str, lines: list[str], bounds: list[int]) -> tuple[Parsed | Broken, int]:
    """One unindented block, joined to those after it if a string or bracket runs on into them."""
    start = bounds[0]
    alone = _parse(place, start + 1, lines[start : bounds[1]])
    if isinstance(alone, Broken) and re.search("never closed|triple-quoted", alone.reason):
        for taken, end in enumerate(bounds[2:], start=2):
            if isinstance(joined := _parse(place, start + 1, lines[start:end]), Parsed):
                return joined, taken
    return alone, 1


def _parse(place: str, first_line: int, lines: list[str]) -> Parsed | Broken:
    """IPython lines become `pass` only where Python objects, so strings are never touched."""
    lines = list(lines)
    for _ in range(_MAX_REPAIRS):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return Parsed(place, first_line, lines, ast.parse("\n".join(lines)))
        except (RecursionError, MemoryError):
            index, reason = 0, "the code is nested too deeply"
            break
        except SyntaxError as error:
            index, reason = min(error.lineno or 1, len(lines)) - 1, error.msg
        if timed := _TIMED_LINE.match(lines[index]):
            lines[index] = timed[1] + timed[2]
        elif ipython := _IPYTHON_LINE.match(lines[index]):
            lines[index] = ipython[1] + "pass"
        else:
            break
    return Broken(place, first_line, "\n".join(lines), first_line + index, reason)
