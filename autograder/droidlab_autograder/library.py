"""The packages that grading needs. Each zip holds a copy, and so does the sandbox."""

import importlib
from collections.abc import Iterable
from pathlib import Path

PACKAGES = ("droidlab_autograder", "droidlab_check", "droidlab_kit")


def library_files(packages: Iterable[str] = PACKAGES, bytecode: bool = False) -> dict[str, Path]:
    """Their files, with any that the course has added, by path from the folder above them."""
    files = {}
    for package in packages:
        own, *others = map(Path, importlib.import_module(package).__path__)
        # A folder with an __init__.py is another installed copy, perhaps of another version.
        added = [folder for folder in others if not (folder / "__init__.py").exists()]
        for folder in (own, *added):
            for path in sorted(folder.rglob("*")):
                if path.is_file() and (bytecode or path.parent.name != "__pycache__"):
                    files[path.relative_to(folder.parent).as_posix()] = path
    return files
