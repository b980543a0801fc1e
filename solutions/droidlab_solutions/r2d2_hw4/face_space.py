"""Part 1's variables for a fresh choice of faces, and trying an answer at two sizes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from droidlab_check import Mistake, NotWritten, Raised, Stopped, case, lazy, numbers, setup

VARIABLES = ("faces", "face_vectors", "average_face", "A", "C", "eigenvectors", "eigenfaces")
COUNT = 2000
SMALL_COUNTS = (66, 90)
"""The range of the small trial's size. It avoids 64, which answers spell out as a face's side."""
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
        """This is not cached, since its 65 MB would crowd a small container."""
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
    """All the faces. Shuffling only reorders C and its eigenvectors, so stored ones are used."""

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
    """A few faces, repeated to the full count. A handout must not hold the real results."""

    def __init__(self, few: FaceSpace) -> None:
        self.count, self._few, self._copies = COUNT, few, COUNT // few.count
        self._rows, self.shift = np.arange(COUNT) // self._copies, few.shift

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
        # Over a face's copies, the first cosine is level, and the others (eigenvalue 0) cancel out.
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


@dataclass
class Trial:
    """One of Part 1's answers, which is tried on a few faces and then on all of them."""

    makes: str
    """The variable that its result becomes."""
    call: Callable[[FaceSpace], Any]
    judge: Callable[[Any, FaceSpace], None]
    """Raises a Mistake if the result of `call` is wrong."""
    decoys: Collection[str] = VARIABLES
    """The notebook's variables that it must not read."""
    may_divide_by_count: bool = False
    other_call: Callable[[FaceSpace], Any] | None = None
    """A second way to call it. A right result from either will do."""

    def run(self, few: FaceSpace, every: FaceSpace) -> None:
        """An answer may have the number of faces written in, so all of them decide.

        A few faces decide for an answer that is too slow for all. They also fail a result of the
        right shape with wrong values, unless dividing by 2,000 could be the cause.
        """
        few.give(self.makes, seconds=SMALL_SECONDS)
        shape, on_few = self._attempt(few)
        # An error, or a division by 2,000, may only mean that the answer needs all the faces.
        if self.may_divide_by_count or isinstance(on_few, Raised | Stopped):
            wrong_result = None
        else:
            wrong_result = on_few
        if wrong_result and shape == getattr(few, self.makes).shape:
            raise wrong_result

        every.give(self.makes, self.decoys)
        _, on_all = self._attempt(every)
        if on_all is None or (isinstance(on_all, Stopped) and on_few is None):
            return
        if isinstance(on_all, Stopped):
            raise on_all
        if on_few is None:
            every.give(self.makes)
            if self._attempt(every)[1] is None:
                raise Mistake(IGNORES_ITS_ARGUMENT)
        # The known mistakes are far quicker to compare on a few faces.
        raise wrong_result or on_all

    def _attempt(self, space: FaceSpace) -> tuple[tuple[int, ...] | None, Mistake | None]:
        """The shape of a wrong result, and the mistake."""
        result = None
        try:
            with case(""):  # This notes the call in the mistake, before another is made.
                result = self.call(space)
                self.judge(result, space)
        except NotWritten:
            raise
        except Mistake as mistake:
            if not self._passes_other_call(space):
                return _shape_of(result), mistake
        return None, None

    def _passes_other_call(self, space: FaceSpace) -> bool:
        if self.other_call is None:
            return False
        try:
            self.judge(self.other_call(space), space)
        except Mistake:
            return False
        return True


def _shape_of(result: Any) -> tuple[int, ...] | None:
    try:
        return numbers(result).shape
    except Mistake:
        return None


def two_sizes(solution: Any, data: Data, rng: np.random.Generator) -> tuple[FaceSpace, FaceSpace]:
    if in_handout(data):
        few = FaceSpace(solution, data, rng, len(data["faces"]))
        return few, RepeatedFaces(few)
    few = FaceSpace(solution, data, rng, int(rng.integers(*SMALL_COUNTS)))
    return few, AllFaces(solution, data, rng, COUNT)
