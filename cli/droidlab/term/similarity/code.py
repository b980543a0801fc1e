"""From a submission's cells to pieces: each answer with its helpers, comments, and names."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

from droidlab.term.similarity.pieces import CODE, COMMENTS, NAMES, Piece, feature, phrases
from droidlab.term.similarity.shapes import shapes_in

OTHER_CELLS = "other cells"
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_CACHED_CELLS = 500
"""Most cells are the skeleton's, and the same for everyone."""


@dataclass(frozen=True)
class Block:
    """A top-level definition, or the statements between two."""

    piece: Piece
    uses: frozenset[str]


@dataclass(frozen=True)
class _Parsed:
    statements: list[ast.stmt]
    defines: frozenset[str]
    mentions: frozenset[str]


def read_code(cells: Sequence[str]) -> tuple[list[Block], list[Piece]]:
    """The blocks of code, and the pieces for comments and names."""
    parsed = {cell: _parse(cell) for cell in cells}
    own_names = frozenset().union(*(found.defines for found in parsed.values()))
    blocks = [
        block
        for cell, found in parsed.items()
        for block in _blocks(cell, own_names & found.mentions)
    ]
    names = sorted(own_names)
    found_names = ((feature(name), line) for line, name in enumerate(names))
    comments = [piece for cell in parsed if (piece := _comments(cell)).text]
    return blocks, [Piece.of(NAMES, "", "\n".join(names), found_names), *comments]


def texts_in(cells: Sequence[str], names: Collection[str]) -> dict[str, str]:
    """The text last assigned to each of these variables, for work that has not been graded."""
    texts = {}
    for statement in (statement for cell in cells for statement in _parse(cell).statements):
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(str(text))) if name in names:
                texts[name] = text
    return texts


def by_answer(blocks: Sequence[Block], answers: Collection[str]) -> Iterator[Piece]:
    """A helper counts as part of each answer that uses it, whatever it is called."""
    helpers = [b for b in blocks if b.piece.name not in answers and b.piece.name != OTHER_CELLS]
    placed = set()
    for block in blocks:
        if block.piece.name in answers:
            reached, unused = [block], helpers
            for caller in reached:
                reached += [helper for helper in unused if helper.piece.name in caller.uses]
                unused = [helper for helper in unused if helper.piece.name not in caller.uses]
            placed.update(reached)
            yield from (replace(each.piece, name=block.piece.name) for each in reached)
    yield from (replace(block.piece, name=OTHER_CELLS) for block in blocks if block not in placed)


@lru_cache(_CACHED_CELLS)
def _parse(cell: str) -> _Parsed:
    tree = _tree(cell)
    defines, mentions = set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            mentions.add(node.id)
            if isinstance(node.ctx, ast.Store):
                defines.add(node.id)
        elif isinstance(node, ast.arg):
            defines.add(node.arg)
        elif isinstance(node, _DEFINITIONS):
            defines.add(node.name)
    return _Parsed(tree.body, frozenset(defines), frozenset(mentions))


def _tree(cell: str) -> ast.Module:
    """Lines that are not Python, such as IPython's or mistyped ones, are passed over."""
    lines = cell.split("\n")
    for _ in range(10):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n".join(lines))
        except _UNPARSABLE as error:
            at = min(getattr(error, "lineno", None) or 1, len(lines)) - 1
            lines[at] = re.sub(r"\S.*", "pass", lines[at])
    return ast.Module([], [])


@lru_cache(_CACHED_CELLS)
def _blocks(cell: str, own_names: frozenset[str]) -> list[Block]:
    lines, blocks = cell.split("\n"), []
    for name, grouped in groupby(_parse(cell).statements, _name_of):
        statements = list(grouped)
        first, last = statements[0].lineno, statements[-1].end_lineno
        text = "\n".join(lines[first - 1 : last])
        with suppress(RecursionError):
            found = ((shape, line - first) for shape, line in shapes_in(statements, own_names))
            uses = own_names.intersection(re.findall(r"\w+", text))
            blocks.append(Block(Piece.of(CODE, name, text, found), uses))
    return blocks


def _name_of(statement: ast.stmt) -> str:
    return statement.name if isinstance(statement, _DEFINITIONS) else OTHER_CELLS


@lru_cache(_CACHED_CELLS)
def _comments(cell: str) -> Piece:
    return phrases(COMMENTS, "", re.findall(r"#.*", cell))
