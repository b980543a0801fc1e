"""Each submission's result on disk, so that a regrade carries on where it was stopped."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from droidlab_autograder.export import ExportedSubmission


def file_name(submission: ExportedSubmission) -> str:
    safe = re.sub(r"[^\w-]", "_", submission.id, flags=re.ASCII)[:80]
    if safe == submission.id:
        return safe
    return f"{safe}-{hashlib.sha256(os.fsencode(submission.id)).hexdigest()[:8]}"


def digest(path: Path) -> str:
    total = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as stream:
                content = hashlib.file_digest(stream, "sha256").digest()
            total.update(os.fsencode(file.relative_to(path)) + content)
    return total.hexdigest()


class Store:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(exist_ok=True)

    def is_current(self, submission: ExportedSubmission, key: str) -> bool:
        """Whether these very files were graded by this very grader, without a fault."""
        try:
            stored = json.loads(self._path(submission).read_bytes())
        except (FileNotFoundError, ValueError):
            return False
        return stored["key"] == key and not stored["results"]["extra_data"]["grader_faults"]

    def write(self, submission: ExportedSubmission, key: str, results: dict[str, Any]) -> None:
        draft = self._path(submission).with_suffix(".part")
        draft.write_text(json.dumps({"key": key, "results": results}))
        draft.replace(self._path(submission))

    def read(self, submission: ExportedSubmission) -> dict[str, Any]:
        return dict(json.loads(self._path(submission).read_bytes())["results"])

    def _path(self, submission: ExportedSubmission) -> Path:
        return self._folder / f"{file_name(submission)}.json"
