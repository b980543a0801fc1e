"""What each slow step of a release depends on.

`data.py` can read or import anything, so it is never skipped. Later steps depend on what it gave.
"""

import ast
import hashlib
import importlib.metadata
import sys
from collections.abc import Mapping
from pathlib import Path

from droidlab.files import read_files
from droidlab.release.cache import digest
from droidlab.release.lesson.folder import PROSE
from droidlab.release.lesson.solved import Solved
from droidlab_autograder.judge import AutograderJudge
from droidlab_autograder.library import PACKAGES, library_files
from droidlab_kit.source.reading import text_of


def of_notebook_run(solved: Solved, staged: AutograderJudge) -> str:
    """The step that trains. Prose, comments, docstrings, points and checks have no part in it."""
    assignment, manifest = solved.assignment, staged.manifest
    carried = [name for names in assignment.scripts.values() for name in names]
    files = read_files(solved.folder.path)
    others = {n: file for n, file in files.items() if not n.endswith(".py") and n not in PROSE}
    return digest(
        {
            "installed": _installed(),
            "data": [manifest.sample, manifest.data_files, manifest.data_id, _hashes(others)],
            "cells": [logic(cell.text) for cell in solved.source.cells],
            "scripts": [solved.scripts, assignment.scripts],
            "carried": [text_of(solved.source.needs(name)) for name in carried],
            "handed in": [*assignment.points],
            # `baselines.are_stale` looks at their code, by its full path.
            "baselines": "baselines.py" in files and solved.folder.path,
        }
    )


def of_grading(solved: Solved, staged: AutograderJudge, public_arrays: Path) -> str:
    """What the steps that run checks need besides. Prose and course.toml do not count."""
    files = read_files(solved.folder.path)
    return digest(
        {
            "cells": [[cell.text for cell in solved.source.cells], staged.outline.skipped],
            "modules": {name: file for name, file in files.items() if name.endswith(".py")},
            "data": _hashes(read_files(staged.folder / "data")),
            "public data": _hashes(read_files(public_arrays)),
            "container": (staged.folder / "requirements.txt").read_bytes(),
            "inputs": staged.manifest.input_key,
        }
    )


def logic(code: str) -> str:
    """The code without its comments, docstrings and layout."""
    try:
        tree = ast.parse(code)
    except SyntaxError:  # A cell with magics.
        return code
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef):
            del node.body[: ast.get_docstring(node) is not None]
    return ast.dump(tree)


def _installed() -> str:
    """A hash of Python's version, the libraries' versions and the engine's own files."""
    libraries = sorted(f"{d.name} {d.version}" for d in importlib.metadata.distributions())
    engine = {n: file.read_bytes() for n, file in library_files(["droidlab", *PACKAGES]).items()}
    return digest([sys.version, libraries, _hashes(engine)])


def _hashes(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(file).hexdigest() for name, file in files.items()}
