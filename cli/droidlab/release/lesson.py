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

from droidlab.release.content import Content
from droidlab.release.placeholders import filled, template
from droidlab_check.errors import UserError
from droidlab_check.notebook.cells import Cell, cells_of
from droidlab_check.notebook.lesson import Lesson
from droidlab_check.notebook.slicing import Source
from droidlab_check.questions import Assignment

SAMPLE_BANNER = (
    "> **Sample data.** This copy was built from generated pictures, to try the course out. "
    "It is not the real assignment."
)
BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"
PROMPT = "### PROMPT:"
"""Starts a line of a solution region that students get in the region's place."""
REGION = re.compile(rf"(?ms)^([ \t]*){BEGIN}[^\n]*\n(.*?)^[ \t]*{END}[^\n]*")
PICTURE = re.compile(r"""(!\[[^]]*\]\(|<img\b[^>]*?\bsrc=["']?)([^\s"')>]+)""")


@dataclass
class Solved:
    content: Content
    sample: bool = False

    @property
    def assignment(self) -> Assignment:
        return self.content.assignment

    @property
    def file(self) -> str:
        return self.assignment.notebook

    @property
    def heading(self) -> str:
        course = re.sub(r"[][\\`*_<>$&]", r"\\\g<0>", " ".join(self.content.course.name.split()))
        lines = [course and f"**{course}**", SAMPLE_BANNER if self.sample else ""]
        return "\n\n".join(filter(None, lines))

    def notebook(self) -> NotebookNode:
        """A fresh copy."""
        return v4.reads(json.dumps(self._notebook))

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
    def lesson(self) -> Lesson:
        return Lesson.of(self.source, self.answer_cells)

    @cached_property
    def scripts(self) -> dict[str, str]:
        return {name: self.content.text(name) for name in self.assignment.scripts}

    @cached_property
    def cells(self) -> list[Cell]:
        """What checks reach as `solution`: the notebook, and helpers that only solution.py has."""
        asked = {word for check in self.assignment.checks for word in check.words}
        asked |= set(re.findall(r"solution\.(\w+)", self.content.text("checks.py")))
        extra = []
        if (self.content.folder / "solution.py").exists():
            module = Source([Cell("solution.py", self.content.text("solution.py"))])
            only_there = {
                n for n in asked if module.definitions(n) and not self.source.definitions(n)
            }
            if only_there:
                extra = module.cells
        return [*extra, *self.source.cells]

    def place_of(self, text: str) -> str:
        """Where in the lesson this text begins."""
        file, first_line = self.content.lesson_file, text.strip().partition("\n")[0]
        if file.suffix == ".ipynb":
            cells = list(enumerate(self.content.lesson_cells, start=1))
            holding = (n for part in (text, first_line) for n, c in cells if part in c.source)
            return f"{file}, cell {next(holding, 1)}"
        lesson = self.content.text(file.name)
        start = max(lesson.find(text), 0) or max(lesson.find(first_line), 0)
        return f"{file}, line {lesson.count(chr(10), 0, start) + 1}"

    @cached_property
    def _notebook(self) -> dict[str, Any]:
        if not any(map(_is_setup, self.content.lesson_cells)):
            raise UserError(
                "lesson.md needs an empty block that opens with ```python setup=true, "
                "or lesson.ipynb a code cell with the tag setup."
            )
        cells = [_cell("markdown", self.heading)] if self.heading else []
        cells += [
            self._converted(cell, number)
            for number, cell in enumerate(self.content.lesson_cells, 1)
            if cell.metadata.get("edition") in (None, self.content.edition)
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        return {
            "cells": [cell | {"id": f"cell-{number}"} for number, cell in enumerate(cells)],
            "metadata": {"kernelspec": kernel},
            "nbformat": 4,
            "nbformat_minor": 5,
        }

    def _converted(self, cell: NotebookNode, number: int) -> dict[str, Any]:
        name, text = self.content.name, filled(cell.source, self.assignment)
        if not has_whole_regions(text):
            raise UserError(f"{self.place_of(text)}: put each answer between {BEGIN} and {END}.")
        if cell.cell_type != "code":
            return _cell(cell.cell_type, self._with_pictures(text, cell.get("attachments", {})))
        if _is_setup(cell):
            source = template("first_cell.py").replace("ASSIGNMENT", name).strip()
            address = f"HANDOUT_URL = {json.dumps(self.content.course.handout_address(name))}"
            return _cell("code", source.replace('HANDOUT_URL = ""', address))
        if "answer" not in cell.metadata:
            return answer_cell(text, f"answer-{number}") if BEGIN in text else _cell("code", text)
        module, _, answer = cell.metadata["answer"].partition(".")
        renamed = cell.metadata.get("rename", answer)
        source = self._answer(module, answer, f'answer="{cell.metadata["answer"]}"')
        return answer_cell(source.replace(f"def {answer}(", f"def {renamed}(", 1), renamed)

    def _with_pictures(self, text: str, attachments: dict[str, dict[str, str]]) -> str:
        """They go into the text itself, since Colab shows none from a file."""

        def embedded(match: re.Match[str]) -> str:
            name = unquote(match[2])
            forms = attachments.get(name.removeprefix("attachment:"), {})
            kind = mimetypes.guess_type(name)[0] or ""
            if (
                ":" not in name
                and kind
                and (file := self.content.folder / "files" / name).is_file()
            ):
                forms = {kind: base64.b64encode(file.read_bytes()).decode()}
            addresses = (f"data:{k};base64,{''.join(data.split())}" for k, data in forms.items())
            return match[1] + next(addresses, match[2])

        return PICTURE.sub(embedded, text)

    def _answer(self, module: str, name: str, asked_as: str) -> str:
        """A function or class with its decorators, or the marked lines that set a variable."""
        path, text = self.content.folder / f"{module}.py", self.content.text(f"{module}.py")
        try:
            tree = ast.parse(text, path)
        except SyntaxError as error:
            raise self.content.blame(error, path.name) from None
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


def has_whole_regions(text: str) -> bool:
    """A misspelt or unpaired mark would hand out the answer."""
    marks = re.findall(r"(?im)^\s*#+ *(?:BEGIN|END) +SOL\w*", text)
    return len(marks) == 2 * len(REGION.findall(text)) == text.count(BEGIN) + text.count(END)


def _is_setup(cell: NotebookNode) -> bool:
    return "setup" in cell.metadata or "setup" in cell.metadata.get("tags", ())


def answer_cell(source: str, name: str) -> dict[str, Any]:
    marks = {"solution": True, "grade": False, "locked": False, "task": False}
    return _cell("code", source, nbgrader=marks | {"grade_id": name, "schema_version": 3})


def _cell(kind: str, source: str, **metadata: Any) -> dict[str, Any]:
    outputs: dict[str, Any] = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {"cell_type": kind, "source": source, "metadata": metadata, **outputs}


def _first_line(node: ast.stmt) -> int:
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
