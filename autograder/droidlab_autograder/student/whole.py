"""Running a notebook from the top, as Run all does, for when a slice of it was not enough.

The handout's own statements are replaced by the values that they give with right answers. Each of
the student's has a time limit, and one that fails is passed over: in Colab it may well have had
the network, the files or the time that it lacks here.
"""

import ast
import re
from functools import cached_property
from typing import cast

from droidlab_autograder import limits
from droidlab_autograder.student.link import ChildLink, OutOfTime
from droidlab_check.errors import Mistake, Raised, Stopped
from droidlab_check.notebook.sliced import Sliced, missing_name, not_written
from droidlab_check.notebook.slicing import Source
from droidlab_check.notebook.statements import LOOK_UP_BY_TEXT, Statement

_SLOW_TO_IMPORT = {
    *("droidlab_kit", "keras", "keras_hub", "seaborn", "sklearn"),
    *("tensorflow", "torch", "torchvision"),
}


class _TooCostly(Exception):
    """A statement has ended the process, which must be started again without it."""


def _may_bind(statement: Statement, name: str) -> bool:
    """It has the word, other than to read it or to call a method, as in `image.flatten()`."""
    is_plain = statement.words.isdisjoint({"global", *LOOK_UP_BY_TEXT})
    if name in statement.reads_now or (name in statement.reads_later and is_plain):
        return False
    return name in re.findall(r"\w+", statement.code.replace(f".{name}(", "("))


class Whole(Sliced):
    everything = False
    """If false, slow imports and recorded values that seem unused are skipped."""
    _left_out: frozenset[str] = frozenset()
    _needed: frozenset[str] = frozenset()

    def define(self, file: str, name: str) -> None:
        if file and self.work.is_package(file):
            return super().define(file, name)
        source = self.work.source(file)
        if file not in self._done:
            self._run_from_the_top(file, source, name)
            self._done.add(file)
        if not file and name in self.offered:
            self.give(name)
        answer = source.definition(name, self._moment(file, name))
        if answer in self.failed:
            raise self.failed[answer]
        if not self.link.ask("has", file, name):
            raise not_written(source, name)

    def source(self, file: str, name: str) -> str:
        """Includes all the student's top-level statements, since any may affect the answer."""
        own = [s for s in self.work.source(file).statements if not self.work.lesson.supplies(s)]
        return (
            f"{super().source(file, name)}\n{self.text_of([s for s in own if not s.is_definition])}"
        )

    def could_differ(self, sliced: Sliced, mistake: Mistake) -> bool:
        """Whether a whole run would execute relevant code that the slice did not."""
        self.start(sliced.setup)
        is_later = self.moment != sliced.moment and self.moment == getattr(
            self.work.notebook, "end", 0
        )
        looked_up = isinstance(mistake, Raised) and {"NameError", "KeyError"} & {mistake.kind}
        # A script may need more time than a slice has, or variables that it does not name.
        ran_a_file = any(statement.runs_a_file for statement in sliced.ran)
        for file, name in sliced.names:
            if not name or not self.work.has_source(file):
                continue
            source = self.work.source(file)
            if not source.is_written(name):
                if not is_later and self._may_make(source, name):
                    return True
                continue
            if not is_later and (sliced.used_shortened or sliced.failed or looked_up or ran_a_file):
                return True
            earlier = Whole(self.work, self.words, moment=sliced.moment)._moment(file, name)
            statements = source.statements[earlier if is_later else 0 : self._moment(file, name)]
            needed = self._names_needed(source, name)
            repeated = {s.key for s in sliced.ran if s.is_import}
            untried = (
                s for s in statements if is_later or not (s in sliced.ran or s.key in repeated)
            )
            if not all(self._is_harmless(statement, needed) for statement in untried):
                return True
        return False

    def left_out_too_much(self, mistake: Mistake | None) -> bool:
        name = missing_name(mistake)
        return name in self._left_out or any(
            name in statement.words and missing_name(error) in self._left_out
            for statement, error in self.failed.items()
        )

    def skipped_lines(self) -> list[str]:
        """Notes on the skipped statements that the answer may depend on."""
        return [
            f"Skipped {statement.place}, line {statement.line}. {why}."
            for statement, (_, why) in self.work.too_costly.items()
            if statement.touches & self._needed or statement.runs_a_file
        ][:3]

    @cached_property
    def _answers(self) -> set[str]:
        return self.work.lesson.answers.keys() & set(self.words)

    def _moment(self, file: str, name: str) -> int:
        source = self.work.source(file)
        answer = source.definition(name, self.moment, self.work.lesson.argument_count(name))
        if file or answer is None or answer.is_stub(name):
            return source.end
        return max(
            source.cell_end(answer) if self.moment is None else self.moment, answer.index + 1
        )

    def _names_needed(self, source: Source, name: str) -> set[str]:
        return source.reach({name, *self._answers}, stop=self._is_replaced)

    def _is_replaced(self, statement: Statement) -> bool:
        """Whether it is a handout statement whose results are all recorded or supplied."""
        known = {
            name for name, value in self.values.get(statement.key, {}).items() if value.is_whole
        }
        return (
            self.work.lesson.supplies(statement)
            and statement.touches <= known | self.offered.keys()
        )

    def _may_make(self, source: Source, name: str) -> bool:
        """A name that no statement binds can still come from `%run`, `exec` or a star import."""
        own = [s for s in source.statements if not (self.work.lesson.supplies(s) or s.checks)]
        loose = (s for s in own if not s.is_stub(name))
        return name in self.work.module_words(own) or any(_may_bind(s, name) for s in loose)

    def _is_harmless(self, statement: Statement, needed: set[str]) -> bool:
        node = statement.node
        if self.work.lesson.supplies(statement) or (
            statement.checks and isinstance(node, ast.Expr)
        ):
            return True
        if statement.touches & needed or statement.star_module:
            return False
        if statement.is_import:
            return not self.work.modules_used([statement])
        if isinstance(node, ast.Assign):
            return isinstance(node.value, ast.Constant) and not statement.reads_now
        return isinstance(node, ast.FunctionDef) and not node.decorator_list

    def _run_from_the_top(self, file: str, source: Source, name: str) -> None:
        written = [] if file else list(filter(source.is_written, self._answers))
        moment = max(self._moment(file, one) for one in [name, *written])
        self._needed = frozenset(self._names_needed(source, name))
        statements = self._chosen(source.statements[:moment], source)
        own = [s for s in statements if not (self.work.lesson.supplies(s) or s.is_definition)]
        read = {name for statement in own for name in statement.reads_now | statement.reads_later}
        wanted = source.reach(self._needed | read, stop=self.work.lesson.supplies)
        known = {*self.offered, *(name for made in self.values.values() for name in made)}
        wanted |= known if self.everything else set()
        self._left_out |= known - wanted
        holds_objects = self._link is not None
        while True:
            try:
                return self._run_all(file, statements, wanted)
            except _TooCostly as error:
                if holds_objects:  # A restart would invalidate the check's handles.
                    raise error.args[0] from None
                self.close()

    def _chosen(self, statements: list[Statement], source: Source) -> list[Statement]:
        used = {name for s in statements if s.touches & self._needed for name in s.imports}
        unused = set() if self.everything else _SLOW_TO_IMPORT - used
        dropped = {s for s in statements if s.is_import and s.imports & unused}
        self._left_out |= {name for statement in dropped for name in statement.binds}
        answers = self.work.lesson.answers.keys()
        blank = {s for s in statements if any(map(s.is_stub, s.binds & answers))}
        return [s for s in statements if s not in dropped | blank and "lab" not in s.binds]

    def _run_all(self, file: str, statements: list[Statement], wanted: set[str]) -> None:
        supplies = self.work.lesson.supplies
        # Run a handout statement only if the answer needs a value that was not recorded.
        running = {
            s
            for s in statements
            if not supplies(s) or (s.touches & self._needed and not self._is_replaced(s))
        }
        self.prepare([s for s in running if not s.is_definition or s.binds & wanted])
        given = set() if file else {"lab", *wanted} & self.offered.keys()
        recorded = set() if file else wanted - given
        link = cast(ChildLink, self.link)
        with link.allowing(limits.IMPORT_SECONDS):
            for name in sorted(given):
                self.give(name)
            for name in sorted(recorded - {n for s in statements if supplies(s) for n in s.binds}):
                self.load(name, self.latest_value(name))
            changed: set[str] = set()
            for statement in statements:
                for name in sorted(statement.touches & recorded):
                    self.load(name, self.values.get(statement.key, {}).get(name))
                if statement in running:
                    self._run_within_limit(file, statement, link)
                    changed |= statement.touches & given
                for name in sorted(changed & statement.touches):
                    if supplies(statement) or name in self.stand_ins:
                        self.give(name, again=True)
                        changed.remove(name)

    def _run_within_limit(self, file: str, statement: Statement, link: ChildLink) -> None:
        seconds: float = limits.STATEMENT_SECONDS
        if statement.is_import or statement.runs_a_file:
            seconds = limits.IMPORT_SECONDS
        elif statement.touches & self._needed:
            seconds = max(seconds, self.setup.seconds)
        if self.work.too_costly.get(statement, (0, ""))[0] >= seconds:
            return
        try:
            with link.allowing(seconds):
                self.run(file, statement)
        except OutOfTime:
            raise
        except Stopped as stop:
            self.work.too_costly[statement] = seconds, stop.message.partition(". ")[0].rstrip(".")
            raise _TooCostly(stop) from None
