"""Expecting an augmentation of the student's own design: any random changes will do."""

from collections.abc import Callable
from typing import Any

import numpy as np

from droidlab_check import Mistake, numbers, usable


def expect_changed(result: Any, images: np.ndarray) -> np.ndarray:
    """The result must be like `images`, but changed. As a batch, give copies of one picture."""
    got, white = usable(numbers(result)), 255 if images.dtype == np.uint8 else 1
    if got.shape != images.shape:
        raise Mistake(f"The result has shape {got.shape}; it should be {images.shape}.")
    if not -0.05 * white <= got.min() <= got.max() <= 1.05 * white or got.max() < white / 100:
        raise Mistake(
            f"The values run from {got.min():.3g} to {got.max():.3g}; they should run from 0 to "
            f"{white}. Check any scaling or `value_range`, and clip last of all."
        )
    if white == 255 and got.dtype != np.uint8:
        raise Mistake(f"The result is {got.dtype}. End with `.astype(np.uint8)`.")
    if np.allclose(got, images):
        raise Mistake("Nothing is changed.")
    if got.ndim == 4 and np.allclose(got, got[0]):
        raise Mistake(
            "Every image of a batch is changed alike. Each needs random draws of its own."
        )
    return got


def expect_seeded(draw: Callable[[int], Any], source: str) -> None:
    """`draw(seed)` calls the answer, which must take its random choices from `source` alone."""
    first, again = (numbers(draw(0)) for _ in range(2))
    if not np.allclose(first, again, atol=1e-5, equal_nan=True):
        raise Mistake(
            f"The same seed gave two different results. Take every random draw from `{source}`."
        )
    # Several seeds are tried, since two may well lead to the same few choices.
    if all(np.allclose(first, numbers(draw(n)), atol=1e-5, equal_nan=True) for n in range(1, 9)):
        raise Mistake(f"Different seeds gave the same result. Draw from `{source}`.")
