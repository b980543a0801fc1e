"""From a cell to syntax trees, keeping all that can be kept of a cell that is not valid Python."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from droidlab_check.notebook.cells import Cell, unindented, with_shell_assignments

_PYTHON_CELL_MAGIC = re.compile(r"(\s*)%%(time|timeit|capture|prun)\b.*")
"""These only wrap Python, which is read as if they were not there."""
_BLOCK_START = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_MAX_IPYTHON_LINES = 200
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


def parse_cell(cell: Cell) -> Iterator[Parsed | Broken]:
    if magic := _PYTHON_CELL_MAGIC.match(text := unindented(cell.text)):
        text = unindented(magic[1] + text[magic.end() :])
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
    parsed = _parse_python(place, first_line, lines)
    if isinstance(parsed, Parsed):
        return parsed
    translated = _from_ipython(lines)
    return parsed if translated == lines else _parse_python(place, first_line, translated)


def _parse_python(place: str, first_line: int, lines: list[str]) -> Parsed | Broken:
    try:
        with warnings.catch_warnings(action="ignore"):
            return Parsed(place, first_line, lines, ast.parse("\n".join(lines)))
    except (RecursionError, MemoryError):
        index, reason = 0, "the code is nested too deeply"
    except SyntaxError as error:
        index, reason = min(error.lineno or 1, len(lines)) - 1, error.msg
    return Broken(place, first_line, "\n".join(lines), first_line + index, reason)


def _from_ipython(lines: list[str]) -> list[str]:
    """With magics and shell lines turned into the calls that IPython makes of them."""
    blank = next((n for n, line in enumerate(lines) if line.strip()), 0)
    if len(text := "\n".join(lines).strip()) < 300 and re.fullmatch(
        r"(run|cd|mkdir|pip) +[^=(].*", text
    ):
        lines = [*lines[:blank], f"%{text}"]  # IPython lets a cell of one line leave out the %.
    # IPython reads the cell again for each such line, and takes a while to import.
    special = sum(bool(re.search(r"[!%?]|>>>|^In \[", line)) for line in lines)
    if not 0 < special * len(lines) <= _MAX_IPYTHON_LINES**2:
        return lines
    from IPython.core.inputtransformer2 import TransformerManager

    text = with_shell_assignments("\n".join(lines[blank:]))
    try:
        text = TransformerManager().transform_cell(text)
    except Exception:  # What it cannot read is reported as Python's own syntax error.
        return lines
    return lines[:blank] + text.removesuffix("\n").split("\n")
