"""Somebody's code as a check sees it, wherever and however it is run."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np

from droidlab_check.comparison import Comparison
from droidlab_check.errors import (
    GraderFault,
    Mistake,
    NotHandedIn,
    NotWritten,
    Raised,
    Relayed,
    Stopped,
)
from droidlab_check.plain import is_table
from droidlab_check.remote.link import TAMPERED, Link, Setup, account_of
from droidlab_check.remote.proxy import Handle, describe

SHOWN_CHARACTERS = 1000


def nothing_handed_in(name: str) -> bytes:
    raise NotHandedIn(f"{name} was not handed in.")


class Code:
    """One check's connection to a paused notebook."""

    def __init__(
        self,
        connect: Callable[[], Link],
        read_file: Callable[[str], bytes] = nothing_handed_in,
        shared: dict[str, Any] | None = None,
    ) -> None:
        """`connect` is called when the code is first needed. `read_file` reads the submission.

        In `shared`, the checks at one place in the notebook keep results for each other.
        """
        self.connect, self._read_file = connect, read_file
        self._shared = {} if shared is None else shared
        self._link: Link | None = None
        self.names: set[tuple[str, str]] = set()
        """Every (file, name) that the check has asked for."""
        self.variables: dict[str, Any] = {}
        """The notebook's variables that the check has read."""
        self.irreplaceable: set[str] = set()
        """The names for which the check will never take the solution's version."""
        self.causes: list[Mistake] = []
        """The errors of earlier statements that may be behind a mistake."""
        self.used = self.was_given_input = False
        self.setups = 0
        self.start(Setup(0))

    @property
    def shared(self) -> dict[str, Any]:
        """Results for other checks. None is shared while `setup` lends variables or files."""
        return {} if self.setup.variables or self.setup.files else self._shared

    def handed_in(self, name: str) -> bytes:
        self.used = True
        self.names.add((name, ""))
        return self._read_file(name)

    def start(self, setup: Setup) -> None:
        self.close()
        self.setup, self.printed, self.last_call = setup, "", ""
        self.last_value: Any = None
        self.calls, self.setups = 0, self.setups + 1
        self._loaded = {""}
        self._written: set[tuple[str, str]] = set()

    def close(self) -> None:
        link, self._link = self._link, None
        if link:
            link.leave()

    def finish(self) -> None:
        """Close it and let go of its values, which may be large."""
        self.close()
        self.setup, self.last_value = Setup(self.setup.seconds), None

    @property
    def link(self) -> Link:
        if self._link is None:
            self._link = self.connect()
            self._link.enter(self, self.setup)
        return self._link

    def ask(self, method: str, *arguments: Any) -> Any:
        if method in ("get", "assign", "delete"):
            self.names.add(arguments[:2])
            self.load(arguments[0])
        self.used = True
        try:
            value = self.link.ask(method, *arguments)
        except Raised as error:
            self._explain(error, missing_name(error))
            raise
        finally:
            if method == "call" and self._link:
                self.printed = self._link.printed
        if method != "get" or not isinstance(value, Handle):
            self.last_value = value
        return value

    def get(self, file: str, name: str) -> Any:
        self.names.add((file, name))
        self.load(file)
        if (file, name) not in self._written:
            self.require(file, name)
            self._written.add((file, name))
        value = self.ask("get", file, name)
        if not (file or _is_definition(value)):
            self.variables[name] = value
        return value

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        shown = [*map(_outline, arguments), *(f"{k}={_outline(v)}" for k, v in keywords.items())]
        self.last_call = ", ".join(shown)
        self.calls += 1
        self.was_given_input |= bool(shown)
        return self.ask("call", function, arguments, keywords)

    def require(self, file: str, name: str) -> None:
        """Raises NotWritten for a blank, or else the error that kept the answer from being made."""
        if self.link.ask("is_written", file, name) is True:
            return
        if causes := list(self._causes_of(name)):
            self.causes += causes
            raise Relayed("\n".join([causes[0].message, *map(as_a_cause, causes[1:])]))
        where = f" in {file}" if file else ""
        if self.link.ask("has", file, name) is True:
            raise NotWritten(f"{name} is not written yet{where}.")
        raise NotWritten(
            f"Nothing named {name} was found{where}. Keep the name that the handout gives."
        )

    def printed_briefly(self) -> str:
        return self._link.clean(self.printed, SHOWN_CHARACTERS) if self._link else ""

    def errors_behind(self, name: str) -> list[Mistake]:
        """The errors of the statements that should have set the name."""
        try:
            return [self.link.error(record) for record in self.link.ask("failures_of", name)[:2]]
        except (TypeError, LookupError, ValueError):
            raise Mistake(TAMPERED) from None

    def load(self, file: str) -> None:
        """Import a module that was handed in, afresh after each `setup`."""
        if file in self._loaded:
            return
        if self._is_in_a_package(file):
            self.ask("import_module", file)
        else:
            text = self._read_file(file).decode("utf-8-sig", errors="replace")
            self.ask("load_script", file, text)
        self._loaded.add(file)

    def _is_in_a_package(self, file: str) -> bool:
        if self.link.ask("has_file", f"{file.removesuffix('.py')}/__init__.py") is True:
            return True
        if "/" in file and self.link.ask("has_file", file) is not True:
            raise NotHandedIn(f"{file} was not handed in.")
        return "/" in file

    def _causes_of(self, name: str, seen: Collection[str] = ()) -> Iterator[Mistake]:
        for error in self.errors_behind(name):
            yield error
            if (lacking := missing_name(error)) and lacking not in seen and len(seen) < 3:
                yield from self._causes_of(lacking, [*seen, name])

    def _explain(self, error: Raised, name: str) -> None:
        causes = list(self._causes_of(name)) if name else []
        self.causes += causes
        lines = [*map(as_a_cause, causes)]
        script = next((file for file, answer in self.names if file and answer), None)
        if name and script and not causes:
            lines = [f"{script} cannot read the notebook's variables. Did you mean an argument?"]
        error.message = "\n".join(dict.fromkeys([error.message, *lines]))


class Solution(Code):
    """The author's code. It is never blank, even where a variable is None."""

    def ask(self, method: str, *arguments: Any) -> Any:
        try:
            return super().ask(method, *arguments)
        except Stopped as stop:  # The student must not be charged for it.
            why = stop.what_happened.rstrip(".")
            raise GraderFault(f"the course's own code was stopped ({why})") from None

    def require(self, file: str, name: str) -> None:
        if not self.link.ask("has", file, name):
            raise GraderFault(f"the solution has no {name} where this question is checked")

    def errors_behind(self, name: str) -> list[Mistake]:
        return []

    def note_comparison(self, got: Any, right: Any, comparison: Comparison | None) -> None:
        """Called by each `expect`. `comparison` is None if other values are right too."""


def missing_name(mistake: Mistake) -> str:
    return mistake.missing_name if isinstance(mistake, Raised) else ""


def as_a_cause(error: Mistake) -> str:
    what = account_of(error.record) if isinstance(error, Raised) else f"failed: {error.message}"
    return f"A line that it depends on {what}"


def _is_definition(value: Any) -> bool:
    return isinstance(value, Handle) and (value._is_function or value._is_class)


def _outline(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape}"
    if is_table(value):
        return f"{describe(value)} of shape {value.shape}"
    if isinstance(value, list | tuple | dict | set) and len(value) > 12:
        return f"{describe(value)} of {len(value)}"
    if isinstance(value, float):
        return f"{value:.6g}"
    is_plain = isinstance(value, int | str | list | tuple | dict | set | np.generic | None)
    shown = repr(value.item() if isinstance(value, np.generic) else value) if is_plain else ""
    return shown if 0 < len(shown) <= 80 else describe(value)
