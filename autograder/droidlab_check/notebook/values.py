"""Saving the variables that a handout's cells make, so that those cells need not run again."""

import hashlib
import json
import pickle
import types
from collections.abc import Mapping
from pathlib import Path
from typing import Any

INDEX = "index.json"
"""By statement and name: the value's file, and whether it is whole."""
MAX_BYTES = 1_500_000
_MAX_PARAMETERS = MAX_BYTES // 4


def record(scope: Mapping[str, Any], names: Mapping[str, list[str]], folder: str | Path) -> None:
    """Add the present values of each statement's `names`. Large ones keep their first rows."""
    folder = Path(folder)
    folder.mkdir(exist_ok=True)
    index = json.loads((folder / INDEX).read_bytes()) if (folder / INDEX).exists() else {}
    saved = {name: _save(scope[name], folder) for name in set().union(*names.values()) & {*scope}}
    for key, made in names.items():
        index.setdefault(key, {name: saved[name] for name in made if saved.get(name)})
    (folder / INDEX).write_text(json.dumps(index))


def _save(value: Any, folder: Path) -> tuple[str, bool] | None:
    if isinstance(value, types.ModuleType | types.FunctionType | type):
        return None
    try:
        # Keras writes a whole model before its size can be known.
        if hasattr(value, "count_params") and value.count_params() > _MAX_PARAMETERS:
            return None
        size = _size(value)
        content = pickle.dumps(_shortened(value, MAX_BYTES) if size > MAX_BYTES else value, 4)
    except Exception:  # What cannot be saved is made by running its statement.
        return None
    if len(content) > 4 * MAX_BYTES or b"__main__" in content:
        return None
    name = f"{hashlib.sha256(content).hexdigest()[:16]}.p"
    (folder / name).write_bytes(content)
    return name, size <= MAX_BYTES


def _size(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_size, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(_size, value))
    if hasattr(value, "columns"):
        return int(value.memory_usage(deep=True).sum())
    return len(value) if isinstance(value, str | bytes) else int(getattr(value, "nbytes", 8))


def _shortened(value: Any, room: int) -> Any:
    if (size := _size(value)) <= room:
        return value
    if isinstance(value, dict):
        return {key: _shortened(item, room // len(value)) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_shortened(item, room // len(value)) for item in value)
    return value[: max(2, len(value) * room // size)]
