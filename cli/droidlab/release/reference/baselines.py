"""Making an assignment's shortcuts. This runs in the solved notebook's kernel, at its end."""

import inspect
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from droidlab_check.questions import import_from
from droidlab_kit import saved_models


def make(scope: Mapping[str, Any], assignment: str, out: str) -> None:
    """Each one's files go into a folder of `out`, beside an `about` that names it."""
    for number, baseline in enumerate(import_from(Path(assignment), "baselines")[1]):
        wanted = inspect.signature(baseline.function).parameters
        for name in wanted.keys() - scope.keys():
            raise NameError(f"{baseline.function.__name__} takes {name}, which the lesson lacks")
        made = baseline.function(**{name: scope[name] for name in wanted})
        (folder := Path(out, str(number))).mkdir(parents=True)
        (folder / "about").write_text(baseline.about, encoding="utf-8")
        for file in baseline.files:
            if isinstance(made, bytes):
                (folder / file).write_bytes(made)
            elif isinstance(made, list | np.ndarray):
                (folder / file).write_bytes(pickle.dumps(np.asarray(made).tolist()))
            else:
                saved_models.save(made, folder / file)
