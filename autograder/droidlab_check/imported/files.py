"""The files that a test can read in the judge."""

import shutil
import tempfile
import weakref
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
        folder = Path(tempfile.mkdtemp(prefix="droidlab-")).resolve()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        for name, read in {**self.handed_out, **self.hidden}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(read())
        return folder
