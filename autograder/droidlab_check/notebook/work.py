"""Somebody's notebook, with the files around it."""

import re
import zipfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from droidlab_check.errors import Mistake, NotWritten, UserError
from droidlab_check.notebook.cells import script_cells, written_files
from droidlab_check.notebook.lesson import Lesson
from droidlab_check.notebook.slicing import Source
from droidlab_check.notebook.statements import Statement

MAX_FILES_OF_A_FOLDER = 300

Files = Mapping[str, Callable[[], bytes]]
"""By path from the notebook's folder. Each is read only if it is needed."""


def _nothing_handed_in(name: str) -> bytes:
    raise NotWritten(f"{name} was not handed in.")


@dataclass
class Work:
    notebook: Source | None
    lesson: Lesson
    files: Files = field(default_factory=dict)
    handout: Callable[[], Files] = dict
    """The handout's data and its kit."""
    handed_in: Callable[[str], bytes] = _nothing_handed_in
    """Finds a file under any likely name."""
    problem: str = ""
    """Why there is no notebook."""
    too_costly: dict[Statement, tuple[float, str]] = field(default_factory=dict)
    """Statements that passed a limit or crashed: the seconds that each had, and what happened."""
    shared: dict[Any, dict[Any, Any]] = field(default_factory=dict)
    """What checks have kept with `once`, for each way of reading the notebook."""
    _scripts: dict[str, Source] = field(default_factory=dict)

    def source(self, file: str) -> Source:
        """The notebook's code, or with a `file` that script's."""
        if not file:
            if self.notebook is None:
                raise NotWritten(self.problem)
            return self.notebook
        if file not in self._scripts:
            try:
                self._scripts[file] = Source(script_cells(file, self.handed_in(file)))
            except UserError as error:
                raise Mistake(f"{file} could not be read: {error}.") from None
        return self._scripts[file]

    def has_source(self, file: str) -> bool:
        """False for a missing or unreadable file, and for a package, which is imported whole."""
        try:
            return not (file and self.is_package(file)) and bool(self.source(file))
        except Mistake:
            return False

    def is_package(self, file: str) -> bool:
        return "/" in file or f"{file.removesuffix('.py')}/__init__.py" in self.modules

    @cached_property
    def modules(self) -> dict[str, bytes]:
        written = written_files(self.notebook.cells) if self.notebook else {}
        handed_in = {name: read() for name, read in self.files.items() if name.endswith(".py")}
        return handed_in | {name: text.encode() for name, text in written.items()}

    @cached_property
    def scripts_run(self) -> dict[Statement, set[str]]:
        """The notebook's `%run` lines, each with the words of the modules that it could run."""
        statements = self.notebook.statements if self.notebook else []
        return {s: self.module_words([s]) for s in statements if s.runs_a_file}

    def modules_used(self, statements: Collection[Statement]) -> dict[str, set[str]]:
        """The student's own modules that these statements could import or run, and their words."""
        words = {word for s in statements for word in s.words}
        used: dict[str, set[str]] = {}
        while found := [n for n in self.modules.keys() - used.keys() if _import_names(n) & words]:
            for name in found:
                used[name] = set(re.findall(r"\w+", self.modules[name].decode(errors="replace")))
                words |= used[name]
        return used

    def module_words(self, statements: Collection[Statement]) -> set[str]:
        return set().union(*self.modules_used(statements).values())

    def files_for(
        self, statements: Collection[Statement], offered: Files
    ) -> dict[str, Callable[[], bytes]]:
        """The modules, the kit if it is imported, and the data files that are mentioned."""
        texts = [c for s in statements for c in s.constants if isinstance(c, str) and len(c) < 500]
        parts = {part for text in texts for part in re.split(r"[/\\]", text) if len(part) > 2}
        parts |= {word for part in parts for word in part.split()}  # As in `%run -i tools.ipy`.
        words = self.module_words(statements)
        uses_kit = "droidlab_kit" in words or any("droidlab_kit" in s.imports for s in statements)
        chosen = {name: partial(bytes, content) for name, content in self.modules.items()}
        if not (parts or words or uses_kit):
            return dict(chosen)
        counts: dict[str, int] = {}
        found = {}
        for name, read in {**self.handout(), **self.files, **offered}.items():
            top, _, _ = name.partition("/")
            file = name.rpartition("/")[2]
            if top == "droidlab_kit":
                wanted = uses_kit
            elif file in parts or ("." in file and words >= set(re.findall(r"\w+", file))):
                wanted = True
            else:
                counts[top] = counts.get(top, 0) + 1
                wanted = top in parts and counts[top] <= MAX_FILES_OF_A_FOLDER
            if wanted:
                found[name] = read
        return {**found, **chosen}


def _import_names(path: str) -> set[str]:
    return set(re.findall(r"\w+", path.removesuffix(".py"))) - {"__init__"}


def zipped_files(archive: zipfile.ZipFile) -> Files:
    return {name: partial(archive.read, name) for name in archive.namelist()}


def folder_files(folder: Path) -> Files:
    paths = (
        path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes for path in paths}
