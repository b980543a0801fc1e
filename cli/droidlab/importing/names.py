"""Whose each name in a test is, and what must run before it. `trial.py` then tries the outcome."""

import ast
import builtins
import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

from droidlab.importing.draft import Draft, DraftCell, Test
from droidlab.release.lesson.solved import BEGIN
from droidlab_check.notebook.cells import Cell
from droidlab_kit.source.reading import Source, text_of
from droidlab_kit.source.statements import Statement

_BUILT_IN = set(dir(builtins)) - {"_"}

Step = tuple[DraftCell, Statement]
"""A statement, with the cell or the test that it stands in."""


def keep_what_tests_leave(draft: Draft) -> None:
    """Tests leave the notebook, but later cells may count on their imports and variables."""
    public = [p for p in draft.parts if p.kind == "code" or (isinstance(p, Test) and not p.hidden)]
    steps = _steps(public if draft.tests_leave_names else [])
    wanted, kept = set[str](), dict[DraftCell, list[Statement]]()
    for part, statement in reversed(steps):
        if isinstance(part, Test):
            if wanted.isdisjoint(statement.binds):
                continue
            kept.setdefault(part, []).insert(0, statement)
        wanted = (wanted - statement.binds) | _inputs(statement)
    for test, statements in kept.items():
        last = [part for part in draft.tests if part.number == test.number][-1]
        cell = DraftCell(test.number, "code", text_of(statements))
        draft.parts.insert(draft.parts.index(last) + 1, cell)


class Names:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        lesson = Source([part.cell for part in draft.code]).statements
        self._times_set = Counter(name for s in lesson for name in s.touches)
        self._used_by_functions = {n for s in lesson for n in s.reads_later}
        self._used_by_functions |= {n for s in lesson if s.is_definition for n in s.binds}
        answer_cells = [part for part in draft.code if BEGIN in part.source]
        self._in_answers = {word for p in answer_cells for word in re.findall(r"\w+", p.source)}
        blank = Source([Cell("", part.handed_out) for part in answer_cells]).statements
        self._supplied_imports = {s.text for s in blank if s.is_import}

    def resolve(self, test: Test) -> None:
        """Set its `names` and `first`."""
        own = Source([test.cell]).statements
        wanted, shared, first = self._read_by(own), self._set_for_answers(own), []
        steps = _steps(self._before(test))
        left_by_tests = _variables_left_by_tests(steps)
        for part, statement in reversed(steps):
            if isinstance(part, Test):
                # An assertion can change such a variable, as `assert stack.pop() == 1` does.
                if (statement.binds | (_inputs(statement) & left_by_tests)) & wanted:
                    first.append(statement)
                    wanted = (wanted - statement.binds) | _inputs(statement)
            elif names := statement.touches & wanted:
                wanted -= names
                if self._is_supplied(part, statement) and names.isdisjoint(shared):
                    first.append(statement)
                    wanted |= statement.reads - names
                else:
                    shared |= names
        if wanted - _BUILT_IN:
            first += [s for p, s in reversed(steps) if s.is_star_import and self._is_supplied(p, s)]
        shared |= wanted & self._times_set.keys() - _BUILT_IN
        test.names, test.first = sorted(shared), text_of(reversed(first))

    def _before(self, test: Test) -> list[DraftCell]:
        """Nothing of a hidden test may reach the handout, through a public one."""
        earlier = list(takewhile(lambda part: part is not test, self._draft.parts))
        tests = {p.number: p for p in earlier if isinstance(p, Test) and p.hidden <= test.hidden}
        tests.pop(test.number, None)
        seen = [*tests.values()] if self._draft.tests_leave_names else []
        return [part for part in earlier if part.kind == "code" or part in seen]

    def _read_by(self, statements: list[Statement]) -> set[str]:
        read, bound = set[str](), set[str]()
        for statement in statements:
            read |= _inputs(statement) - bound
            if statement.words & {"dir", "globals", "locals", "vars"}:
                read |= statement.words & self._times_set.keys() - bound
            bound |= set() if isinstance(statement.node, ast.Delete) else statement.binds
        return read

    def _set_for_answers(self, statements: list[Statement]) -> set[str]:
        """The names that a test sets or deletes for the answers to see."""
        bound = {name for s in statements if not s.is_import for name in s.binds}
        return bound & ((self._used_by_functions & self._times_set.keys()) | _BUILT_IN)

    def _is_supplied(self, part: DraftCell, statement: Statement) -> bool:
        """Whether the judge can have its own copy, which a student's edits then cannot reach."""
        if BEGIN in part.source:
            return statement.text in self._supplied_imports
        if statement.is_import:
            return True
        if isinstance(statement.node, ast.FunctionDef):
            return not statement.changes_later and "random" not in statement.words
        is_for_tests = statement.binds.isdisjoint(self._in_answers | self._used_by_functions)
        is_fixed = all(self._times_set[name] == 1 for name in statement.touches)
        is_constant = statement.reads_now <= {"np", "numpy", "unittest"}
        return is_for_tests and is_fixed and is_constant and "random" not in statement.words


def _inputs(statement: Statement) -> set[str]:
    """The names that it reads, other than those that it sets on an earlier line, as loops do."""
    set_on, read_on = dict[str, int](), dict[str, int]()
    for node in sorted(statement.outer_nodes, key=lambda node: getattr(node, "lineno", 0)):
        match node:
            case ast.AugAssign(target=ast.Name(id=name)) | ast.Name(id=name, ctx=ast.Load()):
                read_on.setdefault(name, node.lineno)
            case ast.Name(id=name, ctx=ast.Store()) | ast.ExceptHandler(name=str(name)):
                set_on.setdefault(name, node.lineno)
    own = {name for name, line in set_on.items() if line < read_on.get(name, math.inf)}
    is_assignment = isinstance(statement.node, ast.Assign | ast.AnnAssign)
    return (statement.reads | statement.changes) - (set() if is_assignment else own)


def _steps(parts: Iterable[DraftCell]) -> list[Step]:
    parts = list(parts)
    source = Source([Cell(str(number), part.source) for number, part in enumerate(parts)])
    return [(parts[int(statement.place)], statement) for statement in source.statements]


def _variables_left_by_tests(steps: list[Step]) -> set[str]:
    last = {name: (part, statement) for part, statement in steps for name in statement.binds}
    return {
        name
        for name, (part, statement) in last.items()
        if isinstance(part, Test) and not (statement.is_import or statement.is_definition)
        if "unittest" not in statement.reads
    }
