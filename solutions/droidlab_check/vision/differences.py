"""`expect` for pictures, which also names one that is turned, cropped or padded.

Each message says only what the values show, so that it is true whatever the cause.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from droidlab_check import Mistake, expect, numbers

expect_array = expect


def expect_picture(got: Any, right: Any, shape: tuple[int, ...] = (), **options: Any) -> None:
    """For one picture, with `expect`'s options. Give its `shape` if it has been flattened."""
    own_explanation = options.pop("explain", None) or (lambda _: None)
    allowed = options.get("mean_error") or options.get("tolerance", 1e-5) * np.abs(right).max()

    def pictures() -> "_Pictures":
        theirs, ours = (
            np.atleast_3d(numbers(one).real.astype(float).reshape(shape or np.shape(right)))
            for one in (got, right)
        )
        return _Pictures(theirs, ours, allowed)

    def explain_first(array: np.ndarray) -> str | None:
        return own_explanation(array) or pictures().how_it_is_moved()

    def explain_last() -> str | None:
        message = pictures().how_it_is_painted()
        return f"In the {options['name']}: {message}" if message and "name" in options else message

    # `expect`'s own diagnoses come between the two. It would call a mirror image "another order",
    # but it names a wrong scale exactly.
    with explained(explain_last):
        expect(got, right, explain=explain_first, picture=shape or np.shape(right), **options)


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
        if not mistake.diagnosed and (message := explain()):
            # The details go too: their example would be read as part of the message's own.
            mistake.message, mistake.details, mistake.diagnosed = message, [], True
        raise


@dataclass(frozen=True)
class _Pictures:
    """A wrong picture and the right one, as floats of shape (height, width, channels)."""

    got: np.ndarray
    right: np.ndarray
    mean_error: float

    def how_it_is_moved(self) -> str | None:
        got, right = self.got, self.right
        undone = {
            "mirrored": got[:, ::-1],
            "upside down": got[::-1],
            "turned by 180°": got[::-1, ::-1],
            "turned a quarter anticlockwise": np.rot90(got, -1),
            "turned a quarter clockwise": np.rot90(got),
            "mirrored along its diagonal: rows and columns are swapped": got.swapaxes(0, 1),
            "right but for its colours: red and blue are swapped": got[..., ::-1],
        }
        for fault, picture in undone.items():
            if self._same(picture, right):
                return f"The picture is {fault}."
        has_all_values = self._same(np.sort(got, axis=None), np.sort(right, axis=None))
        if has_all_values and _roughness(got) > 3 * _roughness(right):
            return (
                "The pixels are scrambled. Check the order of the axes: `reshape` does not swap "
                "them."
            )
        if np.greater(_flat_edges(got), _flat_edges(right)).any():
            return None  # Padding moves the rest too, but is better named as padding.
        grey, right_grey = got.mean(axis=2), right.mean(axis=2)
        return _framing("height", grey, right_grey) or _framing("width", grey.T, right_grey.T)

    def how_it_is_painted(self) -> str | None:
        got, right = self.got, self.right
        ranks = got.argsort(axis=None).argsort().reshape(got.shape)
        if self._same(np.sort(right, axis=None)[ranks], right):
            return (
                "It is the right picture, but its brightness or contrast is changed: the values "
                f"run from {got.min():.3g} to {got.max():.3g}, not {right.min():.3g} to "
                f"{right.max():.3g}."
            )
        if np.greater(_flat_edges(got), _flat_edges(right)).any():
            return (
                "An edge of the picture is all one colour, as if padded. Stretch it to fill the "
                "size."
            )
        return None

    def _same(self, first: np.ndarray, second: np.ndarray) -> bool:
        return first.shape == second.shape and np.abs(first - second).mean() <= self.mean_error


def _framing(side: str, got: np.ndarray, right: np.ndarray) -> str | None:
    """Names a grey picture that is `right`, cropped or shifted along its first axis."""
    share, shift = _best_frame(got.mean(axis=1), right.mean(axis=1), 0.01 * np.ptp(right))
    places = np.linspace(-0.5, 0.5, len(right))
    moved = [np.interp(shift + share * places, places, line, np.nan, np.nan) for line in right.T]
    if not np.nanmean(np.abs(moved - got.T)) <= 0.02 * np.ptp(right):
        return None
    if abs(share - 1) > 0.05:
        return f"It shows about {share:.0%} of the {side} that it should. Check what you cut off."
    if abs(shift) > 0.02:
        return f"The picture is shifted by {abs(shift):.0%} of its {side}. Check where you cut."
    return None


def _best_frame(got: np.ndarray, right: np.ndarray, largest_error: float) -> tuple[float, float]:
    """The part of the curve `right` that `got` shows: its length and its middle, as shares.

    If no part comes within the error, it is the whole: (1, 0).
    """
    places = np.linspace(-0.5, 0.5, len(right))
    shifts = np.linspace(-0.6, 0.6, 121)
    step = 1 + len(right) // 40  # About 40 points are enough to compare.
    best_error, best_frame = largest_error, (1.0, 0.0)
    for share in np.geomspace(0.2, 5, 161):
        # For each shift, where in `right` each point of `got` would come from.
        sources = shifts[:, None] + share * places[::step]
        inside = np.abs(sources) <= 0.5
        gaps = np.abs(np.interp(sources, places, right) - got[::step])
        errors = (gaps * inside).sum(axis=1) / inside.sum(axis=1)
        errors[inside.mean(axis=1) <= 0.3] = np.inf
        if errors.min() < best_error:
            best_error, best_frame = errors.min(), (share, shifts[errors.argmin()])
    return best_frame


def _roughness(picture: np.ndarray) -> float:
    return float(sum(np.abs(np.diff(picture, axis=axis)).mean() for axis in (0, 1)))


def _flat_edges(picture: np.ndarray) -> list[bool]:
    edges = picture[0], picture[-1], picture[:, 0], picture[:, -1]
    return [np.ptp(edge, axis=0).max() < 1e-6 for edge in edges]
