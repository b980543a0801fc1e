"""Expecting a split into training and validation rows, by its properties and not its method."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from droidlab_kit.judging.observation import Miss, Observation

_WANTED = "Return two lists of row numbers: training, then validation."
_LEEWAY = 0.03
"""A split that aims at a stated bound, as `test_size=0.2` does, lands on either side of it."""


@dataclass(frozen=True)
class SplitProbe:
    """Sees how often each side lists each row, as an array of shape (2, count)."""

    count: int

    def __call__(self, value: Any) -> Observation:
        if value is None:
            return Observation(None, "None. Is a `return` missing?")
        try:
            sides = [np.asarray(list(side)) for side in value]
        except (TypeError, ValueError):
            return Observation(None, f"a {type(value).__name__} that is not two lists. {_WANTED}")
        if len(sides) != 2:
            return Observation(None, f"{len(sides)} things. {_WANTED}")
        tallies = []
        for side in sides:
            if side.ndim == 2 and 1 in side.shape:
                side = side.ravel()  # As `np.where` and `np.argwhere` give them.
            if side.ndim != 1 or side.dtype.kind not in "biuf":
                return Observation(None, f"a side of {side.dtype} {side.shape}. {_WANTED}")
            if side.dtype.kind == "b" and len(side) == self.count:
                side = np.flatnonzero(side)  # A mask picks rows just as well.
            if side.dtype.kind == "f" and side.size:
                return Observation(None, "floats, which cannot pick rows. Use `dtype=int`.")
            if not np.isin(side, range(self.count)).all():
                return Observation(None, f"numbers that are not rows from 0 to {self.count - 1}.")
            tallies.append(np.bincount(side.astype(int), minlength=self.count))
        return Observation(np.array(tallies))


@dataclass(frozen=True)
class Together:
    """Rows with equal keys belong on one side."""

    keys: np.ndarray
    complaint: str
    """May name `{key}`, and two parted rows as `{training}` and `{validation}`."""


@dataclass(frozen=True)
class Split:
    count: int
    validation_share: tuple[float, float]
    """The least and the most, as shares of all rows."""
    together: tuple[Together, ...] = ()
    shuffled: bool = False
    """Validation must not be one block or every n-th row. Small sets can be so by luck."""

    @property
    def probe(self) -> SplitProbe:
        return SplitProbe(self.count)

    def distance(self, seen: Observation) -> float:
        return np.inf if any(self._faults(seen)) else 0.0

    def explain(self, seen: Observation) -> Miss:
        return Miss(next(self._faults(seen)), recognised=seen.array is not None)

    def evaluated(self) -> "Split":
        return self

    def _faults(self, seen: Observation) -> Iterator[str]:
        """Most basic first. Only the first can be relied on."""
        if seen.array is None or seen.array.shape != (2, self.count):
            yield f"It returned {seen.description or 'no split.'}"
            return
        training, validation = seen.array != 0
        for rows, fault in (
            (training & validation, "on both sides"),
            (seen.array.max(axis=0) > 1, "listed more than once"),
            (~training & ~validation, "on neither side"),
        ):
            if rows.any():
                yield (
                    f"{rows.sum()} of the {self.count} rows are {fault}, such as row "
                    f"{rows.argmax()}. Each row belongs on exactly one side, once."
                )
        for rule in self.together:
            for key in np.intersect1d(rule.keys[training], rule.keys[validation])[:1]:
                first, second = (
                    (side & (rule.keys == key)).argmax() for side in (training, validation)
                )
                yield rule.complaint.format(key=key, training=first, validation=second)
        least, most = self.validation_share
        if not max(least - _LEEWAY, least / 2) <= validation.mean() <= most + _LEEWAY:
            swapped = least <= training.mean() <= most
            yield (
                f"Validation has {validation.sum()} of the {self.count} rows; it should have "
                f"{least:.0%} to {most:.0%} of them."
                + (" Are the sides swapped? Training comes first." if swapped else "")
            )
        if self.shuffled and len(set(np.diff(np.flatnonzero(validation)))) == 1:
            yield "The validation rows are one block, or evenly spaced. Draw them at random."
