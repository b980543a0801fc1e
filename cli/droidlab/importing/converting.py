"""From a notebook, or from another assignment, to the files of a new one."""

import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from droidlab.files import read_files, write_files
from droidlab.importing import libraries, names, nbgrader_source, otter_master
from droidlab.importing.checks import checks_text
from droidlab.importing.draft import Draft, NotASource
from droidlab.importing.lesson import lesson_text
from droidlab.importing.trial import Trial
from droidlab.release.lesson.folder import UNDECIDED, AssignmentFolder, read_ipynb
from droidlab.release.lesson.solved import has_whole_regions
from droidlab.release.libraries.pinned import lacking, run_pinned
from droidlab.release.libraries.requirements import libraries_of
from droidlab.release.progress import Progress
from droidlab_autograder.sandbox.launcher import launcher_for_trusted_code
from droidlab_check.errors import UserError
from droidlab_kit.source.reading import Source

_UNDECIDED = """\
# To settle

Cells are those of {source}, counted from the top. Settle each item, then delete its line.
`droidlab release` refuses while any is left.

"""


@dataclass
class Converted:
    files: dict[str, bytes]
    undecided: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def from_assignment(original: AssignmentFolder, name: str) -> Converted:
    files = read_files(original.path)
    files.pop("README.md", None)  # It describes the original, and would be wrong for a copy.
    own_name = re.compile(
        rf"(?<=droidlab_solutions\.){original.name}\b|\b{original.name}(?=\.ipynb)"
    )
    for file, content in files.items():
        if file.endswith((".py", ".md", ".ipynb")) and not file.startswith("files/"):
            files[file] = own_name.sub(name, content.decode()).encode()
    if "requirements.txt" in files:
        files["requirements.txt"] = _with_includes(original.path / "requirements.txt").encode()
    return Converted(files)


def _with_includes(file: Path) -> str:
    return re.sub(
        r"(?m)^(?:-r|--requirement)[ =]*([^#\n]+).*",
        lambda line: _with_includes(file.parent / line[1].strip()).strip(),
        file.read_text("utf-8-sig"),
    )


def from_notebook(path: Path, name: str) -> Converted | int:
    """If a library is missing here, the command is run again with it, and its status returned."""
    draft = _read(read_ipynb(path), Draft(path))
    libraries.replace_nose(draft)
    names.keep_what_tests_leave(draft)
    resolver = names.Names(draft)
    for test in draft.tests:
        resolver.resolve(test)
    texts = {"requirements.txt": libraries.requirements_text(draft)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = AssignmentFolder(name, Path(scratch))
        write_files(folder.path, texts)
        if lacking(folder):
            return run_pinned(folder, ["new", name, f"--from={path}"])
        with launcher_for_trusted_code() as launcher:
            Trial(draft, libraries_of(folder.path), launcher, Progress(name)).settle()
    texts |= {"checks.py": checks_text(draft), "lesson.ipynb": lesson_text(draft)}
    undecided = [f"- Cell {number}: {text}." for number, text in sorted(set(draft.undecided))]
    if undecided:
        texts[UNDECIDED] = _UNDECIDED.format(source=path.name) + "\n".join(undecided) + "\n"
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    files |= {f"files/{name}": file.read_bytes() for name, file in draft.files.items()}
    files |= {f"hidden_files/{n}": file.read_bytes() for n, file in draft.hidden_files.items()}
    return Converted(files, undecided, draft.notes)


def _read(notebook: NotebookNode, draft: Draft) -> Draft:
    about = notebook.get("metadata", {})
    kernel, language = about.get("kernelspec", {}), about.get("language_info", {})
    name = str(kernel.get("language") or language.get("name") or "python")
    if not name.lower().startswith("python"):
        raise UserError(f"{draft.path} is in {name}, and droidlab grades only Python.")
    if otter_master.is_master(notebook):
        otter_master.read(notebook, draft)
    elif nbgrader_source.is_source(notebook):
        nbgrader_source.read(notebook, draft)
    elif any(re.search(r"```\s*BEGIN QUESTION", cell.source) for cell in notebook.cells):
        raise UserError(
            f"{draft.path} is in the format of otter 3 and earlier. Convert it first, with "
            "otter 4's `python -m otter.assign.v0.convert`."
        )
    else:
        raise NotASource(
            f"{draft.path} has neither nbgrader's answer and test cells nor otter's questions. "
            "Give the instructor's notebook, not the one that students get."
        )
    if not (draft.tests or draft.by_hand):
        raise UserError(f"{draft.path} has no test, and nothing that is marked by hand.")
    for part in draft.parts:
        if not has_whole_regions(part.source):
            raise draft.error(part.number, "BEGIN SOLUTION and END SOLUTION are not in pairs")
    for part in (part for part in draft.code if Source([part.cell]).definitions("lab")):
        draft.undecided.append((part.number, "rename `lab`, since the checks go by that name"))
    return draft
