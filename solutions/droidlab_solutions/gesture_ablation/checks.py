"""The checks and points. This file goes into autograder.zip; no solution does."""

import io
from collections.abc import Callable, Iterator

import numpy as np
from droidlab_autograder.assignment import Assignment, ForStaff
from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.models import ModelCheck
from droidlab_autograder.release_data import Draw
from droidlab_autograder.saved_files import PredictionsCheck
from droidlab_kit.judging.layers import Layer
from droidlab_kit.judging.network import Network, NetworkProbe
from droidlab_kit.judging.parts import calls_for_parts
from droidlab_kit.judging.tables import Row, Table, WrittenFile
from droidlab_kit.judging.trials import Call, Trial
from droidlab_kit.judging.values import Values
from PIL import Image

SHAPE = (32, 32, 1)
HEADER = ("file", "label")
_SLOW = 30
"""Seconds, for answers that may import Keras."""
VARIABLES: dict[str, Callable[[], np.ndarray]] = {
    **dict.fromkeys(["X_train", "X_validation"], lambda: np.full((6, *SHAPE), 0.5, np.float32)),
    **dict.fromkeys(["y_train", "y_validation"], lambda: np.arange(6) % 3),
}
"""Enough for `X_train.shape[1:]` or `len(np.unique(y_train))`."""


def write_index(draw: Draw) -> Iterator[Trial]:
    root = f"hands{draw.random.integers(10, 100)}"
    gestures = {
        f"{root}/Set{lighting}/{k:04}/{clip:04}/frame-{draw.random.integers(4):04}.jpg": k
        for lighting in (1, 2, 3)
        for k in range(9)
        for clip in range(draw.random.integers(1, 4))
    }
    strays = {f"{root}/Set{n}/0004/0000/desktop.ini": 4 for n in (1, 2, 3)}

    def call(sets: list[int]) -> Call:
        def rows(paths: dict[str, int], label: Callable[[int], float] | None = None) -> list[Row]:
            return [
                (path, str(label(k) if label else k // 3).removesuffix(".0"))
                for path, k in paths.items()
                if int(path.split("/")[1][3:]) in sets
            ]

        right = rows(gestures)
        mistakes: dict[str, list[Row]] = {
            "The labels are the folders' numbers, k. The class is k // 3.": rows(gestures, int),
            "The labels are k % 3, which is the motion. The shape is k // 3.": (
                rows(gestures, lambda k: k % 3)
            ),
            "The labels are fractions. Divide with //, not /.": rows(gestures, lambda k: k / 3),
            "It lists desktop.ini too. Keep only the .jpg files.": rows(gestures | strays),
            "It lists every lighting set. Keep only those in `sets`.": [
                (path, str(k // 3)) for path, k in gestures.items()
            ],
            "Each path should begin with `root`, so that the picture can be opened.": [
                (path.partition("/")[2], label) for path, label in right
            ],
            "Those are bare file names, which many pictures share. Write the whole path.": [
                (path.rpartition("/")[2], label) for path, label in right
            ],
        }
        table = Table(WrittenFile("listed.csv"), HEADER, right, mistakes)
        return Call((root, sets, table.probe.path), table, f"root {root!r} and sets {sets}")

    files = dict.fromkeys(gestures, _jpeg(_pictures(draw, 1)[0]))
    yield Trial([call([1, 3]), call([2])], files=files | dict.fromkeys(strays, b"[ViewState]\r\n"))


def load_images(draw: Draw) -> Iterator[Trial]:
    count = int(draw.random.integers(10, 15))
    gestures = np.roll(np.arange(count) * 4 % 9, draw.random.integers(count))
    paths = [f"hands/Set1/{k:04}/{clip:04}/frame-0000.jpg" for clip, k in enumerate(gestures)]
    files = dict(zip(paths, map(_jpeg, _pictures(draw, count)), strict=True))
    levels = np.array([Image.open(io.BytesIO(file)) for file in files.values()], float)[..., None]
    lines = [",".join(HEADER), *(f"{p},{k // 3}" for p, k in zip(paths, gestures, strict=True))]
    images = Values(
        levels / 255,
        1.5 / 255,
        on_average=True,
        mistakes={
            "The values still run from 0 to 255; they should run from 0 to 1.": levels,
            "The values run from -1 to 1; they should run from 0 to 1.": levels / 127.5 - 1,
            "They were divided by 255 twice. Some readers do that for you.": levels / 255**2,
            "Each picture was stretched to its own range. Divide them all by 255.": (
                (levels - levels.min((1, 2), keepdims=True)) / np.ptp(levels, (1, 2), keepdims=True)
            ),
            "They are sorted by name. Keep the index's order.": levels[np.argsort(paths)] / 255,
        },
        shape_hints={
            (count, 32, 32): "Add an axis for the one channel: `images[..., None]`.",
            (count, 32, 32, 3): "Read each picture as grey, with one channel.",
            (count - 1, *SHAPE): "One row is lost. Is the header skipped twice?",
        },
    )
    labels = Values(
        gestures // 3,
        1e-6,
        mistakes={"The index holds the classes already: do not divide again.": gestures // 9},
        shape_hints={(count, 3): "Keep plain class numbers, not one-hot rows."},
    )
    calls = calls_for_parts(("listed.csv",), {"images": images, "labels": labels})
    yield Trial(calls, files=files | {"listed.csv": "\n".join([*lines, ""]).encode()})


def build_network(draw: Draw) -> Iterator[Trial]:
    """Every argument takes several values, and only a third block tells doubling from adding."""
    # With a larger last kernel, a network that lacks padding would crash and not be diagnosed.
    kernels = [*draw.random.permutation([5, 7]).tolist(), 3]
    widths = draw.random.permutation(range(5, 10)).tolist()
    calls = []
    for depth, filters, kernel, pool in zip((1, 2, 3), widths, kernels, (4, 2, 2), strict=False):
        layers = []
        for block in range(depth):
            width = filters * 2**block
            layers.append(Layer("Conv2D", width, kernel, activation="relu", padding="same"))
            layers.append(Layer("MaxPooling2D", size=pool, stride=pool))
        probe = NetworkProbe(SHAPE, int(draw.random.integers(2**31)))
        network = Network([*layers, Layer("Flatten"), Layer("Dense", 3)], probe)
        about = f"depth {depth}, filters {filters}, kernel {kernel} and pool {pool}"
        calls.append(Call((depth, filters, kernel, pool), network, about))
    yield Trial(calls, VARIABLES)


def summarise(draw: Draw) -> Iterator[Trial]:
    calls, seeds = [], int(draw.random.integers(4, 7))
    for settings in (9, 2):
        scores = draw.random.uniform(0.4, 1, (settings, seeds))
        hints = {
            (seeds,): "Each row is one setting, so work along `axis=1`.",
            (): "Give one number for each row.",
        }
        spread = scores.std(axis=1, ddof=1)
        slips = {
            "You divided by the number of seeds. Divide by one less: `ddof=1`.": scores.std(axis=1),
            "That is the variance. Take its square root.": spread**2,
            "That is the standard error. Do not divide by √seeds.": spread / seeds**0.5,
        }
        parts = {
            "means": Values(scores.mean(axis=1), 1e-4, shape_hints=hints),
            "spreads": Values(spread, 1e-3, mistakes=slips, shape_hints=hints),
        }
        calls += calls_for_parts((scores,), parts)
    yield Trial(calls, {"SEEDS": lambda: list(range(seeds))})


def standardise(draw: Draw) -> Iterator[Trial]:
    images = (_pictures(draw, int(draw.random.integers(4, 8)))[..., None] / 255).astype(np.float32)

    def over(axis: tuple[int, ...] | None) -> np.ndarray:
        spread = images.std(axis, keepdims=True).clip(1e-6)
        return np.asarray((images - images.mean(axis, keepdims=True)) / spread)

    right, own_spread = over((1, 2, 3)), images.std((1, 2, 3), keepdims=True)
    mistakes = {
        "You used one mean and deviation for all the images. Each needs its own.": over(None),
        "You standardised each pixel across the images. Take each image by itself.": over((0,)),
        "You standardised each column. Take both axes of an image together.": over((1,)),
        "You divided by the variance. Divide by its square root.": right / own_spread,
        "You divided by one deviation for all the images. Each needs its own.": (
            right * own_spread / images.std()
        ),
        "The mean is gone, but you did not divide by the deviation.": right * own_spread,
    }
    # The tolerance allows `ddof=1` and a small number added to the divisor. Keras adds a large one.
    as_keras = right * own_spread / np.sqrt(own_spread**2 + 1e-3)
    yield Trial([Call((images,), Values(right, 0.015, also_right=[as_keras], mistakes=mistakes))])


def _pictures(draw: Draw, count: int) -> np.ndarray:
    """Blotches, each picture with a brightness and a contrast of its own."""
    blotches = draw.random.uniform(-1, 1, (count, 8, 8)).repeat(4, axis=1).repeat(4, axis=2)
    brightness, contrast = (
        draw.random.permutation(np.linspace(*ends, count))[:, None, None]
        for ends in ((100, 155), (65, 100))
    )
    return np.asarray(brightness + contrast * blotches).astype(np.uint8)


def _jpeg(picture: np.ndarray) -> bytes:
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


ASSIGNMENT = Assignment(
    name="gesture_ablation",
    title="Gestures: which choices matter?",
    checks=[
        FunctionCheck("write_index", "1.1", 5, 3, write_index),
        FunctionCheck("load_images", "1.2", 5, 1, load_images, seconds=_SLOW),
        FunctionCheck("build_network", "2.1", 8, 4, build_network, tuple(VARIABLES), _SLOW),
        FunctionCheck("summarise", "2.3", 3, 1, summarise, ("SEEDS",)),
        FunctionCheck("standardise", "3.1", 4, 1, standardise, seconds=_SLOW),
        ModelCheck("final.keras", "3.3", 10, share_of_reference=0.8, shape=SHAPE),
        PredictionsCheck("predictions.p", "3.3", 0, share_of_reference=0.8),
    ],
    classes=[["flat"], ["spread"], ["V"]],
    ranked_file="predictions.p",
    for_staff=[
        ForStaff(
            "loss.png",
            "Loss curves",
            4,
            "2 for a training curve for each optimiser, 1 for labelled axes, 1 for a legend.",
        ),
        ForStaff(
            "ANSWER_1",
            "Which choices matter",
            6,
            "2 for a difference that outweighs the spread, 2 for one that does not, each with "
            "its figures; 2 for a verdict on one of the write-up's claims that fits the figures.",
        ),
        ForStaff(
            "ANSWER_2",
            "Choosing the final model",
            5,
            "2 for validation figures behind the choice, 2 for why a whole lighting is held out, "
            "1 for why the best of many test scores flatters.",
        ),
    ],
)
