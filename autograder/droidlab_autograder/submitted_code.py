"""Choosing, among the files handed in, the code to grade."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from droidlab_autograder.intake import MB, Submission, SubmittedFile, likeliest_first
from droidlab_check.errors import UserError
from droidlab_check.notebook import cells
from droidlab_check.notebook.slicing import Source

MAX_NOTEBOOKS = 8
MAX_MODULES = 30
MAX_SCRIPT_BYTES = 1 * MB


@dataclass(frozen=True)
class Code:
    source: Source | None
    problem: str = ""
    """Why there is no source."""
    notes: list[str] = field(default_factory=list)


def choose_notebook(submission: Submission, name: str, answers: Sequence[str]) -> Code:
    """The notebook with the most answers; Colab's .py export of it serves if there is none."""
    export = name.removesuffix(".ipynb") + ".py"
    candidates = likeliest_first(submission.with_suffix(".ipynb"), name) or submission.named(export)
    return _choose(candidates, name, answers)


def choose_script(submission: Submission, name: str, answers: Sequence[str]) -> Code:
    return _choose(submission.named(name), name, answers)


def own_modules(submission: Submission, source: Source) -> dict[str, bytes]:
    """Python files that an answer may import."""
    modules = {name: text.encode() for name, text in cells.written_modules(source.cells).items()}
    for file in reversed(likeliest_first(submission.with_suffix(".py"), "")[:MAX_MODULES]):
        stem = file.path.stem
        if stem.isidentifier() and stem.isascii() and len(stem) < 100:
            try:
                modules[f"{stem}.py"] = file.read(MAX_SCRIPT_BYTES)
            except UserError:
                continue
    return modules


def _choose(candidates: list[SubmittedFile], name: str, answers: Sequence[str]) -> Code:
    problems, best, most = [], None, -1
    for file in candidates[:MAX_NOTEBOOKS]:
        try:
            source = _read(file)
        except UserError as error:
            problems.append(f"{file.path} could not be read: {str(error).rstrip('.')}.")
            continue
        answered = sum(source.is_written(a) or bool(source.syntax_error(a)) for a in answers)
        if answered > most:
            best, most = (file, source), answered
    if best is None:
        return Code(None, " ".join(problems) or f"{name} was not handed in.")
    file, source = best
    if len(candidates) > 1:
        others = ", ".join(
            str(other.path) for other in candidates[:MAX_NOTEBOOKS] if other is not file
        )
        problems.append(f"Used {file.path}, not {others}: no other has more answers.")
    elif file.path.name != name:
        problems.append(f"Used {file.path} as {name}.")
    return Code(source, notes=problems)


def _read(file: SubmittedFile) -> Source:
    if file.plain_name.endswith(".py"):
        return Source(cells.script_cells(file.plain_name, file.read(MAX_SCRIPT_BYTES)))
    return Source(cells.notebook_cells(file.read(cells.MAX_NOTEBOOK_BYTES)))
