"""The data that both zips hold, as files."""

import hashlib
import io
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from droidlab.files import read_files
from droidlab_check.array_type import Array
from droidlab_datasets.prepared import PreparedData

_MIN_BYTES = 1000
_SAMPLE_BYTES = 500_000


@dataclass(frozen=True)
class DataFiles:
    values: Mapping[str, object]

    @classmethod
    def of(cls, assignment_folder: Path, prepared: PreparedData) -> "DataFiles":
        return cls(prepared.handout_files | read_files(assignment_folder / "files"))

    def contents(self) -> dict[str, bytes]:
        """Pictures are pickled so that they zip to about half their usual size."""
        return {name: _as_file(name, value, _Differencing) for name, value in self.values.items()}

    def digest(self) -> str:
        """It is of plain pickles: if it changed, students' models would be trained again."""
        files = (_as_file(name, value, pickle.Pickler) for name, value in self.values.items())
        return hashlib.sha256(b"".join(files)).hexdigest()


def _as_file(name: str, value: object, pickler: type[pickle.Pickler]) -> bytes:
    if isinstance(value, str) and not name.endswith((".p", ".pkl", ".pickle")):
        return value.encode()
    if isinstance(value, bytes):
        return value
    pickler(file := io.BytesIO(), protocol=4).dump(value)
    return file.getvalue()


class _Differencing(pickle.Pickler):
    """Stores a picture as the differences between neighbouring pixels, which are mostly small.

    The differences are pickled in turn, and so may be taken again along another axis.
    `pickle.load` gives back the very same picture, and needs only NumPy.
    """

    def reducer_override(self, value: Any) -> Any:
        is_bytes = type(value) is np.ndarray and value.dtype == np.uint8
        if not (is_bytes and value.ndim > 1 and value.size > _MIN_BYTES):
            return NotImplemented
        sample = value[: 1 + _SAMPLE_BYTES * len(value) // value.size]
        sizes = [_typical_size(_differences(sample, axis)) for axis in range(value.ndim)]
        if min(sizes) >= 0.97 * _typical_size(sample):
            return NotImplemented
        axis = sizes.index(min(sizes))
        return np.cumsum, (_differences(value, axis), axis, np.uint8)


def _differences(picture: Array, axis: int) -> Array:
    """They wrap round at 256, as the sums that undo them do."""
    return np.diff(picture, axis=axis, prepend=np.uint8(0))


def _typical_size(values: Array) -> float:
    return float(np.minimum(values, -values).mean())
