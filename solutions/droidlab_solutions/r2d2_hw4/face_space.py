"""Part 1's variables for a fresh choice of faces, and trying an answer at two sizes."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from droidlab_check import Mistake, NotWritten, Raised, Stopped, case, lazy, setup
from droidlab_check.arrays import shape_of

VARIABLES = ("faces", "face_vectors", "average_face", "A", "C", "eigenvectors", "eigenfaces")
COUNT = 2000
SMALL_COUNTS = (66, 90)
"""Above 64, which right answers often spell out."""
SMALL_SECONDS = 3
IGNORES_ITS_ARGUMENT = "It works from one of the notebook's variables, and not from its argument."

Data = Mapping[str, np.ndarray]


class FaceSpace:
    """Some of the faces, shuffled and shifted, so that no saved result fits them."""

    def __init__(self, solution: Any, data: Data, rng: np.random.Generator, count: int) -> None:
        self.solution, self.data, self.count = solution, data, count
        self.chosen = rng.permutation(len(data["faces"]))[:count]
        self.shift = int(rng.integers(65, 4096 - 64))

    def give(self, before: str, decoys: Collection[str] = (), seconds: float | None = None) -> None:
        """Lend the notebook the variables that come before this one.

        The `decoys` are flipped, which fails an answer that reads one in place of its argument.
        """

        def value(name: str) -> np.ndarray:
            return np.flip(getattr(self, name)) if name in decoys else getattr(self, name)

        names = VARIABLES[: VARIABLES.index(before)]
        setup({name: lazy(partial(value, name)) for name in names}, seconds=seconds)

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

    @property
    def A(self) -> np.ndarray:
        """Not kept: at 65 MB, it would crowd a small container."""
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
    """Shuffling and shifting only reorder C and its eigenvectors, so those are read."""

    @cached_property
    def C(self) -> np.ndarray:
        return self.data["C"][self.chosen].take(self.chosen, axis=1).astype(float)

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


def in_handout(data: Data) -> bool:
    return len(data["faces"]) < COUNT


def try_on_all_faces(
    spaces: tuple[FaceSpace, FaceSpace],
    attempt: Callable[[FaceSpace], None],
    makes: str,
    decoys: Collection[str],
    may_divide_by_count: bool = False,
) -> None:
    """An answer may have the number of faces written in, so all of them decide.

    A few faces decide for an answer that is too slow for all. They also fail a result of the right
    shape with wrong values, unless dividing by 2,000 could be the cause.
    """
    few, every = spaces
    on_few = None
    try:
        few.give(makes, seconds=SMALL_SECONDS)
        with case(""):  # The mistake keeps what this call was given.
            attempt(few)
    except NotWritten:
        raise
    except Mistake as mistake:
        on_few = mistake
    has_result = not (may_divide_by_count or isinstance(on_few, Raised | Stopped))
    if on_few and has_result and shape_of(on_few.symptom.got) == getattr(few, makes).shape:
        raise on_few
    try:
        every.give(makes, decoys)
        with case(""):
            attempt(every)
    except Stopped:
        if on_few:
            raise
    except Mistake:
        if on_few and has_result:  # The known mistakes are far quicker to try on a few.
            raise on_few from None
        if not on_few and _passes_without_decoys(every, attempt, makes):
            raise Mistake(IGNORES_ITS_ARGUMENT) from None
        raise


def _passes_without_decoys(
    space: FaceSpace, attempt: Callable[[FaceSpace], None], makes: str
) -> bool:
    space.give(makes)
    try:
        attempt(space)
    except Mistake:
        return False
    return True


def two_sizes(solution: Any, data: Data, rng: np.random.Generator) -> tuple[FaceSpace, FaceSpace]:
    if in_handout(data):
        few = FaceSpace(solution, data, rng, len(data["faces"]))
        return few, RepeatedFaces(few)
    few = FaceSpace(solution, data, rng, int(rng.integers(*SMALL_COUNTS)))
    return few, AllFaces(solution, data, rng, COUNT)
