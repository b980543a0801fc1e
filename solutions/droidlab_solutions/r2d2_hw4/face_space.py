"""Part 1's variables for a fresh choice of faces, and trying an answer at two sizes."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pickle import dumps
from typing import Any

import numpy as np

from droidlab_check import Mistake, NotWritten, Raised, Stopped, lazy, setup, source

VARIABLES = ("faces", "face_vectors", "average_face", "A", "C", "eigenvectors", "eigenfaces")
COUNT = 2000
SMALL_COUNTS = (66, 90)
"""Above 64, which right answers often spell out."""
SMALL_SECONDS = 3

Data = Mapping[str, np.ndarray]


class FaceSpace:
    """Some of the faces, shuffled and shifted, so that no saved result fits them."""

    def __init__(self, solution: Any, data: Data, rng: np.random.Generator, count: int) -> None:
        self.solution, self.data, self.count = solution, data, count
        self.chosen = rng.permutation(len(data["faces"]))[:count]
        self.shift = int(rng.integers(65, 4096 - 64))

    def give(self, before: str, seconds: float | None = None) -> None:
        """Start the notebook with the variables that come before this one."""
        values = {
            name: partial(getattr, self, name) for name in VARIABLES[: VARIABLES.index(before)]
        }
        saved = values.keys() & {"faces", "average_face"}
        files = {f"{name}.p": lazy(partial(self._pickled, name)) for name in saved}
        setup({name: lazy(make) for name, make in values.items()}, files, seconds)

    def _pickled(self, name: str) -> bytes:
        return dumps(getattr(self, name))

    @cached_property
    def faces(self) -> np.ndarray:
        faces = self.data["faces"][self.chosen]
        return np.roll(faces.reshape(-1, 4096), self.shift, axis=1).reshape(faces.shape)

    @cached_property
    def face_vectors(self) -> np.ndarray:
        return self.solution.flatten_faces(self.faces)

    @cached_property
    def average_face(self) -> np.ndarray:
        return self.solution.cal_avgface(self.face_vectors)

    @cached_property
    def A(self) -> np.ndarray:
        return self.face_vectors - self.average_face

    @cached_property
    def C(self) -> np.ndarray:
        return self.solution.cal_covariance(self.A)

    @cached_property
    def eigenvectors(self) -> np.ndarray:
        return self.solution.cal_eigenvectors(self.C)

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        return (self.eigenvectors * (self.C @ self.eigenvectors)).sum(axis=0)

    @cached_property
    def eigenfaces(self) -> np.ndarray:
        return self.solution.cal_eigenfaces(self.eigenvectors)


class AllFaces(FaceSpace):
    """Shuffling and shifting change no eigenvalue, so the decomposition is only read."""

    @cached_property
    def average_face(self) -> np.ndarray:
        return np.roll(self.data["average_face"], self.shift)

    @cached_property
    def eigenvectors(self) -> np.ndarray:
        return self.data["eigenvectors"][self.chosen].astype(float)

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        return self.data["eigenvalues"]


class RepeatedFaces(FaceSpace):
    """In a handout, whose real results would give the files away: a few faces, over and over."""

    def __init__(self, few: FaceSpace) -> None:
        self.count, self._few, self._copies = COUNT, few, COUNT // few.count
        self._rows = np.arange(COUNT) // self._copies

    @cached_property
    def faces(self) -> np.ndarray:
        return self._few.faces[self._rows]

    @cached_property
    def face_vectors(self) -> np.ndarray:
        return self._few.face_vectors[self._rows]

    @cached_property
    def average_face(self) -> np.ndarray:
        return self._few.average_face

    @cached_property
    def C(self) -> np.ndarray:
        return self._few.C[np.ix_(self._rows, self._rows)]

    @cached_property
    def eigenvectors(self) -> np.ndarray:
        # Cosines: the first is level over a face's copies, and the others add up to zero.
        angles = np.outer(np.arange(self._copies) + 0.5, np.arange(self._copies))
        waves = np.cos(np.pi * angles / self._copies)
        blocks = np.einsum(
            "ij,kl->iklj", self._few.eigenvectors, waves / np.linalg.norm(waves, axis=0)
        )
        return blocks.reshape(COUNT, COUNT)

    @cached_property
    def eigenvalues(self) -> np.ndarray:
        return np.pad(self._copies * self._few.eigenvalues, (0, COUNT - self._few.count))

    @cached_property
    def eigenfaces(self) -> np.ndarray:
        return np.pad(
            self._copies**0.5 * self._few.eigenfaces, [(0, COUNT - self._few.count), (0, 0)]
        )


def in_handout(data: Data) -> bool:
    return len(data["faces"]) < COUNT


def small_then_full(
    student: Any,
    name: str,
    spaces: tuple[FaceSpace, FaceSpace],
    makes: str,
    attempt: Callable[[FaceSpace], None],
    always_full: bool = False,
) -> None:
    """Test on a few faces, and on all if the answer crashes or may hard-code a size."""
    small, full = spaces
    is_general = not holds_a_size(source(student, name), small.count)
    try:
        small.give(makes, SMALL_SECONDS)
        attempt(small)
        on_small = None
    except NotWritten:
        raise
    except Mistake as mistake:
        if is_general and not isinstance(mistake, Raised | Stopped):
            raise
        on_small = mistake
    if is_general and not (on_small or always_full):
        return
    try:
        full.give(makes)
        attempt(full)
    except Stopped:
        if on_small:  # Otherwise it is right, only slow.
            raise


def two_sizes(solution: Any, data: Data, rng: np.random.Generator) -> tuple[FaceSpace, FaceSpace]:
    if in_handout(data):
        few = FaceSpace(solution, data, rng, len(data["faces"]))
        return few, RepeatedFaces(few)
    few = FaceSpace(solution, data, rng, int(rng.integers(*SMALL_COUNTS)))
    return few, AllFaces(solution, data, rng, COUNT)


def holds_a_size(code: str, least: int) -> bool:
    """Whether it has a number that could stand for the count of faces, as in `[:, :500]`."""
    bare = re.sub(r"(?s)\"\"\".*?\"\"\"|'''.*?'''|#[^\n]*", "", code)
    numbers = {
        float(n) for n in re.findall(r"(?<![\w.])\d[\d_]*(?<!_)(?:e\d)?", bare.replace("__", ""))
    }
    return any(number >= least for number in numbers - {64, 255, 4096})
