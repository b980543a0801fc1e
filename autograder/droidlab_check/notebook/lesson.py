"""What is known of the handout's own code: its answers, its statements and their values."""

import ast
import json
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from droidlab_check.notebook import values
from droidlab_check.notebook.slicing import Source
from droidlab_check.notebook.statements import Statement


@dataclass(frozen=True)
class Value:
    path: Path
    is_whole: bool


@dataclass(frozen=True)
class Lesson:
    answers: dict[str, Any] = field(default_factory=dict)
    """Each answer's `position` among the statements, and its `argument_count`."""
    statements: dict[str, Any] = field(default_factory=dict)
    """By key, in order: its `position`, the `names` that it makes, and if it `uses_answers`."""
    sample: bool = False
    folder: Path | None = None
    """Of recorded values, if there are any."""

    @classmethod
    def of(cls, solved: Source, answer_cells: Collection[str]) -> "Lesson":
        """`answer_cells` are the places of the cells that students fill in."""
        own = [s for s in solved.statements if s.place in answer_cells]
        answers: dict[str, Any] = {}
        # An answer may only change a value, as `table["new"] = ...` does.
        for s in own:
            for name in [] if s.is_import else sorted(s.touches):
                answer = answers.setdefault(name, {"position": s.index})
                answer["argument_count"] = _argument_count(s.function(name))
        statements: dict[str, Any] = {}
        for s in (s for s in solved.statements if s.place not in answer_cells):
            used = solved.reach(s.reads_now | s.reads_later | s.changes, stop=lambda _: False)
            names = [] if s.is_definition or s.is_import else sorted(s.touches - {"lab"})
            described = {
                "position": s.index,
                "names": names,
                "uses_answers": bool(used & {*answers}),
            }
            statements.setdefault(s.key, described)
        return cls(answers, statements)

    def supplies(self, statement: Statement) -> bool:
        """Whether it came with the handout, and is not a definition or an import."""
        return statement.key in self.statements and not (
            statement.is_definition or statement.is_import
        )

    @cached_property
    def variables(self) -> set[str]:
        return {name for statement in self.statements.values() for name in statement["names"]}

    def argument_count(self, name: str) -> int | None:
        return self.answers.get(name, {}).get("argument_count")

    def values_for(self, names: Collection[str]) -> dict[str, dict[str, Value]]:
        """By statement and name, the values that the answers among `names` may be given.

        What the lesson makes later, from answers, could hold the very result that is asked for.
        """
        first = min((a["position"] for name, a in self.answers.items() if name in names), default=0)
        return {
            key: made
            for key, made in self._values.items()
            if key in self.statements
            if self.statements[key]["position"] < first or not self.statements[key]["uses_answers"]
        }

    @cached_property
    def _values(self) -> dict[str, dict[str, Value]]:
        if not (self.folder and (index := self.folder / values.INDEX).exists()):
            return {}
        return {
            key: {name: Value(self.folder / file, whole) for name, (file, whole) in made.items()}
            for key, made in json.loads(index.read_bytes()).items()
        }


def _argument_count(function: ast.FunctionDef | ast.Lambda | None) -> int | None:
    return len(function.args.args) - len(function.args.defaults) if function else None
