"""Writing a notebook's functions, with all that they need, into the marked part of a script."""

import ast
import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from droidlab_check.errors import UserError
from droidlab_check.notebook.blanks import is_blank
from droidlab_check.notebook.cells import Cell
from droidlab_kit.source.reading import Source
from droidlab_kit.source.statements import Statement

_REGION = re.compile(
    r"(.*^# ---- your code: start ----\n)(.*?)(^# ---- your code: end ----$.*)", re.S | re.M
)
_STAMP = re.compile(r"# Written from the notebook \((\w+)\)\. .*\n")


@dataclass(frozen=True)
class Script:
    name: str
    carried: Mapping[str, str]
    """Each function's name in the notebook, and its name in the script."""


@dataclass(frozen=True)
class Carried:
    text: str
    notes: list[str]


def carry(
    notebook: Source, script: Script, text: str, variables: list[str], overwrite: bool = False
) -> Carried:
    """`variables` are the notebook's data, which is never copied."""
    parts = _REGION.fullmatch(text)
    if parts is None:
        if overwrite:
            raise UserError(f"{script.name} lacks its two 'your code' lines. Put them back.")
        return Carried(
            text, [f"{script.name} lacks its 'your code' lines, so it was left as it is."]
        )
    head, region, tail = parts.groups()
    present = Source([Cell(script.name, text)])
    stamp = _STAMP.search(region)
    edited = not stamp or stamp[1] != _digest(region.replace(stamp[0], ""))
    kept = [
        n for n in script.carried.values() if edited and not overwrite and present.is_written(n)
    ]
    kept += [
        n for n in script.carried.values() if edited and not overwrite and present.syntax_error(n)
    ]
    wanted = {old: new for old, new in script.carried.items() if new not in kept}
    taken = {name for s in present.statements if not s.is_import for name in s.binds}
    if not kept:
        outside = Source([Cell(script.name, head + tail)]).statements
        taken = {name for s in outside if not s.is_import for name in s.binds}
    pieces, notes = _pieces(notebook, script, wanted, variables, taken)
    if not kept:
        body = "\n\n" + "\n\n\n".join(pieces) + "\n\n\n"
        mark = f"# Written from the notebook ({_digest(body)}). Edits of yours will be kept.\n"
        return Carried(head + mark + body + tail, notes)
    for statement in present.statements:
        if any(name in statement.binds and is_blank(statement.node) for name in wanted.values()):
            region = region.replace(statement.text, "")
    notes.append(
        f"You edited {script.name}, so its own {', '.join(kept)} stayed. To use the notebook's "
        "instead, run lab.update_script(overwrite=True)."
    )
    body = "\n\n\n".join([region.rstrip(), *pieces]) + "\n\n\n"
    return Carried(head + body + tail, notes)


def _pieces(
    notebook: Source, script: Script, wanted: dict[str, str], variables: list[str], taken: set[str]
) -> tuple[list[str], list[str]]:
    pieces: dict[str, None] = {}
    notes = []
    owners: dict[str, list[str]] = {name: [] for name in taken}
    for old, new in wanted.items():
        if not notebook.definitions(old):
            continue
        program = notebook.needs(old, notebook.last_checked_at(old), without=variables)
        if data := {name for statement in program for name in statement.reads} & {*variables}:
            notes.append(
                f"{old} reads the notebook's `{min(data)}`, which {script.name} does "
                "not have. Work from the function's arguments, or the detector will not run."
            )
        renames = {**script.carried} | _clashes(program, owners, script, new)
        pieces |= dict.fromkeys(_renamed(statement, renames) for statement in program)
    return list(pieces), notes


def _clashes(
    program: list[Statement], owners: dict[str, list[str]], script: Script, suffix: str
) -> dict[str, str]:
    """New names for helpers and constants whose names clash in the script."""
    own = [s for s in program if not s.is_import]
    meaning = {name: [s.text for s in own if name in s.touches] for s in own for name in s.binds}
    helpers = meaning.keys() - script.carried.keys()
    if any(owners.get(name, meaning[name]) != meaning[name] for name in helpers):
        return {name: f"{name}_for_{suffix}" for name in helpers}
    owners.update(meaning)
    return {}


def _renamed(statement: Statement, renames: dict[str, str]) -> str:
    """Edits the text in place, which keeps the student's comments."""
    shared = statement.binds | statement.reads_now | statement.reads_later
    lines = [line.encode() for line in statement.text.split("\n")]
    spots = []
    for node in ast.walk(ast.parse(statement.text)):
        if isinstance(node, ast.Name) and node.id in shared:
            spots.append((node.lineno - 1, node.col_offset, node.id))
        elif isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name in statement.binds:
            keyword = re.compile(rb"(def|class) +").search(lines[node.lineno - 1], node.col_offset)
            spots += [(node.lineno - 1, keyword.end(), node.name)] if keyword else []
    for row, column, name in sorted(spots, reverse=True):
        after = lines[row][column + len(name.encode()) :]
        lines[row] = lines[row][:column] + renames.get(name, name).encode() + after
    return b"\n".join(lines).decode()


def _digest(code: str) -> str:
    return hashlib.sha256("".join(code.split()).encode()).hexdigest()[:12]
