"""From an assignment's lesson and solution modules to its solved and its blank student files."""

import ast
import copy
import json
import re

import jupytext
import nbformat
from nbformat import NotebookNode, v4
from nbgrader.preprocessors import ClearSolutions

from droidlab.release.content import Content
from droidlab.release.placeholders import filled, template
from droidlab.release.slips import slips
from droidlab_autograder.scripts import ScriptCheck
from droidlab_check.errors import UserError

SAMPLE_BANNER = (
    "> **Sample data.** This copy was built from generated pictures, to try the course out. "
    "It is not the real assignment."
)


def solved_notebook(content: Content, sample: bool = False) -> NotebookNode:
    lesson = jupytext.reads(filled(content.text("lesson.md"), content.assignment), "md")
    if not any("setup" in cell.metadata for cell in lesson.cells):
        raise UserError("lesson.md needs an empty block that opens with ```python setup=true.")
    cells = [v4.new_markdown_cell(heading)] if (heading := _heading(content, sample)) else []
    for cell in lesson.cells:
        if cell.cell_type == "markdown":
            cells.append(v4.new_markdown_cell(cell.source))
        elif "setup" in cell.metadata:
            source = template("first_cell.py").replace("ASSIGNMENT", content.name).strip()
            address = f"HANDOUT_URL = {json.dumps(content.course.handout_address(content.name))}"
            cells.append(v4.new_code_cell(source.replace('HANDOUT_URL = ""', address)))
        elif "answer" in cell.metadata:
            module, _, name = cell.metadata["answer"].partition(".")
            renamed = cell.metadata.get("rename", name)
            source = _function_source(content.text(f"{module}.py"), name)
            cells.append(
                _answer_cell(source.replace(f"def {name}(", f"def {renamed}(", 1), renamed)
            )
        else:
            cells.append(v4.new_code_cell(cell.source))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    if found := sorted(slips(notebook, content.assignment)):
        raise UserError("\n".join(found))
    return notebook


def student_files(content: Content, sample: bool = False) -> dict[str, str]:
    assignment = content.assignment
    notebook = _cleared(solved_notebook(content, sample))
    has_own = (content.folder / "handout.md").exists()
    handout = filled(content.text("handout.md") if has_own else template("handout.md"), assignment)
    written = {
        assignment.notebook: nbformat.writes(notebook) + "\n",
        "README.md": f"{_heading(content, sample)}\n\n{handout}".lstrip(),
    }
    for check in assignment.checks:
        if isinstance(check, ScriptCheck):
            script = v4.new_notebook(cells=[_answer_cell(content.text(check.name), "script")])
            written[check.name] = _cleared(script).cells[0].source.rstrip() + "\n"
    return written


def _heading(content: Content, sample: bool) -> str:
    course = re.sub(r"[][\\`*_<>$&]", r"\\\g<0>", " ".join(content.course.name.split()))
    return "\n\n".join(filter(None, [course and f"**{course}**", SAMPLE_BANNER if sample else ""]))


def _function_source(module: str, name: str) -> str:
    """Through to the closing marker, which as a comment is not part of the function's tree."""
    function = next((n for n in ast.parse(module).body if getattr(n, "name", "") == name), None)
    if function is None:
        raise UserError(f"lesson.md asks for the answer {name}, which its module does not define.")
    lines = [*module.split("\n"), ""]
    end = function.end_lineno or 0
    end += "END SOLUTION" in lines[end]
    return "\n".join(lines[function.lineno - 1 : end])


def _answer_cell(source: str, name: str) -> NotebookNode:
    marks = {"solution": True, "grade": False, "locked": False, "task": False}
    return v4.new_code_cell(
        source, metadata={"nbgrader": marks | {"grade_id": name, "schema_version": 3}}
    )


def _cleared(notebook: NotebookNode) -> NotebookNode:
    return ClearSolutions().preprocess(copy.deepcopy(notebook), {})[0]
