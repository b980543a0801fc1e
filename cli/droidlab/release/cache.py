"""The results of a release's slow steps, each kept under a hash of all that it depends on."""

import contextlib
import hashlib
import pickle
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

FOLDER = ".cache"
"""Lies in the output folder. It holds answers and labels, so only its owner can read it."""


def digest(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()


def listing(folder: Path) -> list[tuple[str, int, int]]:
    """The name, size and time of each file. It changes whenever one of them is written."""
    files = sorted(filter(Path.is_file, folder.rglob("*")))
    return [(str(f.relative_to(folder)), f.stat().st_size, f.stat().st_mtime_ns) for f in files]


class Cache:
    """A step that raises an error leaves nothing behind, and so runs again next time."""

    def __init__(self, out: Path, name: str, scratch: Path) -> None:
        (out / FOLDER).mkdir(mode=0o700, exist_ok=True)
        self._home, self._scratch = out.absolute() / FOLDER / name, scratch
        self._home.mkdir(exist_ok=True)
        self._used: set[Path] = set()

    def path_of(self, key: object) -> Path:
        """The folder of a step's result, which exists once the step has succeeded."""
        return self._home / digest(key)

    def folder(self, key: object, fill: Callable[[Path], object]) -> Path:
        self._used.add(kept := self.path_of(key))
        if not kept.exists():
            fill(new := Path(tempfile.mkdtemp(dir=self._scratch)))
            # Another release may have got there first, with the same result.
            with contextlib.suppress(OSError):
                new.rename(kept)
        return kept

    def value(self, key: object, make: Callable[[], T]) -> T:
        kept = self.folder(key, lambda new: (new / "value").write_bytes(pickle.dumps(make())))
        value: T = pickle.loads((kept / "value").read_bytes())
        return value

    def drop_unused(self) -> None:
        for kept in set(self._home.iterdir()) - self._used:
            shutil.rmtree(kept, ignore_errors=True)
