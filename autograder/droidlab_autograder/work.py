"""Somebody's notebook, with the files around it."""

import pickle
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from droidlab_check.imported.files import Files
from droidlab_check.notebook.cells import Cell
from droidlab_check.remote.code import nothing_handed_in


@dataclass(frozen=True)
class Work:
    cells: list[Cell]
    files: Files
    """What lies beside the notebook when it starts."""
    handed_in: Callable[[str], bytes] = nothing_handed_in
    """Finds a file of the submission under any likely name."""

    def libraries(self) -> set[str]:
        """What its code seems to import. This decides only what is loaded in advance."""
        own = (name for name in self.files if name.endswith(".py"))
        modules = (self.files[name]() for name in own)
        texts = [cell.text for cell in self.cells if cell.is_code]
        return imported_by([*texts, *(module.decode(errors="replace") for module in modules)])


def imported_by(texts: Iterable[str]) -> set[str]:
    """The packages that the texts import, and their direct parts, such as `scipy.stats`."""
    names: list[str] = []
    pattern = r"(?m)^[ \t]*(?:from +([\w.]+) +)?import +\(?([\w., ]+)"
    code = "\n".join(texts)
    if re.search(r"\.(plot|hist|boxplot)\b", code):  # pandas imports it for these.
        names.append("matplotlib")
    for package, listed in re.findall(pattern, code):
        names += [f"{package}.{part.strip()}".lstrip(".") for part in listed.split(",")]
    parts = (name.partition(" ")[0].split(".") for name in names)
    return {".".join(part[:depth]) for part in parts for depth in (1, 2)}


def shortened(files: Files, lengths: Mapping[str, int]) -> Files:
    """The files, with the named pickled lists thinned out to about these lengths."""

    def thinned(name: str) -> bytes:
        items = pickle.loads(files[name]())
        return pickle.dumps(items[:: max(1, len(items) // lengths[name])], protocol=4)

    return {**files, **{name: cache(partial(thinned, name)) for name in lengths if name in files}}


def zipped_files(archive: zipfile.ZipFile) -> Files:
    return {name: partial(archive.read, name) for name in archive.namelist()}


def folder_files(folder: Path) -> Files:
    paths = (
        path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts
    )
    return {path.relative_to(folder).as_posix(): path.read_bytes for path in paths}
