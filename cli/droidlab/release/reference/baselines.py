"""An assignment's baselines: shortcuts above whose score the accuracy marks start."""

import inspect
import json
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from droidlab.release.cache import digest
from droidlab.release.cache_keys import logic
from droidlab_check.questions import import_from
from droidlab_kit import saved_models

_FOLDER = "baselines"
_MODULES = "baseline_modules.json"
"""The author's modules that making them imported, each with a hash of its code."""


def make(variables: Mapping[str, Any], assignment: str, run: str) -> None:
    """This is called in the solved notebook's kernel, at its end. `run` gets the files."""
    loaded_before = set(sys.modules)
    for number, baseline in enumerate(import_from(Path(assignment), "baselines")[1]):
        wanted = inspect.signature(baseline.function).parameters
        if lacking := ", ".join(name for name in wanted if name not in variables):
            raise NameError(f"{baseline.function.__name__} takes {lacking}, which the lesson lacks")
        made = baseline.function(**{name: variables[name] for name in wanted})
        (folder := Path(run, _FOLDER, str(number))).mkdir(parents=True)
        (folder / "about").write_text(baseline.about, encoding="utf-8")
        for file in baseline.files:
            _save(made, folder / file)
    new = (sys.modules[name] for name in sys.modules.keys() - loaded_before)
    files = (str(getattr(module, "__dict__", {}).get("__file__")) for module in new)
    own = [file for file in files if file.endswith(".py") and _is_the_authors(file, assignment)]
    Path(run, _MODULES).write_bytes(json.dumps({file: _hash(file) for file in own}).encode())


def saved_in(run: Path) -> list[tuple[str, dict[str, bytes]]]:
    """Each baseline's description, and its files."""
    return [
        (
            (folder / "about").read_text("utf-8"),
            {file.name: file.read_bytes() for file in folder.glob("*.*")},
        )
        for folder in sorted(run.glob(f"{_FOLDER}/*"))
    ]


def are_stale(run: Path) -> bool:
    """Whether the code that made this run's baselines has changed since."""
    if not (run / _MODULES).exists():
        return False
    return any(
        _hash(file) != old for file, old in json.loads((run / _MODULES).read_bytes()).items()
    )


def _is_the_authors(file: str, assignment: str) -> bool:
    """Libraries and the handout's own files have their part in the run's key already."""
    is_elsewhere = not file.startswith((sys.prefix, sys.base_prefix, str(Path.cwd())))
    return is_elsewhere or Path(file).is_relative_to(Path(assignment).parent)


def _save(made: Any, path: Path) -> None:
    if isinstance(made, bytes):
        path.write_bytes(made)
    elif isinstance(made, list | np.ndarray):
        path.write_bytes(pickle.dumps(np.asarray(made).tolist()))
    else:
        saved_models.save(made, path)


def _hash(file: str) -> str:
    return digest(logic(Path(file).read_text("utf-8-sig"))) if Path(file).exists() else ""
