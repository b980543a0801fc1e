"""A notebook's answers, each run with only the statements that it needs."""

import re
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

from droidlab_check.errors import GraderFault, Mistake, NotWritten, Raised
from droidlab_check.notebook.cells import Cell
from droidlab_check.notebook.lesson import Value
from droidlab_check.notebook.parsing import Broken
from droidlab_check.notebook.quiet_lab import QuietLab
from droidlab_check.notebook.slicing import Slice, Source
from droidlab_check.notebook.statements import Statement
from droidlab_check.notebook.work import Work
from droidlab_check.remote.code import Code, Lazy, Setup, made
from droidlab_check.remote.host import Host
from droidlab_check.remote.link import Link, LocalLink

Connect = Callable[["Sliced", set[str]], Link]
"""Starts a host for the code, which is going to import these libraries."""


def in_this_process(code: Code, libraries: set[str]) -> Link:
    """Only for the author's own code."""
    return LocalLink(code, Host())


class Sliced(Code):
    def __init__(
        self,
        work: Work,
        words: Collection[str],
        connect: Connect = in_this_process,
        moment: int | None = None,
        stand_ins: Mapping[str, Any] | None = None,
        exact: bool = False,
    ) -> None:
        """`words` are the names in the check's code, including the answers that it uses.

        `stand_ins` take the place of earlier answers that are wrong. With `exact`, no recorded
        value is used that was shortened.
        """
        self.work, self.words, self.moment = work, words, moment
        self.stand_ins = stand_ins or {}
        self._connect = connect
        self.values = {
            key: {name: value for name, value in values.items() if value.is_whole or not exact}
            for key, values in work.lesson.values_for(words).items()
        }
        self.ran: set[Statement] = set()
        """The statements run so far, across all `setup` calls."""
        self.used_shortened = False
        super().__init__()

    def start(self, setup: Setup) -> None:
        super().start(setup)
        self.failed: dict[Statement, Mistake] = {}
        self._done: set[object] = set()

    def connect(self) -> Link:
        # Include the check's other answers, since libraries can be preloaded only at the start.
        others = self.imports_of_answers()
        others |= {"torch" for word in ("tensor", "torch") if word in self.words}
        self._done.clear()
        link = self._connect(self, self.libraries | others)
        link.ask("assign", "", "display", print)
        return link

    def imports_of_answers(self) -> set[str]:
        """The libraries of all the written answers that the check mentions."""
        notebook, mentioned = self.work.notebook, self.work.lesson.answers.keys() & set(self.words)
        answers = filter(notebook.is_written, mentioned) if notebook else ()
        statements = (s for answer in answers for s in self.slice("", answer).statements)
        return {name for statement in statements for name in statement.modules}

    def handed_in(self, name: str) -> bytes:
        self.used = True
        self.names.add((name, ""))
        return self.work.handed_in(name)

    def source(self, file: str, name: str) -> str:
        return self.text_of(self.slice(file, name).statements)

    def text_of(self, statements: Collection[Statement]) -> str:
        """The statements' source, and that of the student's modules which they use."""
        modules = [self.work.modules[name] for name in sorted(self.work.modules_used(statements))]
        return "\n".join(
            [*(s.text for s in statements), *(m.decode(errors="replace") for m in modules)]
        )

    @property
    def shared(self) -> dict[Any, Any]:
        """Only with nothing replaced is it sure to be the same code in another check."""
        is_plain = not (self.stand_ins or self.setup.variables or self.setup.files)
        return self.work.shared.setdefault((type(self), self.moment), {}) if is_plain else {}

    @property
    def offered(self) -> dict[str, Any]:
        return {"lab": QuietLab(self.work.lesson.sample), **self.setup.variables, **self.stand_ins}

    def slice(self, file: str, name: str) -> Slice:
        if file:
            return self.work.source(file).slice(name, self.moment and self.work.source(file).end)
        return self.work.source("").slice(
            name,
            self.moment,
            self.work.lesson.argument_count(name),
            self.offered.keys() - {name},
            lambda statement, used: used in self.values.get(statement.key, ()),
            self.work.scripts_run,
        )

    def define(self, file: str, name: str) -> None:
        if file and self.work.is_package(file):
            return self._import(file)
        if not file and name in self.offered:
            return self.give(name)
        source = self.work.source(file)
        if not source.is_written(name):
            raise not_written(source, name)
        piece = self.slice(file, name)
        self.prepare(piece.statements)
        for variable in sorted(piece.given):
            self.give(variable)
        for variable in sorted(piece.undefined if not file else ()):
            self.load(variable, self.latest_value(variable))
        steps: list[tuple[Statement, str]] = [*piece.recorded, *((s, "") for s in piece.statements)]
        self._run_until_settled(
            file, sorted(steps, key=lambda step: (step[0].index, step[1])), piece
        )
        answer = source.definition(name, None if file else self.moment)
        if answer in self.failed:
            raise self.failed[answer]

    def prepare(self, statements: Collection[Statement]) -> None:
        """Start the host if need be, and put there the files that these statements use."""
        self.libraries = {name for s in statements for name in s.modules}
        self.libraries |= self.work.module_words(statements)
        lazy = {n: c.make for n, c in self.setup.files.items() if isinstance(c, Lazy)}
        link = self.link
        for name, read in self.work.files_for(statements, lazy).items():
            if name not in self._done and not isinstance(self.setup.files.get(name), bytes):
                self._done.add(name)
                link.ask("write_files", {name: read()})

    def give(self, name: str, again: bool = False) -> None:
        if again or ("given", name) not in self._done:
            self.link.ask("assign", "", name, made(self.offered[name]))
            self._done.add(("given", name))

    def latest_value(self, name: str) -> Value | None:
        return next((made[name] for made in reversed(self.values.values()) if name in made), None)

    def load(self, name: str, value: Value | None) -> None:
        if value:
            self.used_shortened |= not value.is_whole
            self.link.ask("assign_pickled", name, value.path.read_bytes())

    def run(self, file: str, statement: Statement) -> None:
        self.ran.add(statement)
        self.failed.pop(statement, None)
        try:
            self.link.ask("run", file, statement.place, statement.line, statement.text)
        except Raised as error:
            self.failed[statement] = error

    def causes(self, mistake: Mistake) -> list[Mistake]:
        """For a NameError, the errors of the statements that should have made the name."""
        name = missing_name(mistake)
        direct = [error for s, error in self.failed.items() if name in s.binds]
        return direct or [
            error
            for s, error in self.failed.items()
            if name and (s.star_module or s.runs_a_file or s.words >= {name, "get_ipython"})
        ]

    def explain(self, mistake: Mistake) -> None:
        file = next((file for file, answer in self.names if answer), "")
        if not ((name := missing_name(mistake)) and self.work.has_source(file)):
            return
        source, lines = self.work.source(file), []
        if broken := source.syntax_error(name):
            lines = [f"{name} was never defined, because of this {_syntax(source, broken)}"]
        elif causes := self.causes(mistake):
            lines = [
                f"A line that it depends on {e.message.removeprefix('It ')}" for e in causes[:2]
            ]
        elif name in self.setup.variables or name in self.work.lesson.variables:
            where = f"{file} does not have" if file else "has not been made yet"
            lines = [
                f"`{name}` is a variable of the lesson's that {where}. Did you mean an argument?"
            ]
        mistake.message = "\n".join([mistake.message, *lines])

    def _run_until_settled(
        self, file: str, steps: list[tuple[Statement, str]], piece: Slice
    ) -> None:
        # Cells can be run in any order, so retry a statement that raised a NameError.
        steps = [step for step in steps if step not in self._done]
        self._done.update(steps)
        while steps:
            for statement, name in steps:
                if name:
                    self.load(name, self.values[statement.key][name])
                    continue
                self.run(file, statement)
                for variable in statement.binds & piece.given:
                    self.give(variable, again=True)
            waiting = [step for step in steps if missing_name(self.failed.get(step[0]))]
            steps = waiting if len(waiting) < len(steps) else []

    def _import(self, file: str) -> None:
        stem = file.removesuffix(".py")
        if file not in self.work.modules and f"{stem}/__init__.py" not in self.work.modules:
            raise NotWritten(f"{file} was not handed in.")
        importing = Source([Cell("", f"import {stem.replace('/', '.')}")]).statements
        self.prepare(importing)
        self.link.ask("import_module", file)


def missing_name(mistake: Mistake | None) -> str | None:
    is_name_error = isinstance(mistake, Raised) and mistake.kind == "NameError"
    found = re.search(r"'(\w+)'", getattr(mistake, "text", "")) if is_name_error else None
    return found[1] if found else None


def not_written(source: Source, name: str) -> Mistake:
    if broken := source.syntax_error(name):
        return Mistake(_syntax(source, broken))
    if source.definitions(name):
        return NotWritten(f"{name} is not written yet.")
    return NotWritten(f"Nothing named {name} was found. Keep the name that the handout gives.")


def _syntax(source: Source, broken: Broken) -> str:
    if sys.version_info < (3, 12) and broken.may_be_newer_syntax:
        raise GraderFault(
            f"Python 3.11 cannot parse {broken.place}, line {broken.line}, which may be right in "
            "Colab's newer one. Grade again with --pinned"
        )
    line = source.line_text(broken.place, broken.line)[:160]
    return f"SyntaxError: {broken.reason}\n  at {broken.place}, line {broken.line}: {line}"
