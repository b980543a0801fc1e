"""Expecting an augmentation pipeline, judged by what it does to test cards.

Three discs of different sizes show how each card was flipped, turned and sheared, and ramps of
brightness show how its edges were filled. So neither the library nor the order of steps matters.
"""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from droidlab_kit.judging.observation import Miss, Observation, observe_array, unusable
from droidlab_kit.judging.trials import Call

_DISC_CARDS, _RAMP_CARDS = 160, 48
"""Enough that a right pipeline's draws fall short of its limits less than once in a million."""
_GROUND, _INK = 0.4, 0.8
_PLACES = np.array([[0.0, -0.29], [-0.25, 0.13], [0.22, 0.13]])
_RADII = (0.075, 0.105, 0.14)
"""Both are shares of the shorter side, from the card's middle."""
_FILLS = {
    "wrap": "wrapped round from the other side",
    "reflect": "filled with a mirror image",
    "nearest": "filled by repeating the edge",
    "constant": "filled with one colour",
}


@dataclass(frozen=True)
class Cards:
    """The probe. It runs a pipeline on the cards, or takes the cards that an answer returned."""

    shape: tuple[int, int, int]
    white: float
    already_run: bool = False

    def images(self) -> np.ndarray:
        height, width, channels = self.shape
        x, y = np.meshgrid(np.arange(width), np.arange(height))
        discs = np.full((height, width), _GROUND)
        for (across, down), radius in zip(self.places(), _RADII, strict=True):
            inside = radius * min(height, width) - np.hypot(x - across, y - down)
            discs += (_INK - _GROUND) * np.clip(inside + 0.5, 0, 1)
        ramps = [0.1 + 0.8 * x / width, 0.1 + 0.8 * y / height] * (_RAMP_CARDS // 2)
        cards = self.white * np.array([discs] * _DISC_CARDS + ramps, np.float32)
        cards = cards.round().astype(np.uint8) if self.white == 255 else cards
        return cards[..., None].repeat(channels, axis=-1)

    def places(self) -> np.ndarray:
        return _middle(self.shape) + _PLACES * min(self.shape[:2])

    def __call__(self, value: Any) -> Observation:
        if value is not None and not self.already_run:
            if not all(map(_is_step, _steps(value))):
                return Observation(None, f"a {type(value).__name__}, not a pipeline to call.")
            value = run_pipeline(value, self.images())
        try:
            images = np.asarray(value, np.float32)
        except (TypeError, ValueError):
            return observe_array(value)
        if value is None:
            return observe_array(None)
        if images.shape != (wanted := (_DISC_CARDS + _RAMP_CARDS, *self.shape)):
            return Observation(None, f"shape {images.shape} for images of shape {wanted}.")
        return Observation(images[..., 0])


def _is_step(step: Any) -> bool:
    return not isinstance(step, type) and (callable(step) or hasattr(step, "flow"))


def _steps(pipeline: Any) -> Any:
    return pipeline if isinstance(pipeline, list | tuple) else [pipeline]


def run_pipeline(pipeline: Any, images: Any) -> Any:
    """Augment one batch as in training, whichever way the pipeline was built."""
    for step in _steps(pipeline):
        if hasattr(step, "flow"):  # ImageDataGenerator
            images = next(step.flow(images, batch_size=len(images), shuffle=False))
        elif hasattr(step, "weights") or "training" in inspect.signature(step).parameters:
            images = step(images, training=True)
        else:
            images = step(images)
    return images


@dataclass(frozen=True)
class Augmentation:
    """What a pipeline must do to each image, with a draw of its own. It must do nothing else."""

    shape: tuple[int, int, int]
    """Of one image, at least 48 pixels each way."""
    white: float = 1.0
    """255 for a pipeline that takes uint8 images and rescales them. Results always run to 1."""
    flip: Literal["", "horizontal", "vertical", "horizontal_and_vertical"] = ""
    degrees: float = 0
    """The largest turn, either way: under 45."""
    shear: float = 0
    """The largest slide along one axis, per pixel along the other."""
    noise: float = 0
    """The standard deviation of Gaussian noise in the result: from 0.01 to 0.1."""
    edges: Literal["", "wrap", "reflect", "nearest", "constant"] = ""
    """Open when empty, as it must be where noise hides the edges."""
    takes_images: bool = False
    """The answer is `augment(images)` itself, and not a function that returns the pipeline."""
    clipped: bool = False
    """Noise must not take any value out of [0, 1]."""
    sideways: bool = False
    """The shear must slide rows, and not columns."""

    def call(self) -> Call:
        return Call((self.probe.images(),) if self.takes_images else (), self)

    @property
    def probe(self) -> Cards:
        return Cards(self.shape, self.white, self.takes_images)

    def distance(self, seen: Observation) -> float:
        return np.inf if unusable(seen) or any(self._faults(np.asarray(seen.array))) else 0

    def explain(self, seen: Observation) -> Miss:
        return unusable(seen) or Miss(next(self._faults(np.asarray(seen.array))), recognised=True)

    def evaluated(self) -> "Augmentation":
        return self

    def _faults(self, cards: np.ndarray) -> Iterator[str]:
        """The first is the one to mend: later measurements lean on earlier ones."""
        if cards.shape != (_DISC_CARDS + _RAMP_CARDS, *self.shape[:2]) or cards.dtype != np.float32:
            yield "It does not return the images that it was given."
        discs, ramps = np.split(cards, [_DISC_CARDS])
        yield from self._value_faults(discs)
        found = [_find_discs(card) for card in discs]
        if any(places is None for places in found):
            yield "Some images come out cropped, shifted or distorted far more than asked for."
        start = np.c_[self.probe.places() - _middle(self.shape), np.ones(3)]
        moves = np.linalg.solve(start, np.array(found) - _middle(self.shape)).swapaxes(1, 2)
        if (self.degrees or self.flip) and np.ptp(moves[:, :, :2], axis=0).max() < 0.1:
            yield (
                "Every image of a batch is flipped and turned alike, or not at all. Each needs a "
                "random draw of its own, and Keras layers need `training=True`."
            )
        yield from self._move_faults(moves[:, :, :2], moves[:, :, 2])
        if self.edges and (wrong := _fills(ramps) - {self.edges}):
            yield (
                f"Empty edges are {_FILLS[min(wrong)]}; they should be {_FILLS[self.edges]}. "
                "Every step that moves pixels has a `fill_mode` of its own."
            )
        if self.clipped and not -0.001 <= cards.min() <= cards.max() <= 1.001:
            yield (
                f"The values run from {cards.min():.3f} to {cards.max():.3f}. "
                "Clip them to [0, 1], last of all."
            )

    def _value_faults(self, discs: np.ndarray) -> Iterator[str]:
        offsets = np.indices(self.shape[1::-1]).T - _middle(self.shape)
        middles = discs[:, np.linalg.norm(offsets, axis=-1) < 0.42 * min(self.shape[:2])]
        grounds = np.median(middles, axis=1)
        ground = float(np.median(grounds))
        if ground > 20:
            yield "The values run up to 255. Rescale them to run from 0 to 1."
        if 0 < ground < 0.01:
            yield "The values are tiny. Were they divided by 255 once too often?"
        if np.abs(grounds - _GROUND).max() > 0.02 + 0.6 * self.noise:
            yield (
                f"A grey of {_GROUND * self.white:g} comes out between {grounds.min():.2f} and "
                f"{grounds.max():.2f}; it should be {_GROUND}. Check the rescaling and the size of "
                "any noise, and leave brightness and contrast alone."
            )
        # The discs are brighter than the ground, so the darker half of it shows the noise alone.
        lower, upper = np.quantile(middles, [0.25, 0.5], axis=1)
        noise = float(np.quantile(upper - lower, 0.75)) / 0.8
        if self.noise and noise < self.noise / 10:
            yield (
                "The images get no noise, or next to none. Add it to values that run from 0 to 1; "
                "Keras's noise layer also needs `training=True`."
            )
        # Turning an image after adding noise smooths a third of the noise away.
        if not 0.55 * self.noise <= noise <= 1.25 * self.noise + 0.003:
            yield f"The noise has a deviation of about {noise:.2g}; it should be {self.noise:g}."
        if self.noise and (np.abs(np.diff(middles, axis=0)) < 1e-5).mean() > 0.4:
            yield "Every image gets the same noise. Draw it in the shape of the whole batch."

    def _move_faults(self, moves: np.ndarray, shifts: np.ndarray) -> Iterator[str]:
        blur = (1 + 40 * self.noise) / min(self.shape[:2])  # How well a disc's place is known.
        # Keras shears about a corner, which shifts the middle.
        excess = np.abs(shifts).max() - 3 - 0.55 * self.shear * max(self.shape[:2])
        shifted = (
            "Images are shifted, which the handout does not ask for. Turn about the middle, "
            "which OpenCV takes as (x, y)."
        )
        if excess > 0.15 * min(self.shape[:2]):  # Discs cut by the edge pass for zoom or shear.
            yield shifted
        longer, shorter = np.linalg.svd(moves, compute_uv=False).T
        if np.abs(np.sqrt(longer * shorter) - 1).max() > 0.04 + 2 * blur:
            yield "Images are zoomed in or out, which the handout does not ask for."
        shear = (longer - shorter).max()
        if shear > 1.1 * self.shear + 3 * blur:
            wanted = f"up to {self.shear:g}, along one axis only" if self.shear else "none"
            yield f"Images are sheared by up to {shear:.2f}; the handout asks for {wanted}."
        signs = np.where(np.diagonal(moves, axis1=1, axis2=2) < 0, -1, 1)
        readings = _turns(moves * signs[:, None, :])
        reaches, most = np.abs(readings).max(axis=1), 1.08 * self.degrees + 80 * blur
        spared = reaches[: 2 if self.sideways else 4].argmin()
        turns, largest = readings[spared], reaches[spared]
        if reaches.min() <= most < largest and largest > reaches.min() + 3:
            yield "Images are sheared up and down; the handout asks for sideways."
        if not 0.8 * self.degrees <= largest <= most:
            seen = "60° or more" if largest > 60 else f"up to {largest:.0f}°"
            yield (
                f"Images turn by {seen}; the handout asks for up to {self.degrees:g}°. Mind the "
                "unit: Keras's RandomRotation counts in whole turns, so that 0.25 is 90°."
            )
        for way, shares in zip(("horizontal", "vertical"), (signs < 0).mean(axis=0), strict=True):
            words = "left to right" if way == "horizontal" else "upside down"
            if way not in self.flip and shares:
                yield f"Some images are flipped {words}, which the handout does not ask for."
            if way in self.flip and not 0.27 < shares < 0.73:
                how_many = "No" if not shares else "Too few" if shares < 0.5 else "Too many"
                yield f"{how_many} images are flipped {words}; about half of them should be."
        if self.degrees and min(turns.max(), -turns.min()) < self.degrees / 2:
            yield (
                "Images turn one way only. Draw the angle from both sides of 0, and give no two "
                "layers the same `seed`: a flip then mirrors just those that turned the other way."
            )
        if self.degrees and not (np.abs(np.abs(turns) / largest - 0.5) < 0.3).any():
            yield "Images turn all the way or not at all. Draw the angle from the whole range."
        if shear < 0.75 * self.shear:
            yield (
                f"Images are sheared by only {shear:.2f}; the handout asks for {self.shear:g}. "
                "ImageDataGenerator counts shear in degrees, which would make that "
                f"{np.degrees(np.arctan(self.shear)):.0f}."
            )
        if excess > 0:
            yield shifted


def _middle(shape: tuple[int, ...]) -> np.ndarray:
    return (np.array([shape[1], shape[0]]) - 1) / 2


def _find_discs(card: np.ndarray) -> np.ndarray | None:
    """The middles of the three discs, smallest first. Filled edges may hold copies, further out."""
    import cv2  # Not at the top, since every fork server loads this module.

    ink = (cv2.blur(card, (3, 3)) - _GROUND) / (_INK - _GROUND)
    _, regions, stats, middles = cv2.connectedComponentsWithStats((ink > 0.5).astype(np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    large = 1 + np.flatnonzero(areas[1:] > (_RADII[0] * min(card.shape)) ** 2)
    nearest = sorted(large, key=lambda n: np.hypot(*middles[n] - _middle(card.shape)))[:3]
    if len(nearest) < 3:
        return None
    places = []
    for number in sorted(nearest, key=areas.__getitem__):
        around = cv2.dilate((regions == number).astype(np.uint8), np.ones((3, 3), np.uint8))
        moments = cv2.moments(around * ink.clip(0, 1))
        places.append([moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]])
    return np.array(places)


def _turns(moves: np.ndarray) -> np.ndarray:
    """Four readings, in degrees. A shear spares just one: if sideways, one of the first two."""
    (a, b), (c, d) = moves.transpose(1, 2, 0)
    return np.asarray(np.degrees(np.arctan2([c, c, -b, -b], [a, d, d, a])))


def _fills(ramps: np.ndarray) -> set[str]:
    """A mirrored ramp runs backwards, a repeated edge is level, and a wrapped ramp jumps."""
    shares = []
    for cards in (ramps[0::2], ramps[1::2].swapaxes(1, 2)):
        steps = cards[..., 3:] - cards[..., :-3]
        steps = steps / np.median(steps, axis=(1, 2), keepdims=True)
        level, painted = np.abs(steps) < 0.1, np.abs(cards[..., 3:] - 0.5) > 0.45
        kinds = np.array([np.abs(steps + 1) < 0.5, level & ~painted, level & painted])
        # Twice running, since a seam can pass for any of them once.
        shares.append((kinds[..., 3:] & kinds[..., :-3]).mean(axis=(1, 2, 3)))
    names = ("reflect", "nearest", "constant")
    found = {name for name, share in zip(names, np.max(shares, 0), strict=True) if share > 0.001}
    return found or {"wrap"}
