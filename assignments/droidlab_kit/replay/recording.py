"""The solution's replies, recorded at release, so that a handout can check answers without it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from droidlab_check.comparison import Comparison
from droidlab_check.errors import CannotCheckHere, Mistake, Stopped
from droidlab_check.plain import plain
from droidlab_check.remote.code import Code, Solution
from droidlab_check.remote.host import Reply
from droidlab_check.remote.link import Link, Setup
from droidlab_check.remote.proxy import Handle, Owner
from droidlab_kit.replay.sealing import Seal

_ABOUT_ITS_SOURCE = ("has", "has_file", "load_script", "import_module")


@dataclass(frozen=True)
class Exchange:
    words: list[str]
    numbers: list[float]
    """The two summarise the request, so that it is recognised where floats round differently."""
    reply: Reply

    def answers(self, words: list[str], numbers: list[float]) -> bool:
        return self.words == words and np.allclose(self.numbers, numbers, 1e-4, equal_nan=True)


@dataclass
class Sealed:
    """A variable of the solution's that is an answer, or is made from one."""

    seal: Seal | None
    is_compared: bool = False
    """Whether the check compares the student's variable with it, so that no other is right."""
    mistakes: list[tuple[str, Seal]] = field(default_factory=list)


@dataclass
class Record:
    """What the solution gave for one check."""

    exchanges: list[Exchange] = field(default_factory=list)
    sealed: dict[str, Sealed] = field(default_factory=dict)


class Recording(Solution):
    """Records the solution's replies to one check.

    If the check reads one of the `results`, only its hash is kept and the recording stops, since
    any later request or reply could be made from that value.
    """

    def __init__(self, solution: Solution, student: Code, results: Collection[str]) -> None:
        self.record, self._student, self._results = Record(), student, results
        super().__init__(
            lambda: _RecordingLink(solution.connect(), self.record), solution.handed_in
        )

    def get(self, file: str, name: str) -> Any:
        kept = len(self.record.exchanges)
        value = super().get(file, name)
        if not file and name in self._results and name in self.variables:
            del self.record.exchanges[kept:]
            self.record.sealed.setdefault(name, Sealed(Seal.of(value, Comparison())))
        return value

    def note_comparison(self, got: Any, right: Any, comparison: Comparison | None) -> None:
        for name in self.record.sealed:
            is_this = right is self.variables[name] and got is self._student.variables.get(name)
            if is_this and comparison:
                self.record.sealed[name] = Sealed(Seal.of(right, comparison), is_compared=True)


class Replay(Solution):
    """Plays a recording. `solution.x` gives the student's `x`, if that matches the sealed hash."""

    def __init__(self, record: Record, student: Code) -> None:
        self._sealed, self._student = record.sealed, student
        link = _ReplayLink(record.exchanges)
        super().__init__(lambda: link)

    def load(self, file: str) -> None:
        pass

    def require(self, file: str, name: str) -> None:
        pass

    def get(self, file: str, name: str) -> Any:
        if file or (sealed := self._sealed.get(name)) is None:
            return super().get(file, name)
        try:
            theirs = self.variables[name] = self._student.get("", name)
            is_right = sealed.seal.confirms(theirs) if sealed.seal else None
        except Mistake as mistake:
            if sealed.is_compared or isinstance(mistake, Stopped):
                raise
            is_right = None
        if is_right:
            return theirs
        if is_right is None or not sealed.is_compared:
            raise CannotCheckHere(f"the handout does not hold the right `{name}`")
        known = (message for message, seal in sealed.mistakes if seal.confirms(theirs))
        raise Mistake(next(known, "The result is not right."))


class _RecordingLink(Link):
    def __init__(self, link: Link, record: Record) -> None:
        self._link, self._record, self.folder = link, record, link.folder

    def enter(self, owner: Owner, setup: Setup) -> None:
        self.owner, self._lent = owner, _files_lent(owner, setup)
        self._link.enter(owner, setup)

    def leave(self) -> None:
        self._link.leave()

    def exchange(self, method: str, arguments: tuple[Any, ...]) -> Reply:
        reply, buffers = self._link.exchange(method, arguments)
        if not (self._record.sealed or method in _ABOUT_ITS_SOURCE):
            kept = reply, [buffer.copy() for buffer in buffers]
            self._record.exchanges.append(Exchange(*_summary(method + self._lent, arguments), kept))
        return reply, buffers


class _ReplayLink(Link):
    folder = "\0"

    def __init__(self, exchanges: list[Exchange]) -> None:
        self._exchanges, self._unused = exchanges, list(exchanges)

    def enter(self, owner: Owner, setup: Setup) -> None:
        self.owner, self._lent = owner, _files_lent(owner, setup)

    def leave(self) -> None:
        pass

    def exchange(self, method: str, arguments: tuple[Any, ...]) -> Reply:
        request = _summary(method + self._lent, arguments)
        # An object can answer one request in several ways, so replies are used up in order.
        place = next((n for n, one in enumerate(self._unused) if one.answers(*request)), None)
        again = (one for one in reversed(self._exchanges) if one.answers(*request))
        found = next(again, None) if place is None else self._unused.pop(place)
        if found is None:
            raise CannotCheckHere("the handout has no recorded result for this input")
        reply, buffers = found.reply
        return reply, [buffer.copy() for buffer in buffers]


def _files_lent(owner: Owner, setup: Setup) -> str:
    """Names the lent files by their `setup`. Their bytes can differ with a library's version."""
    return f" with the files of setup {cast(Code, owner).setups}" if setup.files else ""


def _summary(method: str, arguments: tuple[Any, ...]) -> tuple[list[str], list[float]]:
    words, numbers = [method], []
    pending = list(arguments)
    while pending:
        value = pending.pop()
        if isinstance(value, Handle):
            words.append(f"#{value._number}")
        elif isinstance(value := plain(value), list | tuple | dict):
            words.append(str(len(value)))
            pending += value.items() if isinstance(value, dict) else value
        elif isinstance(value, str | int | None):
            words.append(repr(value))
        elif isinstance(value, float) or hasattr(value, "__array__"):
            array = np.asarray(value)
            words.append(str(array.shape))
            if array.dtype.kind in "biuf":
                sizes = np.abs(array.ravel()[:: 1 + array.size // 5000].astype(float))
                numbers += [sizes.sum(), sizes @ np.linspace(0, 1, len(sizes))]
            else:
                words.append(str(array.ravel()[:20].tolist()))
        else:
            words.append(getattr(value, "__name__", type(value).__name__))
    return words, numbers
