"""From the lesson and the solution's modules to the solved notebook."""

import ast
import base64
import json
import mimetypes
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from nbformat import NotebookNode, v4

from droidlab.release.lesson.folder import AssignmentFolder
from droidlab.release.lesson.placeholders import filled, template
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell, all_cells_of, cells_of
from droidlab_check.questions import Assignment
from droidlab_kit.source.reading import Source

SAMPLE_BANNER = (
    "> **Sample data.** This copy was built from generated data, to try the course out. "
    "It is not the real assignment."
)
BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"
PROMPT = "### PROMPT:"
"""Starts a line of a solution region that students get in the region's place."""
REGION = re.compile(rf"(?ms)^([ \t]*){BEGIN}[^\n]*\n(.*?)^[ \t]*{END}[^\n]*")
MAY_RAISE = "raises-exception"
"""Jupyter's tag for a cell whose error does not stop Run all."""
_FOLDED = {"cellView": "form", "jupyter": {"source_hidden": True}}
"""Cell metadata, for Colab and for Jupyter."""
PICTURE = re.compile(r"""(!\[[^]]*\]\(|<img\b[^>]*?\bsrc=["']?)([^\s"')>]+)""")


@dataclass
class Solved:
    """An assignment's lesson, with the solution's answers filled in."""

    folder: AssignmentFolder
    sample: bool = False

    @property
    def assignment(self) -> Assignment:
        return self.folder.assignment

    @property
    def file(self) -> str:
        return self.assignment.notebook

    @property
    def heading(self) -> str:
        course = re.sub(r"[][\\`*_<>$&]", r"\\\g<0>", " ".join(self.folder.course.name.split()))
        lines = [course and f"**{course}**", SAMPLE_BANNER if self.sample else ""]
        return "\n\n".join(filter(None, lines))

    def notebook(self) -> NotebookNode:
        """A fresh copy of the solved notebook."""
        notebook: NotebookNode = v4.reads(json.dumps(self._notebook))
        return notebook

    @cached_property
    def source(self) -> Source:
        return Source(cells_of(self._notebook))

    @cached_property
    def answer_cells(self) -> dict[str, str]:
        """By place: the answer's name, or an id if the answers are written in the lesson."""
        cells = enumerate(self._notebook["cells"], start=1)
        marked = ((n, cell["metadata"].get("nbgrader")) for n, cell in cells)
        return {f"cell {n}": marks["grade_id"] for n, marks in marked if marks}

    @cached_property
    def skipped_cells(self) -> set[str]:
        """The places of the cells that grading runs only if their variables are read."""
        return {f"cell {n}" for n, (_, is_skipped) in enumerate(self._made, start=1) if is_skipped}

    @cached_property
    def raising_cells(self) -> set[str]:
        """The places of the cells that may raise an error."""
        cells = enumerate(self._notebook["cells"], start=1)
        return {f"cell {n}" for n, cell in cells if MAY_RAISE in cell["metadata"].get("tags", ())}

    @cached_property
    def answers(self) -> list[str]:
        """The names that the answer cells define, or change as `table["new"] = ...` does."""
        own = (s for s in self.source.statements if s.place in self.answer_cells)
        return list(dict.fromkeys(n for s in own if not s.is_import for n in sorted(s.touches)))

    @cached_property
    def variables(self) -> set[str]:
        """All the lesson's variables, other than `lab`."""
        statements = (s for s in self.source.statements if not (s.is_definition or s.is_import))
        return {name for statement in statements for name in statement.touches} - {"lab"}

    @cached_property
    def scripts(self) -> dict[str, str]:
        return {name: self.folder.text(name) for name in self.assignment.scripts}

    @cached_property
    def cells(self) -> list[Cell]:
        """All the cells, text cells included."""
        return all_cells_of(self._notebook)

    def place_of(self, text: str) -> str:
        """Where in the lesson this text begins."""
        file, first_line = self.folder.lesson_file, text.strip().partition("\n")[0]
        if file.suffix == ".ipynb":
            cells = list(enumerate(self.folder.lesson_cells, start=1))
            holding = (n for part in (text, first_line) for n, c in cells if part in c.source)
            return f"{file}, cell {next(holding, 1)}"
        lesson = self.folder.text(file.name)
        start = max(lesson.find(text), 0) or max(lesson.find(first_line), 0)
        return f"{file}, line {lesson.count(chr(10), 0, start) + 1}"

    @cached_property
    def _made(self) -> list[tuple[dict[str, Any], bool]]:
        """Each cell of the notebook, and whether grading skips it."""
        if not any(_is_marked(cell, "setup") for cell in self.folder.lesson_cells):
            raise UserError(
                "lesson.md needs an empty block that opens with ```python setup=true, "
                "or lesson.ipynb a code cell with the tag setup."
            )
        cells = [(_cell("markdown", self.heading), False)] if self.heading else []
        return cells + [
            (self._converted(cell, number), _is_marked(cell, "skip"))
            for number, cell in enumerate(self.folder.lesson_cells, 1)
            if cell.metadata.get("edition") in (None, self.folder.edition)
        ]

    @cached_property
    def _notebook(self) -> dict[str, Any]:
        cells = [cell for cell, _ in self._made]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        return {
            "cells": [cell | {"id": f"cell-{number}"} for number, cell in enumerate(cells)],
            "metadata": {"kernelspec": kernel},
            "nbformat": 4,
            "nbformat_minor": 5,
        }

    def _converted(self, cell: NotebookNode, number: int) -> dict[str, Any]:
        name, text = self.folder.name, filled(cell.source, self.assignment)
        if not has_whole_regions(text):
            raise UserError(f"{self.place_of(text)}: put each answer between {BEGIN} and {END}.")
        if cell.cell_type != "code":
            return _cell(cell.cell_type, self._with_pictures(text, cell.get("attachments", {})))
        if _is_marked(cell, "setup"):
            source = template("first_cell.py").replace("ASSIGNMENT", name).strip()
            address = f"HANDOUT_URL = {json.dumps(self.folder.course.handout_address(name))}"
            return _cell("code", source.replace('HANDOUT_URL = ""', address), **_FOLDED)
        if "answer" not in cell.metadata:
            made = answer_cell(text, f"answer-{number}") if BEGIN in text else _cell("code", text)
            made["metadata"] |= {"tags": [MAY_RAISE]} if _is_marked(cell, MAY_RAISE) else {}
            return made
        module, _, answer = cell.metadata["answer"].partition(".")
        renamed = cell.metadata.get("rename", answer)
        source = self._answer(module, answer, f'answer="{cell.metadata["answer"]}"')
        return answer_cell(source.replace(f"def {answer}(", f"def {renamed}(", 1), renamed)

    def _with_pictures(self, text: str, attachments: dict[str, dict[str, str]]) -> str:
        """The text with its pictures embedded, since Colab shows none from a file."""

        def embedded(match: re.Match[str]) -> str:
            name = unquote(match[2])
            forms = attachments.get(name.removeprefix("attachment:"), {})
            kind = mimetypes.guess_type(name)[0] or ""
            if ":" not in name and kind and (file := self.folder.path / "files" / name).is_file():
                forms = {kind: base64.b64encode(file.read_bytes()).decode()}
            addresses = (f"data:{k};base64,{''.join(data.split())}" for k, data in forms.items())
            return match[1] + next(addresses, match[2])

        return PICTURE.sub(embedded, text)

    def _answer(self, module: str, name: str, asked_as: str) -> str:
        """A function or class with its decorators, or the marked lines that set a variable."""
        path, text = self.folder.path / f"{module}.py", self.folder.text(f"{module}.py")
        try:
            tree = ast.parse(text, path)
        except SyntaxError as error:
            raise self.folder.blame(error, path.name) from None
        source, lines = Source([Cell(path.name, text)]), [*text.split("\n"), ""]
        if not (found := source.definitions(name)):
            raise UserError(f"{self.place_of(asked_as)}: {path.name} does not define {name}.")
        node = next(n for n in reversed(tree.body) if _first_line(n) <= found[-1].line)
        start, end = _first_line(node) - 1, node.end_lineno or 0
        if found[-1].is_definition:
            # The closing mark is a comment, and so not part of the function's tree.
            answer = "\n".join(lines[start : end + ("END SOLUTION" in lines[end])])
        else:
            regions = re.finditer(rf"(?ms)^{BEGIN}$.*?^{END}$", text)
            offset = len("\n".join(lines[: start + 1]))
            own = "\n".join([BEGIN, *lines[start:end], END])
            answer = next((r[0] for r in regions if r.start() < offset < r.end()), own)
        if BEGIN not in answer or not has_whole_regions(answer):
            raise UserError(
                f"{path}, line {start + 1}: in {name}, put the answer between {BEGIN} and {END}."
            )
        return answer


def prompt_of(region: re.Match[str]) -> list[str]:
    return re.findall(rf"(?m)^[ \t]*{PROMPT} ?(.*)", region[2])


def with_prompts(text: str) -> str:
    """A text cell as students get it."""
    return REGION.sub(lambda region: "\n".join(prompt_of(region)), text)


def has_whole_regions(text: str) -> bool:
    """Whether the marks are spelt rightly and paired. Others would hand out the answer."""
    marks = re.findall(r"(?im)^\s*#+ *(?:BEGIN|END) +SOL\w*", text)
    return len(marks) == 2 * len(REGION.findall(text)) == text.count(BEGIN) + text.count(END)


def _is_marked(cell: NotebookNode, mark: str) -> bool:
    return bool(cell.metadata.get(mark)) or mark in cell.metadata.get("tags", ())


def answer_cell(source: str, name: str) -> dict[str, Any]:
    marks = {"solution": True, "grade": False, "locked": False, "task": False}
    return _cell("code", source, nbgrader=marks | {"grade_id": name, "schema_version": 3})


def _cell(kind: str, source: str, **metadata: Any) -> dict[str, Any]:
    outputs: dict[str, Any] = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {"cell_type": kind, "source": source, "metadata": metadata, **outputs}


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
