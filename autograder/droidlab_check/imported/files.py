"""The files that a test can read in the judge."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

Files = Mapping[str, Callable[[], bytes]]
"""Files by their path from the notebook's folder. Each is read when it is needed."""


@dataclass
class FilesForTests:
    handed_out: Files = field(default_factory=dict)
    hidden: Files = field(default_factory=dict)

    @cached_property
    def folder(self) -> Path:
        """A copy of them all, which lasts as long as this object."""
        self._scratch = tempfile.TemporaryDirectory(prefix="droidlab-", ignore_cleanup_errors=True)
        folder = Path(self._scratch.name).resolve()
        for name, read in {**self.handed_out, **self.hidden}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(read())
        return folder
