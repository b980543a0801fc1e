"""Keeping a submission's files for the markers, and finding its written answers in them."""

import hashlib
import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from droidlab.term.folder import Folder
from droidlab.term.locating import ComparedNotebook, sets
from droidlab.term.records import GradedSubmission, KeptFile, ManualAnswer
from droidlab.term.rendering.notebook import has_picture, picture_type
from droidlab_autograder.intake import MB, SubmittedFile, Upload, open_submission
from droidlab_autograder.submission import most_answered, notebooks_in
from droidlab_check.errors import UserError
from droidlab_check.manifest import Manifest
from droidlab_check.notebook.cells import MAX_NOTEBOOK_BYTES, Cell, all_cells_of, read_notebook
from droidlab_check.questions import names_a_plot
from droidlab_leaderboard.classroom.text import clean, some_of

MAX_FILES = 100
MAX_FILE_BYTES = 10 * MB
MAX_OTHER_FILES_BYTES = 50 * MB
MAX_NOTEBOOKS = 8
_UNREADABLE = (".p", ".pt", ".keras", ".h5", ".tflite", ".npz")
"""Models and arrays are listed but not kept, since no marker can read them."""


class UploadKeeper:
    def __init__(self, folder: Folder, manifest: Manifest, blank_notebook: bytes) -> None:
        """`blank_notebook` is empty for a zip that has none."""
        self._folder, self._manifest, self._blank_notebook = folder, manifest, blank_notebook

    def add(self, submission: GradedSubmission, path: Path) -> list[str]:
        """Add the upload's files and answers to `submission`. Returns what is wrong with it."""
        manifest = self._manifest
        with open_submission(path) as upload:
            graded, unread = most_answered(
                notebooks_in(upload, manifest.name), manifest.outline.answers
            )
            submission.notebook_digest = _digest_of_notebooks(upload)
            submission.files = self._kept_files(upload, graded.file if graded else None)
            submission.has_notebook = graded is not None
            is_notebook = graded and graded.file.plain_name.endswith(".ipynb")
            notebook = read_notebook(graded.file.read()) if graded and is_notebook else {}
            comparison = ComparedNotebook(self._blank, graded.cells if graded and notebook else [])
            for mark in manifest.staff_marks:
                answer = submission.answers.setdefault(mark.name, ManualAnswer())
                aliases = manifest.aliases.get(mark.name, ())
                if names_a_plot(mark.name) and (plots := upload.named(mark.name, aliases)):
                    self._add_plot(answer, plots[0])
                elif notebook:
                    self._add_cells(answer, mark.name, notebook["cells"], comparison)
            return [clean(problem) for problem in _problems(upload, unread)]

    @cached_property
    def _blank(self) -> list[Cell]:
        return all_cells_of(read_notebook(self._blank_notebook)) if self._blank_notebook else []

    def _kept_files(self, upload: Upload, graded: SubmittedFile | None) -> list[KeptFile]:
        """The graded notebook comes first."""
        others = sorted((f for f in upload.files if f is not graded), key=lambda f: f.size)
        kept = [self._kept(graded, MAX_NOTEBOOK_BYTES)] if graded else []
        room = MAX_OTHER_FILES_BYTES
        for file in others[:MAX_FILES]:
            is_wanted = not file.plain_name.endswith(_UNREADABLE)
            kept.append(self._kept(file, min(room, MAX_FILE_BYTES) if is_wanted else -1))
            room -= file.size if kept[-1].stored else 0
        return kept

    def _kept(self, file: SubmittedFile, limit: int) -> KeptFile:
        with suppress(UserError):
            return KeptFile(clean(str(file.path)), self._folder.keep(file.read(limit), "bin"))
        return KeptFile(clean(str(file.path)), "")

    def _add_plot(self, answer: ManualAnswer, file: SubmittedFile) -> None:
        try:
            if not (kind := picture_type(content := file.read(MAX_FILE_BYTES))):
                raise UserError(f"{file.path} is not a PNG.")
            answer.picture = self._folder.keep(content, kind.removeprefix("image/"))
        except UserError as error:
            answer.text = clean(f"{error} Open it in the submission itself.")

    def _add_cells(
        self, answer: ManualAnswer, name: str, saved: list[Any], comparison: ComparedNotebook
    ) -> None:
        added = comparison.added_for(name)
        if not (added or answer.text.strip()) and comparison.knows(name):
            others = [mark.name for mark in self._manifest.staff_marks if mark.name != name]
            added = comparison.text_below(name, others)
        drawn = [cell for cell in comparison.cells_at(name) if has_picture(saved[cell.number - 1])]
        answer.is_blank = comparison.knows(name) and not (added or drawn or answer.text.strip())
        # A variable's value reads better than the cell that sets it.
        shown = {cell for cell in [*added, *drawn] if not (answer.text and sets(name, cell))}
        answer.is_in_cells = bool(added) and shown.issuperset(added)
        if numbers := sorted(cell.number for cell in shown):
            cells = [_content_of(saved[number - 1]) for number in numbers]
            answer.cells = self._folder.keep(json.dumps(cells, sort_keys=True).encode(), "json")


def _content_of(cell: dict[str, Any]) -> dict[str, Any]:
    """Its id and metadata are no part of the answer."""
    return {key: cell.get(key) for key in ("cell_type", "source", "attachments", "outputs")}


def _digest_of_notebooks(upload: Upload) -> str:
    notebooks = sorted(upload.with_suffix(".ipynb"), key=lambda f: (len(f.path.parts), f.path))
    digest = hashlib.sha256()
    for file in notebooks[:MAX_NOTEBOOKS]:
        with suppress(UserError):
            digest.update(file.read(MAX_NOTEBOOK_BYTES))
    return digest.hexdigest() if notebooks else ""


def _problems(upload: Upload, unread: list[str]) -> list[str]:
    problems = [*upload.problems[:10], *unread[:5]]
    if upload.files and not upload.with_suffix(".ipynb"):
        names = [str(file.path) for file in upload.files]
        problems.append(f"It has no notebook, only {some_of(names)}.")
    return problems or ([] if upload.files else ["It holds no files."])
