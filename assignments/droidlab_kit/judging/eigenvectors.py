"""Expecting the eigenvectors of a matrix: checked by their definition, so any solver is right."""

from dataclasses import dataclass

import numpy as np

from droidlab_kit.judging.observation import Miss, Observation, Probe, observe_array, unusable

TOLERANCE = 2e-3
NOISE_FLOOR = 1e-5
"""Single precision cannot resolve eigenvalues below this share of the largest."""


@dataclass(frozen=True)
class Eigenvectors:
    matrix: np.ndarray
    eigenvalues: np.ndarray
    """Largest first."""
    leading_magnitudes: np.ndarray
    """The sorted sizes of the first eigenvector's entries, which survive a shuffle of rows."""
    probe: Probe = observe_array

    def distance(self, seen: Observation) -> float:
        if seen.array is None or seen.array.shape != self.matrix.shape:
            return np.inf
        vectors = self._real(seen.array)
        if vectors is None:
            return np.inf
        lengths = np.linalg.norm(seen.array.astype(np.result_type(seen.array, float)), axis=0)
        error = np.max([self._residual(vectors, self.eigenvalues), *abs(lengths - 1) / TOLERANCE])
        return max(float(error), self._overlap(vectors)) if np.isfinite(error) else np.inf

    def explain(self, seen: Observation) -> Miss:
        if " of 2 unlike things" in seen.description:
            return Miss("It returned a pair. Return the eigenvectors alone, without eigenvalues.")
        if miss := unusable(seen):
            return miss
        got = np.asarray(seen.array, dtype=float)
        if got.shape != self.matrix.shape:
            return self._explain_shape(got)
        if self._are_eigenvectors(got):
            return Miss(self._explain_order(got), recognised=True)
        if self._are_eigenvectors(got.T):
            return Miss("Your eigenvectors are rows; they should be columns.", recognised=True)
        magnitudes = np.sort(np.abs(got), axis=0)
        if np.abs(magnitudes - self.leading_magnitudes[:, None]).max(axis=0).min() < 1e-5:
            return Miss(
                "You reordered the rows, which scrambles every eigenvector. "
                "Each eigenvector is a column, so reorder the columns.",
                recognised=True,
            )
        return Miss("The columns are not eigenvectors of C: C·v is not a multiple of v.")

    def evaluated(self) -> "Eigenvectors":
        return self

    def _real(self, vectors: np.ndarray) -> np.ndarray | None:
        """General solvers may pair up the vectors of eigenvalue zero as complex conjugates."""
        if vectors.dtype.kind == "c" and np.abs(vectors.imag[:, self._resolved]).max() > 1e-4:
            return None
        return vectors.real.astype(float)

    @property
    def _resolved(self) -> np.ndarray:
        return self.eigenvalues > NOISE_FLOOR * self.eigenvalues[0]

    def _residual(self, vectors: np.ndarray, values: np.ndarray) -> float:
        allowed = TOLERANCE * np.abs(values) + NOISE_FLOOR * self.eigenvalues[0]
        return float(
            (np.linalg.norm(self.matrix @ vectors - vectors * values, axis=0) / allowed).max()
        )

    def _overlap(self, vectors: np.ndarray) -> float:
        """Close eigenvalues would otherwise let one vector stand in for its neighbour."""
        kept = vectors[:, self._resolved]
        return float(np.abs((kept[:, 1:] * kept[:, :-1]).sum(axis=0)).max() / 0.1)

    def _quotients(self, unit_vectors: np.ndarray) -> np.ndarray:
        return (unit_vectors * (self.matrix @ unit_vectors)).sum(axis=0)

    def _are_eigenvectors(self, vectors: np.ndarray) -> bool:
        unit = _unit(vectors)
        return bool(unit.any()) and self._residual(unit, self._quotients(unit)) <= 1

    def _explain_order(self, got: np.ndarray) -> str:
        unit = _unit(got)
        if self._overlap(unit) > 1:
            return "Some eigenvectors appear more than once, so others are missing."
        if self._residual(unit, self.eigenvalues) <= 1:
            return "The directions are right, but each column should have length 1."
        if self._residual(unit[:, ::-1], self.eigenvalues) <= 1:
            return "Your eigenvectors run from smallest to largest eigenvalue; reverse the columns."
        return (
            "These are eigenvectors, but they are not sorted from largest eigenvalue to smallest."
        )

    def _explain_shape(self, got: np.ndarray) -> Miss:
        shapes = f"The result has shape {got.shape}; it should be {self.matrix.shape}."
        if got.shape == self.eigenvalues.shape:
            return Miss(f"{shapes} These look like the eigenvalues, not the eigenvectors.")
        if got.ndim == 2 and len(got) == len(self.matrix) and self._are_eigenvectors(got):
            return Miss(f"{shapes} Keep every eigenvector, not only some.", recognised=True)
        return Miss(shapes)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-300)
