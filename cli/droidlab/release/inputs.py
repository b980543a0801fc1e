"""What each slow step of a release depends on. When in doubt, a thing counts."""

import ast
import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from droidlab.release import freshness
from droidlab.release.cache import digest
from droidlab.release.lesson.folder import LESSONS, AssignmentFolder, package_files
from droidlab.release.lesson.outline import outline
from droidlab.release.lesson.solved import Solved
from droidlab.release.packing import check_files as bundling
from droidlab_check.notebook.cells import Cell
from droidlab_check.questions import Accuracy, Check, Question
from droidlab_check.samples import Sample
from droidlab_datasets.prepared import DataRequest
from droidlab_kit.source.reading import Source, text_of

_PROSE = (*LESSONS, "handout.md", freshness.FOR_STAFF)
_MARKS_ONLY = ("by_hand(", "model_file(", "predictions_file(")
"""Declarations that no check's verdict depends on."""


def of_data(content: AssignmentFolder, request: DataRequest) -> str:
    others = [
        (name, _hashed(file))
        for name, file in package_files(content.path, "")
        if "/" in name or not (name.endswith(".py") or name in _PROSE)
    ]
    return digest([freshness.surroundings(content, request), others, _code(content, "data.py")])


@dataclass
class Inputs:
    solved: Solved
    samples: list[Sample]
    data: str

    @cached_property
    def notebook(self) -> str:
        """Of the solved notebook's run. Its prose, comments and docstrings change no result."""
        solved, assignment = self.solved, self.solved.assignment
        carried = [name for names in assignment.scripts.values() for name in names]
        handed_in = [item.name for item in (*assignment.questions, *assignment.by_hand)]
        return digest(
            [
                [self.data, solved.sample, solved.scripts, assignment.scripts, handed_in],
                [_logic(cell.text) for cell in solved.source.cells],
                [text_of(solved.source.needs(name)) for name in carried],
                _code(solved.content, "baselines.py"),
            ]
        )

    def check(self, check: Check) -> str:
        """Of its verdicts, which do not depend on how many points it is worth."""
        own = self._checks.reach([check.name])
        others = {other.name for other in self.solved.assignment.checks} - own
        code = [
            _logic(statement.text, decorators=check.name not in statement.binds)
            for statement in self._checks.statements
            if not (statement.binds & others or statement.text.startswith(_MARKS_ONLY))
        ]
        declared = [check.name, check.question, check.hidden, check.graded, check.seconds]
        return digest([self._grading, code, declared, check.points and 1])

    def question(self, question: Question | Accuracy) -> str:
        if isinstance(question, Accuracy):
            points = self.solved.assignment.points[question.name]
            return digest([self._grading, replace(question, points=bool(points), section="")])
        shares = [(check.points or 0) / (question.points or 1) for check in question.checks]
        return digest([[self.check(check) for check in question.checks], shares])

    def sample(self, sample: Sample) -> str:
        # An edit is a function, which can use anything in its file.
        edit: Any = sample.edit and [sample.line, self._samples_code]
        return digest([self._grading, replace(sample, line=0, about="", edit=edit)])

    @cached_property
    def _samples_code(self) -> str:
        return digest(_code(self.solved.content, "samples.py"))

    @cached_property
    def _checks(self) -> Source:
        return Source([Cell("", self.solved.content.text("checks.py"))])

    @cached_property
    def _grading(self) -> str:
        """What every check depends on."""
        helpers = bundling.check_files(self.solved.content, for_handout=False)
        del helpers["checks.py"]
        assignment = self.solved.assignment
        return digest(
            [
                [
                    self.notebook,
                    helpers,
                    assignment.classes,
                    assignment.aliases,
                    assignment.shortened,
                ],
                [outline(self.solved).skipped, _code(self.solved.content, "solution.py")],
                [(s.message, s.cell, s.file) for s in self.samples if s.message],
            ]
        )


def _code(content: AssignmentFolder, start: str) -> list[str]:
    """The logic of this module, and of each one beside it that it may import."""
    names, logic = [start], []
    for name in names:
        statements = (
            Source([Cell(name, content.text(name))]).statements
            if (content.path / name).exists()
            else []
        )
        logic += [_logic(statement.text) for statement in statements]
        words = {word for s in statements if "import" in s.words for word in s.words}
        names += sorted({f"{word}.py" for word in words} - {*names})
    return logic


def _logic(code: str, decorators: bool = True) -> str:
    """Without comments, docstrings or layout. `decorators=False` also drops a leading `@check`."""
    try:
        tree = ast.parse(code)
    except SyntaxError:  # A cell with magics.
        return code
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef):
            del node.body[: ast.get_docstring(node) is not None]
    if not decorators and isinstance(function := tree.body[0], ast.FunctionDef):
        kept = (d for d in function.decorator_list if not ast.unparse(d).startswith("check("))
        function.decorator_list = list(kept)
    return ast.dump(tree)


def _hashed(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
