"""Refusing a check or a graded answer that imports what the container would lack."""

from collections.abc import Collection
from pathlib import Path

from droidlab.release.lesson.solved import Solved
from droidlab.release.libraries.requirements import Libraries
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell
from droidlab_kit.source.reading import Source


def refuse_lacking_imports(solved: Solved, checks: dict[str, str], libraries: Libraries) -> None:
    """`checks` holds the text of checks.py and of the modules that it imports."""
    path = solved.folder.path
    own = {name.partition("/")[0].removesuffix(".py") for name in [*solved.scripts, *checks]}
    own |= {file.stem for file in (path / "files").glob("*")}
    present = {*libraries.imports, *own, "droidlab_check"}
    asked = {word for check in solved.assignment.checks for word in check.words}
    for answer in asked.intersection(solved.answers):
        needed = solved.source.needs(answer)
        for statement in (s for s in needed if s.place not in solved.raising_cells):
            lacking = statement.imports - present - {"droidlab_kit"}
            _refuse(lacking, solved.place_of(statement.text), path)
    for name, text in checks.items():
        for statement in Source([Cell(name, text)]).statements:
            _refuse(statement.imports - present, f"{path / name}, line {statement.line}", path)


def _refuse(lacking: Collection[str], place: str, folder: Path) -> None:
    if not lacking:
        return
    module, advice = min(lacking), f"Add its library to {folder / 'requirements.txt'}."
    if module.startswith("droidlab"):
        advice = "Checks can import only droidlab_check of droidlab's."
    raise UserError(f"{place}: the autograder would lack {module}. {advice}")
