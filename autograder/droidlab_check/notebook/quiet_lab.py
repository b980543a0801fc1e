"""A `lab` that needs no handout: for an author's own runs, and as the base of the grader's."""

import contextlib
import os
import pickle
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import Any


@cache
def _lesson_folder() -> Path:
    """The working folder when it was first asked for, since the setup cell may be run again."""
    return Path.cwd()


class QuietLab:
    """It loads and saves in the working folder. Other calls do nothing."""

    def __init__(self, sample: bool) -> None:
        self.sample = sample

    def work_on_a_copy_of(self, folder: str) -> None:
        """Change to a temporary copy of the folder, so that nothing a run writes is handed out."""
        copy = Path(tempfile.mkdtemp(prefix="droidlab-"), folder)
        os.chdir(shutil.copytree(_lesson_folder() / folder, copy))

    def load(self, name: str) -> Any:
        return pickle.loads(Path(name).read_bytes())

    def save(self, name: str, value: Any, *_: str) -> None:
        Path(name).write_bytes(value if isinstance(value, bytes) else pickle.dumps(value))

    def plot_for_staff(self, name: str) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return lambda *_, **__: True
