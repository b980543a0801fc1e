"""The `lab` that an answer has while it is being checked."""

import contextlib
import pickle
from pathlib import Path
from typing import Any


class QuietLab:
    """The grader's `lab`: loads and saves in the scratch folder; other calls do nothing."""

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
