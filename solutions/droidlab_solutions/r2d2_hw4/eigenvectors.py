"""Eigenvectors and eigenfaces, checked by their definitions, so that any solver is right."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from droidlab_check import Mistake, close_enough, numbers, usable

TOLERANCE = 2e-3
FILE_TOLERANCE = 1e-2
NOISE_FLOOR = 1e-5
"""Single precision cannot resolve eigenvalues below this share of the largest."""
TRACE = 5e-4
_BLOCK, _COLUMNS = 50, 250


@dataclass(frozen=True)
class Eigenvectors:
    matrix: np.ndarray
    eigenvalues: np.ndarray
    """Largest first."""
    leading: np.ndarray
    """The first eigenvector."""

    def expect(self, result: Any) -> None:
        if isinstance(result, tuple) and len(result) == 2:
            raise Mistake("It returned a pair. Return the eigenvectors alone, without eigenvalues.")
        if not close_enough(self._distance(got := numbers(result))):
            raise self._mistake(usable(got).astype(float))

    def _distance(self, got: np.ndarray) -> float:
        if got.shape != self.matrix.shape or self._is_complex(got):
            return np.inf
        errors = []
        # Blocks of columns save memory. They overlap by one, so all neighbours are compared.
        for start in range(0, len(got), _COLUMNS):
            block = slice(start, start + _COLUMNS + 1)
            vectors = np.ascontiguousarray(got[:, block].real, float)
            lengths = np.linalg.norm(got[:, block].astype(np.result_type(got, float)), axis=0)
            errors += [self._residual(vectors, self.eigenvalues[block])]
            errors += [self._overlap(vectors, block), *abs(lengths - 1) / TOLERANCE]
        return float(np.max(errors))

    def _is_complex(self, got: np.ndarray) -> bool:
        """General solvers may pair up the vectors of eigenvalue zero as complex conjugates."""
        return np.iscomplexobj(got) and np.abs(got.imag[:, self._resolved]).max() > 1e-4

    def _mistake(self, got: np.ndarray) -> Mistake:
        if got.shape != self.matrix.shape:
            return wrong_shape(got.shape, self.matrix.shape, self._shape_hint(got))
        if self._are_eigenvectors(got):
            return Mistake(self._order_hint(got))
        if self._are_eigenvectors(got.T):
            return Mistake("Your eigenvectors are rows; they should be columns.")
        if got.min() >= 0:
            return Mistake("No value is negative. An eigenvector keeps the signs of its values.")
        values, leading = np.sort(np.hstack([got, -got]), axis=0), np.sort(self.leading)
        if np.abs(values - leading[:, None]).max(axis=0).min() < 1e-5:
            return Mistake(
                "You reordered the rows, which scrambles every eigenvector. "
                "Each eigenvector is a column, so reorder the columns."
            )
        return Mistake("The columns are not eigenvectors of C: C·v is not a multiple of v.")

    @property
    def _resolved(self) -> np.ndarray:
        return self.eigenvalues > NOISE_FLOOR * self.eigenvalues[0]

    def _residual(self, vectors: np.ndarray, values: np.ndarray) -> float:
        """In single precision, SciPy's faint vectors can hold a trace of the strongest one.

        That shows in Cv - λv, but hardly in v·(Cv - λv), which therefore gets the tight limit.
        """
        errors = self.matrix @ vectors
        errors -= vectors * values
        along = abs(np.einsum("ij,ij->j", vectors, errors))
        # Rounding errors grow with the size of the matrix.
        noise = self.eigenvalues[0] * max(1, len(vectors) / 100)
        allowed = TOLERANCE * np.abs(values) + NOISE_FLOOR * noise
        lengths = np.sqrt(np.einsum("ij,ij->j", errors, errors))
        return float(np.max([along / allowed, lengths / (TRACE * noise)]))

    def _overlap(self, vectors: np.ndarray, block: slice = slice(None)) -> float:
        """How far neighbouring columns are from perpendicular, which shows a repeated one."""
        kept = vectors[:, self._resolved[block]]
        return float(np.abs((kept[:, 1:] * kept[:, :-1]).sum(axis=0)).max(initial=0) / 0.1)

    def _are_eigenvectors(self, vectors: np.ndarray) -> bool:
        unit = _unit(vectors)
        return (
            bool(unit.any())
            and self._residual(unit, (unit * (self.matrix @ unit)).sum(axis=0)) <= 1
        )

    def _order_hint(self, got: np.ndarray) -> str:
        unit = _unit(got)
        if self._overlap(unit) > 1:
            return "Some eigenvectors appear more than once, so others are missing."
        if self._residual(unit, self.eigenvalues) <= 1:
            return "The directions are right, but each column should have length 1."
        if self._residual(unit[:, ::-1].copy(), self.eigenvalues) <= 1:
            return "Your eigenvectors run from smallest to largest eigenvalue; reverse the columns."
        return (
            "These are eigenvectors, but they are not sorted from largest eigenvalue to smallest."
        )

    def _shape_hint(self, got: np.ndarray) -> str:
        if got.shape == self.eigenvalues.shape:
            return "These look like the eigenvalues, not the eigenvectors."
        if got.ndim == 2 and len(got) == len(self.matrix) and self._are_eigenvectors(got):
            return "Keep every eigenvector, not only some."
        return ""


@dataclass(frozen=True)
class Eigenfaces:
    """Row i is right when it is an eigenvector of G = AᵀA with squared length λᵢ.

    That holds for every solver and sign. It is tested on a few random directions p, with Gp known.
    """

    eigenvalues: np.ndarray
    probes: np.ndarray

    def expect(self, saved: np.ndarray) -> None:
        shape = len(self.eigenvalues), len(self.probes)
        # A general solver may leave the last rows, which are rounding noise, complex.
        if close_enough(self._error(saved.real) if saved.shape == shape else np.inf):
            return
        rows = np.asarray(usable(saved), np.float32)
        if rows.shape != shape:
            hint = "Rows and columns are swapped." if rows.T.shape == shape else ""
            raise wrong_shape(rows.shape, shape, hint)
        lengths = np.linalg.norm(rows, axis=1)
        if self._error(rows[::-1]) <= 1:
            raise Mistake("The eigenfaces run from smallest to largest eigenvalue.")
        if self._error(rows[np.argsort(-lengths)]) <= 1:
            raise Mistake("These are the eigenfaces, but not sorted by falling eigenvalue.")
        if self._error(rows * (np.sqrt(abs(self.eigenvalues)) / lengths)[:, None]) <= 1:
            raise Mistake("The eigenfaces were rescaled. Save them as the formula gives them.")
        raise Mistake(
            "These are not the eigenfaces. Are your functions above right?", diagnosed=False
        )

    def _error(self, rows: np.ndarray) -> float:
        values, largest = self.eigenvalues, self.eigenvalues[0]
        products, squares = np.empty((len(rows), self.probes.shape[1])), np.empty(len(rows))
        for start in range(0, len(rows), _BLOCK):
            # Each block is copied, since numbers that lie in a file's bytes are slow to read.
            block = rows[start : start + _BLOCK].astype(np.float32)
            products[start : start + _BLOCK] = block @ self.probes
            squares[start : start + _BLOCK] = np.vecdot(block, block)
        along, along_mapped = np.hsplit(products, 2)
        # Single precision may put the faintest rows in another order.
        faint = values < 10 * NOISE_FLOOR * largest
        squares[faint] = -np.sort(-squares[faint])
        length_error = abs(squares - values) / (FILE_TOLERANCE * abs(values) + 2e-6 * largest)
        scale = np.sqrt(abs(values) + NOISE_FLOOR * largest)
        residual = np.sqrt(np.mean((along_mapped - along * values[:, None]) ** 2, axis=1)) / scale
        direction_error = residual / (FILE_TOLERANCE * abs(values) + 10 * NOISE_FLOOR * largest)
        error = np.max([length_error.max(), direction_error.max()])
        return float(error) if np.isfinite(error) else np.inf


def wrong_shape(shape: tuple[int, ...], right: tuple[int, ...], hint: str = "") -> Mistake:
    return Mistake(f"The result has shape {shape}; it should be {right}. {hint}".strip())


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-300)
