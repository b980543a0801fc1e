"""Finding the notebook that the student is working in."""

import contextlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from droidlab_check.errors import UserError
from droidlab_check.notebook import cells
from droidlab_check.notebook.blanks import is_written
from droidlab_kit.lab.session import Session
from droidlab_kit.source.reading import Source
from droidlab_kit.startup import in_colab

COLAB_SECONDS = 20
_OWN_PATH = ("__session__", "__vsc_ipynb_file__")
"""The variables in which Jupyter and VS Code give the notebook's path when its kernel started."""


@dataclass(frozen=True)
class OpenNotebook:
    name: str
    """What the student is told was packed."""
    content: dict[str, Any]
    stale: list[str]
    """The answers whose code, as it was last run, is not all in it."""


def open_notebook(session: Session, written: Collection[str]) -> OpenNotebook:
    """`written` names the answers that staff mark."""
    history, answers = session.history(), [*dict.fromkeys([*session.outline.answers, *written])]
    candidates = _from_colab() if in_colab() else _saved(session.folder)
    if not candidates:
        return _from_history(history)
    own = {Path(str(session.scope.get(variable))).name for variable in _OWN_PATH}
    have_run = [name for name in answers if is_written(session.scope.get(name))]
    ranked = []
    for name, content in candidates.items():
        saved = Source(cells.cells_of(content))
        stale = _differences(saved, history, have_run)
        # After a restart, nothing that has run can tell one notebook from another.
        unlikeliness = len(stale), name not in own, -sum(map(saved.is_written, answers))
        ranked.append((unlikeliness, OpenNotebook(name, content, stale)))
    return min(ranked, key=lambda pair: pair[0])[1]


def _from_colab() -> dict[str, dict[str, Any]]:
    from google.colab import _message, errors

    # Colab's VS Code extension never replies.
    with contextlib.suppress(errors.Error):
        if reply := _message.blocking_request("get_ipynb", request="", timeout_sec=COLAB_SECONDS):
            return {"this notebook": reply["ipynb"]}
    return {}


def _saved(folder: Path) -> dict[str, dict[str, Any]]:
    """Newest first."""
    notebooks = {}
    for file in sorted(folder.glob("*.ipynb"), key=lambda file: -file.stat().st_mtime):
        with contextlib.suppress(UserError):
            cells.cells_of(notebook := cells.read_notebook(file.read_bytes()))
            notebooks[file.name] = notebook
    return notebooks


def _from_history(history: Source) -> OpenNotebook:
    empty: dict[str, Any] = {"metadata": {}, "outputs": [], "execution_count": None}
    ran = [{"cell_type": "code", "source": cell.text, **empty} for cell in history.cells]
    content = {"cells": ran, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    name = "the code cells that you have run, since the notebook's file is out of reach"
    return OpenNotebook(name, content, [])


def _differences(saved: Source, history: Source, answers: list[str]) -> list[str]:
    keys = {statement.key for statement in saved.statements}
    return [
        name
        for name in answers
        if any(
            s.key not in keys and s.binds and not s.is_import
            for s in history.needs(name, history.end)
        )
    ]
