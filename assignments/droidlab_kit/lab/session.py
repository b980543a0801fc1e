"""The running notebook: its variables, the cells that it has run, and the files around it."""

import ast
import contextlib
import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from droidlab_autograder.limits import HELPER_BYTES
from droidlab_check.errors import NotHandedIn
from droidlab_check.notebook.cells import Cell
from droidlab_check.notebook.outline import Outline
from droidlab_kit.source.reading import Source
from droidlab_kit.source.statements import Statement

_MAX_FOLDERS = 2000
_MAX_MODULE_BYTES = 1_000_000
_NOT_THE_STUDENTS = (
    "droidlab_",
    "lab_checks",
    "__pycache__",
    ".",
    "drive",
    "gdrive",
    "sample_data",
)


@dataclass
class Session:
    scope: dict[str, Any]
    folder: Path
    outline: Outline
    handout: list[str]
    """The files that came with the handout."""

    def history(self) -> Source:
        """The cells that have been run, ordered by their latest run."""
        texts = list(dict.fromkeys(reversed(self.scope.get("In", []))))[::-1]
        return Source([Cell(f"<run {number}>", text) for number, text in enumerate(texts)])

    def folders(self) -> list[Path]:
        """The notebook's folder and those within it, other than ours and Colab's."""
        found = [self.folder]
        for folder in found:
            with contextlib.suppress(OSError):
                inner = [Path(entry) for entry in os.scandir(folder) if entry.is_dir()]
                found += [
                    path
                    for path in sorted(inner)[: _MAX_FOLDERS - len(found)]
                    if not path.name.startswith(_NOT_THE_STUDENTS)
                    if not (path / "pyvenv.cfg").exists()
                ]
        return found

    def helpers(self, cells: list[Cell]) -> dict[str, bytes]:
        """The student's modules and small files that their own cells name."""
        own = Source([cell for cell in cells if cell.key not in self.outline.cells]).statements
        texts = [c for s in own for c in s.constants if isinstance(c, str) and 0 < len(c) < 200]
        found = self.modules_used(own)
        for word in {word for text in texts for word in (text, *text.split()) if "." in word}:
            with contextlib.suppress(OSError, ValueError):
                path = Path(os.path.normpath(self.folder / word))
                name = path.relative_to(self.folder).as_posix()
                is_wanted = name not in self.handout and path.suffix not in (".zip", ".ipynb")
                if is_wanted and path.is_file() and path.stat().st_size < HELPER_BYTES:
                    found[name] = path.read_bytes()
        return found

    def modules_used(self, statements: Collection[Statement]) -> dict[str, bytes]:
        """The student's own modules that these statements could import or run."""
        words, modules = {word for s in statements for word in s.words}, self._modules()
        used: dict[str, bytes] = {}
        while found := [n for n in modules.keys() - used.keys() if _import_names(n) & words]:
            for name in found:
                used[name] = modules[name].read_bytes()
                words.update(re.findall(r"\w+", used[name].decode(errors="replace")))
        return used

    def code_digest(self, names: Iterable[str]) -> str:
        """A hash of these names' code and all that it needs. Comments and layout do not count."""
        history = self.history()
        statements = {s for name in names for s in history.needs(name, history.end)}
        parts = sorted(ast.dump(statement.node) for statement in statements)
        parts += [repr(content) for _, content in sorted(self.modules_used(statements).items())]
        # A constant may have been set in a way that the history does not show.
        read = sorted({name for s in statements for name in s.reads_later})
        parts += [repr(v) for n in read if isinstance(v := self.scope.get(n), int | float | str)]
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    def read(self, name: str) -> bytes:
        if not (self.folder / name).is_file():
            raise NotHandedIn(f"{name} has not been made yet.")
        return (self.folder / name).read_bytes()

    def _modules(self) -> dict[str, Path]:
        """The student's modules: any in the folder, and any imported from elsewhere."""
        found = {}
        libraries = (sysconfig.get_path("stdlib"), sys.prefix, sys.base_prefix)
        for name, module in list(sys.modules.items()):
            file = str(getattr(module, "__dict__", {}).get("__file__"))
            is_library = file.startswith(libraries) or "-packages" in file
            if (
                file.endswith(".py")
                and not is_library
                and not name.startswith(("droidlab", "__", "google"))
            ):
                inner = "/__init__" if file.endswith("__init__.py") else ""
                found[f"{name.replace('.', '/')}{inner}.py"] = Path(file)
        own = {
            p.relative_to(self.folder).as_posix(): p for f in self.folders() for p in f.glob("*.py")
        }
        found = {name: path for name, path in found.items() if path not in own.values()} | own
        return {
            n: p for n, p in found.items() if p.is_file() and p.stat().st_size < _MAX_MODULE_BYTES
        }


def _import_names(path: str) -> set[str]:
    return set(re.findall(r"\w+", path.removesuffix(".py"))) - {"__init__"}
