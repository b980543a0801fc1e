"""The file that a marker sees beside an answer, and the place in it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from markupsafe import Markup

from droidlab.term.folder import Folder
from droidlab.term.locating import ComparedNotebook
from droidlab.term.records import Cohort, GradedSubmission, KeptFile
from droidlab.term.rendering.markup import Mask
from droidlab.term.rendering.notebook import cell_html, file_html
from droidlab_autograder.intake import plain_name
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import all_cells_of, read_notebook


@dataclass(frozen=True)
class ShownCell:
    html: Markup
    is_added: bool = False
    """Whether the student wrote or changed it."""
    is_start: bool = False
    """Whether the page scrolls to it."""


def file_for(question: str, submission: GradedSubmission) -> int:
    """Which file to open first: a script that the question is named after, or the notebook."""
    names = [plain_name(PurePosixPath(file.path).name) for file in submission.files or []]
    script = plain_name(PurePosixPath(question).name)
    return names.index(script) if question.endswith(".py") and script in names else 0


def shown_cells(
    file: KeptFile, question: str, folder: Folder, cohort: Cohort, mask: Mask
) -> list[ShownCell]:
    """Empty for a file that can only be downloaded."""
    content = folder.kept(file.stored)
    if plain_name(file.path).endswith(".ipynb"):
        with suppress(UserError):  # A damaged notebook is shown as text.
            return _of_notebook(read_notebook(content), question, folder, cohort, mask)
    html = file_html(file.path, content, mask)
    return [] if html is None else [ShownCell(html)]


def _of_notebook(
    notebook: dict[str, Any], question: str, folder: Folder, cohort: Cohort, mask: Mask
) -> list[ShownCell]:
    stored, cells = cohort.blank_notebook, all_cells_of(notebook)
    blank = all_cells_of(read_notebook(folder.kept(stored))) if stored else []
    comparison = ComparedNotebook(blank, cells)
    added, start = set(comparison.added if blank else []), comparison.start_of(question)
    return [
        ShownCell(cell_html(notebook["cells"][cell.number - 1], mask), cell in added, cell == start)
        for cell in cells
    ]
