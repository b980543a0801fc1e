"""`expect` for arrays and pictures, which names more kinds of difference.

Each message says only what the values show, so that it is true whatever the cause.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from droidlab_check.arrays import numbers
from droidlab_check.comparison import Comparison
from droidlab_check.errors import Mistake
from droidlab_check.expecting import expect
from droidlab_check.run import current

_MAX_VALUES = 1_000_000
_FEW = 4
"""Fewer values than this could fit a description by chance."""
_RESHAPE = "Check the order of the axes: `reshape` does not swap them."

Same = Callable[[np.ndarray, np.ndarray], bool]


def expect_array(got: Any, right: Any, **options: Any) -> None:
    """It takes `expect`'s options."""
    _expect(got, right, _of_arrays, np.shape(right), options)


def expect_picture(got: Any, right: Any, shape: tuple[int, ...] = (), **options: Any) -> None:
    """For one picture, and `mean_error`. Give its `shape` if it has been flattened."""
    _expect(got, right, _of_pictures, shape or np.shape(right), options)


def expect_exact_levels(result: Any, wrong_divisors: Sequence[int] = (254, 256)) -> None:
    """For scaled pixels: faults too small for a tolerance that lets any decoder or resizer pass."""
    if (got := numbers(result)).dtype == np.float16:
        raise Mistake("The result is float16, which rounds the values. It should be float32.")
    for divisor in wrong_divisors:
        if np.allclose(levels := got * divisor, levels.round(), 0, 1e-3):
            raise Mistake(f"The pixels were divided by {divisor}. White is 255.")


@contextmanager
def explained(explain: Callable[[], str | None]) -> Iterator[None]:
    """Words for a mistake inside that `expect` could not name. A matching `@wrong` comes first."""
    try:
        yield
    except Mistake as mistake:
        if current().is_told and not mistake.diagnosed and (message := explain()):
            mistake.message, mistake.diagnosed = message, True
        raise


def _expect(
    got: Any,
    right: Any,
    differences: Callable[[np.ndarray, np.ndarray, Same], Iterator[str]],
    shape: tuple[int, ...],
    options: dict[str, Any],
) -> None:
    def explain() -> str | None:
        if np.size(right) > _MAX_VALUES:
            return None
        comparison = Comparison(options.get("tolerance"), options.get("mean_error"))
        theirs, ours = (numbers(one).real.astype(float).reshape(shape) for one in (got, right))
        found = differences(theirs, ours, lambda a, b: comparison.distance(a, b) <= 1)
        part = f"In the {options['name']}: " if "name" in options else ""
        return next((part + message for message in found), None)

    with explained(explain):
        expect(got, right, **options)


def _of_arrays(got: np.ndarray, right: np.ndarray, same: Same) -> Iterator[str]:
    yield from _of_values(got, right, same)
    if right.size < _FEW:
        return
    row, column = ("row", "column") if right.ndim < 3 else ("image", "pixel")
    got, right = got.reshape(len(got), -1), right.reshape(len(got), -1)
    yield from _of_order(got, right, same)
    if len(np.unique(right)) > 20:  # Not labels, which have no scale.
        yield from _of_lines(row, got, right, same)
        yield from _of_lines(column, got.T, right.T, same)
        ratios = got / right
        if min(right.shape) >= _FEW and same(got / ratios[:, :1] / ratios[0] * ratios[0, 0], right):
            yield (
                f"Each value is off by a factor for its {row}, and one for its {column}. Check "
                "what you divide by."
            )


def _of_values(got: np.ndarray, right: np.ndarray, same: Same) -> Iterator[str]:
    for places in () if (right == right.round()).all() else range(4):
        is_near = np.abs(got - right).max() < 0.1**places <= np.abs(right).max()
        if is_near and np.allclose(got, got.round(places), 1e-7, 0):
            yield f"The result is rounded to multiples of {10.0**-places:g}. Keep all its digits."
    if same(got, right**2):
        yield "The result is the square of the right one."
    if same(got**2, right):
        yield "The result is the square root of the right one."
    if right.size < _FEW:
        return
    if same(abs(got), abs(right)):
        yield "The sizes are right, but some values have the wrong sign."
    if np.abs((got - right + 128) % 256 - 128).max() < 1 < np.abs(got - right).max():
        yield "Some values are off by a multiple of 256: they wrapped round in an 8-bit type."
    if same(got, right.clip(got.min(), got.max())):
        yield f"The values are cut off: they run only from {got.min():.4g} to {got.max():.4g}."
    if same(got, np.where(got == 0, 0, right)):
        yield "Some values are 0 that should not be; the rest are right."


def _of_order(got: np.ndarray, right: np.ndarray, same: Same) -> Iterator[str]:
    for step, way in ((1, "late"), (-1, "early")) if len(right) > 8 else ():
        if same(np.roll(got, -step, axis=0)[1:-1], right[1:-1]):
            yield f"The values are right, but each comes one place too {way}."
    key = np.sin(np.arange(1, right.shape[1] + 1))
    if same(got[np.argsort(got @ key)], right[np.argsort(right @ key)]):
        yield "The items are right, but in another order."
    if same(np.sort(got), np.sort(right)):
        yield "Each item has the right values, but in another order. Check its axes, and any flip."
    if same(np.sort(got, axis=None), np.sort(right, axis=None)):
        yield f"The values are all there, but mixed up between items. {_RESHAPE}"


def _of_lines(line: str, got: np.ndarray, right: np.ndarray, same: Same) -> Iterator[str]:
    """`line` is what a row of these arrays is in the result."""
    if len(right) < 2 or right.shape[1] <= _FEW:
        return
    for kept, which in ((slice(-1), "last"), (slice(1, None), "first")):
        if same(got[kept], right[kept]):
            yield f"Only the {which} {line} is wrong."
    if (got == got[0]).all():
        yield f"Every {line} is the same."
    check = "Check what you {}, and along which axis.".format
    if same(got - (got - right).mean(axis=1, keepdims=True), right):
        yield f"Each {line} is right but for a number added to it. {check('subtract')}"
    if same(got * (np.vecdot(got, right) / np.vecdot(got, got))[:, None], right):
        yield f"Each {line} is right but for a factor of its own. {check('divide by')}"
    if len(right) < 100 and same(np.array([*map(_fitted, got, right)]), right):
        advice = check("subtract and divide by")
        yield f"Each {line} has the right pattern, but a scale and an offset of its own. {advice}"


def _of_pictures(got: np.ndarray, right: np.ndarray, same: Same) -> Iterator[str]:
    got, right = np.atleast_3d(got), np.atleast_3d(right)
    undone = {
        "mirrored": got[:, ::-1],
        "upside down": got[::-1],
        "turned by 180°": got[::-1, ::-1],
        "turned a quarter anticlockwise": np.rot90(got, -1),
        "turned a quarter clockwise": np.rot90(got),
        "mirrored along its diagonal: rows and columns are swapped": got.swapaxes(0, 1),
        "right but for its colours: red and blue are swapped": got[..., ::-1],
    }
    yield from (f"The picture is {fault}." for fault, one in undone.items() if same(one, right))
    if _roughness(got) > 3 * _roughness(right) and same(np.sort(got, None), np.sort(right, None)):
        yield f"The pixels are scrambled. {_RESHAPE}"
    yield from _of_values(got, right, same)
    if same(np.sort(right, None)[got.argsort(None).argsort()].reshape(got.shape), right):
        yield (
            "It is the right picture, but its brightness or contrast is changed: the values run "
            f"from {got.min():.3g} to {got.max():.3g}, not {right.min():.3g} to {right.max():.3g}."
        )
    if np.greater(_flat_edges(got), _flat_edges(right)).any():
        yield "An edge of the picture is all one colour, as if padded. Stretch it to fill the size."
    yield from _of_framing("height", got.mean(axis=2), right.mean(axis=2))
    yield from _of_framing("width", got.mean(axis=2).T, right.mean(axis=2).T)
    if same(np.array([*map(_fitted, got.T, right.T)]).T, right):
        yield "It is the right picture, but each channel has a scale or an offset of its own."


def _of_framing(side: str, got: np.ndarray, right: np.ndarray) -> Iterator[str]:
    """Looks for the stretch and the shift of the first axis that turn `right` into `got`."""
    places, best = np.linspace(-0.5, 0.5, len(right)), (0.01 * np.ptp(right), 1.0, 0.0)
    shifts, some = np.linspace(-0.6, 0.6, 121), slice(None, None, 1 + len(right) // 40)
    theirs, ours = got.mean(axis=1)[some], right.mean(axis=1)
    for share in np.geomspace(0.2, 5, 161):
        sources = shifts[:, None] + share * places[some]
        inside = np.abs(sources) <= 0.5
        errors, counts = np.abs(np.interp(sources, places, ours) - theirs), inside.sum(axis=1)
        means = np.where(counts > 0.3 * len(theirs), np.vecdot(errors, inside) / counts, np.inf)
        best = min(best, (means.min(), share, shifts[means.argmin()]))
    _, share, shift = best
    moved = [np.interp(shift + share * places, places, line, np.nan, np.nan) for line in right.T]
    if np.nanmean(np.abs(moved - got.T)) > 0.02 * np.ptp(right):
        return
    if abs(share - 1) > 0.05:
        yield f"It shows about {share:.0%} of the {side} that it should. Check what you cut off."
    if abs(shift) > 0.02:
        yield f"The picture is shifted by {abs(shift):.0%} of its {side}. Check where you cut."


def _fitted(got: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The nearest that `got` comes to `right` with one scale and offset."""
    terms = np.vander(got.ravel() - got.mean(), 2)
    return (terms @ np.linalg.lstsq(terms, right.ravel())[0]).reshape(right.shape)


def _roughness(picture: np.ndarray) -> float:
    return float(sum(np.abs(np.diff(picture, axis=axis)).mean() for axis in (0, 1)))


def _flat_edges(picture: np.ndarray) -> list[bool]:
    edges = picture[0], picture[-1], picture[:, 0], picture[:, -1]
    return [np.ptp(edge, axis=0).max() < 1e-6 for edge in edges]
