"""`lab.pack`: writing the zip to hand in, and grading it as Gradescope will."""

import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path

import droidlab_check
from droidlab_autograder.process import SETTINGS
from droidlab_check.errors import UserError
from droidlab_check.notebook import cells
from droidlab_check.notebook.blanks import is_written
from droidlab_check.questions import Assignment
from droidlab_kit.lab.open_notebook import OpenNotebook
from droidlab_kit.lab.outcomes import PackReport
from droidlab_kit.lab.session import Session

MAX_OUTPUT_CHARACTERS = 1_000_000
_MAX_COMPRESSED_BYTES = 5_000_000
"""Larger files are arrays and weights, which take seconds to compress and barely shrink."""
_TOKEN = re.compile(rb"droid_[0-9a-f]{32}", re.IGNORECASE)


def write_zip(
    path: Path,
    session: Session,
    assignment: Assignment,
    opened: OpenNotebook,
    scripts: Mapping[str, str],
) -> int:
    """Write the zip to hand in, with these texts for its scripts. Returns its size unpacked."""
    notebook = opened.content
    for cell in notebook["cells"]:
        if len(json.dumps(cell.get("outputs", []))) > MAX_OUTPUT_CHARACTERS:
            cell["outputs"] = []
    # The grader works out a stale one from the notebook.
    names = (item.name for item in assignment.by_hand if item.name not in opened.stale)
    written = {name: str(text) for name in names if is_written(text := session.scope.get(name))}
    notebook["metadata"] = {**notebook.get("metadata", {}), cells.PACKED: written}
    members = session.helpers(cells.cells_of(notebook))
    for name in [*assignment.points, *assignment.scripts]:
        if (session.folder / name).is_file():
            members[name] = (session.folder / name).read_bytes()
    members |= {name: text.encode() for name, text in scripts.items()}
    members[assignment.notebook] = json.dumps(notebook, indent=1).encode()
    for name in (name for name in members if name.endswith((".ipynb", ".py"))):
        members[name] = _TOKEN.sub(b"droid_...", members[name])
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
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
