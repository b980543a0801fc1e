"""Running a notebook from the top in a confined child, and stopping wherever the judge asks."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from droidlab_autograder import limits
from droidlab_autograder.process import OutOfMemory, out_of_memory
from droidlab_autograder.student.child_link import ChildLink, Children
from droidlab_autograder.work import Work
from droidlab_check.errors import Mistake, Stopped
from droidlab_check.remote.code import Code
from droidlab_check.remote.host import ANY_NAME
from droidlab_check.remote.link import TAMPERED, Setup, too_slow

_HOG_BYTES = 50 * limits.MB
_HOGS_TRIED = 3
DELETED = object()
"""A value for `NotebookRun.replace` that deletes the name."""


@dataclass(frozen=True, order=True)
class Stop:
    """A place where the notebook can be checked: a call of `lab.check`, or the end of a cell."""

    cell: int
    call: float = math.inf
    """Which of the cell's calls, from 0. Infinity stands for the cell's end."""
    name: str = field(default="", compare=False)
    """What that call was given."""


_START = Stop(-1)

StatementId = tuple[int, str]
"""A statement's cell, and its number there. An empty number means the whole cell."""


@dataclass(frozen=True)
class RunningStatement:
    id: StatementId
    place: str
    names: Collection[str]
    """The names that it sets."""


@dataclass
class NotebookRun:
    """A notebook that runs in a child, and can be taken to any stop.

    A statement that ends the child is left out, and the run starts again.
    """

    work: Work
    children: Children
    is_patient: bool = False
    """Whether slow statements get the time that they need, or are cut short."""
    left_out: dict[StatementId, Stopped] = field(default_factory=dict)
    """Statements that cannot be run, and why. Runs of one notebook share it."""
    slow_cells: set[int] = field(default_factory=set)
    """The cells with a statement that was cut short, and might have finished."""
    endless_at: set[Stop] = field(default_factory=set)
    """The `lab.check` calls where an answer hung or crashed. `lab.ready` is then false for it."""
    link_type: type[ChildLink] = ChildLink

    def __post_init__(self) -> None:
        self.end = Stop(len(self.work.cells))
        self.has_seen_secrets = False
        self.missing_modules: set[str] = set()
        """The modules that a statement could not import."""
        self._link: ChildLink | None = None
        self._at = _START
        self._cut_short: dict[StatementId, Stopped] = {}
        self._replacements: dict[Stop, dict[str, Any]] = {}
        self._on_trial: set[StatementId] = set()
        self._memory_kept: dict[StatementId, int] = {}
        self._passed_over: list[tuple[RunningStatement, Stopped]] = []
        self._patience = 0.0
        self._shared: dict[Stop, dict[str, Any]] = {}

    def __enter__(self) -> "NotebookRun":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the child. A new one starts if the run is used again."""
        link, self._link = self._link, None
        if link:
            link.close()

    def stops(self) -> Iterator[Stop]:
        """Go to each stop in turn, and yield it once, even if the child has to start again."""
        last = _START
        while last < self.end:
            self.link_at(last)
            while self._at <= last:
                self._go_on()
            yield (last := self._at)

    def link_at(self, stop: Stop) -> ChildLink:
        """A link to the notebook as it is at that stop. Going back runs it again from the top."""
        if self._link is None or self._link.has_ended or self._at > stop:
            self._start()
        while self._at < stop:
            self._go_on()
        assert self._link
        return self._link

    def code_at(self, stop: Stop) -> Code:
        self._shared = {stop: self._shared.get(stop, {})}
        return Code(partial(self.link_at, stop), self.work.handed_in, self._shared[stop])

    @contextmanager
    def looking_at(self, stop: Stop) -> Iterator[Code]:
        """The code at that stop, for the grader's own requests outside any check."""
        (code := self.code_at(stop)).start(Setup(limits.STATEMENT_SECONDS))
        try:
            yield code
        finally:
            code.finish()

    def note_secrets(self) -> None:
        """Mark the child as having seen hidden data, and stop it from affecting other runs."""
        self.has_seen_secrets, self.left_out = True, dict(self.left_out)
        self.endless_at = set(self.endless_at)

    def replace(self, stop: Stop, values: dict[str, Any]) -> None:
        """Set these names there, now and whenever it has to start again.

        A later statement that was left out may have failed through the old values, so it gets
        another short try.
        """
        link = self.link_at(stop)
        for statement in {n for n in self.left_out if n[0] >= stop.cell} - self._on_trial:
            self._on_trial.add(statement)
            del self.left_out[statement]
        self._replacements.setdefault(stop, {}).update(values)
        _assign(link, values)

    def passed_over(self, names: Collection[str]) -> Iterator[tuple[str, Stopped]]:
        """The place of each statement that did not get to set one of these, and the reason."""
        for statement, reason in self._passed_over:
            if not {*names, ANY_NAME}.isdisjoint(statement.names):
                yield statement.place, reason

    def without_hogs(self) -> Iterator["NotebookRun"]:
        """Other runs, each without one of the statements that hold the most memory."""
        self.close()
        others = {n: why for n, why in self.left_out.items() if not isinstance(why, OutOfMemory)}
        for hog in sorted(self._memory_kept, key=self._memory_kept.__getitem__)[-_HOGS_TRIED:]:
            reason = out_of_memory(self.children.memory_bytes)
            with replace(self, left_out=others | self._cut_short | {hog: reason}) as lighter:
                lighter._replacements = self._replacements
                yield lighter

    def _start(self) -> None:
        self.close()
        self._link = self.link_type(self.children, self.work.files)
        self._at, self._passed_over, self._patience = _START, [], limits.PATIENT_SECONDS

    def _go_on(self) -> None:
        """Run to the next stop. If the child ends on the way, start a new one."""
        link, at = self._link, self._at
        assert link
        is_mid_cell = at.call != math.inf
        number = at.cell if is_mid_cell else at.cell + 1
        try:
            if is_mid_cell:
                # The paused `lab.check` is told whether its answer finished.
                name = self._run_statements(link, at not in self.endless_at)
            else:
                name = self._run_cell(link, number)
        except Stopped as reason:
            # If leaving the statement out did not help, the whole cell is left out.
            is_repeat = self._running.id in self.left_out | self._cut_short
            self._note_stopped((number, "") if is_repeat else self._running.id, reason, is_repeat)
            return self._start()
        call = at.call + 1 if is_mid_cell else 0
        self._at = Stop(number) if name is None else Stop(number, call, name)
        _assign(link, self._replacements.get(self._at, {}))

    def _run_cell(self, link: ChildLink, number: int) -> str | None:
        whole = number, ""
        if number >= self.end.cell or not self.work.cells[number].is_code or whole in self.left_out:
            return None
        cell = self.work.cells[number]
        self._begin(link, RunningStatement(whole, cell.place, [ANY_NAME]))
        return self._run_statements(link, (cell.place, cell.text))

    def _run_statements(self, link: ChildLink, instruction: Any) -> str | None:
        """Run until the cell ends, or calls `lab.check`. Returns the name given to that call."""
        while True:
            event = link.go_on(instruction)
            if "out_of_memory" in event:
                raise out_of_memory(self.children.memory_bytes)
            if "missing" in event:
                self.missing_modules.add(str(event["missing"])[:100])
                continue
            if "check" in event:
                return str(event["check"])
            self._finish(link)
            if "statement" not in event:
                return None
            statement = self._statement_in(event)
            reason = self.left_out.get(statement.id) or self._cut_short.get(statement.id)
            self._passed_over += [(statement, reason)] if reason else []
            self._begin(link, statement)
            instruction = reason is None

    def _statement_in(self, event: dict[str, Any]) -> RunningStatement:
        cell = self._running.id[0]
        try:
            place = f"{self.work.cells[cell].place}, line {int(event['line'])}"
            return RunningStatement(
                (cell, str(event["statement"])), place, [*map(str, event["names"])]
            )
        except (LookupError, TypeError, ValueError, OverflowError):
            raise Stopped(TAMPERED) from None

    def _begin(self, link: ChildLink, statement: RunningStatement) -> None:
        self._running, self._memory_before = statement, link.memory_used
        seconds = self._patience if self.is_patient and statement.id not in self._on_trial else 0
        if any(cell > statement.id[0] for cell in self.slow_cells):
            seconds = max(seconds / 2, min(seconds, limits.SLOW_STATEMENT_SECONDS))
        link.set_limit(max(round(seconds), limits.STATEMENT_SECONDS))

    def _finish(self, link: ChildLink) -> None:
        clock = link.clock
        self._patience -= clock.used if clock.used > limits.STATEMENT_SECONDS else 0
        if (kept := link.memory_used - self._memory_before) > _HOG_BYTES:
            self._memory_kept[self._running.id] = kept
        if clock.was_interrupted:
            self._passed_over.append((self._running, reason := too_slow(clock.limit)))
            self._note_stopped(self._running.id, reason)

    def _note_stopped(
        self, statement: StatementId, reason: Stopped, for_good: bool = False
    ) -> None:
        assert self._link
        if self._link.clock.was_interrupted and not (self.is_patient or for_good):
            self._cut_short[statement] = reason
            self.slow_cells.add(statement[0])
        else:
            self.left_out[statement] = reason


def _assign(link: ChildLink, values: dict[str, Any]) -> None:
    # If this ends the process, the next request finds out.
    with suppress(Mistake), link.allowing(limits.STATEMENT_SECONDS):
        for name, value in values.items():
            if value is DELETED:
                link.ask("delete", "", name)
            else:
                link.ask("assign", "", name, value)
