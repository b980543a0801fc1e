"""`lab.pack`: writing the zip to hand in, and grading it as Gradescope will."""

import contextlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import droidlab_check
from droidlab_autograder.process import SETTINGS
from droidlab_check import atomic
from droidlab_check.errors import UserError
from droidlab_check.notebook import cells
from droidlab_check.notebook.blanks import is_written
from droidlab_check.questions import Assignment
from droidlab_kit.lab.outcomes import PackReport
from droidlab_kit.lab.session import Session
from droidlab_kit.source.reading import Source
from droidlab_kit.startup import in_colab

MAX_OUTPUT_CHARACTERS = 1_000_000
MAX_UPLOAD_BYTES = 95_000_000
COLAB_SECONDS = 20
_MAX_COMPRESSED_BYTES = 5_000_000
"""Larger files are arrays and weights, which take seconds to compress and barely shrink."""


def open_notebook(session: Session) -> tuple[dict[str, Any], list[str]]:
    """The notebook to hand in, and what the student should know about that choice."""
    history = session.history()
    candidates = _from_colab() if in_colab() else _saved(session.folder)
    if not candidates:
        ran: list[dict[str, Any]] = [
            {
                "cell_type": "code",
                "metadata": {},
                "outputs": [],
                "execution_count": None,
                "source": cell.text,
            }
            for cell in history.cells
        ]
        note = (
            "The notebook's file is out of reach, so the cells that you have run are packed, "
            "without any text cell."
        )
        return {"cells": ran, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, [note]
    compared = [(notebook, _differences(notebook, history, session)) for notebook in candidates]
    notebook, stale = min(compared, key=lambda pair: len(pair[1]))
    note = (
        f"WARNING: what you last ran differs from the notebook in {', '.join(stale)}. The notebook "
        "is what is packed and graded below. Save it, and run this cell again."
    )
    return notebook, [note] if stale else []


def write_zip(
    path: Path, session: Session, assignment: Assignment, notebook: dict[str, Any]
) -> int:
    """Write the zip to hand in. Returns its size when unpacked."""
    for cell in notebook["cells"]:
        if len(json.dumps(cell.get("outputs", []))) > MAX_OUTPUT_CHARACTERS:
            cell["outputs"] = []
    texts = {item.name: session.scope.get(item.name) for item in assignment.by_hand}
    written = {name: str(text) for name, text in texts.items() if is_written(text)}
    notebook["metadata"] = {**notebook.get("metadata", {}), cells.PACKED: written}
    members = session.helpers(cells.cells_of(notebook))
    for name in [*assignment.points, *assignment.scripts]:
        if (session.folder / name).is_file():
            members[name] = (session.folder / name).read_bytes()
    members[assignment.notebook] = json.dumps(notebook, indent=1).encode()
    with (
        atomic.replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, content in members.items():
            is_large = len(content) > _MAX_COMPRESSED_BYTES and name != assignment.notebook
            archive.writestr(name, content, zipfile.ZIP_STORED if is_large else None)
    return sum(map(len, members.values()))


def preview(path: Path, session: Session) -> PackReport:
    """Grade the zip in a fresh process."""
    library = str(Path(droidlab_check.__file__).parents[1])
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report")
        done = subprocess.run(
            [sys.executable, "-P", "-m", f"{__package__}.preview", session.folder, path, report],
            env=os.environ | SETTINGS | {"PYTHONPATH": library},
            cwd=folder,
            capture_output=True,
        )
        if done.returncode:
            raise UserError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
        graded: PackReport = pickle.loads(report.read_bytes())
    return graded


def _from_colab() -> list[dict[str, Any]]:
    from google.colab import _message, errors

    # Colab's VS Code extension never replies.
    with contextlib.suppress(errors.Error):
        if reply := _message.blocking_request("get_ipynb", request="", timeout_sec=COLAB_SECONDS):
            return [reply["ipynb"]]
    return []


def _saved(folder: Path) -> list[dict[str, Any]]:
    notebooks = []
    for file in sorted(folder.glob("*.ipynb"), key=lambda file: -file.stat().st_mtime):
        with contextlib.suppress(UserError):
            cells.cells_of(notebook := cells.read_notebook(file.read_bytes()))
            notebooks.append(notebook)
    return notebooks


def _differences(notebook: dict[str, Any], history: Source, session: Session) -> list[str]:
    """The answers whose code, as it was last run, is not all in the notebook."""
    saved = {statement.key for statement in Source(cells.cells_of(notebook)).statements}
    answers = [name for name in session.outline.answers if is_written(session.scope.get(name))]
    return [
        name
        for name in answers
        if any(
            s.key not in saved and s.binds and not s.is_import
            for s in history.needs(name, history.end)
        )
    ]
