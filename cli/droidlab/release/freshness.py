"""Telling whether a release is what building it again would give."""

import hashlib
import importlib.metadata
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import droidlab
import droidlab_autograder
import droidlab_check
import droidlab_datasets
import droidlab_kit
from droidlab.release import fingerprint
from droidlab.release.content import Content, package_files
from droidlab.release.libraries import libraries_of
from droidlab_datasets.prepared import DataRequest
from droidlab_datasets.tree import paths_under

_STAMP = ".built-from"
_ENGINE = (droidlab, droidlab_autograder, droidlab_check, droidlab_datasets, droidlab_kit)


def inputs_of(content: Content, request: DataRequest) -> str:
    """A hash of the code's content, and of the data files' sizes and modification times."""
    assignment, course = content.assignment, content.course
    folders = [content.folder, *(Path(package.__path__[0]) for package in _ENGINE)]
    sources = [Path(path).expanduser() for path in (request.source, request.extra_test) if path]
    inputs = [
        [list(package_files(folder, "")) for folder in folders],
        libraries_of(content.folder).container_requirements,
        [list(_listing(source)) for source in sources],
        sorted(f"{d.name} {d.version}" for d in importlib.metadata.distributions()),
        [sys.version, request, course.name, course.handout_address(content.name)],
        [assignment.points, assignment.bonus, assignment.daily_attempts, assignment.visibility],
    ]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def is_fresh(target: Path, inputs: str) -> bool:
    return (target / _STAMP).exists() and (target / _STAMP).read_text() == _stamp(target, inputs)


def mark_fresh(target: Path, inputs: str) -> None:
    (target / _STAMP).write_text(_stamp(target, inputs))


def _stamp(target: Path, inputs: str) -> str:
    """Includes the output files, so that a changed or deleted one is rebuilt."""
    state = [inputs, list(_listing(target)), fingerprint.recorded(target.name)]
    return hashlib.sha256(repr(state).encode()).hexdigest()


def _listing(root: Path) -> Iterator[tuple[str, int, int]]:
    for path in sorted(paths_under(root)) if root.is_dir() else filter(Path.exists, [root]):
        yield os.path.relpath(path, root), path.stat().st_size, path.stat().st_mtime_ns
