"""From a submission's cells to pieces of code: each answer, with the helpers that it uses."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

from droidlab.term.similarity.pieces import CODE, Piece
from droidlab.term.similarity.shapes import shapes_in
from droidlab_check.notebook.cells import Cell
from droidlab_kit.source.parsing import Broken, Parsed, parse_cell

OTHER_CELLS = "other cells"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CACHED_CELLS = 500
"""Most cells are the skeleton's, so they are read once and not once for each student."""


@dataclass(frozen=True)
class Block:
    """A top-level definition, or the statements between two."""

    piece: Piece
    uses: frozenset[str]


def blocks_in(cells: Sequence[str]) -> list[Block]:
    own_names = frozenset().union(*map(_names_defined, cells))
    return [
        block
        for cell in dict.fromkeys(cells)
        for block in _blocks(cell, own_names.intersection(_words(cell)))
    ]


def assigned_texts(cells: Sequence[str], names: Collection[str]) -> dict[str, str]:
    """The text last assigned to each of these variables, for work that has not been graded."""
    texts = {}
    for part in (part for cell in cells for part in _parse(cell)):
        for statement in part.tree.body:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Constant(str(text))) if name in names:
                    texts[name] = text
    return texts


def by_answer(blocks: Sequence[Block], answers: Collection[str]) -> Iterator[Piece]:
    """Each block's piece, named after every answer that uses it, or else OTHER_CELLS."""
    helpers = [b for b in blocks if b.piece.name not in answers and b.piece.name != OTHER_CELLS]
    placed = set()
    for block in blocks:
        if block.piece.name in answers:
            reached = _with_helpers(block, helpers)
            placed.update(reached)
            yield from (replace(each.piece, name=block.piece.name) for each in reached)
    yield from (replace(block.piece, name=OTHER_CELLS) for block in blocks if block not in placed)


def _with_helpers(answer: Block, helpers: list[Block]) -> list[Block]:
    reached = [answer]
    for caller in reached:  # The list grows, so helpers' own helpers are found too.
        reached += [helper for helper in helpers if helper.piece.name in caller.uses]
        helpers = [helper for helper in helpers if helper.piece.name not in caller.uses]
    return reached


@lru_cache(_CACHED_CELLS)
def _parse(cell: str) -> list[Parsed]:
    """The parts of the cell that are valid Python, or are so but for one line."""
    parts = (p if isinstance(p, Parsed) else _mended(p) for p in parse_cell(Cell("", cell)))
    return [part for part in parts if part]


def _mended(broken: Broken) -> Parsed | None:
    lines, number = broken.text.split("\n"), broken.line - broken.first_line
    line = lines[number]
    indent = line.removesuffix(line.lstrip())
    above = next((text for text in reversed(lines[:number]) if text.strip()), "")
    realigned = above.removesuffix(above.lstrip()) + line.lstrip()
    for mended in (f"{line}:", f"{line})", realigned, f"{indent}pass", f"{indent}if True:"):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            text = "\n".join([*lines[:number], mended, *lines[number + 1 :]])
            with warnings.catch_warnings(action="ignore"):
                return Parsed(broken.place, broken.first_line, lines, ast.parse(text))
    return None


@lru_cache(_CACHED_CELLS)
def _names_defined(cell: str) -> frozenset[str]:
    names = set()
    for node in (node for part in _parse(cell) for node in ast.walk(part.tree)):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, _DEFINITIONS):
            names.add(node.name)
    return frozenset(names)


@lru_cache(_CACHED_CELLS)
def _blocks(cell: str, own_names: frozenset[str]) -> list[Block]:
    blocks = []
    for part in _parse(cell):
        for name, grouped in groupby(part.tree.body, _name_of):
            statements = list(grouped)
            first, last = statements[0].lineno, statements[-1].end_lineno
            text = "\n".join(part.lines[first - 1 : last])
            with suppress(RecursionError):
                found = ((shape, line - first) for shape, line in shapes_in(statements, own_names))
                piece = Piece.of(CODE, name, text, found)
                blocks.append(Block(piece, own_names.intersection(_words(text))))
    return blocks


def _name_of(statement: ast.stmt) -> str:
    return statement.name if isinstance(statement, _DEFINITIONS) else OTHER_CELLS


def _words(code: str) -> list[str]:
    return re.findall(r"\w+", code)
