"""An assignment's folder under solutions/, and the modules in it that a release uses."""

import importlib
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import droidlab_solutions
from droidlab_autograder.assignment import Assignment
from droidlab_kit.errors import UserError


@dataclass(frozen=True)
class Content:
    name: str

    @property
    def folder(self) -> Path:
        return Path(droidlab_solutions.__path__[0], self.name)

    def module(self, name: str) -> ModuleType:
        return importlib.import_module(f"{droidlab_solutions.__name__}.{self.name}.{name}")

    def text(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")

    @property
    def assignment(self) -> Assignment:
        assignment: Assignment = self.module("checks").ASSIGNMENT
        return assignment


def find_content(names: list[str]) -> list[Content]:
    """The named assignments, or all of them."""
    packages = (Content(found.name) for found in pkgutil.iter_modules(droidlab_solutions.__path__))
    known = {
        content.name: content for content in packages if (content.folder / "lesson.md").exists()
    }
    for name in names:
        if name not in known:
            raise UserError(
                f"There is no assignment named {name}. Choose from: {', '.join(known)}."
            )
    return [known[name] for name in names or known]
