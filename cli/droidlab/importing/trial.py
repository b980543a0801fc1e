"""Running a draft's tests on its own solution, to find where each of them can run.

A test stays in the judge if it works there. Otherwise it runs in the student's process.
"""

import ast
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from droidlab.importing.draft import Draft, Test
from droidlab.release.libraries.requirements import Libraries
from droidlab_autograder.process import Launcher
from droidlab_autograder.student.child_link import Children
from droidlab_autograder.student.notebook_run import NotebookRun
from droidlab_autograder.work import Work
from droidlab_check.errors import Mistake
from droidlab_check.imported.files import Files, FilesForTests
from droidlab_check.imported.scope import NotebookScope, Scope
from droidlab_check.imported.shared_names import snapshot
from droidlab_check.notebook.cells import Cell
from droidlab_check.questions import Check
from droidlab_check.remote.code import Code, Solution
from droidlab_check.run import CheckRun
from droidlab_kit.source.reading import Source

_ONE_PROCESS = re.compile(
    r"\b(id|gc[af]|get_fignums|\w*shares?_memory|assertIsNot|assert_is_not|patch|setattr)\b"
)
"""In the judge, a test that uses one of these could pass the solution and every wrong answer."""
_WATCH_FILES = """
def _watch_files():
    import builtins, os, sys

    folder, first_flags = os.getcwd(), {}

    def note(event, arguments):
        if event == "open" and not isinstance(arguments[0], int):
            first_flags.setdefault(os.path.abspath(arguments[0]), arguments[2])

    def is_result(name):
        return first_flags.get(os.path.abspath(f"{folder}/{name}"), 0) & os.O_TRUNC

    sys.addaudithook(note)
    builtins._is_result = is_result

_watch_files()
"""
"""The first cell of each run. It notes how each file is first opened."""


@dataclass
class _Outcome:
    failures: dict[Test, Mistake] = field(default_factory=dict)
    results: list[str] = field(default_factory=list)
    """The handed-out files that the run wrote afresh, without having read them."""


@dataclass
class Trial:
    draft: Draft
    libraries: Libraries
    launcher: Launcher
    say: Callable[[str], None]

    def settle(self) -> None:
        self.say("Running the tests on the solution")
        _move([test for test in self.draft.tests if _needs_one_process(test, self.draft)])
        self._move_those_that_see_nothing()
        outcome = self._run()
        if outcome.results:
            self._withhold_results(outcome.results)
            outcome = self._run()
        remedies = (self._renew_outputs, _move, self._drop_public_halves)
        while any(remedy(outcome.failures) for remedy in remedies):
            outcome = self._run()
        for test, mistake in outcome.failures.items():
            why = " ".join(mistake.feedback.split())[:300].rstrip(".")
            self.draft.undecided.append((test.number, f"the solution fails this test. {why}"))

    def _move_those_that_see_nothing(self) -> None:
        """A test that a blank passes only in the judge does not see there what it looks for."""
        passed = set(self.draft.tests) - self._run(blank=True).failures.keys()
        if suspect := {test for test in passed if not test.in_notebook}:
            _move(suspect & self._run(blank=True, all_in_notebook=True).failures.keys())

    def _withhold_results(self, names: list[str]) -> None:
        self.draft.files = {n: file for n, file in self.draft.files.items() if n not in names}
        self.draft.notes.append(f"The notebook writes {', '.join(names)}, so that is left out.")

    def _drop_public_halves(self, failures: Collection[Test]) -> bool:
        """A cell's public lines may fail without its hidden ones, or spoil things for them."""
        numbers = {test.number for test in failures}
        halves = [t for t in self.draft.tests if t.number in numbers and t.points is None]
        halves = halves if self.draft.tests_leave_names else []
        self.draft.parts = [part for part in self.draft.parts if part not in halves]
        return bool(halves)

    def _renew_outputs(self, failures: dict[Test, Mistake]) -> bool:
        """otter expects a test's saved output. If that is out of date, True is surely meant."""
        stale = [
            test
            for test, mistake in failures.items()
            if mistake.details[-1:] == ["Got: True"]
            and "False" not in test.options.get("shows", "False")
        ]
        for test in stale:
            test.options["shows"] = "True"
            self.draft.notes.append(f"Cell {test.number} was not saved with its output, True.")
        return bool(stale)

    def _run(self, blank: bool = False, all_in_notebook: bool = False) -> _Outcome:
        draft, outcome = self.draft, _Outcome()
        files = FilesForTests(*map(_readers, (draft.files, draft.hidden_files)))
        work = Work(self._cells(blank), files.handed_out)
        children = Children(
            self.launcher,
            work.libraries(),
            sorted(self.libraries.imports),
            seed=draft.settings.get("seed"),
            seed_variable=draft.settings.get("seed_variable", ""),
        )
        with NotebookRun(work, children, is_patient=not blank) as notebook:
            for stop in notebook.stops():
                if stop.name:
                    test, code = draft.tests[int(stop.name)], notebook.code_at(stop)
                    kind = NotebookScope if test.in_notebook or all_in_notebook else Scope
                    if mistake := _failure(test, kind, code, files):
                        outcome.failures[test] = mistake
            with notebook.looking_at(notebook.end) as code:
                outcome.results = code.get("", "_results")
        return outcome

    def _cells(self, blank: bool) -> list[Cell]:
        """The lesson's code, and a `lab.check` for each test by its number."""
        cells, numbers = (
            [Cell("", _WATCH_FILES)],
            {test: n for n, test in enumerate(self.draft.tests)},
        )
        for part in self.draft.parts:
            if isinstance(part, Test):
                cells.append(Cell(part.cell.place, f"lab.check('{numbers[part]}')"))
            elif part.kind == "code" and not part.is_skipped:
                cells.append(Cell(part.cell.place, part.handed_out if blank else part.source))
        return [*cells, Cell("", f"_results = list(filter(_is_result, {[*self.draft.files]}))")]


def _readers(files: dict[str, Path]) -> Files:
    return {name: file.read_bytes for name, file in files.items()}


def _move(tests: Collection[Test]) -> bool:
    """Have these run in the student's process. Returns whether any did not already."""
    moved = [test for test in tests if not test.in_notebook]
    for test in moved:
        test.in_notebook = True
    return bool(moved)


def _failure(test: Test, kind: type[Scope], code: Code, files: FilesForTests) -> Mistake | None:
    check = Check(partial(_play, test, kind), "", 1, "", test.hidden, True, test.seconds)
    run = _Telling(check, code, Solution(code.connect), seed=0, files=files)
    try:
        return run.play()
    except Exception as error:
        return Mistake(f"{type(error).__name__}: {error}")


class _Telling(CheckRun):
    """The author is told why a hidden test fails too."""

    def _keep_secrets(self, mistake: Mistake) -> None:
        pass


def _play(test: Test, kind: type[Scope], student: Any) -> None:
    scope, copies = kind(student, *test.names), {}
    scope.variables.on_copy = lambda value: copies.update({id(value): (value, snapshot(value))})
    scope.prepare(test.first)
    scope.run(test.source, **test.options)
    # It may be looking for a change in another value, which only the original would bring about.
    if any(snapshot(value) != before for value, before in copies.values()):
        raise AssertionError("It changes a value of which the judge has only a copy.")


def _needs_one_process(test: Test, draft: Draft) -> bool:
    cells = [Cell("", test.first), test.cell]
    statements = Source([*cells, *draft.modules_used_by(cells)]).statements
    modules = {name for s in statements if s.is_import for name in s.binds}
    for node in (node for statement in statements for node in ast.walk(statement.node)):
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                if _ONE_PROCESS.fullmatch(name) or "patch." in ast.unparse(node.func):
                    return True
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                if ast.unparse(node).partition(".")[0] in modules:
                    return True
            case ast.Compare(ops=[ast.Is() | ast.IsNot()], comparators=[other]):
                if not (isinstance(other, ast.Constant) or "type(" in ast.unparse(node)):
                    return True
    return False
