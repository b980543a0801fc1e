"""Slips in a lesson that would otherwise reach students, or be reported far from their cause."""

import re
from collections.abc import Iterator

from nbformat import NotebookNode

from droidlab_autograder.assignment import Assignment
from droidlab_autograder.functions import FunctionCheck

_MARKS = re.compile(r"(?im)^\s*#+ *(BEGIN|END) +SOL\w*")


def slips(solved: NotebookNode, assignment: Assignment) -> Iterator[str]:
    cells = [cell for cell in solved.cells if cell.cell_type == "code"]
    code = "\n".join(cell.source for cell in cells)
    answers = {c.metadata.nbgrader.grade_id: c.source for c in cells if "nbgrader" in c.metadata}
    graded = [check.name for check in assignment.checks if isinstance(check, FunctionCheck)]
    for name, source in answers.items():
        marks = "".join(mark[0].strip("\n\t #") + "," for mark in _MARKS.finditer(source))
        if not re.fullmatch("(BEGIN SOLUTION,END SOLUTION,)+", marks):
            yield f"In {name}, put the answer between ### BEGIN SOLUTION and ### END SOLUTION."
    for name in set(graded) - answers.keys():
        yield f'{name} is graded, so lesson.md needs a block ```python answer="MODULE.{name}".'
    for name in set(re.findall(r"lab\.check\([\"'](\w+)", code)) - answers.keys() - set(graded):
        yield f'lesson.md has lab.check("{name}"). Choose from: {", ".join(graded)}.'
    unquoted = re.sub(r"lab\.ready\(.*?\)", "", code)
    for name in re.findall(r"[\"'](\w+)[\"']", " ".join(re.findall(r"lab\.ready\((.*?)\)", code))):
        if not re.search(rf"\b{name}\b", unquoted):
            yield f'lesson.md waits with lab.ready for "{name}", which it never defines.'
    for item in assignment.for_staff:
        if not re.search(rf"\b{re.escape(item.variable)}\b", code):
            yield f"Staff mark {item.variable}, but no code in lesson.md makes it."
    if "lab.pack()" not in code:
        yield "End lesson.md with a python block that calls lab.pack()."
