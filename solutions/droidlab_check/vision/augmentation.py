"""Expecting an augmentation, by what it does to test cards.

`augmented_cards` runs it, and each `expect_` function judges one requirement, so that each can be
a part with points of its own.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from droidlab_check import Mistake, Stopped, beside, numbers, usable
from droidlab_check.vision.cards import GROUND, Cards, Deck, draw_cards

_FILLS = {
    "wrap": "wrapped round from the other side",
    "reflect": "filled with a mirror image",
    "nearest": "filled by repeating the edge",
    "constant": "filled with one colour",
}
_LEGIBLE_DEGREES = 60
"""Larger rotations cannot be distinguished from flips."""
_ROUNDS = 5
_BATCH = 40
"""Cards are sent in batches of this size, since Keras keeps a dozen copies of each in memory."""
_IN_ONE_BATCH = slice(30)


def run_pipeline(pipeline: Any, images: Any, *arguments: Any) -> Any:
    """Augment one batch as in training, whichever way the pipeline was built."""
    if pipeline is None:
        raise Mistake("It returned None. Is a `return` missing?")
    steps = pipeline if isinstance(pipeline, list | tuple) else [pipeline]
    for step in steps:
        if isinstance(step, type) or not (callable(step) or hasattr(step, "flow")):
            raise Mistake(f"It returned a {type(step).__name__}, not a pipeline to call.")
        if hasattr(step, "flow"):  # ImageDataGenerator
            images = next(step.flow(images, batch_size=len(images), shuffle=False))
        elif hasattr(step, "weights") or "training" in inspect.signature(step).parameters:
            images = step(images, *arguments, training=True)
        else:
            images = step(images, *arguments)
    return images


def augmented_cards(
    student: Any,
    pipeline: Any,
    shape: tuple[int, int, int],
    deck: Deck,
    seeds: np.random.Generator | None = None,
    white: float = 1,
) -> Cards:
    """Send the cards through a Keras layer, an ImageDataGenerator, a function or a list of those.

    Args:
        shape: of one image, at least 48 pixels each way.
        deck: `LIGHT`, `MOVES` or `EDGES`, by what is to be judged.
        seeds: for a function that takes a seed after the images, where to draw those from.
        white: 255 for a pipeline that takes uint8 images.
    """
    batches = math.ceil(sum(deck) / _BATCH)
    arguments = [[int(seeds.integers(2**31))] if seeds else [] for _ in range(batches)]
    values = beside(student, _first_channel, pipeline, shape, deck, white, arguments)
    return Cards(usable(numbers(values)).reshape(sum(deck), *shape[:2]), deck)


def _first_channel(
    pipeline: Any, shape: tuple[int, int, int], deck: Deck, white: float, arguments: list[list[int]]
) -> np.ndarray:
    """Runs in the student's process, since the full output may be too large to send."""
    channels, batches = [], np.array_split(draw_cards(shape, deck, white), len(arguments))
    for cards, extra in zip(batches, arguments, strict=True):
        images = numbers(run_pipeline(pipeline, cards, *extra))
        if images.shape != cards.shape:
            raise Mistake(f"It returned shape {images.shape} for images of shape {cards.shape}.")
        channels.append(images[..., 0].astype(np.float32))
    return np.concatenate(channels)


def expect_scale(cards: Cards, clipped: bool = False) -> None:
    """White is 1, and brightness is left alone. If `clipped`, noise takes nothing past 0 or 1."""
    ground = np.median(cards.grounds)
    if ground > 20:
        raise Mistake("The values run up to 255. Rescale them to run from 0 to 1.")
    if 0 < ground < 0.01:
        raise Mistake("The values are tiny. Were they divided by 255 once too often?")
    for divisor in (254, 256):
        if np.abs(cards.grounds - GROUND * 255 / divisor).max() < 1e-4:
            raise Mistake(f"The pixels were divided by {divisor}. White is 255.")
    if np.abs(cards.grounds - GROUND).max() > 0.02 + 0.6 * cards.noise:
        raise Mistake(
            f"A grey that is {GROUND:.0%} of white comes out between {cards.grounds.min():.2f} and "
            f"{cards.grounds.max():.2f}; it should be {GROUND}. Check the rescaling and the size "
            "of any noise, and leave brightness and contrast alone."
        )
    least, most = cards.values.min(), cards.values.max()
    if clipped and not -0.001 <= least <= most <= 1.001:
        raise Mistake(
            f"The values run from {least:.3f} to {most:.3f}. Clip them to [0, 1], last of all."
        )


def expect_no_flat_noise(cards: Cards, deviation: float) -> None:
    """Names one draw of noise for a whole image. Call it first: `expect_scale` blames the scale."""
    offset = np.abs(cards.grounds - GROUND).max()
    if cards.noise < deviation / 10 and deviation / 6 < offset < 5 * deviation:
        raise Mistake(
            "Whole images get brighter or darker, but their pixels get no noise. Draw a value for "
            "each pixel, not one for a whole image: give the noise the shape of the batch."
        )


def expect_noise(cards: Cards, deviation: float) -> None:
    """Gaussian noise of this standard deviation, from 0.01 to 0.1. With 0, none."""
    if cards.noise < deviation / 10:
        raise Mistake(
            "The images get no noise, or next to none. Draw it for each pixel, and add it to "
            "values that run from 0 to 1; Keras's noise layer also needs `training=True`."
        )
    # Turning an image after adding noise smooths a third of the noise away.
    least = 0.85 if cards.noise_is_sharp else 0.5
    if not least * deviation <= cards.noise <= 1.25 * deviation + 0.003:
        raise Mistake(
            f"The noise has a deviation of about {cards.noise:.2g}; it should be {deviation:g}."
        )
    if deviation and (np.abs(np.diff(cards.middles, axis=0)) < 1e-5).mean() > 0.4:
        raise Mistake("Every image gets the same noise. Draw it in the shape of the whole batch.")


def expect_flips(
    draw: Callable[[], Cards],
    horizontal: bool = True,
    vertical: bool = False,
    first: Cards | None = None,
) -> None:
    """About half of the images are flipped in each of these ways, and none in the other.

    `draw` gives fresh cards. It is called again while the share is in doubt. `first` are cards
    that have been drawn already.
    """
    wanted = np.array([horizontal, vertical])
    rounds = [_flips_of(first or draw(), wanted)]
    while _flips_are_in_doubt(np.vstack(rounds), wanted) and len(rounds) < _ROUNDS:
        try:
            flips = _flips_of(draw(), wanted)
        except Stopped:  # A slow answer is judged on the rounds that it has finished.
            return
        if np.array_equal(flips, rounds[0]):  # With a fixed seed, more rounds show nothing new.
            return
        rounds.append(flips)


def _flips_of(cards: Cards, wanted: np.ndarray) -> np.ndarray:
    """For each card: whether it is flipped left to right, and whether upside down."""
    _expect_own_draws(cards)
    flips = cards.flips
    if cards.reaches.min() > _LEGIBLE_DEGREES:
        # After a large turn, a card shows only whether it is a mirror image, and not which way.
        flips = np.outer(np.linalg.det(cards.moves) < 0, wanted)
    for way in flips.T[wanted].astype(float):
        if 0.1 < way.mean() < 0.9:
            _expect_variety(way, 1, "flipped")
    return flips


def _flips_are_in_doubt(flips: np.ndarray, wanted: np.ndarray) -> bool:
    """Raises a Mistake if the shares of flipped cards are clearly wrong."""
    shares = flips.mean(axis=0)
    # The distance from a half, in standard errors. Chance passes 5.2 under once in a million.
    errors = wanted * np.abs(shares - 0.5) * 2 * len(flips) ** 0.5
    ways = zip(("left to right", "upside down"), wanted, shares, errors, strict=True)
    for way, is_wanted, share, error in ways:
        if share > 0.1 and not is_wanted:
            raise Mistake(f"Some images are flipped {way}, which the handout does not ask for.")
        if error > 5.2:
            how_many = "No" if not share else "Too few" if share < 0.5 else "Too many"
            raise Mistake(f"{how_many} images are flipped {way}; about half of them should be.")
    return bool(errors.max() >= 1.5)


def expect_turns(cards: Cards, degrees: float, shear: float = 0) -> None:
    """Turns about the middle, of up to `degrees` (under 45) either way, with no zoom or shift.

    `shear` is what the handout asks for besides. Give it to `expect_shear` too.
    """
    _expect_own_draws(cards)
    # Excess shear also shifts and rotates a card, but only expect_shear penalises it.
    sheared = np.quantile(cards.shears, 0.9)
    slack = np.degrees(np.arctan(cards.shears.max())) if _too_sheared(cards, shear) else 0
    # Keras shears about a corner, which shifts the middle.
    allowed = 3 + 0.55 * max(shear, sheared) * max(cards.size)
    if len(cards.moves) < cards.deck.discs or np.abs(cards.shifts).max() > allowed:
        raise Mistake(
            "Images are shifted or cropped, which the handout does not ask for. Turn about the "
            "middle, which OpenCV takes as (x, y)."
        )
    if np.abs(cards.zooms - 1).max() > 0.04 + 2 * cards.blur:
        raise Mistake("Images are zoomed in or out, which the handout does not ask for.")
    turns, largest = cards.turns[cards.reaches.argmin()], cards.reaches.min()
    if largest > degrees / 2:
        _expect_variety(turns, degrees, "turned")
    if not 0.8 * degrees <= largest <= 1.08 * degrees + 80 * cards.blur + slack:
        is_legible = largest <= _LEGIBLE_DEGREES
        seen = f"up to {largest:.0f}°" if is_legible else f"{_LEGIBLE_DEGREES}° or more"
        raise Mistake(
            f"Images turn by {seen}; the handout asks for up to {degrees:g}°. Mind the unit: "
            "Keras's RandomRotation counts in whole turns, so that 0.25 is 90°."
        )
    if min(turns.max(), -turns.min()) < degrees / 2:
        raise Mistake(
            "Images turn one way only. Draw the angle from both sides of 0, and give no two "
            "layers the same `seed`: a flip then mirrors just those that turned the other way."
        )
    follows_flip = _go_together(cards.flips.any(axis=1), np.sign(turns))
    if follows_flip or (shear > 0 and _go_together(cards.shears, abs(turns))):
        raise Mistake(
            "An image's turn follows from its flip or its shear. Give no two layers the same "
            "`seed`, since they then make the same draws."
        )
    if not (np.abs(np.abs(turns) / largest - 0.5) < 0.3).any():
        raise Mistake("Images turn all the way or not at all. Draw the angle from the whole range.")


def expect_shear(cards: Cards, slope: float) -> None:
    """A row slides up to `slope` pixels further than the row above it. With 0, no shear."""
    largest = cards.shears.max()
    if _too_sheared(cards, slope):
        wanted = f"up to {slope:g}, along one axis only" if slope else "none"
        raise Mistake(f"Images are sheared by up to {largest:.2f}; the handout asks for {wanted}.")
    if largest > slope / 2:
        _expect_variety(cards.shears, slope, "sheared")
    if largest < 0.75 * slope:
        raise Mistake(
            f"Images are sheared by only {largest:.2f}; the handout asks for {slope:g}. "
            "ImageDataGenerator counts shear in degrees, which would make that "
            f"{np.degrees(np.arctan(slope)):.0f}."
        )
    if slope and cards.reaches.min() + 3 < cards.reaches[:2].min() < _LEGIBLE_DEGREES:
        raise Mistake("Images are sheared up and down; the handout asks for sideways.")


def expect_edges(cards: Cards, fill: Literal["wrap", "reflect", "nearest", "constant"]) -> None:
    """How the corners that a turn or a shear leaves empty are filled. Noise hides this."""
    if not (fills := cards.fills()):
        raise Mistake("No image is turned or sheared, so there are no empty edges to fill.")
    if wrong := fills - {fill}:
        raise Mistake(
            f"Empty edges are {_FILLS[min(wrong)]}; they should be {_FILLS[fill]}. "
            "Every step that moves pixels has a `fill_mode` of its own."
        )


def _expect_own_draws(cards: Cards) -> None:
    if np.ptp(cards.moves[: _BATCH // 2], axis=0).max() < 0.1:
        raise Mistake(
            "Every image of a batch is flipped and turned alike, or not at all. Each needs a "
            "random draw of its own, and Keras layers need `training=True`."
        )


def _expect_variety(amounts: np.ndarray, most: float, done: str) -> None:
    """One draw for each batch would otherwise pass by luck, since there are several batches."""
    if np.ptp(np.abs(amounts[_IN_ONE_BATCH])) < most / 4:
        raise Mistake(
            f"Every image of a batch is {done} as much as the others. Each needs a random draw of "
            "its own, from the whole range."
        )


def _go_together(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(first.std() > 0.02 and abs(np.corrcoef(first, second)[0, 1]) > 0.9)


def _too_sheared(cards: Cards, slope: float) -> bool:
    return bool(cards.shears.max() > 1.1 * slope + 3 * cards.blur)
