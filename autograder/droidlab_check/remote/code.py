"""Somebody's code as a check sees it, wherever and however it is run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from droidlab_check.errors import Mistake, NotWritten
from droidlab_check.remote.link import Link
from droidlab_check.remote.proxy import Handle, describe

SHOWN_CHARACTERS = 1000


@dataclass(frozen=True)
class Lazy:
    make: Callable[[], Any]


def made(value: Any) -> Any:
    return value.make() if isinstance(value, Lazy) else value


@dataclass(frozen=True)
class Setup:
    """What the code starts with."""

    seconds: float
    variables: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, bytes | Lazy] = field(default_factory=dict)


class Code(ABC):
    def __init__(self) -> None:
        self._link: Link | None = None
        self.setup = Setup(0)
        self.names: set[tuple[str, str]] = set()
        """Every (file, name) that the check has asked for."""
        self.libraries: set[str] = set()
        """Those that the code is about to import, which load quickest before it starts."""
        self.used = False
        self.start(self.setup)

    @abstractmethod
    def connect(self) -> Link: ...

    @abstractmethod
    def define(self, file: str, name: str) -> None:
        """Run whatever gives the name its value."""

    def source(self, file: str, name: str) -> str:
        """The code that the name depends on."""
        return ""

    def explain(self, mistake: Mistake) -> None:  # noqa: B027
        """Add what is known of the cause."""

    @property
    def shared(self) -> dict[Any, Any]:
        """Results that other checks of this very code may use again."""
        return {}

    def handed_in(self, name: str) -> bytes:
        raise NotWritten(f"{name} was not handed in.")

    def start(self, setup: Setup) -> None:
        self.close()
        self.setup, self.printed, self.last_call = setup, "", ""
        self.last_value: Any = None
        self.calls = 0
        self._defined: set[tuple[str, str]] = set()

    def close(self) -> None:
        link, self._link = self._link, None
        if link:
            link.close()

    def finish(self) -> None:
        """Close it and let go of its values, which may be large. Their names are kept."""
        self.close()
        self.setup = Setup(self.setup.seconds, dict.fromkeys(self.setup.variables))
        self.last_value = None

    @property
    def link(self) -> Link:
        if self._link is None:
            self._link = self.connect()
            files = {n: c for n, c in self.setup.files.items() if isinstance(c, bytes)}
            if files:
                self._link.ask("write_files", files)
        return self._link

    def ask(self, method: str, *arguments: Any) -> Any:
        if method in ("assign", "delete"):
            self._need(arguments[0], arguments[1], may_be_missing=True)
        self.used = True
        try:
            value = self.link.ask(method, *arguments)
        except Mistake as mistake:
            self.explain(mistake)
            raise
        finally:
            if method == "call" and self._link:
                self.printed = self._link.printed
        if method != "get" or not isinstance(value, Handle):
            self.last_value = value
        return value

    def get(self, file: str, name: str) -> Any:
        self._need(file, name)
        return self.ask("get", file, name)

    def call(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        shown = [*map(_outline, arguments), *(f"{k}={_outline(v)}" for k, v in keywords.items())]
        self.last_call = ", ".join(shown)
        self.calls += 1
        return self.ask("call", function, arguments, keywords)

    def printed_briefly(self) -> str:
        return self._link.clean(self.printed, SHOWN_CHARACTERS) if self._link else ""

    def _need(self, file: str, name: str, may_be_missing: bool = False) -> None:
        self.names.add((file, name))
        if (file, name) not in self._defined:
            try:
                self.define(file, name)
            except NotWritten:
                if not may_be_missing:
                    raise
            self._defined.add((file, name))


def _outline(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {value.shape}"
    if isinstance(value, list | tuple | dict | set) and len(value) > 12:
        return f"{describe(value)} of {len(value)}"
    if isinstance(value, float):
        return f"{value:.6g}"
    is_plain = isinstance(value, int | str | list | tuple | dict | set | np.generic | None)
    shown = repr(value.item() if isinstance(value, np.generic) else value) if is_plain else ""
    return shown if 0 < len(shown) <= 80 else describe(value)
