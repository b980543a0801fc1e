"""average_face.p and eigenfaces.p: what is right, and what a known mistake leads to."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.grading import Grading
from droidlab_autograder.release_data import ReleaseData
from droidlab_kit.judging.eigenvectors import NOISE_FLOOR
from droidlab_kit.judging.observation import Miss, Observation, Probe, observe_array, unusable
from droidlab_kit.judging.values import Values

from .face_space import VARIABLES, decompose, flatten, mean_face
from .face_trials import TOLERANCE, WRAPPED

STEPS = ("flatten_faces", "cal_avgface", "cal_covariance", "cal_eigenvectors", "cal_eigenfaces")
FILE_TOLERANCE = 1e-2
SHAPE = (2000, 4096)
_BLOCK = 50


def stored_arrays(faces: np.ndarray, random: np.random.Generator) -> dict[str, np.ndarray]:
    """Worked out once, at release, so that judging needs no decomposition."""
    A = flatten(faces) - mean_face(flatten(faces))
    values, vectors = decompose(A @ A.T)
    probes = random.normal(size=(A.shape[1], 4))
    return {
        "faces": faces,
        "eigenvalues": values,
        "eigenvectors": vectors.astype(np.float32),
        "probes": np.hstack([probes, A.T @ (A @ probes)]).astype(np.float32),
    }


def expect_average(data: ReleaseData) -> Values:
    vectors = flatten(data.array("faces"))
    mistakes = {WRAPPED: lambda: vectors.sum(axis=0, dtype=np.uint8) / len(vectors)}
    return Values(mean_face(vectors), TOLERANCE, mistakes=mistakes)


@dataclass(frozen=True)
class Eigenfaces:
    """Row i is right when it is an eigenvector of G = AᵀA with squared length λᵢ.

    That holds for every solver and sign. It is tested on a few secret directions p, with Gp known.
    """

    eigenvalues: np.ndarray
    probes: np.ndarray
    probe: Probe = observe_array

    def distance(self, seen: Observation) -> float:
        rows = seen.array
        if rows is None or rows.shape != SHAPE:
            return np.inf
        # A general solver may leave the last rows, which are rounding noise, complex.
        return self._error(rows.real)

    def explain(self, seen: Observation) -> Miss:
        if miss := unusable(seen):
            return miss
        rows = np.asarray(seen.array, np.float32)
        if rows.shape != SHAPE:
            hint = " Rows and columns are swapped." if rows.T.shape == SHAPE else ""
            return Miss(f"The array has shape {rows.shape}; it should be {SHAPE}.{hint}")
        lengths = np.linalg.norm(rows, axis=1)
        if self._error(rows[::-1]) <= 1:
            return Miss("The eigenfaces run from smallest to largest eigenvalue.")
        if self._error(rows[np.argsort(-lengths)]) <= 1:
            return Miss("These are the eigenfaces, but not sorted by falling eigenvalue.")
        if self._error(rows * (np.sqrt(abs(self.eigenvalues)) / lengths)[:, None]) <= 1:
            return Miss("The eigenfaces were rescaled. Save them as the formula gives them.")
        return Miss("These are not the eigenfaces. Are your functions above right?", specific=False)

    def evaluated(self) -> "Eigenfaces":
        return self

    def _error(self, rows: np.ndarray) -> float:
        values, largest = self.eigenvalues, self.eigenvalues[0]
        products, squares = np.empty((len(rows), self.probes.shape[1])), np.empty(len(rows))
        for start in range(0, len(rows), _BLOCK):
            # A small copy: numbers that lie in a file's bytes are unaligned, and so slow.
            block = rows[start : start + _BLOCK].astype(np.float32)
            products[start : start + _BLOCK] = block @ self.probes
            squares[start : start + _BLOCK] = np.vecdot(block, block)
        along, along_mapped = np.hsplit(products, 2)
        length_error = abs(squares - values) / (FILE_TOLERANCE * abs(values) + 1e-7 * largest)
        scale = np.sqrt(abs(values) + NOISE_FLOOR * largest)
        residual = np.sqrt(np.mean((along_mapped - along * values[:, None]) ** 2, axis=1)) / scale
        direction_error = residual / (FILE_TOLERANCE * abs(values) + 10 * NOISE_FLOOR * largest)
        error = np.max([length_error.max(), direction_error.max()])
        return float(error) if np.isfinite(error) else np.inf


def expect_eigenfaces(data: ReleaseData) -> Eigenfaces:
    return Eigenfaces(data.array("eigenvalues"), data.array("probes"))


def average_follows(grading: Grading, saved: np.ndarray) -> bool:
    theirs = _replay(grading, "average_face")
    return theirs is not None and Values(theirs, TOLERANCE).distance(Observation(saved)) <= 1


def eigenfaces_follow(grading: Grading, saved: np.ndarray) -> bool:
    theirs = _replay(grading, "eigenfaces")
    if theirs is None or theirs.shape != saved.shape or theirs.ndim != 2:
        return False
    theirs, saved = (np.nan_to_num(np.asarray(a.real, np.float32)) for a in (theirs, saved))
    if np.abs(np.abs(saved) - np.abs(theirs)).sum() <= 0.05 * np.abs(theirs).sum():
        return True
    # Eigenvectors used as rows give a result that depends on each solver's signs, save for EᵀE.
    first, second = theirs[0], theirs[1 % len(theirs)]
    mixed = abs(first @ second) > 1e-3 * np.linalg.norm(first) * np.linalg.norm(second)
    gram, saved_gram = (rows.T @ rows[:, :8] for rows in (theirs, saved))
    return bool(mixed and np.linalg.norm(gram - saved_gram) <= 1e-3 * np.linalg.norm(gram))


def _replay(grading: Grading, wanted: str) -> np.ndarray | None:
    """Part 1 on the real faces, with the student's function wherever it has a known mistake."""
    known = {"faces": np.array(grading.data.array("faces"))}
    steps: list[tuple[str, str, Callable[[np.ndarray], np.ndarray]]] = [
        ("faces", "face_vectors", flatten),
        ("face_vectors", "average_face", mean_face),
        ("A", "C", lambda A: A @ A.T),
        ("C", "eigenvectors", lambda C: decompose(C)[1]),
        ("eigenvectors", "eigenfaces", lambda vectors: vectors.T @ known["A"]),
    ]
    checks = {c.name: c for c in grading.assignment.checks if isinstance(c, FunctionCheck)}
    for name, (argument, result, right) in zip(STEPS, steps, strict=True):
        if argument == "A":
            vectors, average = known["face_vectors"], known["average_face"]
            if vectors.shape != SHAPE or average.shape not in [(), (4096,), (1, 4096)]:
                return None
            known["A"] = vectors.astype(float) - average
        if name in grading.verdicts and grading.verdicts[name].recognised:
            offered = {variable: known[variable] for variable in VARIABLES if variable in known}
            value = checks[name].rerun(grading, (known[argument],), offered)
        elif _is_usable(known[argument], argument):
            value = right(known[argument].astype(float))
        else:
            value = None
        if value is None or result == wanted:
            return value
        known[result] = value
    return None


def _is_usable(value: np.ndarray, variable: str) -> bool:
    """Whether the judge can go on from a student's intermediate result."""
    fits = {"C": value.shape == (2000, 2000), "eigenvectors": value.shape[:1] == (2000,)}
    return fits.get(variable, value.ndim > 0) and bool(np.isfinite(value).all())
