"""Writing a draft's lesson.ipynb, with each cell's text as it was."""

import base64
import mimetypes
import re
from pathlib import Path
from urllib.parse import unquote

import nbformat
from nbformat import NotebookNode, v4

from droidlab.importing.draft import Draft, DraftCell, Test
from droidlab.release.lesson.solved import BEGIN, MAY_RAISE, PICTURE

_SETUP = """\
# Students get a cell that fetches the handout instead. This one lets you run the lesson here.
from droidlab_check.notebook.quiet_lab import QuietLab

lab = QuietLab(sample=False)"""


def lesson_text(draft: Draft) -> str:
    last_tests = {test.question: test for test in draft.tests}.values()
    cells: list[NotebookNode] = []
    for part in draft.parts:
        if not isinstance(part, Test):
            cells += [_cell(part, draft.path.parent)] if part.source.strip() else []
        elif part in last_tests:
            cells.append(v4.new_code_cell(f'lab.check("{part.question}")'))
    cells.append(v4.new_code_cell("lab.pack()"))
    setup = f'{_SETUP}\nlab.work_on_a_copy_of("files")' if draft.files else _SETUP
    has_title = cells[0].cell_type == "markdown" and cells[0].source.startswith("# ")
    cells.insert(1 if has_title else 0, v4.new_code_cell(setup, metadata={"tags": ["setup"]}))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    return f"{nbformat.writes(notebook)}\n"


def _cell(part: DraftCell, folder: Path) -> NotebookNode:
    if part.kind == "code":
        # Neither tool's grader stops at an error, and lessons count on that.
        tags = [MAY_RAISE, "skip"] if part.is_skipped and BEGIN not in part.source else [MAY_RAISE]
        code: NotebookNode = v4.new_code_cell(part.source, metadata={"tags": tags})
        return code
    attachments = dict(part.attachments)

    def attached(picture: re.Match[str]) -> str:
        kind = mimetypes.guess_type(picture[2])[0] or ""
        if ":" in picture[2] or not kind.startswith("image/"):
            return picture[0]
        if not (file := folder / unquote(picture[2])).is_file():
            return picture[0]
        name = re.sub(r"[^\w.]", "_", picture[2])
        attachments[name] = {kind: base64.b64encode(file.read_bytes()).decode()}
        return f"{picture[1]}attachment:{name}"

    cell: NotebookNode = getattr(v4, f"new_{part.kind}_cell")(PICTURE.sub(attached, part.source))
    cell.update({"attachments": attachments} if attachments else {})
    return cell
