"""What a folder's totals depend on from outside it. Every later command goes by the same."""

import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from droidlab.course import FILE, Course, read_course
from droidlab.term.folder import Folder, write_if_changed
from droidlab_check import atomic
from droidlab_check.errors import UserError

Kind = Literal["course.toml", "standings.csv", "gradescope.csv"]


class Inputs(BaseModel):
    paths: dict[Kind, str] = {}
    """From the folder, so that the course can be moved."""
    chosen: list[list[str]] = []
    """The submissions that each run named with --use, earliest first."""
    needs_class_list: bool = False
    """The list itself is not kept, since an old one would give new work the wrong times."""

    @classmethod
    def of(cls, folder: Folder) -> "Inputs":
        try:
            stored = folder.inputs.read_bytes() if folder.inputs.exists() else "{}"
            return cls.model_validate_json(stored)
        except ValidationError:
            raise UserError(
                f"{folder.inputs} is damaged. Delete it, and give `gradebook` its options again."
            ) from None

    def save(self, folder: Folder) -> None:
        atomic.write(folder.inputs, self.model_dump_json(), private=True)

    def set_path(self, folder: Folder, kind: Kind, path: Path) -> None:
        here, there = folder.path.resolve(), path.resolve()
        self.paths[kind] = os.path.relpath(there, here) if here.drive == there.drive else str(there)

    def adopt_course(self, folder: Folder, assignment: str) -> None:
        """Go by the current folder's course.toml, unless it is plainly another course's."""
        is_first = "course.toml" not in self.paths
        if Path(FILE).exists() and (is_first or assignment in read_course().tables):
            self.set_path(folder, "course.toml", Path(FILE))

    def path(self, folder: Folder, kind: Kind) -> Path | None:
        """The file itself or, where it is gone, as on another machine, a copy of it."""
        if kind not in self.paths:
            return None
        original, copy = (folder.path / self.paths[kind]).resolve(), folder.work / kind
        if not original.is_file():
            return copy
        write_if_changed(copy, original.read_bytes())
        return original

    def course(self, folder: Folder) -> Course:
        path = self.path(folder, "course.toml")
        return read_course(path) if path else Course()
