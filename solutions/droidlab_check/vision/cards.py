"""Test cards, and reading from them what an augmentation did.

Three discs of different sizes show how each card was flipped, turned and sheared, and ramps of
brightness show how its edges were filled. So neither the library nor the order of steps matters.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from droidlab_check import Mistake


class Deck(NamedTuple):
    """How many cards there are of each kind."""

    discs: int
    ramps: int


LIGHT = Deck(24, 16)
"""For the scale and the noise."""
MOVES = Deck(112, 0)
"""For flips, turns and shear. A right pipeline's draws miss a limit about once in a million."""
EDGES = Deck(4, 48)
GROUND, _INK = 0.4, 0.8
_PLACES = np.array([[0.0, -0.29], [-0.25, 0.13], [0.22, 0.13]])
_RADII = (0.075, 0.105, 0.14)
"""The discs' places, from the card's middle, and their radii, as shares of its shorter side."""


def draw_cards(shape: tuple[int, int, int], deck: Deck, white: float) -> np.ndarray:
    height, width, channels = shape
    side = min(height, width)
    x, y = np.meshgrid(np.arange(width), np.arange(height))
    discs = np.full((height, width), GROUND)
    for (across, down), radius in zip(_middle(shape) + _PLACES * side, _RADII, strict=True):
        inside = radius * side - np.hypot(x - across, y - down)
        discs += (_INK - GROUND) * np.clip(inside + 0.5, 0, 1)
    ramps = [0.1 + 0.8 * x / width, 0.1 + 0.8 * y / height] * (deck.ramps // 2)
    cards = white * np.array([discs] * deck.discs + ramps, np.float32)
    cards = cards.round().astype(np.uint8) if white == 255 else cards
    return cards[..., None].repeat(channels, axis=-1)


class Cards:
    """One channel of the cards, after an augmentation. The readings do not depend on its scale."""

    def __init__(self, values: np.ndarray, deck: Deck) -> None:
        self.values, self.deck, self.size = values, deck, values.shape[1:]
        offsets = np.indices(self.size[::-1]).T - _middle(self.size)
        is_central = np.linalg.norm(offsets, axis=-1) < 0.42 * min(self.size)
        self.middles = values[: deck.discs, is_central]
        """The part of each card with discs that no filled edge reaches."""
        lower, self.grounds, inks = np.quantile(self.middles, [0.25, 0.5, 0.93], axis=1)
        self._ground = np.median(self.grounds)
        self._contrast = np.median(inks) - self._ground
        if self._contrast <= 0:
            raise Mistake("The images come out blank. Are they clipped, or cut to whole numbers?")
        # The discs are brighter than the ground, so the darker half of it shows the noise alone.
        spread = np.quantile(self.grounds - lower, 0.75) / 0.8
        self.noise = float(spread * (_INK - GROUND) / self._contrast)
        self.blur = (1 + 40 * min(self.noise, 0.2)) / min(self.size)
        """How well a disc's place is known, as a share of the shorter side."""

    @property
    def noise_is_sharp(self) -> bool:
        """Whether neighbours in the bare middle of the cards vary independently."""
        (x, y), reach = _middle(self.size).astype(int), int(0.07 * min(self.size))
        patches = self.values[: self.deck.discs, y - reach : y + reach, x - reach : x + reach]
        patches = patches - np.median(patches)
        return bool((patches[..., 1:] * patches[..., :-1]).mean() < 0.05 * (patches**2).mean())

    @property
    def moves(self) -> np.ndarray:
        """For each card whose discs were found, the 2×2 matrix that was applied to it."""
        return self._affine[:, :, :2]

    @property
    def shifts(self) -> np.ndarray:
        return self._affine[:, :, 2]

    @property
    def zooms(self) -> np.ndarray:
        return np.asarray(np.sqrt(np.abs(np.linalg.det(self.moves))))

    @property
    def shears(self) -> np.ndarray:
        return np.asarray(np.ptp(np.linalg.svd(self.moves, compute_uv=False), axis=1) / self.zooms)

    @property
    def flips(self) -> np.ndarray:
        """For each card: left to right, and upside down. A turn past 90° reads as both."""
        return np.diagonal(self.moves, axis1=1, axis2=2) < 0

    @property
    def turns(self) -> np.ndarray:
        """Each card's turn in degrees, worked out in four ways: shape (4, cards).

        A shear falsifies three of the ways, depending on its axis and on whether it came before the
        turn. For a sideways shear, the true reading is one of the first two.
        """
        (a, b), (c, d) = (self.moves * np.where(self.flips, -1, 1)[:, None]).transpose(1, 2, 0)
        return np.asarray(np.degrees(np.arctan2([c, c, -b, -b], [a, d, d, a])))

    @property
    def reaches(self) -> np.ndarray:
        """The largest turn, by each reading."""
        return np.asarray(np.abs(self.turns).max(axis=1))

    def fills(self) -> set[str]:
        """The ways in which the ramps' empty edges were filled, by Keras's names for them.

        A mirrored ramp runs backwards, a repeated edge is level, and a wrapped ramp jumps.
        """
        shares, jumps = [], False
        for ramp in self.values[self.deck.discs :]:
            ramp = GROUND + (_INK - GROUND) * self._inked(ramp)
            here = ramp[3:, 3:]
            slopes = np.dstack([here - ramp[3:, :-3], here - ramp[:-3, 3:]])
            usual = np.median(slopes, axis=(0, 1))
            # Each pixel's slope along the ramp: 1 as drawn, 0 if level, and -1 if mirrored.
            steps = slopes @ usual / max(usual @ usual, 1e-12)
            level, painted = np.abs(steps) < 0.1, np.abs(here - 0.5) > 0.45
            kinds = np.dstack([np.abs(steps + 1) < 0.5, level & ~painted, level & painted])
            # Use only whole patches, since a seam can look like any fill mode.
            patches = cv2.erode(kinds.astype(np.uint8), np.ones((4, 4)), borderValue=(0, 0, 0))
            shares.append(patches.mean(axis=(0, 1)))
            jumps |= (steps < -3).any()
        seen = zip(("reflect", "nearest", "constant"), np.mean(shares, axis=0), strict=True)
        return {name for name, share in seen if share > 0.0005} or ({"wrap"} if jumps else set())

    @cached_property
    def _affine(self) -> np.ndarray:
        found = [_find_discs(self._inked(card)) for card in self.values[: self.deck.discs]]
        places = np.array([three for three in found if len(three) == 3])
        if len(places) < self.deck.discs / 2:
            raise Mistake("The images come out cropped, shifted or distorted past recognition.")
        start = np.c_[_PLACES * min(self.size), np.ones(3)]
        return np.linalg.solve(start, places - _middle(self.size)).swapaxes(1, 2)

    def _inked(self, card: np.ndarray) -> np.ndarray:
        """0 for the ground and 1 for a disc."""
        return np.asarray((card - self._ground) / self._contrast, np.float32)


def _middle(shape: tuple[int, ...]) -> np.ndarray:
    return (np.array([shape[1], shape[0]]) - 1) / 2


def _find_discs(card: np.ndarray) -> list[list[float]]:
    """The middles of three discs, smallest first. Filled edges may hold copies, further out."""
    ink = cv2.blur(card, (3, 3))
    _, regions, stats, middles = cv2.connectedComponentsWithStats((ink > 0.5).astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    large = 1 + np.flatnonzero(areas[1:] > (_RADII[0] * min(card.shape)) ** 2)
    nearest = sorted(large, key=lambda n: np.hypot(*middles[n] - _middle(card.shape)))[:3]
    places = []
    for number in sorted(nearest, key=areas.__getitem__):
        left, top, width, height, _ = stats[number].tolist()
        x, y = max(left - 1, 0), max(top - 1, 0)
        box = np.s_[y : top + height + 1, x : left + width + 1]
        around = cv2.dilate((regions[box] == number).astype(np.uint8), np.ones((3, 3), np.uint8))
        moments = cv2.moments(around * ink[box].clip(0, 1))
        places.append([x + moments["m10"] / moments["m00"], y + moments["m01"] / moments["m00"]])
    return places
