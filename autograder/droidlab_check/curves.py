"""Whether two lines of a plot are the same curve."""

from dataclasses import dataclass

import numpy as np

from droidlab_check import tolerance
from droidlab_check.array_type import Array
from droidlab_check.arrays import largest

_MAX_PAIRS = 10_000_000
"""Of a point and a segment. Longer lines are the same only if their points are."""
_PAIRS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Curve:
    rows: Array
    """Of x and y."""
    name: str = ""
    """Its text in the legend."""
    is_endless: bool = False
    """Whether it crosses the whole plot, as `axhline` does."""
    lead: float = 0
    """How many days early its dates may be, if it has only the start of each month, say."""

    def is_same(self, other: "Curve", share: float | None) -> bool:
        """Whether `other` is this curve, whatever its direction and its number of points."""
        got, right = _finite(other.rows), _finite(self.rows)
        if not (len(got) and len(right)):
            return len(got) == len(right)
        unit = _allowed(right, tolerance.DEFAULT if share is None else share)
        if self.is_endless or other.is_endless:
            rule, line = (right, got) if self.is_endless else (got, right)
            return _lies_along(line / unit, rule / unit)
        if got.shape == right.shape:
            shift = np.array([np.clip(other.lead - self.lead, -366, 366) / 2, 0])
            gaps = (np.abs(way + shift - right) for way in (got, got[::-1]))
            if any((gap <= unit + np.abs(shift)).all() for gap in gaps):
                return True
        got, right = got / unit, right / unit
        return len(got) * len(right) <= _MAX_PAIRS and _lies_on(got, right) and _lies_on(right, got)

    @property
    def is_guide(self) -> bool:
        """Whether it only helps the eye: a level, an upright, or the diagonal of a ROC curve."""
        x, y = _finite(self.rows).T
        is_diagonal = np.abs(x - y).max(initial=0) <= 1e-9 * largest(x)
        return bool(is_diagonal or (x == x[:1]).all() or (y == y[:1]).all())


def _finite(line: Array) -> Array:
    return np.asarray(line[np.isfinite(line).all(axis=1)], float)


def _allowed(line: Array, share: float) -> Array:
    """The errors in x and y. That in x follows its range, since dates and years are far from 0."""
    x, y = line.T
    across = share * np.ptp(x) + 1e-7 * largest(x) if np.ptp(x) else share * (largest(x) or 1)
    return np.asarray(np.add([across, share * (largest(y) or 1)], tolerance.ROUNDING))


def _lies_along(line: Array, rule: Array) -> bool:
    """Whether the line is within 1 of the straight line through the rule's ends."""
    dx, dy = rule[-1] - rule[0]
    return bool((np.abs((line - rule[0]) @ [dy, -dx]) <= np.hypot(dx, dy)).all())


def _lies_on(line: Array, other: Array) -> bool:
    """Whether each corner of the line, and the middle of each segment, is within 1 of the other."""
    points = np.concatenate([line, (line[1:] + line[:-1]) / 2])
    steps = np.diff(other, axis=0, append=other[-1:])
    lengths = np.maximum((steps**2).sum(axis=1), 1e-300)
    for block in np.array_split(points, 1 + len(points) * len(other) // _PAIRS_AT_ONCE):
        offsets = block[:, None] - other
        along = ((offsets * steps).sum(axis=2) / lengths).clip(0, 1)
        gaps = np.abs(offsets - along[..., None] * steps).max(axis=2)
        if not (gaps.min(axis=1) <= 1).all():
            return False
    return True
