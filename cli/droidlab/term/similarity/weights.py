"""The features of a Keras model: the signs of its output layer's weights.

Saving again or adding a little noise leaves them alone. Earlier layers are passed over, since
honest models share pretrained ones.

The file is a student's and this process is not confined, so it is read by pyfive, which is pure
Python, and not by the HDF5 library or Keras.
"""

import io
import signal
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyfive

from droidlab.term.similarity.pieces import WEIGHTS, Piece, feature
from droidlab_autograder.intake import MAX_FILE_BYTES, SubmittedFile
from droidlab_check import archives
from droidlab_check.errors import UserError

MAX_SECONDS = 5
_RUN, _RUNS = 24, 40
"""A feature is the signs of `_RUN` weights in a row."""


def weights_piece(file: SubmittedFile) -> Piece:
    data = file.read()
    try:
        with _time_limit():
            weights = _weights_file(data)
            arrays = list(_arrays(pyfive.File(io.BytesIO(weights))))
            found = [
                (run, 0) for array in _output_kernels(arrays) for run in _sign_runs(array, weights)
            ]
    except Exception as error:  # A damaged file can make the reader raise anything.
        raise UserError(f"{file.path} is not a model that can be read") from error
    text = f"{file.path.name}: {sum(array.size for array in arrays):,} weights"
    return Piece.of(WEIGHTS, file.plain_name, text, found)


@contextmanager
def _time_limit() -> Iterator[None]:
    """A damaged file can also lead the reader round in circles."""

    def stop(*_: object) -> None:
        raise TimeoutError

    before = signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


def _weights_file(data: bytes) -> bytes:
    if not data.startswith(b"PK"):
        return data
    return archives.read_from_zip(data, "model.weights.h5", MAX_FILE_BYTES)


def _arrays(group: pyfive.Group) -> Iterator[pyfive.Dataset]:
    for name in group:
        if not name.startswith("optimizer"):
            found = group[name]
            yield from _arrays(found) if isinstance(found, pyfive.Group) else [found]


def _output_kernels(arrays: list[pyfive.Dataset]) -> list[pyfive.Dataset]:
    """The file does not give the layers' order, so this takes the dense one with fewest outputs."""
    kernels = [array for array in arrays if array.ndim > 1]
    last = min(((kernel.ndim, kernel.shape[-1]) for kernel in kernels), default=None)
    return [kernel for kernel in kernels if (kernel.ndim, kernel.shape[-1]) == last]


def _sign_runs(array: pyfive.Dataset, file: bytes) -> Iterator[int]:
    runs = min(array.size // _RUN, _RUNS)
    if runs and not array.chunks and array.dtype.kind == "f":
        # Straight from the bytes, since reading through pyfive would copy the whole array.
        values = np.frombuffer(file, array.dtype, runs * _RUN, array.id.data_offset)
        for number, signs in enumerate(values.reshape(runs, _RUN) > 0):
            if 0 < signs.sum() < _RUN:
                yield feature(bytes([number]) + signs.tobytes())
