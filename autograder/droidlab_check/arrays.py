"""Comparing arrays of numbers, and naming the ways in which one can be off."""

from collections.abc import Callable
from typing import Any

import numpy as np

from droidlab_check.array_type import Array
from droidlab_check.errors import Mistake
from droidlab_check.plain import plain
from droidlab_check.remote.proxy import Handle, describe

IMAGINARY_NOISE = 1e-5
_BLOCK = 1 << 18
_MAX_DIAGNOSED = 1_000_000
_WITH_NONE = np.dtype(float, metadata={"holds": None})
"""None passes for NaN. This type records that it was there, so that feedback can name it."""

Distance = Callable[[Array, Array], float]
"""An error as a multiple of its tolerance: at most 1 is right."""


def numbers(value: Any) -> Array:
    """A returned list, tensor, table or picture as an array. Anything else is a Mistake."""
    if value is None:
        raise Mistake("It returned None. Is a `return` missing?")
    if _holds_text(plain(value)):
        raise Mistake("It returned text, not numbers. Convert it with int() or float().")
    holds_none = False
    try:
        array = np.asarray(plain(value))
        if array.dtype == object:
            holds_none = any(item is None for item in array.flat)
            array = np.array(np.vectorize(plain, [object])(array).tolist(), complex)
    except (TypeError, ValueError, OverflowError):
        array = np.empty(0, object)
    if array.dtype.kind not in "biufc":
        if isinstance(value, tuple | list):
            raise Mistake(
                f"It returned {describe(value)} of {len(value)} unlike things, not one array."
            )
        raise Mistake(f"It returned {describe(value)}, not numbers.")
    if array.dtype.kind == "c" and largest(array.imag) <= IMAGINARY_NOISE * largest(array.real):
        return array.real.astype(_WITH_NONE) if holds_none else array.real
    return array


def usable(array: Array) -> Array:
    """Return the array, or raise a Mistake if it holds NaN, is complex or is all zeros."""
    if not np.isfinite(array).all():
        if array.dtype.metadata == _WITH_NONE.metadata:
            raise Mistake("The result holds None where there should be a value.")
        raise Mistake("The result holds NaN or infinity. Is something divided by zero?")
    if array.dtype.kind == "c":
        raise Mistake("The result has imaginary parts; every value should be real.")
    if array.size > 1 and not array.any():
        raise Mistake("The result is all zeros.")
    return array


def shape_of(value: Any) -> tuple[int, ...] | None:
    if isinstance(value, Handle) and value._shape:
        return value._shape
    try:
        return tuple(numbers(value).shape)
    except Mistake:
        return None


def largest(array: Array) -> float:
    """The largest finite magnitude. A real, finite array is not copied."""
    if array.dtype.kind == "c":
        array = np.abs(array)
    size = max(abs(float(array.max(initial=0))), abs(float(array.min(initial=0))))
    return size if np.isfinite(size) else largest(array[np.isfinite(array)])


def distance(got: Array, right: Array, allowed: Array | float, on_average: bool) -> float:
    """The error as a multiple of `allowed`, which is in the values' own units. NaN equals NaN."""
    if got.shape != right.shape and not got.size == right.size == 1:
        return np.inf
    are_whole = got.dtype.kind in "biu" and right.dtype.kind in "biu"
    if are_whole and np.max(allowed) < 1 and not on_average:
        return 0 if (got.ravel() == right.ravel()).all() else np.inf
    right = np.atleast_1d(right)
    got, limits = got.reshape(right.shape), np.broadcast_to(allowed, right.shape)
    # Blocks of rows are quick to read only if each row lies together in memory.
    if got.flags.f_contiguous and right.flags.f_contiguous:
        got, right, limits = got.T, right.T, limits.T
    # The rows are compared in blocks, so that no array is copied whole.
    errors, rows = [0.0], max(1, _BLOCK * len(right) // max(1, right.size))
    for start in range(0, len(right) if right.size else 0, rows):
        block = slice(start, start + rows)
        gaps = _gaps(got[block], right[block]) / limits[block]
        errors.append(gaps.sum() / right.size if on_average else gaps.max())
    error = np.sum(errors) if on_average else np.max(errors)
    return float(error) if np.isfinite(error) else np.inf


def diagnose(got: Array, right: Array, apart: Distance, allowed: Array | float) -> Mistake:
    """What is wrong with an array that is too far from the right one."""
    if np.isfinite(right).all() and right.dtype.kind != "c" and right.any():
        try:
            usable(got)
        except Mistake as mistake:
            return mistake
    if got.shape != right.shape and not got.size == right.size == 1:
        return _wrong_shape(got, right, apart)
    got = got.reshape(right.shape)
    is_real = "c" not in (got.dtype.kind, right.dtype.kind)
    if is_real and (message := _pattern(got.astype(float), right, apart)):
        return Mistake(message)
    off = ~(_gaps(got, right) <= allowed)
    place = np.unravel_index(off.argmax(), right.shape)
    theirs, ours = _shown(got[place], right[place])
    if right.size == 1:
        return Mistake("The result is not right.", [f"It is {theirs}; it should be {ours}."], False)
    where = ", ".join(map(str, place))
    first = f"The first difference is at [{where}]: {theirs} where {ours} is expected."
    details = [f"{first} {off.sum():,} of the {right.size:,} values differ."]
    if is_real and (message := _partly_right(got, right, apart)):
        return Mistake(message, details)
    return Mistake("The shape is right, but the values are not.", details, diagnosed=False)


def _gaps(got: Array, right: Array) -> Array:
    gaps = np.abs(got.astype(np.result_type(got, float), copy=False) - right)
    if np.isfinite(gaps).all():
        return np.asarray(gaps)
    return np.where((got == right) | (np.isnan(got) & np.isnan(right)), 0, gaps)


def _shown(got: Any, right: Any) -> list[str]:
    """Two values as text, with enough digits to tell them apart."""
    short = [f"{v:.6g}" if v.dtype.kind in "fc" else str(v) for v in (got, right)]
    return short if short[0] != short[1] else [str(got), str(right)]


def wrong_shape(shape: tuple[int, ...], right: tuple[int, ...]) -> str:
    return f"The result has shape {shape}; it should be {right or 'a single number'}."


def _wrong_shape(got: Array, right: Array, apart: Distance) -> Mistake:
    shapes = wrong_shape(got.shape, right.shape)
    if got.size == right.size and apart(got.reshape(right.shape), right) <= 1:
        return Mistake(f"{shapes} The values are right: only the shape is not.")
    if apart(got.T, right) <= 1:
        return Mistake(f"{shapes} Rows and columns are swapped.")
    if got.ndim == right.ndim and got.size:
        corner = right[tuple(slice(length) for length in got.shape)]
        if corner.shape == got.shape and apart(got, corner) <= 1:
            return Mistake(f"{shapes} It stops early: keep all of it.")
    return Mistake(shapes)


def _pattern(got: Array, right: Array, apart: Distance) -> str | None:
    # With few values, these diagnoses could match by chance.
    several = right.size > 3
    rearranged = {
        "Rows and columns are swapped.": got.T,
        "The result is in reverse order.": got[::-1] if several else got,
        "The result has the wrong sign. Is a subtraction the wrong way round?": -got,
    }
    for message, undone in rearranged.items():
        if apart(undone, right) <= 1:
            return message
    if not (np.isfinite(got).all() and np.isfinite(right).all()):
        return None
    if (got == got.round()).all() and np.abs(got - right).max() < 1 < largest(right) / 10:
        return "The result was rounded to whole numbers. Keep floats."
    if not several or np.ptp(right.astype(float)) == 0:
        return None
    if np.ptp(got) == 0:
        return f"Every value in the result is {got.flat[0]:.6g}."
    step = max(1, right.size // _BLOCK)
    ours, theirs = right.ravel()[::step].astype(float), got.ravel()[::step]
    scale = np.cov(ours, theirs)[0, 1] / ours.var(ddof=1)
    if scale and abs(scale - 1) > 1e-3 and apart(got / scale, right) <= 1:
        size = (
            f"{scale:.5g} times too large" if abs(scale) > 1 else f"{1 / scale:.5g} times too small"
        )
        return f"Every value is {size}. Check what you multiply or divide by."
    offset = theirs.mean() - scale * ours.mean()
    if scale and apart((got - offset) / scale, right) <= 1:
        return (
            f"The pattern is right but the range is not: your values run from {got.min():.4g} "
            f"to {got.max():.4g}. Check what you add, subtract and divide by."
        )
    return None


def _partly_right(got: Array, right: Array, apart: Distance) -> str | None:
    if right.size > _MAX_DIAGNOSED or not (np.isfinite(got).all() and np.isfinite(right).all()):
        return None
    if len(np.unique(right)) <= 12:  # Labels, for example, could match these by chance.
        return None
    got, right = got.astype(float), right.astype(float)
    if np.abs((got - right + 128) % 256 - 128).max() < 1 < np.abs(got - right).max():
        return "Some values are off by a multiple of 256: they wrapped round in an 8-bit type."
    if apart(got, right.clip(got.min(), got.max())) <= 1:
        return f"The values are cut off: they run only from {got.min():.4g} to {got.max():.4g}."
    got, right = got.reshape(len(got), -1), right.reshape(len(got), -1)
    weights = np.sin(np.arange(1, right.shape[1] + 1))  # Any weights that tell rows apart will do.
    if apart(got[np.argsort(got @ weights)], right[np.argsort(right @ weights)]) <= 1:
        return "The items are right, but in another order."
    factors = (got * right).sum(axis=1, keepdims=True) / (got * got).sum(axis=1, keepdims=True)
    if len(right) > 1 and right.shape[1] > 4 and apart(got * factors, right) <= 1:
        return (
            "Each row is right but for a factor of its own. Check the axis that you divide along."
        )
    return None


def _holds_text(value: Any) -> bool:
    if isinstance(value, list | tuple):
        kinds = set(map(type, value))
        return str in kinds or (bool(kinds & {list, tuple}) and any(map(_holds_text, value)))
    return isinstance(value, str) or (isinstance(value, np.ndarray) and value.dtype.kind == "U")
