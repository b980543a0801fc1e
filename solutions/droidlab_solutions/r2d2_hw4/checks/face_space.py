"""The handout's variables, with right values, for a fresh choice of faces."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from droidlab_autograder.release_data import Draw

VARIABLES = ("faces", "face_vectors", "average_face", "A", "C", "eigenvectors", "eigenfaces")
SMALL_COUNTS = (66, 90)
"""Above 64, which right answers often spell out."""
HANDOUT_COUNT = 40


def before(variable: str) -> tuple[str, ...]:
    return VARIABLES[: VARIABLES.index(variable)]


def flatten(faces: np.ndarray) -> np.ndarray:
    return faces.reshape(len(faces), -1)


def mean_face(vectors: np.ndarray) -> np.ndarray:
    return vectors.mean(axis=0)


def decompose(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1].copy(), vectors[:, ::-1].copy()


class FaceSpace:
    """Some or all of the faces, shuffled and shifted, so that no saved result fits them.

    Neither changes the eigenvalues, so the full set's decomposition is read and not computed.
    """

    def __init__(self, draw: Draw, full_size: bool) -> None:
        self._draw, self._full_size = draw, full_size
        self._all = draw.data.array("faces")
        small = HANDOUT_COUNT if draw.for_handout else draw.random.integers(*SMALL_COUNTS)
        count = len(self._all) if full_size else small
        self._chosen = draw.random.permutation(len(self._all))[:count]
        self._shift = tuple(draw.random.integers(1, 64, 2))
        self.blind_spot = range(0) if full_size else range(count, len(self._all) + 1)

    def variables(self, names: tuple[str, ...]) -> dict[str, Callable[[], np.ndarray]]:
        files = {f"{name}.p": name for name in ("faces", "average_face", "eigenfaces")}
        sources = {name: name for name in names} | {f: n for f, n in files.items() if n in names}
        return {name: partial(getattr, self, source) for name, source in sources.items()}

    @cached_property
    def faces(self) -> np.ndarray:
        return np.roll(self._all[self._chosen], self._shift, axis=(1, 2))

    @cached_property
    def face_vectors(self) -> np.ndarray:
        return flatten(self.faces).astype(self._draw.dtypes.get("flatten_faces", np.uint8))

    @cached_property
    def average_face(self) -> np.ndarray:
        return mean_face(flatten(self.faces))

    @cached_property
    def A(self) -> np.ndarray:
        return flatten(self.faces) - self.average_face

    @cached_property
    def C(self) -> np.ndarray:
        return self.A @ self.A.T

    @cached_property
    def spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        if not self._full_size:
            return decompose(self.C)
        data = self._draw.data
        return data.array("eigenvalues"), data.array("eigenvectors")[self._chosen].astype(float)

    @property
    def eigenvectors(self) -> np.ndarray:
        return self.spectrum[1]

    @cached_property
    def eigenfaces(self) -> np.ndarray:
        return self.eigenvectors.T @ self.A
