"""How far a number may be from the right one.

The rounding errors of an array follow its largest entry, so one limit serves all of it. A list or a
column may hold unlike things, such as a population and a rate, so each value there has its own.
"""

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.arrays import largest

DEFAULT = 1e-5
ROUNDING = 1e-12
"""An error that is always allowed."""


def for_array(right: Array, tolerance: float | None, is_single: bool) -> float:
    """The largest error in any of these values. `is_single`: the answer is in float32."""
    if tolerance is None and right.dtype.kind in "biu":
        return 1e-6  # Whole numbers must be exact, apart from floating-point rounding.
    size = largest(right)
    is_zero = size <= (ROUNDING if is_single else 0)
    return (DEFAULT if tolerance is None else tolerance) * (1 if is_zero else size) + ROUNDING


def for_each(right: Array, tolerance: float | None, is_single: bool) -> Array | float:
    """The largest error in each of these values. It is never more than an array would get."""
    limit, top = for_array(right, tolerance, is_single), largest(right)
    if top <= ROUNDING or (tolerance is None and right.dtype.kind in "biu"):
        return limit
    sizes = np.nan_to_num(np.abs(right.astype(np.result_type(right, float))), posinf=0)
    unit, ours_is_single = min(top, 1), in_single_precision(right)
    noise = 1e-9 * unit + 1e-14 * top
    # A true zero has no size of its own. It is allowed what a lone zero is, or float32's noise.
    is_zero = sizes <= noise + (1e-6 * top if ours_is_single else 0)
    is_rough = is_single or ours_is_single
    scales = np.where(is_zero, max(unit, top / 10 if is_rough else 0), sizes)
    if is_rough or tolerance is not None:
        # Larger errors are expected, and they do not shrink where a value happens to be near zero.
        # So only a value that is too small for such a chance keeps a limit of its own.
        is_apart = sizes < 1e-4 * top / sizes.size
        scales = np.where(is_apart, np.maximum(scales, unit), top)
    share = DEFAULT if tolerance is None else tolerance
    return np.asarray(np.minimum(share * scales + noise + ROUNDING, limit))


def in_single_precision(values: Array) -> bool:
    """Whether they were computed in float32 or less, even if they have since been put in a list."""
    if values.dtype.kind not in "fc":
        return False
    if np.finfo(values.dtype).bits <= 32:
        return True
    sample = np.nan_to_num(values.flat[:1000].real, posinf=0, neginf=0)
    with np.errstate(over="ignore"):
        fits = (sample.astype(np.float32) == sample).all()
    # Round numbers, such as 42 and 0.5, fit any type and so tell nothing.
    return bool(fits and (sample % 2**-8).any())
