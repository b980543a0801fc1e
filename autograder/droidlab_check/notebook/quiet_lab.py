"""A `lab` that needs no handout: for an author's own runs, and as the base of the grader's."""

import contextlib
import pickle
from pathlib import Path
from typing import Any


class QuietLab:
    """It loads and saves in the working folder. Other calls do nothing."""

    def __init__(self, sample: bool) -> None:
        self.sample = sample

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
