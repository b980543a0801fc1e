"""Telling whether a release is what building it again would give."""

import importlib.metadata
import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import droidlab
import droidlab_autograder
import droidlab_check
import droidlab_datasets
import droidlab_kit
from droidlab.release.cache import digest
from droidlab.release.data import fingerprint
from droidlab.release.lesson.folder import AssignmentFolder, package_files
from droidlab.release.libraries.requirements import libraries_of
from droidlab_autograder.library import library_files
from droidlab_datasets.prepared import DataRequest
from droidlab_datasets.tree import paths_under

FOR_STAFF = "README.md"
"""The one file of an assignment that no release uses."""
_STAMP = ".built-from"
_ENGINE = (droidlab, droidlab_autograder, droidlab_check, droidlab_datasets, droidlab_kit)


def surroundings(content: AssignmentFolder, request: DataRequest) -> list[object]:
    """All but the assignment's own folder. Data files go by their sizes and modification times."""
    sources = [Path(path).expanduser() for path in (request.source, request.extra_test) if path]
    libraries = libraries_of(content.path).container_requirements
    return [_installed(), libraries, request, [list(_listing(source)) for source in sources]]


def inputs_of(content: AssignmentFolder, request: DataRequest) -> str:
    assignment, course = content.assignment, content.course
    return digest(
        [
            surroundings(content, request),
            [file for file in package_files(content.path, "") if file[0] != FOR_STAFF],
            [course.name, course.handout_address(content.name)],
            [assignment.points, assignment.bonus, assignment.daily_attempts, assignment.visibility],
        ]
    )


@cache
def _installed() -> str:
    engine = [file.read_bytes() for file in library_files(p.__name__ for p in _ENGINE).values()]
    libraries = sorted(f"{d.name} {d.version}" for d in importlib.metadata.distributions())
    return digest([engine, libraries, sys.version])


def is_fresh(target: Path, inputs: str) -> bool:
    return (target / _STAMP).exists() and (target / _STAMP).read_text() == _stamp(target, inputs)


def mark_fresh(target: Path, inputs: str) -> None:
    (target / _STAMP).write_text(_stamp(target, inputs))


def _stamp(target: Path, inputs: str) -> str:
    """Includes the output files, so that a changed or deleted one is rebuilt."""
    return digest([inputs, list(_listing(target)), fingerprint.recorded(target.name)])


def _listing(root: Path) -> Iterator[tuple[str, int, int]]:
    for path in sorted(paths_under(root)) if root.is_dir() else filter(Path.exists, [root]):
        yield os.path.relpath(path, root), path.stat().st_size, path.stat().st_mtime_ns
