"""`Scope` and `NotebookScope`: the checks that imported tests become."""

import math
import re
import textwrap
from contextlib import suppress
from typing import cast

from droidlab_check.errors import Mistake, NotWritten, Raised, Relayed, Stopped
from droidlab_check.imported.containing import contained
from droidlab_check.imported.running import Output, output_of
from droidlab_check.imported.shared_names import SharedNames
from droidlab_check.remote.code import SHOWN_CHARACTERS, Code
from droidlab_check.remote.link import TAMPERED
from droidlab_check.remote.proxy import Namespace
from droidlab_check.run import current

FAILED = "A test failed."


class Scope:
    """Runs a test in the judge. `names` are the student's, and all others stay in the judge."""

    def __init__(self, student: Namespace, *names: str) -> None:
        self._code, self._names = cast(Code, student._owner), names
        self._code.irreplaceable.update(names)
        self.variables = SharedNames(self._code, set(names))
        self._first: list[str] = []

    def prepare(self, text: str) -> None:
        """What the next `run` needs first. A statement that fails is passed over."""
        self._first.append(textwrap.dedent(text))

    def run(
        self, text: str, shows: str | None = None, message: str = "", out_of: float | None = None
    ) -> None:
        """The test must raise nothing.

        Args:
            shows: what it must print, followed by its last value.
            message: what a student who fails it is told.
            out_of: mark it as nbgrader marks a cell of so many points. Writing to stderr fails
                it, and a last value that is a number is the points earned.
        """
        text, first, self._first = textwrap.dedent(text).strip("\n"), self._first, []
        try:
            mistake = self._mistake_in(self._output(text, first), text, shows, out_of)
        except Raised as error:
            raise self._blank() or error from None
        if mistake and message:
            mistake.message, mistake.diagnosed = message, True
        if mistake and not mistake.share:
            raise self._blank() or mistake
        # A test that catches every exception must not pass a blank.
        if mistake := mistake or self.variables.blank:
            raise mistake

    def _output(self, text: str, first: list[str]) -> Output:
        run, variables = current(), self.variables
        try:
            with contained(run.files.folder, run.seed, run.check.seconds, variables.stop):
                return output_of(text, first, variables, variables.parse)
        finally:
            if variables.untestable:
                raise variables.untestable

    def _blank(self) -> Mistake | None:
        return self.variables.blank

    def _mistake_in(
        self, output: Output, text: str, shows: str | None, out_of: float | None
    ) -> Mistake | None:
        shown = (output.printed + output.value).strip()
        if complaint := output.failure or (out_of is not None and output.stderr.strip()):
            line, _, error = complaint.partition("\n")
            is_bare = error == "AssertionError" and not output.printed and line in _lines(text)
            return self._failed(complaint, output.printed, quotes=not is_bare)
        if shows is not None and _plain(shown) != _plain(shows):
            details = text, f"Expected: {shows.strip()}", f"Got: {_plain(shown)}"
            return self._failed(*details, quotes=_plain(shown) not in ("True", "False"))
        if out_of and 0 <= (earned := _number(output.value)) < out_of:
            mistake = self._failed(f"It gave {earned:g} of {out_of:g}.", output.printed)
            mistake.share = earned / out_of
            return mistake
        return None

    def _failed(self, *details: str, quotes: bool = True) -> Mistake:
        lines = [self._code.link.clean(text, SHOWN_CHARACTERS) for text in details if text.strip()]
        mistake = Mistake(FAILED, lines, diagnosed=False)
        mistake.quotes_the_student = quotes
        return mistake


class NotebookScope(Scope):
    """Runs a test in the student's process, as nbgrader and otter do. It can be forged there."""

    def _output(self, text: str, first: list[str]) -> Output:
        run = current()
        if run.check.hidden and run.files.hidden:
            self._code.ask("write_files", {n: read() for n, read in run.files.hidden.items()})
        self._code.names.update(("", name) for name in self._names)
        reply = self._code.ask("run_test", text, first)
        if not (isinstance(reply, tuple) and [*map(type, reply)] == [str] * len(Output._fields)):
            raise Stopped(TAMPERED)
        return Output(*reply)

    def _blank(self) -> Mistake | None:
        try:
            for name in self._names:
                self._code.require("", name)
        except (NotWritten, Relayed) as blank:
            return blank
        return None


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n")]


def _plain(shown: str) -> str:
    """NumPy 2 shows `np.True_` and `np.int64(3)` where NumPy 1 showed `True` and `3`."""
    scalar = r"\bnp\.(?:(True|False)_|(?:u?int|float|str_)\d*\(([^()]*)\))"
    return re.sub(scalar, lambda match: match[1] or match[2], shown).strip()


def _number(shown: str) -> float:
    with suppress(ValueError):
        return float(_plain(shown))
    return math.nan
