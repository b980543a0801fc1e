"""The blank files that students get."""

import nbformat
from nbformat import NotebookNode, from_dict
from nbgrader.preprocessors import ClearSolutions

from droidlab.release.content import Content
from droidlab.release.lesson import BEGIN, Solved, answer_cell
from droidlab.release.lesson_errors import refuse_errors
from droidlab.release.placeholders import filled, template


def student_files(content: Content, sample: bool = False) -> dict[str, str]:
    assignment, solved = content.assignment, Solved(content, sample)
    refuse_errors(solved)
    has_own = (content.folder / "handout.md").exists()
    handout = filled(content.text("handout.md") if has_own else template("handout.md"), assignment)
    notebook = solved.notebook()
    notebook.cells = [
        _cleared(cell) if "nbgrader" in cell.metadata else cell for cell in notebook.cells
    ]
    written = {
        assignment.notebook: nbformat.writes(notebook) + "\n",
        "README.md": f"{solved.heading}\n\n{handout}".lstrip(),
    }
    for name, text in solved.scripts.items():
        cell = from_dict(answer_cell(text, "script"))
        written[name] = (_cleared(cell).source if BEGIN in text else text).rstrip() + "\n"
    return written


def _cleared(cell: NotebookNode) -> NotebookNode:
    name = cell.metadata.nbgrader.grade_id
    if name != "script" and cell.source.startswith(BEGIN):
        # A variable's cell must run while it is blank.
        cell.source = f"{name} = None  # YOUR CODE HERE"
        return cell
    notebook = nbformat.v4.new_notebook()
    notebook.cells = [cell]
    return ClearSolutions().preprocess(notebook, {})[0].cells[0]
