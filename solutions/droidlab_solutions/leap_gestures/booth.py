"""Trying the photo booth's functions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from droidlab_check import Mistake, Raised, beside, case, expect, library, numbers, setup
from droidlab_check.vision.differences import expect_exact_levels, expect_picture, explained

_FRAME_SHAPES: dict[tuple[int, ...], str] = {
    (120, 320): "Add the channel with `[..., None]`.",
    (120, 320, 3): "Make it grey.",
    (320, 120): "cv2.resize takes (width, height).",
    (320, 120, 1): "cv2.resize takes (width, height).",
}
_ERROR_HINTS = {
    ".empty()": "OpenCV was given an empty picture. Print the shape of your crop: it should be "
    "`frame[top:bottom, left:right]`, with top less than bottom, and no negative numbers.",
    "slice indices": "A crop's edges must be whole numbers. Divide with //, or use int().",
    "Can't parse": "OpenCV takes points and sizes as whole numbers. Divide with //, or use int().",
}
"""By some words of the error that each explains."""
_GREYS = np.array([*range(100, 250, 15), 20])
"""The grey level of a frame of each class, and last that of a frame with no hand."""


def waves(rng: Generator, size: tuple[int, int]) -> np.ndarray:
    """A smooth frame, which favours no resizer. No channel alone passes for its grey."""
    y, x = (np.indices((*size, 1))[:2] + 0.5) / size[1]
    phase = rng.uniform(0, 2 * np.pi)
    across = np.sin(5 * x + phase + np.array([0, 1.5, 0.5]))
    return (40 * across + 40 * np.sin(9 * y + phase) + [85, 125, 165]).round().astype(np.uint8)


def try_frame(student: Any, solution: Any, frame: np.ndarray, also: Sequence[Any] = ()) -> None:
    def explain(got: np.ndarray) -> str | None:
        if got.shape[:2] == frame.shape[:2] and np.abs(255 * got - frame).mean((0, 1)).min() < 1:
            return "The result is one colour channel alone. Convert to grey, which mixes all three."
        return "The values still run from 0 to 255." if got.max() > 100 else None

    with _errors_explained():
        got = student.prepare_frame(frame)
    right = solution.prepare_frame(frame)
    expect_picture(got, right, mean_error=2 / 255, also=also, shapes=_FRAME_SHAPES, explain=explain)
    expect_exact_levels(got)


def held_gestures(rng: Generator) -> list[int]:
    """Every class, held for a while, with a quarter of the frames misread.

    It starts and ends alike, which exposes a negative index that counts votes from the end.
    """
    held = rng.permutation(np.arange(66) % 11).repeat(rng.integers(8, 25, 66))
    stream = np.where(rng.random(len(held)) < 0.25, rng.integers(11, size=len(held)), held)
    return [int(n) for n in (*held[:8], *stream, *held[:8])]


def try_vote(student: Any, solution: Any, predictions: list[int], marked: slice) -> None:
    """Only the `marked` frames count, but all of them help to name a mistake."""

    def explain(got: np.ndarray) -> str | None:
        if np.isnan(got).any():
            return "It gives None or NaN for some frames. Where nobody wins, give NO_WINNER (-1)."
        if (got == right)[right >= 0].all() and (got >= 0).all():
            return "It names a winner where no class has 6 votes. That should be -1."
        if (got == right)[9:].all():
            return (
                "The first nine frames are not right. They have fewer voters, and it still takes "
                "6 votes. Mind that a slice with a negative start counts from the end."
            )
        return None

    def first_difference() -> str:
        frame = int((got != right).argmax())
        voters = predictions[max(0, frame - 9) : frame + 1]
        votes = voters.count(got[frame])
        fault = f"{got[frame]:g} win with {votes} vote(s)" if got[frame] >= 0 else "nobody win"
        return (
            f"At frame {frame} it lets {fault}. The voters are {voters}, the last ten predictions "
            f"at most, so the answer is {right[frame]}."
        )

    right = np.array(solution.vote(predictions))
    with case("predictions"):
        got = numbers(student.vote(predictions))
        if got.shape != right.shape or (got != right)[marked].any():
            shapes = dict.fromkeys([(), (len(right) - 9,)], "Give a winner for every frame.")
            with explained(first_difference):
                expect(got, right, shapes=shapes, explain=explain)
    expect.unchanged(student, predictions=predictions)


def try_shutter(student: Any, solution: Any, rng: Generator, start: list[int], chosen: int) -> None:
    """Try `shutter` on winners that begin with `start`, and go on among the same classes."""

    def first_difference() -> str:
        frame = int(np.not_equal(got, right).argmax())
        if right[frame]:
            fault = "It does not fire, though it is ready and `chosen` wins"
        elif winners[frame] == chosen:
            fault = "It fires again, though no other class has won since it last did"
        else:
            fault = f"It fires when the winner is {winners[frame]}, and `chosen` is {chosen}"
        return f"{fault}: at frame {frame}, where the winners end {winners[: frame + 1][-8:]}."

    winners = start + rng.choice(start, 100).repeat(rng.integers(1, 15, 100)).tolist()
    with case(f"winners that begin {start}"), explained(first_difference):
        got, right = student.shutter(winners, chosen), solution.shutter(winners, chosen)
        decided = (len(winners) - winners.count(-1),)
        expect(got, right, shapes={decided: "Answer for the frames with no winner too."})
    expect.unchanged(student, winners=winners)


def expect_no_memory(answer: Callable[..., Any], stream: list[int], other: list[int]) -> None:
    """It must give the same for `stream`, whichever of the two it saw last."""
    _, first, _, second = (answer(one) for one in (stream, stream, other, stream))
    if not np.array_equal(numbers(first), numbers(second), equal_nan=True):
        raise Mistake(
            "It remembers earlier calls: the same list gave two different results. Make its "
            "variables afresh inside the function, not outside it or as default arguments."
        )


def try_booth(student: Any, solution: Any) -> None:
    """Run `photo_booth` on a clip whose greys stand for classes. Each frame has a white speck."""

    def explain(got: np.ndarray) -> str | None:
        if (got == shown)[np.not_equal(shown, 10)].all():
            return "Predict NO_HAND for a frame in which fewer than 100 pixels are above 0.3."
        return None

    shown = [2] * 3 + [6] * 9 + [10] * 7 + [6] * 8
    frames = [np.full((120, 320, 3), _GREYS[label], np.uint8) for label in shown]
    for number, frame in enumerate(frames):
        frame[58:62, : number // 2 + 1] = 255
    files = {f"clip/{n}.png": cv2.imencode(".png", f)[1].tobytes() for n, f in enumerate(frames)}
    setup(files=files)
    library(student, "keras")
    photo_booth, camera = student.photo_booth, student.PictureFolder("clip", 0.001)
    student.LiveView = beside(student, partial(partial, show="none"), student.LiveView)
    with case("a clip that holds gesture 6 twice, with no hand in between"), _errors_explained():
        result = photo_booth(camera, beside(student, _grey_reader), 6, 20)
        predictions, kept = expect.parts(result, "predictions", "frames kept")
        expect(predictions, shown, name="predictions", explain=explain)
        right = np.array(frames)[solution.shutter(solution.vote(shown), 6)]
        assert len(kept) == len(right), f"It kept {len(kept)} frame(s); it should keep 2."
        shapes: Any = {(2, 120, 320, 1): "Keep the camera's frame, not the prepared one."}
        expect(kept, right, shapes=shapes, name="frames kept")


@contextmanager
def _errors_explained() -> Iterator[None]:
    try:
        yield
    except Raised as error:
        hints = [hint for words, hint in _ERROR_HINTS.items() if words in error.text]
        error.message = "\n".join([*hints, error.message])
        raise


def _grey_reader() -> Any:
    """Runs beside the answer. Its model names the class whose grey is nearest."""
    import keras  # Only the student's process needs it, and it is slow to import.

    greys, last = _GREYS[:10] / 255, keras.layers.Dense(10, "softmax")
    pool = keras.layers.GlobalAveragePooling2D()
    model = keras.Sequential([keras.Input((120, 320, 1)), pool, last])
    last.set_weights([4000 * greys[None], -2000 * greys**2])
    return model
