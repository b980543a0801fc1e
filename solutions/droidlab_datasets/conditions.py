"""Grey pictures as a camera might see them on a worse day: moved, relit and noisy."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

_UNIT = 4096
"""Fractions are rounded to multiples of 1 / _UNIT, so every processor makes the same pixels."""


@dataclass(frozen=True)
class Conditions:
    """The most that a picture changes. Each picture draws its own amounts, evenly up to these."""

    degrees: float = 0
    zoom: float = 0
    """0.2 makes a picture from 0.8 to 1.2 times as large."""
    shift: tuple[float, float] = (0, 0)
    """Across and down, in pixels."""
    mirror: bool = False
    gamma: float = 0
    """Grey levels from 0 to 1 are raised to a power from exp(-gamma) to exp(gamma)."""
    slope: float = 0
    """0.5 makes one edge up to 50% brighter and the opposite one as much darker."""
    noise: int = 0
    """About its standard deviation, in grey levels. Every picture gets all of it."""

    def apply(self, images: np.ndarray, seed: int) -> np.ndarray:
        """Takes and returns uint8 pictures of shape (n, height, width)."""
        random = np.random.default_rng(seed)
        return np.array([self._relit(self._moved(image, random), random) for image in images])

    def _moved(self, image: np.ndarray, random: np.random.Generator) -> np.ndarray:
        height, width = image.shape
        angle, size = math.radians(_up_to(self.degrees, random)), 1 + _up_to(self.zoom, random)
        cos, sin = (round(_UNIT * f(angle) / size) / _UNIT for f in (math.cos, math.sin))
        x, y = (
            n / 2 + _up_to(most, random)
            for n, most in zip((width, height), self.shift, strict=True)
        )
        # Pillow fills with one colour, so the edges are repeated into a margin first.
        margin = max(height, width) // 2
        left, top = margin + width / 2 - cos * x - sin * y, margin + height / 2 + sin * x - cos * y
        mirrored = image[:, ::-1] if self.mirror and random.integers(2) else image
        moved = Image.fromarray(np.pad(mirrored, margin, "edge")).transform(
            (width, height),
            Image.Transform.AFFINE,
            (cos, sin, left, -sin, cos, top),
            Image.Resampling.BILINEAR,
        )
        return np.array(moved)

    def _relit(self, image: np.ndarray, random: np.random.Generator) -> np.ndarray:
        power = math.exp(_up_to(self.gamma, random))
        levels = np.array([round(255 * (level / 255) ** power) for level in range(256)])[image]
        for side, shape in zip(image.shape, [(-1, 1), (1, -1)], strict=True):
            slope = round(_UNIT * _up_to(self.slope, random))
            lamp = _UNIT + slope * np.arange(1 - side, side, 2) // side
            levels = levels * lamp.reshape(shape) // _UNIT
        # The sum of three even draws is nearly Gaussian.
        noise = random.integers(-self.noise, self.noise + 1, (3, *image.shape)).sum(axis=0)
        return np.asarray(np.clip(levels + noise, 0, 255), np.uint8)


def _up_to(most: float, random: np.random.Generator) -> float:
    steps = round(most * _UNIT)
    return int(random.integers(-steps, steps + 1)) / _UNIT
