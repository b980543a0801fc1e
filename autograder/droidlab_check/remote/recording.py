"""The solution's replies, recorded at release, so that a handout can check answers without it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from droidlab_check.errors import CannotCheckHere
from droidlab_check.remote.code import Code
from droidlab_check.remote.host import Reply
from droidlab_check.remote.link import Link
from droidlab_check.remote.proxy import Handle, Owner


@dataclass(frozen=True)
class Exchange:
    words: list[str]
    numbers: list[float]
    """With `words`, enough of the request to know it again on a machine that rounds differently."""
    reply: Reply

    def answers(self, words: list[str], numbers: list[float]) -> bool:
        return self.words == words and np.allclose(self.numbers, numbers, 1e-4, equal_nan=True)


class Recording(Code):
    """Passes every request on to `code`, and keeps the replies."""

    def __init__(self, code: Code, exchanges: list[Exchange]) -> None:
        self._code, self._exchanges = code, exchanges
        super().__init__()

    def connect(self) -> Link:
        self._code.start(self.setup)
        return _RecordingLink(self, self._code, self._exchanges)

    def define(self, file: str, name: str) -> None:
        if self.link:
            self._code.define(file, name)


class Replay(Code):
    def __init__(self, exchanges: list[Exchange]) -> None:
        self._exchanges, self._unused = exchanges, list(exchanges)
        super().__init__()

    def connect(self) -> Link:
        return _ReplayLink(self, self._exchanges, self._unused)

    def define(self, file: str, name: str) -> None:
        pass


class _RecordingLink(Link):
    def __init__(self, owner: Owner, code: Code, exchanges: list[Exchange]) -> None:
        super().__init__(owner)
        self._code, self._exchanges, self.folder = code, exchanges, code.link.folder
        code.link.owner = owner

    def exchange(self, method: str, arguments: tuple[Any, ...]) -> Reply:
        reply, buffers = self._code.link.exchange(method, arguments)
        kept = reply, [buffer.copy() for buffer in buffers]
        self._exchanges.append(Exchange(*_summary(method, arguments), kept))
        return reply, buffers

    def close(self) -> None:
        self._code.finish()


class _ReplayLink(Link):
    folder = "\0"

    def __init__(self, owner: Owner, exchanges: list[Exchange], unused: list[Exchange]) -> None:
        super().__init__(owner)
        self._exchanges, self._unused = exchanges, unused

    def exchange(self, method: str, arguments: tuple[Any, ...]) -> Reply:
        request = _summary(method, arguments)
        # An object can answer one request in several ways, so replies are used up in order.
        place = next((n for n, one in enumerate(self._unused) if one.answers(*request)), None)
        again = (one for one in reversed(self._exchanges) if one.answers(*request))
        found = next(again, None) if place is None else self._unused.pop(place)
        if found is None:
            raise CannotCheckHere("the handout has no recorded result for this input")
        reply, buffers = found.reply
        return reply, [buffer.copy() for buffer in buffers]

    def close(self) -> None:
        pass


def _summary(method: str, arguments: tuple[Any, ...]) -> tuple[list[str], list[float]]:
    words, numbers = [method], []
    # An encoder of another version writes other bytes for the same picture.
    pending = [] if method == "write_files" else list(arguments)
    while pending:
        value = pending.pop()
        if isinstance(value, Handle):
            words.append(f"#{value._number}")
        elif isinstance(value, list | tuple | dict):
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
