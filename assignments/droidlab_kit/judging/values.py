"""Expecting an array of known values, and naming the ways to miss it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from droidlab_kit.judging.observation import (
    Miss,
    Observation,
    Probe,
    largest,
    observe_array,
    unusable,
)

_BLOCK = 1 << 18


@dataclass(frozen=True)
class Values:
    expected: np.ndarray
    tolerance: float
    """The largest error allowed, as a share of the largest expected value."""
    on_average: bool = False
    """For pictures: `tolerance` is instead the mean error allowed, in the values' own units."""
    also_right: Sequence[np.ndarray] = ()
    mistakes: Mapping[str, np.ndarray | Callable[[], np.ndarray]] = field(default_factory=dict)
    """A diagnosis, and the result that this mistake gives, with NaN where it is mere noise."""
    shape_hints: Mapping[tuple[int, ...], str] = field(default_factory=dict)
    """A wrong shape, and the mistake that it betrays."""
    probe: Probe = observe_array

    def __post_init__(self) -> None:
        object.__setattr__(self, "expected", np.asarray(self.expected))
        object.__setattr__(self, "also_right", [np.asarray(right) for right in self.also_right])

    def distance(self, seen: Observation) -> float:
        if seen.array is None or seen.array.dtype.kind == "c":
            return np.inf
        return min(self._distance(seen.array, right) for right in [self.expected, *self.also_right])

    def explain(self, seen: Observation) -> Miss:
        for shape, hint in self.shape_hints.items():
            if seen.facts == [{"shape": list(shape)}] or getattr(seen.array, "shape", 0) == shape:
                return Miss(
                    f"The result has shape {shape}; it should be {self.expected.shape}. {hint}"
                )
        got, miss = np.asarray(seen.array), unusable(seen)
        # A known mistake may well give all zeros, but that is no attempt to be excused for.
        for message, result in self._known_results() if got.dtype.kind in "biuf" else ():
            if self._distance(got, _with_gaps_filled(result, got)) <= 1 and not (
                miss and result.any()
            ):
                return Miss(message, recognised=not miss)
        if miss:
            return miss
        if got.shape != self.expected.shape and not got.size == self.expected.size == 1:
            return self._explain_shape(got)
        return self._explain_values(got.astype(float).reshape(self.expected.shape))

    def evaluated(self) -> "Values":
        """A copy that holds the results of mistakes and not their formulas."""
        results = {message: result.astype(np.float32) for message, result in self._known_results()}
        return replace(self, mistakes=results)

    def _known_results(self) -> Iterator[tuple[str, np.ndarray]]:
        for message, result in self.mistakes.items():
            yield message, np.asarray(result() if callable(result) else result)

    def _distance(self, got: np.ndarray, right: np.ndarray) -> float:
        if got.shape != right.shape and not got.size == right.size == 1:
            return np.inf
        got, right = got.reshape(-1), right.reshape(-1)
        blocks = (slice(start, start + _BLOCK) for start in range(0, right.size, _BLOCK))
        errors = (np.abs(got[block].astype(float) - right[block]) for block in blocks)
        if self.on_average:
            error = sum(block.sum() for block in errors) / right.size
        else:
            error = np.max([block.max() for block in errors]) / (largest(right) or 1)
        return float(error / self.tolerance) if np.isfinite(error) else np.inf

    def _explain_shape(self, got: np.ndarray) -> Miss:
        right = self.expected
        wanted = f"should be {right.shape}" if right.ndim else "should be a single number"
        shapes = f"The result has shape {got.shape}; it {wanted}."
        if got.size == right.size and self._distance(got.reshape(right.shape), right) <= 1:
            return Miss(f"{shapes} The values are right: only the shape is not.", recognised=True)
        if self._distance(got.T, right) <= 1:
            return Miss(f"{shapes} Rows and columns are swapped.", recognised=True)
        if got.ndim == right.ndim and got.size:
            corner = right[tuple(slice(length) for length in got.shape)]
            if self._distance(got, corner) <= 1:
                return Miss(f"{shapes} It stops early: keep all of it.", recognised=True)
        return Miss(shapes)

    def _explain_values(self, got: np.ndarray) -> Miss:
        right = self.expected
        rearranged = {
            "Rows and columns are swapped.": got.T,
            "The result is in reverse order.": got[::-1] if got.ndim else got,
            "The result has the wrong sign. Is a subtraction the wrong way round?": -got,
        }
        for message, undone in rearranged.items():
            if self._distance(undone, right) <= 1:
                return Miss(message, recognised=True)
        if (got == got.round()).all() and np.abs(got - right).max() < 1 < largest(right) / 10:
            return Miss("The result was rounded to whole numbers. Keep floats.", recognised=True)
        if right.size == 1:
            return Miss(f"The result is {got.item():.6g}, which is not right.", specific=False)
        if np.ptp(got) == 0:
            return Miss(f"Every value in the result is {got.flat[0]:.6g}.")
        step = max(1, right.size // _BLOCK)
        scale, offset = np.polyfit(right.ravel()[::step].astype(float), got.ravel()[::step], 1)
        if scale and self._distance(got / scale, right) <= 1:
            return Miss(_scale_message(scale), recognised=True)
        if scale and self._distance((got - offset) / scale, right) <= 1:
            return Miss(
                f"The pattern is right but the range is not: your values run from {got.min():.4g} "
                f"to {got.max():.4g}. Check what you add, subtract and divide by.",
                recognised=True,
            )
        return Miss(
            "The shape is right but the values are not, and they match no mistake that we know. "
            "Compare your code with the formula, one step at a time.",
            specific=False,
        )


def _with_gaps_filled(result: np.ndarray, got: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(result), got, result) if result.shape == got.shape else result


def _scale_message(scale: float) -> str:
    size = f"{scale:.5g} times too large" if abs(scale) > 1 else f"{1 / scale:.5g} times too small"
    return f"Every value is {size}. Check what you multiply or divide by."
