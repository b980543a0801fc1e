"""The judge's end of a connection to a host."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from droidlab_check.array_type import Array
from droidlab_check.errors import ErrorRecord, Mistake, Relayed, Stopped, TooSlow, raised
from droidlab_check.remote import wire
from droidlab_check.remote.host import Reply
from droidlab_check.remote.proxy import Handle, Owner

TAMPERED = "It interfered with the way its result is sent to the grader."
_HINTS = {
    "NotImplementedError": "Remove the `raise NotImplementedError` line from your answer.",
    "SystemExit": "Return the result; do not call exit().",
    "EOFError": "Nobody is there to answer input().",
}


@dataclass(frozen=True)
class Lazy:
    make: Callable[[], Any]


def made(value: Any) -> Any:
    return value.make() if isinstance(value, Lazy) else value


@dataclass(frozen=True)
class Setup:
    """What a check lends to the code, and the time that it allows."""

    seconds: float
    variables: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, bytes | Lazy] = field(default_factory=dict)


def too_slow(seconds: float) -> TooSlow:
    return TooSlow(
        f"It did not finish within the time limit of {seconds:g} seconds.",
        "Look for an endless loop, or Python loops that NumPy could do in one step.",
    )


class Link(ABC):
    folder: str
    """The code's working folder."""
    printed = ""
    """What the last request printed."""
    owner: Owner
    """The code that its handles belong to."""

    @abstractmethod
    def exchange(self, method: str, arguments: tuple[Any, ...]) -> Reply: ...

    @abstractmethod
    def leave(self) -> None:
        """Put back whatever has changed since `enter`."""

    def enter(self, owner: Owner, setup: Setup) -> None:
        self.owner = owner
        variables = {name: made(value) for name, value in setup.variables.items()}
        self.ask("enter", variables, {name: made(file) for name, file in setup.files.items()})

    def ask(self, method: str, *arguments: Any) -> Any:
        return self.read(*self.exchange(method, arguments))

    def read(self, reply: dict[str, Any], buffers: list[Array]) -> Any:
        """The reply's value, or else raise its error."""
        try:
            self.printed = str(reply["printed"])
            if "error" not in reply:
                return wire.decode(reply["value"], buffers, partial(Handle, self.owner))
            error = self.error(reply["error"])
        except (
            wire.Malformed,
            LookupError,
            TypeError,
            ValueError,
            ArithmeticError,
            RecursionError,
        ):
            raise Stopped(TAMPERED) from None
        raise error

    def error(self, sent: dict[str, Any]) -> Mistake:
        """The mistake for an ErrorRecord that the host has sent. None of it is trusted."""
        record = ErrorRecord(
            lineage=[self.clean(name, 60) for name in sent["lineage"][:10]],
            text=self.clean(sent["text"], 1000),
            frames=[
                (self.clean(place, 100), int(line), self.clean(code, 160))
                for place, line, code in sent["frames"][:2]
            ],
            missing=self.clean(sent["missing"], 100),
            needs_newer_python=sent["needs_newer_python"] is True,
        )
        if record.lineage[0] == "Mistake":  # A helper that `beside` ran has raised it.
            return Relayed(record.text)
        return raised(record, f"It {account_of(record)}")

    def clean(self, text: object, limit: int) -> str:
        """The text made short, printable, and the same on every run."""
        plain = re.sub(r"\x1b\[[\d;]*m", "", str(text)[: 5 * limit]).replace(self.folder, ".")
        plain = re.sub(r"0x[0-9a-f]{8,}", "0x…", plain)
        plain = "".join(c for c in plain if c.isprintable() or c == "\n").strip()
        return plain if len(plain) <= limit else plain[:limit] + " … (cut)"


def account_of(record: ErrorRecord) -> str:
    """What happened and where, without a subject: "raised KeyError: ..."."""
    kind = record.lineage[0]
    # OpenCV wraps the one useful line of an error in C++ paths and templates.
    brief = re.sub(r"(?s)^OpenCV\(.*?error: |in function '[^']*'|\n>", "", record.text).strip()
    lines = [f"raised {kind}: {brief[:400]}" if brief else f"raised {kind}"]
    for place, line, code in record.frames:
        name = place.removeprefix("./")
        where = "" if Path(name).is_absolute() or name.startswith("<") else f"{name}, "
        lines.append(f"  at {where}line {line}: {code}")
    if kind in _HINTS:
        lines.append(_HINTS[kind])
    return "\n".join(dict.fromkeys(lines))
