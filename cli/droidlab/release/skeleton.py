"""From an assignment's lesson and solution modules to its solved and its blank student files."""

import ast
import copy
import re
from importlib.resources import files

import jupytext
import nbformat
from nbformat import NotebookNode, v4
from nbgrader.preprocessors import ClearSolutions

from droidlab.release.content import Content
from droidlab_autograder.assignment import Assignment
from droidlab_autograder.scripts import ScriptCheck

SAMPLE_BANNER = (
    "> **Sample data.** This copy was built from generated pictures, to try the course out. "
    "It is not the real assignment."
)


def solved_notebook(content: Content, handout_url: str = "", sample: bool = False) -> NotebookNode:
    lesson = jupytext.reads(_filled(content.text("lesson.md"), content.assignment), "md")
    cells = [v4.new_markdown_cell(SAMPLE_BANNER)] if sample else []
    for cell in lesson.cells:
        if cell.cell_type == "markdown":
            cells.append(v4.new_markdown_cell(cell.source))
        elif "setup" in cell.metadata:
            source = template("first_cell.py").replace("ASSIGNMENT", content.name).strip()
            address = f"HANDOUT_URL = {handout_url!r}" if handout_url else 'HANDOUT_URL = ""'
            cells.append(v4.new_code_cell(source.replace('HANDOUT_URL = ""', address)))
        elif "answer" in cell.metadata:
            module, name = cell.metadata["answer"].split(".")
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
    return v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


def student_files(content: Content, handout_url: str = "", sample: bool = False) -> dict[str, str]:
    assignment = content.assignment
    notebook = _cleared(solved_notebook(content, handout_url, sample))
    handout = _filled(content.text("handout.md"), assignment)
    written = {
        assignment.notebook: nbformat.writes(notebook) + "\n",
        "README.md": f"{SAMPLE_BANNER}\n\n{handout}" if sample else handout,
    }
    for check in assignment.checks:
        if isinstance(check, ScriptCheck):
            script = v4.new_notebook(cells=[_answer_cell(content.text(check.name), "script")])
            written[check.name] = _cleared(script).cells[0].source.rstrip() + "\n"
    return written


def template(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _function_source(module: str, name: str) -> str:
    """Through to the closing marker, which as a comment is not part of the function's tree."""
    function = next(n for n in ast.parse(module).body if getattr(n, "name", "") == name)
    lines = module.split("\n")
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


def _filled(text: str, assignment: Assignment) -> str:
    """Points are written once, in the checks; `@points(a, b)` and the like quote them."""
    points = {check.name: check.points for check in assignment.checks}
    for_staff = {item.variable: item.points for item in assignment.for_staff}
    rows = [
        f"| {check.section} | `{check.name}` | {check.points:g} |" for check in assignment.checks
    ]
    rows += [
        f"| Staff | {item.title}: {item.rubric} | {item.points:g} |"
        for item in assignment.for_staff
    ]
    words = {
        "automatic": f"{sum(points.values()):g}",
        "staff": f"{sum(for_staff.values()):g}",
        "table": "\n".join(["| Section | What | Points |", "|---|---|---|", *rows]),
        "start": template("start.md").strip(),
        "grading": template("grading.md").strip(),
    }
    text = re.sub(
        r"@points\((.*?)\)",
        lambda match: f"{sum((points | for_staff)[name] for name in match[1].split(', ')):g}",
        text,
    )
    return re.sub(rf"@({'|'.join(words)})\b", lambda match: words[match[1]], text)
