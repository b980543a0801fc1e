"""Running a command in another environment, when this one lacks a library of an assignment.

The whole command moves, since a judge and its children must have the same Python.
"""

import hashlib
import importlib.metadata
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from platformdirs import user_cache_path
from uv import find_uv_bin

from droidlab.files import write_files
from droidlab.installation import PACKAGE, course_folder
from droidlab.release.lesson.folder import AssignmentFolder
from droidlab.release.libraries.layered import NOT_ADDED, own_requirements, python_with
from droidlab.release.libraries.requirements import Libraries, libraries_of
from droidlab.release.packing.autograder import CONTAINER
from droidlab.workers import pinned_python
from droidlab_autograder.library import PACKAGES, library_files
from droidlab_autograder.process import IS_LINUX
from droidlab_check.errors import UserError

_ENGINE = ("droidlab", "droidlab_datasets", "droidlab_leaderboard", *PACKAGES)
_FOR_DATA = ("kagglehub", "opencv-python-headless", "pooch")
"""Libraries that a data.py often needs. They are taken along if they are installed here."""
_START = """
import os, signal, sys
from droidlab.main import main
from droidlab.workers import when_ended

when_ended(int(sys.argv[1]), lambda: os.kill(os.getpid(), signal.SIGTERM))
sys.exit(main(sys.argv[2:]))
"""
"""Like `python -m droidlab`, but it stops if the command that started it is killed."""


def lacking(folder: AssignmentFolder) -> list[str]:
    """The libraries of its handout that cannot be imported here."""
    wanted = libraries_of(folder.path).for_students.items()
    return [name for name, imports in wanted if imports and not any(map(_can_import, imports))]


def run_pinned(folder: AssignmentFolder, arguments: list[str]) -> int:
    """Run `droidlab ARGUMENTS` with the assignment's libraries, and return its exit status."""
    libraries, missing = libraries_of(folder.path), lacking(folder)
    can_add = not (NOT_ADDED.intersection(missing) or os.environ.get("DROIDLAB_ENV"))
    if can_add and (python := python_with(missing, libraries.container_requirements)):
        return _run(python, arguments)
    return _run_as_in_container(folder.name, libraries, " ".join(missing), arguments)


def _run_as_in_container(
    name: str, libraries: Libraries, missing: str, arguments: list[str]
) -> int:
    """droidlab and its tools come through PYTHONPATH, which the grader's processes do not get."""
    if not IS_LINUX:
        raise UserError(f"{name} needs more libraries. Run: pip install {missing}")
    print(f"[{name}] {missing} is not installed here, so it uses its pinned environment.")
    with tempfile.TemporaryDirectory(prefix="droidlab-") as scratch:
        copy = Path(scratch)
        shutil.copy(CONTAINER / "install.py", copy)
        write_files(copy, {"requirements.txt": libraries.container_requirements})
        python = pinned_python(copy)
        if python.parents[1].resolve() == Path(sys.prefix).resolve():
            raise UserError(f"{sys.prefix} lacks {missing}. Delete it, or unset DROIDLAB_ENV.")
        # Copied, since the folder that holds these may also hold another Python's libraries.
        ours = library_files([*_ENGINE, PACKAGE] if course_folder() else _ENGINE)
        write_files(copy, {name: file.read_bytes() for name, file in ours.items()})
        return _run(python, arguments, PYTHONPATH=f"{copy}{os.pathsep}{_tools(python, libraries)}")


def _run(python: Path, arguments: list[str], **settings: str) -> int:
    sys.stdout.flush()
    command = [str(python), "-P", "-c", _START, str(os.getpid()), *arguments]
    with subprocess.Popen(command, env=os.environ | settings) as run:
        try:
            return run.wait()
        except KeyboardInterrupt:
            run.terminate()
            run.wait()
            raise


def _can_import(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def _tools(python: Path, libraries: Libraries) -> Path:
    """droidlab's own dependencies at the versions installed here, built once for that Python."""
    names = [needed.name for needed in own_requirements()]
    names += [name for name in _FOR_DATA if any(importlib.metadata.distributions(name=name))]
    pins = [f"{name}=={importlib.metadata.version(name)}" for name in names]
    # The assignment's versions stand, except for a Jupyter that is too old for the tools.
    left_out = [name for name in libraries.versions if not name.startswith("ipy")]
    key = hashlib.sha256(repr([pins, left_out]).encode()).hexdigest()[:12]
    tools = user_cache_path("droidlab") / f"tools-{key}"
    if not (tools / "ready").exists():
        tools.mkdir(parents=True, exist_ok=True)
        (tools / "left-out").write_text("\n".join(left_out))
        options = ["--python", str(python), "--target", str(tools), "--excludes", "left-out"]
        command = [find_uv_bin(), "pip", "install", "--quiet", *options, *pins]
        if subprocess.run(command, cwd=tools).returncode:
            raise UserError("The release's tools could not be installed. That needs the network.")
        (tools / "ready").touch()
    return tools
