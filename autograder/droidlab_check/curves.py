"""Whether two lines of a plot are the same curve. Each is an array of (x, y) rows."""

import numpy as np

from droidlab_check import tolerance
from droidlab_check.array_type import Array
from droidlab_check.arrays import largest

_MAX_PAIRS = 10_000_000
"""Of a point and a segment. Longer lines are the same only if their points are."""
_PAIRS_AT_ONCE = 200_000


def is_same_curve(got: Array, right: Array, share: float | None, lead: float = 0) -> bool:
    """Whatever their direction and their number of points.

    `lead` is how many days early `got` may be, if it has only the start of each month, say.
    """
    got, right = _finite(got), _finite(right)
    if not (len(got) and len(right)):
        return len(got) == len(right)
    unit = _allowed(right, tolerance.DEFAULT if share is None else share)
    if got.shape == right.shape:
        middle = np.array([lead / 2, 0])
        limits = unit + np.abs(middle)
        if any((np.abs(way + middle - right) <= limits).all() for way in (got, got[::-1])):
            return True
    if _is_diagonal(got) and _is_diagonal(right) and 2 in (len(got), len(right)):
        return True
    got, right = got / unit, right / unit
    if 2 in (len(got), len(right)):
        for side in (0, 1):  # A rule, such as axhline's, may have any length.
            if np.ptp(np.append(got[:, side], right[:, side])) <= 1:
                return True
    return len(got) * len(right) <= _MAX_PAIRS and _lies_on(got, right) and _lies_on(right, got)


def is_guide(line: Array) -> bool:
    """Whether it only helps the eye: a level, an upright, or the diagonal of a ROC curve."""
    x, y = _finite(line).T
    return bool((x == x[:1]).all() or (y == y[:1]).all() or _is_diagonal(line))


def _is_diagonal(line: Array) -> bool:
    x, y = _finite(line).T
    return bool(np.abs(x - y).max(initial=0) <= 1e-9 * largest(x))


def _finite(line: Array) -> Array:
    return np.asarray(line[np.isfinite(line).all(axis=1)], float)


def _allowed(line: Array, share: float) -> Array:
    """The errors in x and y. That in x follows its range, since dates and years are far from 0."""
    x, y = line.T
    across = share * np.ptp(x) + 1e-7 * largest(x) if np.ptp(x) else share * (largest(x) or 1)
    return np.asarray(np.add([across, share * (largest(y) or 1)], tolerance.ROUNDING))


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
