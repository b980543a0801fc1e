"""Trying the functions that take pictures.

The pictures are smooth waves, which can be drawn exactly at any size. The right result is the
solution's for a picture that needs no resizing, so it favours no resizer.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from droidlab_check import case
from droidlab_check.vision.differences import expect_exact_levels, expect_picture

RESIZED_ERROR = 7.0
UNRESIZED_ERROR = 1.5
"""Mean errors, in grey levels."""
OTHER_GREYS = [(0.0721, 0.7154, 0.2125), (1 / 3, 1 / 3, 1 / 3)]
"""scikit-image's weights and the plain mean, which are right too."""


class Waves:
    """A picture to draw at any size. Its channels differ in brightness, so that a swap shows."""

    def __init__(self, rng: np.random.Generator, grey: bool) -> None:
        self._phases, self._grey = rng.uniform(0, 2 * np.pi, (2, 3)), grey
        self._across, self._down = rng.uniform(4.5, 5.5, 3), rng.uniform(2.5, 3.5, 3)

    def __call__(self, height: int, width: int) -> np.ndarray:
        x = (np.arange(width) + 0.5)[None, :, None] / width
        y = (np.arange(height) + 0.5)[:, None, None] / height
        across = np.sin(self._across * x + self._phases[0, 0] + self._phases[0] / 6)
        down = np.sin(self._down * y + self._phases[1])
        picture = (np.array([70, 125, 185]) + 40 * across + 20 * down).round().astype(np.uint8)
        return picture[..., 1].copy() if self._grey else picture


def try_mask_pictures(answer: Callable[..., Any], solution: Any, rng: np.random.Generator) -> None:
    small, large = int(rng.integers(26, 40)), int(rng.integers(150, 200))
    kinds = [((small + 9, small), False), ((large, 2 * large), False), ((128, 128), False)]
    for size, grey in [*kinds, ((small + 20, small + 31), True)]:
        waves = Waves(rng, grey)
        shapes = dict.fromkeys(
            [(128, 128), (128, 128, 1)], "A grey image needs three equal channels."
        )
        shapes[*size, 3] = "The image was not resized."
        error = (UNRESIZED_ERROR if size == (128, 128) else RESIZED_ERROR) * 2 / 255
        with case("a grey image" if grey else "an RGB image"):
            right = solution.preprocess(waves(128, 128))
            expect_picture(got := answer(waves(*size)), right, mean_error=error, shapes=shapes)
            # No divisor is refused, since dividing by 128 is usual too.
            expect_exact_levels(got, wrong_divisors=())


def try_face_pictures(answer: Callable[..., Any], solution: Any, rng: np.random.Generator) -> None:
    side = int(rng.integers(90, 130))
    average = Waves(rng, grey=True)(64, 64).ravel() + rng.normal(0, 3, 4096)
    # The exact size comes first, where the tolerance is tight enough to tell mistakes apart.
    kinds = [((64, 64), False), ((400, 400), False), ((side, 2 * side), False)]
    for size, grey in [*kinds, ((side + 21, side), True), ((64, 64), True)]:
        waves = Waves(rng, grey)
        others = [] if grey else [(waves(64, 64) @ w).round().astype(np.uint8) for w in OTHER_GREYS]
        right, *also = (solution.preprocess_face(p, average) for p in [waves(64, 64), *others])
        error = UNRESIZED_ERROR if size == (64, 64) else RESIZED_ERROR
        with case("a grey picture" if grey else "a BGR picture"):
            expect_picture(
                answer(waves(*size), average), right, (64, 64), mean_error=error, also=also
            )
