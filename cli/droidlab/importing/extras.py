"""A draft's data files and libraries."""

import importlib.metadata
import re
import sys
import unittest
from urllib.parse import unquote

from droidlab.importing.draft import Draft, DraftCell
from droidlab.release.lesson.skeleton import cleared
from droidlab.release.lesson.solved import PICTURE
from droidlab.release.libraries import locking
from droidlab.release.libraries.requirements import DEFAULT
from droidlab_check.notebook.cells import Cell
from droidlab_kit.source.reading import Source

_NOSE = re.compile(r"(?m)^([ \t]*)from nose\.tools import (\([^)]*\)|.*)")
_NOSE_SHORT = {"ok_": "assertTrue", "eq_": "assertEqual"}
_DATA_FILE = re.compile(r"[\w./ -]+\.(csv|tsv|json|txt|npy|npz|xlsx|parquet|pkl|png|jpe?g)")


def replace_nose(draft: Draft) -> None:
    """nose no longer runs on Colab's Python. Its assertions were unittest's, under other names."""
    methods = {
        re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name): name
        for name in dir(unittest.TestCase)
        if name.startswith("assert") and "Equals" not in name
    }
    methods |= {f"{n}s": m for n, m in methods.items() if n.endswith("equal")} | _NOSE_SHORT

    def replaced(found: re.Match[str]) -> str:
        names = re.findall(r"\w+", found[2].partition("#")[0])
        names = names or [n for n in methods if any(n in part.source for part in draft.parts)]
        if not methods.keys() >= set(names):
            return found[0]
        lines = ["import unittest", *(f"{n} = unittest.TestCase().{methods[n]}" for n in names)]
        return "\n".join(found[1] + line for line in lines)

    for part in [*draft.code, *draft.tests]:
        part.source = _NOSE.sub(replaced, part.source)


def find_files(draft: Draft) -> None:
    """Add the files beside the notebook that students are told of, and list those that it lacks."""
    folder = draft.path.parent
    beside = {path.name: path for path in folder.iterdir()}
    visible = unquote("\n".join(cleared(p.source) for p in draft.parts if p.kind != "test"))
    for part in draft.parts:
        named, needed = _files_in(part)
        for name in sorted(name.removeprefix("./") for name in named | needed):
            top = name.partition("/")[0]
            if top in beside and top.removesuffix(".py") in visible and ".." not in name:
                draft.add_files([folder / name if (folder / name).exists() else beside[top]])
        for name in needed:
            is_made = re.search(rf"(to_|save|write).*{re.escape(name)}", visible)
            if name.removeprefix("./") not in draft.files and not is_made:
                problem = f"{name} is not handed out. If students need it, put it into files/"
                draft.undecided.append((part.number, problem))


def _files_in(part: DraftCell) -> tuple[set[str], set[str]]:
    """The words in a cell that could name a file, and those that surely do."""
    named, needed = set[str](), set[str]()
    if part.kind == "markdown":
        needed = {unquote(m[2]) for m in PICTURE.finditer(part.source) if ":" not in m[2]}
    if part.kind != "code":
        return named, needed
    for statement in Source([part.cell]).statements:
        texts = {c for c in statement.constants if isinstance(c, str) and len(c) < 200}
        named |= texts | statement.imports | {f"{module}.py" for module in statement.imports}
        if re.search(r"read|load", statement.text):
            needed |= set(filter(_DATA_FILE.fullmatch, texts))
    return named, needed


def requirements_text(draft: Draft) -> str:
    """The default libraries, the notebook's own list, and whatever else it imports."""
    listed = (re.match(r"[A-Za-z][\w.-]*", line.strip()) for line in draft.requirements)
    own = {locking.library_name(found[0]): found.string for found in listed if found}
    own.pop("otter-grader", None)
    locked = locking.locked()
    known = {module: name for name, package in locked.items() for module in package.imports}
    known |= {name.replace("-", "_"): name for name in own if name not in locked}
    cells = [(part.number, part.cell) for part in [*draft.code, *draft.tests]]
    for name in (name for name in draft.files if name.endswith(".py")):
        cells.append((1, Cell(name, draft.files[name].read_text("utf-8", errors="replace"))))
    libraries = set(DEFAULT)
    for number, cell in cells:
        imported = {module for s in Source([cell]).statements for module in s.imports}
        for module in sorted(imported - sys.stdlib_module_names - draft.modules - {"IPython"}):
            if library := known.get(module) or _installed_library(module):
                libraries.add(locking.library_name(library))
            else:
                problem = (
                    f"{module} is imported. Add its library to requirements.txt, or do without"
                )
                draft.undecided.append((number, problem))
        if re.search(r"(?m)^\s*[!%]\s*(pip|conda|apt|wget|curl|git|unzip)", cell.text):
            problem = "the grader runs no shell command. Use requirements.txt or files/ instead"
            draft.undecided.append((number, problem))
    return "".join(f"{own.get(name, name)}\n" for name in sorted(libraries | own.keys()))


def _installed_library(module: str) -> str | None:
    libraries = importlib.metadata.packages_distributions().get(module)
    return libraries[0] if libraries else None
