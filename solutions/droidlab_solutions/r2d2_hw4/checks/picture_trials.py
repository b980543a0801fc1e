"""Trials for the functions that take pictures, and for the network.

The pictures are smooth waves, which can be drawn exactly at any size. So the expected result
favours no resizer, and all the usual ones land close to it.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from droidlab_autograder.release_data import Draw
from droidlab_kit.judging.layers import Layer
from droidlab_kit.judging.network import Network, NetworkProbe
from droidlab_kit.judging.trials import Call, Trial
from droidlab_kit.judging.values import Values

from .face_space import VARIABLES, FaceSpace
from .face_trials import TOLERANCE, WRAPPED

RESIZED_TOLERANCE = 7.0
UNRESIZED_TOLERANCE = 1.5
"""Mean errors, in grey levels."""
LUMA_WEIGHTS = [(0.114, 0.587, 0.299), (0.0721, 0.7154, 0.2125), (1 / 3, 1 / 3, 1 / 3)]
"""For blue, green and red: OpenCV's and Pillow's, scikit-image's, and the plain mean."""
NOT_A_RESIZER = "np.resize repeats or cuts values; it does not rescale a picture. Use cv2.resize."
CNN = (
    Layer("Conv2D", 32, size=7, activation="relu"),
    Layer("MaxPooling2D", size=7, stride=4),
    Layer("Conv2D", 16, size=5, activation="relu"),
    Layer("MaxPooling2D", size=7, stride=4),
    Layer("Flatten"),
    Layer("Dense", 64, activation="relu"),
    Layer("Dense", 2, activation="softmax"),
)

MASK_VARIABLES = (
    *("train_data", "test_images", "all_labels", "y_train", "y_validation"),
    *("X_train", "X_validation", "X_test"),
)


def _mask_variables() -> dict[str, Callable[[], object]]:
    """A few images each: enough for `X_train.shape[1:]` or `len(np.unique(y_train))`."""
    labels = np.arange(14) % 2
    crops = [np.full((40, 32, 3), 200, np.uint8)] * len(labels)
    train_data = [
        {"image": crops[0], "label": ["bad", "good"][label], "group": group}
        for group, label in enumerate(labels)
    ]
    batch = partial(np.full, (len(labels), 128, 128, 3), 0.5, np.float32)
    makers: list[Callable[[], object]] = [train_data.copy, crops.copy]
    makers += [labels.copy] * 3
    makers += [batch] * 3
    files = {"train_data.p": train_data.copy, "test_images.p": crops.copy}
    return {**dict(zip(MASK_VARIABLES, makers, strict=True)), **files}


class Waves:
    """Darker in the first channel and brighter in the last, so that swapping them shows."""

    def __init__(self, random: np.random.Generator) -> None:
        self._phases = random.uniform(0, 2 * np.pi, (2, 3))
        self._across, self._down = random.uniform(4.5, 5.5, 3), random.uniform(2.5, 3.5, 3)

    def __call__(self, height: int, width: int) -> np.ndarray:
        x = (np.arange(width) + 0.5)[None, :, None] / width
        y = (np.arange(height) + 0.5)[:, None, None] / height
        across = np.sin(self._across * x + self._phases[0, 0] + self._phases[0] / 6)
        down = np.sin(self._down * y + self._phases[1])
        return np.array([70, 125, 185]) + 40 * across + 20 * down

    def picture(self, height: int, width: int) -> np.ndarray:
        return self(height, width).round().astype(np.uint8)


def preprocess(draw: Draw) -> Iterator[Trial]:
    small, large = draw.random.integers(26, 40), draw.random.integers(150, 200)
    sizes = [(small + 9, small), (large, large + 60), (128, 128)]
    calls = [_mask_call(Waves(draw.random), size, grey=False) for size in sizes]
    calls.append(_mask_call(Waves(draw.random), (small + 20, small + 31), grey=True))
    yield Trial(calls, _mask_variables())


def _mask_call(waves: Waves, size: tuple[int, int], grey: bool) -> Call:
    picture, levels = waves.picture(*size), waves(128, 128)
    if grey:
        picture, levels = picture[..., 1].copy(), levels[..., [1, 1, 1]]
    right = levels / 127.5 - 1
    mistakes = {
        "The values run from 0 to 1; they should run from -1 to 1.": levels / 255,
        "The values still run from 0 to 255; they should run from -1 to 1.": levels,
        "Red and blue are swapped. The crops are RGB already.": right[..., ::-1],
        "The colour is gone. Only grey images need converting.": (
            (right @ LUMA_WEIGHTS[0][::-1])[..., None].repeat(3, axis=2)
        ),
        "You stretched this image's own darkest and brightest values to -1 and 1. "
        "Map 0 to -1 and 255 to 1, whatever the image.": (
            2 * (levels - levels.min()) / np.ptp(levels) - 1
        ),
        "Nearly everything is -1: the image was scaled down twice. Some resizers, such as "
        "scikit-image's, already divide by 255.": levels / 255 / 127.5 - 1,
        WRAPPED: (levels.round() - 128) % 256 / 128,
        f"When you doubled the values, {WRAPPED}": levels.round() * 2 % 256 / 255 - 1,
        NOT_A_RESIZER: np.resize(picture, right.shape) / 127.5 - 1,
    }
    hints = {
        (128, 128): "A grey image needs three equal channels.",
        (128, 128, 1): "A grey image needs three equal channels.",
    } | ({(*size, 3): "The image was not resized."} if size != (128, 128) else {})
    tolerance = (UNRESIZED_TOLERANCE if size == (128, 128) else RESIZED_TOLERANCE) / 127.5
    expect = Values(right, tolerance, on_average=True, mistakes=mistakes, shape_hints=hints)
    return Call((picture,), expect, "a grey image" if grey else "an RGB image")


def preprocess_face(draw: Draw) -> Iterator[Trial]:
    space = FaceSpace(draw, full_size=False)
    side = draw.random.integers(90, 130)
    kinds = [((400, 400), False), ((side, side + 37), False), ((side + 21, side), True)]
    kinds += [((64, 64), True), ((64, 64), False)]
    calls = [_face_call(Waves(draw.random), *kind, space.average_face) for kind in kinds]
    yield Trial(calls, space.variables(VARIABLES))


def _face_call(waves: Waves, size: tuple[int, int], grey: bool, average: np.ndarray) -> Call:
    picture, colours = waves.picture(*size), waves(64, 64).reshape(-1, 3)
    if grey:
        picture, colours = picture[..., 1].copy(), colours[:, [1, 1, 1]]
    unresized = picture if grey else picture @ LUMA_WEIGHTS[0]
    levels, *other_levels = (colours @ weights for weights in LUMA_WEIGHTS)
    mistakes = {
        "The mean face was not subtracted.": levels,
        "The mean face was added. Subtract it.": levels + average,
        "Red and blue are swapped in the conversion to grey. The camera's pictures are BGR.": (
            colours @ LUMA_WEIGHTS[0][::-1] - average
        ),
        "The picture was scaled to [0, 1], but the mean face runs from 0 to 255. Some "
        "converters, such as scikit-image's, divide by 255.": levels / 255 - average,
        WRAPPED: (levels.round() - average.astype(np.uint8)) % 256,
        "The picture was flattened column by column. Flatten it row by row.": (
            levels.reshape(64, 64).T.ravel() - average
        ),
        NOT_A_RESIZER: np.resize(unresized, 4096) - average,
        "You cut out a corner of the picture. Resize all of it.": (
            unresized[:64, :64].ravel() - average
        ),
        "You kept one colour channel. Convert to grey, which mixes all three.": (
            colours[:, 0] - average
        ),
    }
    expect = Values(
        levels - average,
        UNRESIZED_TOLERANCE if size == (64, 64) else RESIZED_TOLERANCE,
        on_average=True,
        also_right=[other - average for other in other_levels],
        mistakes=mistakes,
    )
    return Call((picture, average), expect, "a grey picture" if grey else "a BGR picture")


def flatten(draw: Draw) -> Iterator[Trial]:
    count = int(draw.random.integers(5, 8))
    images = (draw.random.integers(0, 256, (count, 128, 128, 3)) / 127.5 - 1).astype(np.float32)
    hints = {
        (images.size,): "All the images were run together: keep one row for each.",
        (count, 128 * 128): "Keep all three colour channels.",
    }
    mixed = {
        "Each image should be one row; your rows mix values of different images.": (
            images.reshape(-1, count).T
        )
    }
    # The handout asks for one row per image, and a perceptron minds no order within it.
    orders = [images.transpose(0, 3, 1, 2), images.transpose(0, 3, 2, 1)]
    expect = Values(
        images.reshape(count, -1),
        10 * TOLERANCE,
        also_right=[order.reshape(count, -1) for order in orders],
        mistakes=mixed,
        shape_hints=hints,
    )
    yield Trial([Call((images,), expect)], _mask_variables())


def build_cnn(draw: Draw) -> Iterator[Trial]:
    probe = NetworkProbe((128, 128, 3), int(draw.random.integers(2**31)))
    yield Trial([Call((), Network(CNN, probe))], _mask_variables())
