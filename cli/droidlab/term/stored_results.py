"""Each submission's result on disk, so that a regrade carries on where it was stopped."""

import hashlib
import json
import os
from pathlib import Path

from droidlab.term.extracting import submission_from_results
from droidlab_autograder.results_format import Results
from droidlab_check import atomic


def digest(path: Path) -> str:
    """A hash of a file, or of the names and contents of a folder's files."""
    total = hashlib.sha256()
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    for file in files:
        if file.is_file() and not file.is_symlink():
            with file.open("rb") as stream:
                content = hashlib.file_digest(stream, "sha256").digest()
            total.update(os.fsencode(file.relative_to(path)) + content)
    return total.hexdigest()


def read_result(path: Path) -> tuple[str, Results] | None:
    """The key that names its grader and files, and the result. None if missing or damaged."""
    try:
        stored = json.loads(path.read_bytes())
        submission_from_results("", [], stored["results"])  # Raises if a part is missing.
        return stored["key"], stored["results"]
    except (FileNotFoundError, AttributeError, LookupError, TypeError, ValueError):
        return None


def write_result(path: Path, key: str, results: Results) -> None:
    atomic.write(path, json.dumps({"key": key, "results": results}), private=True)
