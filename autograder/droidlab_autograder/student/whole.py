"""Running a notebook from the top, as Run all does, for when a slice of it was not enough.

Each statement has a time limit, and one that fails is passed over: in Colab it may well have had
the network, the files or the time that it lacks here.
"""

import ast
from collections.abc import Collection
from typing import cast

from droidlab_autograder import limits
from droidlab_autograder.student.link import ChildLink, OutOfTime
from droidlab_check.errors import Mistake, Raised, Stopped
from droidlab_check.notebook.sliced import Sliced, missing_name, not_written
from droidlab_check.notebook.slicing import Source
from droidlab_check.notebook.statements import Statement

_SLOW_TO_IMPORT = {
    *("droidlab_kit", "keras", "keras_hub", "seaborn", "sklearn"),
    *("tensorflow", "torch", "torchvision"),
}


class Whole(Sliced):
    """Leaves out the slow imports and the large values that the answer does not seem to need.

    With `everything`, it leaves out nothing.
    """

    everything = False

    def define(self, file: str, name: str) -> None:
        if file and self.work.is_package(file):
            return super().define(file, name)
        source = self.work.source(file)
        if file not in self._done:
            self._run_from_the_top(file, source, name)
            self._done.add(file)
        if not file and name in self.offered:
            self.give(name)
        answer = source.definition(name, self._moment(file, source, name))
        if answer in self.failed:
            raise self.failed[answer]
        if (answer is None and not self.link.ask("has", file, name)) or (
            answer and answer.is_stub(name)
        ):
            raise not_written(source, name)

    def source(self, file: str, name: str) -> str:
        """Any of the student's loose statements may bear on the answer."""
        own = [
            s for s in self.work.source(file).statements if s.key not in self.work.lesson.statements
        ]
        loose = [statement for statement in own if not statement.is_definition]
        modules = [
            self.work.modules[n].decode(errors="replace") for n in self.work.modules_used(loose)
        ]
        return "\n".join([super().source(file, name), *(s.text for s in loose), *sorted(modules)])

    def could_differ(self, sliced: Sliced, mistake: Mistake) -> bool:
        """Whether this would run anything that can matter, and that `sliced` did not."""
        for file, name in sliced.names:
            if not name or self.work.is_package(file) or not self._has_source(file):
                continue
            source = self.work.source(file)
            statements = source.statements[: self._moment(file, source, name)]
            if not source.is_written(name):
                own = [
                    s
                    for s in statements
                    if not self.work.lesson.supplies(s) and not s.is_stub(name)
                ]
                # A name can also come from `%run`, `exec` or a star import.
                if name in self.work.module_words(own) or any(
                    name in s.words - s.reads_now - s.reads_later - s.checks or s.star_module
                    for s in own
                ):
                    return True
                continue
            needed = self._needed(source, name)
            others = (s for s in statements if s not in sliced.ran)
            if sliced.used_shortened or missing_name(mistake) or sliced.failed:
                return True
            if isinstance(mistake, Raised) and "LookupError" in mistake.lineage:
                return True
            if not all(self._is_harmless(statement, needed) for statement in others):
                return True
        return False

    def has_more_after(self, earlier: Sliced) -> bool:
        """Whether anything that can matter stands between an earlier moment and the end."""
        before = Whole(self.work, self.words, moment=earlier.moment)
        source = self.work.notebook
        return source is not None and any(
            not self._is_harmless(statement, needed)
            for file, name in earlier.names
            if not file and (needed := self._needed(source, name))
            for statement in source.statements[before._moment(file, source, name) :]
        )

    def left_out(self, name: str | None) -> bool:
        """Whether the lack of this name may come from what was left out."""
        return name in self._left_out or any(
            name in statement.words and missing_name(error) in self._left_out
            for statement, error in self.failed.items()
        )

    def explain(self, mistake: Mistake) -> None:
        super().explain(mistake)
        if (name := missing_name(mistake)) and "A line that" not in mistake.message:
            for statement, (_, why) in self.work.too_costly.items():
                if name in statement.words:
                    mistake.message += f"\n{_skipped(statement, why)}"

    def skipped_lines(self) -> list[str]:
        """Those that the answer may depend on."""
        costly = self.work.too_costly.items()
        return [
            _skipped(s, why) for s, (_, why) in costly if (s.binds | s.changes) & self._all_needed
        ][:3]

    _left_out: frozenset[str] = frozenset()
    _all_needed: frozenset[str] = frozenset()

    def _has_source(self, file: str) -> bool:
        try:
            return bool(self.work.source(file))
        except Mistake:
            return False

    def _moment(self, file: str, source: Source, name: str) -> int:
        answer = source.definition(name, self.moment, self.work.lesson.argument_count(name))
        if file or answer is None or answer.is_stub(name):
            return source.end
        return max(
            source.cell_end(answer) if self.moment is None else self.moment, answer.index + 1
        )

    def _needed(self, source: Source, name: str) -> set[str]:
        names = {name, *(self.work.lesson.answers.keys() & set(self.words))}
        return source.reach(names, stop=self._is_replaced)

    def _is_replaced(self, statement: Statement) -> bool:
        """Whether it is the handout's, and all that it makes is known without running it."""
        known = {
            name for name, value in self.values.get(statement.key, {}).items() if value.is_whole
        }
        made = statement.binds | statement.changes
        return self.work.lesson.supplies(statement) and made <= known | self.offered.keys()

    def _is_harmless(self, statement: Statement, needed: set[str]) -> bool:
        node = statement.node
        if self.work.lesson.supplies(statement) or statement.checks:
            return True
        if (statement.binds | statement.changes) & needed or statement.star_module:
            return False
        if statement.is_import:
            return not self.work.module_words([statement])
        if isinstance(node, ast.Assign):
            return isinstance(node.value, ast.Constant)
        return statement.is_definition and not getattr(node, "decorator_list", None)

    def _run_from_the_top(self, file: str, source: Source, name: str) -> None:
        others = self.work.lesson.answers.keys() & set(self.words) if not file else set()
        moment = max(self._moment(file, source, one) for one in {name, *others})
        needed = self._needed(source, name)
        self._all_needed |= needed
        statements = self._chosen(source, moment, needed)
        own = [s for s in statements if not self.work.lesson.supplies(s)]
        read = {n for s in own if not s.is_definition for n in s.reads_now | s.reads_later}
        wanted = source.reach(needed | read, stop=self.work.lesson.supplies)
        known = {*self.offered, *(n for made in self.values.values() for n in made)}
        wanted |= known if self.everything else set()
        self._left_out |= known - wanted
        is_first = self._link is None
        while True:
            try:
                return self._run_all(file, statements, needed, set() if file else wanted)
            except _TooCostly as stop:
                if not is_first:  # The check holds objects of the process that has just ended.
                    raise stop.cause from None
                self.close()

    def _chosen(self, source: Source, moment: int, needed: set[str]) -> list[Statement]:
        statements = source.statements[:moment]
        used = {name for s in statements if (s.binds | s.changes) & needed for name in s.imports}
        unused = set() if self.everything else _SLOW_TO_IMPORT - used
        dropped = [s for s in statements if s.is_import and s.imports & unused]
        self._left_out |= {name for s in dropped for name in s.binds}
        written = {name for name in self.work.lesson.answers if source.is_written(name)}
        blank = [s for s in statements if any(map(s.is_stub, s.binds & written))]
        return [
            s for s in statements if s not in dropped and s not in blank and "lab" not in s.binds
        ]

    def _run_all(
        self, file: str, statements: list[Statement], needed: set[str], wanted: set[str]
    ) -> None:
        supplies = self.work.lesson.supplies
        # The handout's statements run only where the answer needs a value that was not recorded.
        running = {
            s
            for s in statements
            if not supplies(s) or ((s.binds | s.changes) & needed and not self._is_replaced(s))
        }
        # A function's imports wait until it is called.
        self.prepare(
            [
                s
                for s in statements
                if s in running and (not s.is_definition or s.binds & (needed | wanted))
            ]
        )
        link = cast(ChildLink, self.link)
        with link.allowing(limits.IMPORT_SECONDS):
            for variable in sorted({"lab", *wanted} & self.offered.keys()):
                self.give(variable)
            made = {name for s in statements if supplies(s) for name in s.binds}
            for variable in sorted(wanted - made - self.offered.keys()):
                self.load(variable, self.latest_value(variable))
        for statement in statements:
            touched = (statement.binds | statement.changes) & wanted
            with link.allowing(limits.IMPORT_SECONDS):
                for variable in (
                    sorted(touched - self.offered.keys()) if supplies(statement) else ()
                ):
                    self.load(variable, self.values.get(statement.key, {}).get(variable))
            if statement in running:
                self._run_within_limit(file, statement, link, needed)
            for variable in sorted(touched & self.offered.keys()):
                if variable in self.stand_ins or (
                    supplies(statement) and self._is_changed(variable, statements, statement)
                ):
                    self.give(variable, again=True)

    def _is_changed(self, name: str, statements: list[Statement], now: Statement) -> bool:
        """Whether a statement that has run may have replaced the given value."""
        return any(
            s.index <= now.index and s in self.ran and name in s.binds | s.changes
            for s in statements
        )

    def _run_within_limit(
        self, file: str, statement: Statement, link: ChildLink, needed: Collection[str]
    ) -> None:
        seconds: float = limits.STATEMENT_SECONDS
        if statement.is_import or "run" in statement.constants:
            seconds = limits.IMPORT_SECONDS
        elif not (statement.binds | statement.changes).isdisjoint(needed):
            seconds = self.setup.seconds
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


class _TooCostly(Exception):
    def __init__(self, cause: Stopped) -> None:
        self.cause = cause


def _skipped(statement: Statement, why: str) -> str:
    return f"Skipped {statement.place}, line {statement.line}. {why}."
