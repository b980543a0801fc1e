"""From a notebook, or from another assignment, to the files of a new one."""

import builtins
import re
from dataclasses import dataclass, field
from pathlib import Path

from nbformat import NotebookNode

from droidlab.files import read_files
from droidlab.importing import extras, nbgrader_source, otter_master
from droidlab.importing.checks import checks_text
from droidlab.importing.draft import Draft, DraftCell
from droidlab.importing.lesson import lesson_text
from droidlab.release.lesson.folder import UNDECIDED, AssignmentFolder, read_ipynb
from droidlab.release.lesson.solved import has_whole_regions
from droidlab_check.errors import UserError
from droidlab_kit.source.reading import Source

_UNDECIDED = """\
# Not carried over

Cells are those of {source}, counted from the top. Settle each item, then delete its line.
`droidlab release` refuses while any is left.

"""


@dataclass
class Converted:
    files: dict[str, bytes]
    undecided: list[str] = field(default_factory=list)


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


def from_notebook(path: Path) -> Converted:
    if path.is_dir():
        path = _only_notebook(path)
    draft = _read(read_ipynb(path), Draft(path))
    for part in draft.parts:
        if not has_whole_regions(part.source):
            raise draft.error(part.number, "BEGIN SOLUTION and END SOLUTION are not in pairs")
    for part in draft.code:
        for broken in Source([part.cell]).broken:
            draft.undecided.append((part.number, f"the code has a SyntaxError: {broken.reason}"))
    extras.replace_nose(draft)
    extras.find_files(draft)
    _keep_what_tests_supply(draft)
    texts = {
        "checks.py": checks_text(draft),
        "lesson.ipynb": lesson_text(draft),
        "requirements.txt": extras.requirements_text(draft),
    }
    undecided = [f"- Cell {number}: {text}." for number, text in sorted(set(draft.undecided))]
    if undecided:
        texts[UNDECIDED] = _UNDECIDED.format(source=path.name) + "\n".join(undecided) + "\n"
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    files |= {f"files/{name}": file.read_bytes() for name, file in draft.files.items()}
    return Converted(files, undecided)


def _only_notebook(folder: Path) -> Path:
    notebooks = sorted(folder.glob("*.ipynb"))
    if len(notebooks) != 1:
        names = ", ".join(notebook.name for notebook in notebooks) or "none"
        raise UserError(f"An assignment is made from one notebook, and {folder} has {names}.")
    return notebooks[0]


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
        raise UserError(
            f"{draft.path} has neither nbgrader's answer and test cells nor otter's questions. "
            "Give the instructor's notebook, not the one that students get."
        )
    if not (draft.tests or draft.by_hand):
        raise UserError(f"{draft.path} has no test, and nothing that is marked by hand.")
    return draft


def _keep_what_tests_supply(draft: Draft) -> None:
    """Tests leave the notebook, but later cells may count on their imports and variables."""
    lesson = Source([part.cell for part in draft.code]).statements
    lacking = {name for s in lesson for name in s.reads_now | s.reads_later} - set(dir(builtins))
    lacking -= {name for statement in lesson for name in statement.binds}
    for test in draft.tests:
        source = Source([test.cell])
        names = sorted(filter(source.definitions, lacking))
        lacking -= set(names)
        if names and test.hidden:
            problem = f"the lesson uses {', '.join(names)}, which only this hidden test makes"
            draft.undecided.append((test.number, problem))
        elif names:
            needed = {s for name in names for s in source.needs(name, source.end)}
            code = "\n".join(s.text for s in source.statements if s in needed)
            draft.parts.insert(draft.parts.index(test), DraftCell(test.number, "code", code))
