"""The results of a release's slow steps, each kept under a hash of all that it depends on."""

import contextlib
import hashlib
import pickle
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
FOLDER = ".cache"
"""In the output folder. It holds answers and labels, so only its owner can read it."""


def digest(inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


class Cache:
    """A step that raises an error leaves nothing behind, and so runs again next time."""

    def __init__(self, out: Path, name: str, scratch: Path) -> None:
        (out / FOLDER).mkdir(mode=0o700, exist_ok=True)
        self._home, self._scratch = out.absolute() / FOLDER / name, scratch
        self._home.mkdir(exist_ok=True)
        self._used: set[Path] = set()

    def holds(self, inputs: object) -> bool:
        return (self._home / digest(inputs)).exists()

    def folder(self, inputs: object, fill: Callable[[Path], object]) -> Path:
        self._used.add(kept := self._home / digest(inputs))
        if not kept.exists():
            fill(new := Path(tempfile.mkdtemp(dir=self._scratch)))
            # Another release may have got there first, with the same result.
            with contextlib.suppress(OSError):
                new.rename(kept)
        return kept

    def value(self, inputs: object, make: Callable[[], T]) -> T:
        kept = self.folder(inputs, lambda new: (new / "value").write_bytes(pickle.dumps(make())))
        value: T = pickle.loads((kept / "value").read_bytes())
        return value

    def keep(self, inputs: object, value: object) -> None:
        self.value(inputs, lambda: value)

    def get(self, inputs: object) -> Any:
        return self.value(inputs, lambda: None) if self.holds(inputs) else None

    def drop_unused(self) -> None:
        for kept in set(self._home.iterdir()) - self._used:
            shutil.rmtree(kept, ignore_errors=True)
