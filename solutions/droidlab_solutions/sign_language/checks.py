"""The sign language assignment's checks and points."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from droidlab_check import (
    Mistake,
    beside,
    by_hand,
    check,
    expect,
    library,
    model_file,
    numbers,
    predictions_file,
    settings,
)
from droidlab_check.vision.augmentation import run_pipeline
from droidlab_check.vision.charts import expect_chart
from droidlab_check.vision.differences import explained
from droidlab_check.vision.layers import Layer
from droidlab_check.vision.network import expect_network
from droidlab_check.vision.training import Training, expect_training
from droidlab_check.vision.variety import expect_changed

from .converting import try_converter
from .tables import HELD, extract

SHAPE = 28, 28, 1
TOLERANCE = 1e-3
SLOW = 120
"""Seconds. An answer may read the CSV files in plain Python."""
NETWORK = (
    Layer("Conv2D", 28, size=3, activation="relu", padding="same"),
    Layer("BatchNormalization"),
    Layer("MaxPooling2D", size=2, stride=2),
    Layer("Conv2D", 64, size=3, activation="relu", padding="same"),
    Layer("BatchNormalization"),
    Layer("MaxPooling2D", size=2, stride=2),
    Layer("Dropout", rate=0.4),
    Layer("Flatten"),
    Layer("Dense", 512, activation="relu"),
    Layer("Dropout", rate=0.4),
    Layer("Dense", 25, activation="softmax"),
)
TRAIN_TAKES = "model images labels validation epochs"
OUT_OF_ORDER = "Are the six arrays in the order that the docstring gives?"

settings(
    title="Sign language",
    classes=[[letter] for letter in "ABCDEFGHIJKLMNOPQRSTUVWXY"],
    ranked_file="predictions.p",
)


@check(points=2, section="1", question="extract_data", seconds=SLOW)
def images(student: Any, solution: Any, rng: Generator) -> None:
    read = extract(student, solution, rng)
    count = len(read.right["x"])
    shapes = _row_hints(count, SHAPE) | {
        (count, 28, 28): "Keras wants a last axis for the one channel.",
        (count, 784): "Fold each row into a picture.",
        (HELD, *SHAPE): OUT_OF_ORDER,
        (read.kept + HELD, *SHAPE): "That is the training file. Read `test_path`.",
        (HELD, 25): OUT_OF_ORDER,
    }
    got, right = read.got["x_test"], read.right["x"]
    expect(got, right, tolerance=TOLERANCE, shapes=shapes, name="array x_test")
    for name in ("x_train", "x_validation", "x_test"):
        kind = numbers(read.got[name]).dtype
        assert kind == np.float32, f"{name} is {kind}. End with `.astype(np.float32)`."


@check(points=2, question="extract_data", seconds=SLOW)
def labels(student: Any, solution: Any, rng: Generator) -> None:
    read = extract(student, solution, rng)
    count = len(read.right["y"])
    shapes = _row_hints(count, (25,)) | {
        (count,): "Make each label one-hot.",
        (count, 1): "Make each label one-hot.",
        (count, 24): "No row has the label 9 (J), but it keeps its column.",
        (count, 26): "The labels end at 24 (Y): Z has no column.",
        (HELD, 25): OUT_OF_ORDER,
    }
    got, right = read.got["y_test"], read.right["y"]
    explain = partial(_other_columns, right)
    expect(got, right, tolerance=TOLERANCE, shapes=shapes, explain=explain, name="array y_test")


@check(points=2, question="extract_data", seconds=SLOW)
def split(student: Any, solution: Any, rng: Generator) -> None:
    """A mistake that the test arrays share has been charged above, so it is accepted here."""
    read = extract(student, solution, rng)
    kept = read.kept
    shapes = _row_hints(kept, SHAPE) | _row_hints(HELD, SHAPE)
    shapes[kept + HELD, *SHAPE] = (
        "The validation rows are still in it. "
        "Count them from the end of the file, whatever its length."
    )
    share = "Set exactly 4,000 rows aside, and not a share of the file."
    shapes = {(n, *SHAPE): share for n in range((kept + HELD) // 2, HELD - 1)} | shapes
    hints = {
        "x_train": {(HELD, *SHAPE): "The 4,000 rows are for validation, the rest for training."},
        "y_train": {(HELD, *SHAPE): "Each array of images is followed by its own labels."},
    }

    def other_rows(got: np.ndarray) -> str | None:
        """Names shuffled rows. No @wrong could match those, since no two shuffles agree."""
        known = {_levels(row) for right in read.right.values() for row in right}
        if all(_levels(row) in known for row in got):
            return (
                "These come from the file, but not from the right rows in their order. Cut images "
                "and labels alike, exactly 4,000 rows from the end. Do not shuffle."
            )
        return None

    for part, rows in read.rows.items():
        for letter, right in read.right.items():
            name = f"{letter}_{part}"
            expect(
                read.got[name],
                right[rows],
                tolerance=TOLERANCE,
                also=_repeated(read.got[f"{letter}_test"], len(right), rows),
                shapes=shapes | hints.get(name, {}),
                explain=other_rows,
                name=f"array {name}",
            )


@check(points=6, section="2", seconds=30)
def neural_network(student: Any, rng: Generator) -> None:
    expect_network(student, student.neural_network(), NETWORK, SHAPE, rng)


@check(graded=False, question="train", seconds=30)
def without_augment(student: Any) -> None:
    training = Training(TRAIN_TAKES, "History", SHAPE, 25, one_hot=True)
    expect_training(student, "train", training)


@check(graded=False, question="train", seconds=30)
def with_augment(student: Any) -> None:
    takes = f"{TRAIN_TAKES} augment"
    training = Training(takes, "History", SHAPE, 25, one_hot=True, augmented=True)
    expect_training(student, "train", training)


@check(points=3, section="3")
def likeness(student: Any, solution: Any, rng: Generator) -> None:
    for count in (5, 8):
        pictures = np.split(_related_pictures(rng, 12), [count])
        shapes = {
            (12, 12): "np.corrcoef pairs everything with everything: cut out the part you need.",
            (count,): "Return the likeness of every pair, and not only the best.",
        }
        # The tolerance allows a standard deviation with `ddof=1`.
        right, tolerance = solution.likeness(*pictures), 5 * TOLERANCE
        expect(student.likeness(*pictures), right, tolerance=tolerance, shapes=shapes)


@check(graded=False, seconds=30)
def augmentation(student: Any) -> None:
    picture = np.linspace(0.8, 0.2, 28)[:, None, None] + np.linspace(-0.05, 0.05, 28)[:, None]
    copies = np.array([picture] * 64, np.float32)
    got = expect_changed(beside(student, run_pipeline, student.augmentation(), copies), copies)
    top, bottom = (half.mean(axis=(1, 2, 3)) for half in np.split(got, 2, axis=1))
    assert np.mean(top < bottom) < 0.2, (
        "The top and the bottom change places in many pictures, as no signer's would. Flip none "
        "upside down, and mind that RandomRotation counts in whole turns: 10° is 10 / 360."
    )


model_file("signs.keras", points=10, section="4", share_of_reference=0.92, shape=SHAPE)
predictions_file("predictions.p", points=0, section="4", share_of_reference=0.8)


@check(points=1, section="5", question="quantise")
def nearest_level(student: Any, solution: Any, rng: Generator) -> None:
    for grid in _grids(rng):
        # No value lies halfway between two levels, where either would be right.
        levels = rng.integers(-126, 127, (2, *SHAPE)) + rng.uniform(-0.45, 0.45, (2, *SHAPE))
        values = solution.dequantise(levels, *grid)
        got, right = student.quantise(values, *grid), solution.quantise(values, *grid)
        with explained(partial(_other_levels, got, right)):
            expect(got, right)


@check(points=1, question="quantise")
def clipping(student: Any, solution: Any, rng: Generator) -> None:
    for grid in _grids(rng):
        values = solution.dequantise(_far_levels(rng), *grid)
        expect(student.quantise(values, *grid), solution.quantise(values, *grid))


@check(points=0.5, question="quantise")
def result_type(student: Any, solution: Any, rng: Generator) -> None:
    _try_whole_steps(student, solution, rng, dtype=np.int8)


@check(points=0.5, question="quantise")
def values_unchanged(student: Any, solution: Any, rng: Generator) -> None:
    _try_whole_steps(student, solution, rng)
    for grid in _grids(rng):
        values = solution.dequantise(_far_levels(rng), *grid)
        student.quantise(values, *grid)
        expect.unchanged(student, values=values)


@check(points=2, section="5")
def dequantise(student: Any, solution: Any, rng: Generator) -> None:
    for grid, shape in zip(_grids(rng), [(3, 25), (60,)], strict=True):
        levels = rng.integers(-128, 128, shape, np.int8)
        levels.flat[:2] = -128, 127
        right = solution.dequantise(levels, *grid)
        expect(student.dequantise(levels, *grid), right, tolerance=TOLERANCE)


@check(graded=False, seconds=SLOW)
def to_int8(student: Any, rng: Generator) -> None:
    library(student, "keras")
    beside(student, try_converter, student.to_int8, rng.random((20, *SHAPE), np.float32))


@check(graded=False, seconds=30)
def plot_comparison(student: Any) -> None:
    import pandas as pd  # It is slow to import, and no graded check needs it.

    measures = {
        "Size (MB)": [6.6, 6.5, 1.7],
        "Time for a picture (ms)": [2.1, 0.9, 0.4],
        "Test accuracy (%)": [98.2, 98.1, 97.6],
    }
    models = ["Keras, float32", "LiteRT, float32", "LiteRT, int8"]
    table = partial(pd.DataFrame, index=models)
    changed = {name: table(measures | {name: v[::-1]}) for name, v in measures.items()}
    expect_chart(student, student.plot_comparison, table(measures), changed, ["int8"])


model_file(
    "signs_int8.tflite",
    points=10,
    section="5",
    share_of_reference=0.92,
    shape=SHAPE,
    max_bytes=2_000_000,
    int8=True,
)
by_hand(
    "GAP_ANSWER",
    "Why validation and test disagree",
    points=4,
    rubric="1 for quoting both accuracies, 2 for the cause with evidence from `likeness`, "
    "1 for a split that would be honest.",
)
by_hand(
    "comparison.png",
    "Float beside int8",
    points=2,
    rubric="1 for size, speed and accuracy of all three models, 1 for readable labels with units.",
)
by_hand(
    "INT8_ANSWER",
    "What int8 gains and costs",
    points=4,
    rubric="1 for explaining the size from the parameter count, 1 for telling the gain due to "
    "LiteRT from that due to int8, 1 for the change in accuracy, 1 for a reasoned choice.",
)


def _row_hints(count: int, shape: tuple[int, ...]) -> dict[tuple[int, ...], str]:
    return {
        (count - 1, *shape): "A row is lost. Was the header skipped twice?",
        (count + 1, *shape): "There is a row too many. The first line is a header.",
    }


def _other_columns(right: np.ndarray, got: np.ndarray) -> str:
    if not (np.isin(got, (0, 1)).all() and (got.sum(axis=1) == 1).all()):
        return "Each row should hold a single 1, and 0 everywhere else."
    pairs = sorted({*zip(right.argmax(axis=1), got.argmax(axis=1), strict=True)})
    if len(pairs) > len(dict(pairs)):
        return "These are not the labels of the file's rows, in its order."
    label, column = next((pair for pair in pairs if pair[0] != pair[1]), pairs[0])
    return (
        f"The label {label} has its 1 in column {column}. A label is its own column's number, and "
        "9 (J) keeps a column although no row has it."
    )


def _other_levels(got: Any, right: np.ndarray) -> str:
    gaps = numbers(got).astype(float) - right
    if np.abs(gaps).max() <= 1:
        way = "high" if gaps.min() >= 0 else "low" if gaps.max() <= 0 else "high or too low"
        return f"Some levels are one too {way}. Round to the nearest, negative values included."
    return (
        "The steps are: divide by the scale, round, add the zero point, and clip. Keep that order."
    )


def _levels(picture: np.ndarray) -> bytes:
    return np.rint(picture * 255).astype(int).tobytes()


def _repeated(theirs: Any, count: int, rows: np.ndarray) -> list[np.ndarray]:
    """These rows of the student's own test array, unless it is too wrong to tell rows apart."""
    with suppress(Mistake):
        array = numbers(theirs)
        if array.shape[:1] == (count,) and (array != array[0]).any():
            return [array[rows]]
    return []


def _related_pictures(rng: Generator, count: int) -> np.ndarray:
    """Blends of three patterns, so that they range from alike to opposite."""
    blends = rng.uniform(-1, 1, (count, 3)) @ rng.uniform(-0.1, 0.1, (3, 784))
    # They get the contrast of real pictures, since TensorFlow will not standardise fainter ones.
    blends *= rng.uniform(0.07, 0.14, (count, 1)) / blends.std(axis=1, keepdims=True)
    return (blends + rng.uniform(0.35, 0.65, (count, 1))).astype(np.float32).reshape(-1, *SHAPE)


def _grids(rng: Generator) -> list[tuple[float, int]]:
    """Pairs of a scale and a zero point: a random one, and that of a model's input."""
    return [(int(rng.integers(20, 90)) / 1000, int(rng.integers(5, 40))), (1 / 255, -128)]


def _far_levels(rng: Generator) -> np.ndarray:
    """Levels so far outside int8 that only clipping decides the result."""
    return np.resize([-1, 1], 60) * rng.integers(400, 900, 60)


def _try_whole_steps(student: Any, solution: Any, rng: Generator, dtype: Any = None) -> None:
    """The values need no rounding, zero point or clipping, which other parts are charged for."""
    grid = 0.25, 0
    values = solution.dequantise(4 * rng.integers(25, size=60), *grid)
    expect(student.quantise(values, *grid), solution.quantise(values, *grid), dtype=dtype)
