"""The sign language assignment's checks and points."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from droidlab_autograder.assignment import Assignment, ForStaff
from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.models import ModelCheck
from droidlab_autograder.release_data import Draw
from droidlab_autograder.saved_files import PredictionsCheck
from droidlab_kit.judging.layers import Layer
from droidlab_kit.judging.network import Network, NetworkProbe
from droidlab_kit.judging.observation import Expectation
from droidlab_kit.judging.parts import calls_for_parts
from droidlab_kit.judging.trials import Call, Trial
from droidlab_kit.judging.typed import Typed
from droidlab_kit.judging.values import Values

SHAPE = 28, 28, 1
LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXY"
HELD = 4000
TOLERANCE = 1e-3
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
VARIABLES: dict[str, Callable[[], object]] = {
    f"{name}_{part}": make
    for part in ("train", "validation", "test")
    for name, make in [
        ("x", partial(np.full, (25, *SHAPE), 0.5, np.float32)),
        ("y", partial(np.eye, 25, dtype=np.float32)),
    ]
}
"""Enough for `x_train.shape[1:]` or `y_train.shape[1]`."""
_OWN_PIXELS = 8
"""Rows differ in only so many pixels. The files stay small, and a shuffle can be recognised."""


def extract_data(draw: Draw) -> Iterator[Trial]:
    kept, tested = draw.random.integers([25, 35], [33, 43])
    train, held, test = _rows(draw.random, [kept, HELD, tested])
    whole = np.vstack([train, held])
    anyhow = _pixels(train)
    anyhow.reshape(kept, -1)[:, :_OWN_PIXELS] = np.nan
    mistakes = {
        "The first 4,000 rows were set aside; it should be the last.": _pixels(whole[HELD:]),
        "These are not the file's first rows, in order. Do not shuffle.": anyhow,
        "The values still run to 255. Divide by 255.": _pixels(train) * 255,
        "The brightest pixel is 255, so divide by that and not 256.": _pixels(train) * 255 / 256,
        "The pictures lie on their sides. Pixels come row by row.": _pixels(train).swapaxes(1, 2),
        "The label was read as a pixel. It is the first column.": _pixels(np.roll(train, 1, 1)),
    }
    hints = {
        (len(whole), *SHAPE): "The validation rows are still in it. Count them from the end of "
        "the file, whatever its length.",
        (HELD, *SHAPE): "The 4,000 rows are for validation, and the rest for training.",
    }
    parts: dict[str, Expectation] = {}
    for name, rows in {"training": train, "validation": held, "test": test}.items():
        count = len(rows)
        shapes = {
            (count, 28, 28): "Keras wants a last axis for the one channel.",
            (count, 784): "Fold each row into a picture.",
            (count - 1, *SHAPE): "A row is lost. Was the header skipped twice?",
            (count + 1, *SHAPE): "There is a row too many. The first line is a header.",
        }
        known, more = (mistakes, hints) if rows is train else ({}, {})
        images = Values(_pixels(rows), TOLERANCE, mistakes=known, shape_hints=shapes | more)
        parts[f"{name} images"] = Typed(images, "float32")
        shapes = {
            (count,): "Make each label one-hot.",
            (count, 1): "Make each label one-hot.",
            (count, 24): "No row has the label 9 (J), but it keeps its column.",
            (count, 26): "The labels end at 24 (Y): Z has no column.",
            (HELD, *SHAPE): "Each array of images is followed by its own labels.",
        }
        parts[f"{name} labels"] = Values(np.eye(25)[rows[:, 0]], TOLERANCE, shape_hints=shapes)
    files = {"short_train.csv": _csv(whole), "short_test.csv": _csv(test)}
    about = f"files of {len(whole):,} and {tested} rows, not the real ones"
    yield Trial(calls_for_parts(tuple(files), parts, about), files=files)


def _rows(random: np.random.Generator, counts: list[int]) -> Iterator[np.ndarray]:
    """Like the real parts, each has every letter, a black pixel and a white one."""
    ground = random.integers(1, 100, 784)
    for count in counts:
        labels = random.permutation(np.resize(np.delete(np.arange(25), 9), count))
        rows = np.column_stack([labels, np.tile(ground, (count, 1))])
        rows[:, 1 : 1 + _OWN_PIXELS] = random.integers(256, size=(count, _OWN_PIXELS))
        rows[0, 1:3] = 0, 255
        yield rows


def _pixels(rows: np.ndarray) -> np.ndarray:
    return rows[:, 1:].reshape(-1, *SHAPE).astype(np.float32) / 255


def _csv(rows: np.ndarray) -> bytes:
    header = ",".join(["label", *(f"pixel{n}" for n in range(1, 785))])
    shared = ",".join(map(str, rows[0, 1 + _OWN_PIXELS :]))
    lines = (",".join([*map(str, own), shared]) for own in rows[:, : 1 + _OWN_PIXELS].tolist())
    return "\n".join([header, *lines, ""]).encode()


def neural_network(draw: Draw) -> Iterator[Trial]:
    probe = NetworkProbe(SHAPE, int(draw.random.integers(2**31)))
    yield Trial([Call((), Network(NETWORK, probe))], VARIABLES)


def likeness(draw: Draw) -> Iterator[Trial]:
    random = draw.random
    blends = random.uniform(-1, 1, (12, 3)) @ random.uniform(-0.1, 0.1, (3, 784))
    # As much contrast as real pictures, since TensorFlow will not standardise fainter ones.
    blends *= random.uniform(0.07, 0.14, (12, 1)) / blends.std(axis=1, keepdims=True)
    rows = (blends + random.uniform(0.35, 0.65, (12, 1))).astype(np.float32)
    centred = rows - rows.mean(axis=1, keepdims=True)
    by_pixel = np.vstack([part - part.mean(axis=0) for part in np.split(rows, [5])])

    def products(rows: np.ndarray) -> np.ndarray:
        return rows[:5] @ rows[5:].T

    def cosines(rows: np.ndarray) -> np.ndarray:
        return products(rows / np.linalg.norm(rows, axis=1, keepdims=True))

    mistakes = {
        "Brightness still counts. Subtract each picture's own mean first.": cosines(rows),
        "Contrast still counts. Divide each centred picture by its length.": products(centred),
        "You subtracted the mean picture. Subtract each picture's own mean.": cosines(by_pixel),
        "You divided by standard deviations, so divide by 784 as well.": 784 * cosines(centred),
    }
    hints: dict[tuple[int, ...], str] = {
        (12, 12): "np.corrcoef pairs everything with everything: cut out the part you need.",
        (5,): "Return the likeness of every pair, and not only the best.",
    }
    # Wide enough for a standard deviation over 783.
    expect = Values(cosines(centred), 5 * TOLERANCE, mistakes=mistakes, shape_hints=hints)
    yield Trial([Call(tuple(np.split(rows.reshape(-1, *SHAPE), [5])), expect)], VARIABLES)


def quantise(draw: Draw) -> Iterator[Trial]:
    calls = []
    for (scale, zero), reach in zip(_grids(draw.random), (127, 300), strict=True):
        # Never halfway between two levels, where either is right.
        levels = draw.random.integers(-reach, reach, (2, *SHAPE))
        exact = levels + draw.random.uniform(-0.45, 0.45, levels.shape)
        values = ((exact - zero) * scale).astype(np.float32)
        steps = exact - zero
        slips = {
            "Round to the nearest level: `astype` alone cuts towards zero.": np.trunc(exact),
            "Round to the nearest level: `int` cuts towards zero.": np.trunc(steps) + zero,
            "Round to the nearest level, not down.": np.floor(exact),
            "The zero point was not added.": steps.round(),
            "The zero point was subtracted. Add it.": steps.round() - zero,
            "You multiplied by the scale. Divide by it.": (values * scale).round() + zero,
        }
        mistakes = {message: slip.clip(-128, 127) for message, slip in slips.items()}
        mistakes["Clip to -128 and 127 before `astype`, or large values wrap round."] = np.where(
            abs(levels) > 127, np.nan, levels
        )
        expect = Typed(Values(levels.clip(-128, 127), TOLERANCE, mistakes=mistakes), "int8")
        calls.append(Call((values, scale, zero), expect, _about(scale, zero)))
    yield Trial(calls, VARIABLES)


def dequantise(draw: Draw) -> Iterator[Trial]:
    calls = []
    for scale, zero in _grids(draw.random):
        levels = draw.random.integers(-128, 128, (3, 25))
        levels[0, :2] = -128, 127
        mistakes = {
            "The subtraction wrapped round in int8. Convert to floats first.": (
                (levels - zero).astype(np.int8) * scale
            ),
            "The zero point was not subtracted.": levels * scale,
            "The zero point was added. Subtract it.": (levels + zero) * scale,
            "Subtract the zero point before you multiply.": levels * scale - zero,
            "You divided by the scale. Multiply by it.": (levels - zero) / scale,
        }
        expect = Values((levels - zero) * scale, TOLERANCE, mistakes=mistakes)
        calls.append(Call((levels.astype(np.int8), scale, zero), expect, _about(scale, zero)))
    yield Trial(calls, VARIABLES)


def _grids(random: np.random.Generator) -> list[tuple[float, int]]:
    return [(1 / 255, -128), (int(random.integers(20, 90)) / 1000, int(random.integers(5, 40)))]


def _about(scale: float, zero: int) -> str:
    return f"scale {scale:.3g} and zero point {zero}"


ASSIGNMENT = Assignment(
    name="sign_language",
    title="Sign language",
    checks=[
        FunctionCheck("extract_data", "1", 6, 2, extract_data, seconds=120),
        FunctionCheck("neural_network", "2", 6, 0, neural_network, [*VARIABLES], seconds=30),
        FunctionCheck("likeness", "3", 3, 2, likeness, [*VARIABLES]),
        ModelCheck("signs.keras", "4", 10, share_of_reference=0.92, shape=SHAPE),
        PredictionsCheck("predictions.p", "4", 0, share_of_reference=0.8),
        FunctionCheck("quantise", "5", 3, 3, quantise, [*VARIABLES]),
        FunctionCheck("dequantise", "5", 2, 3, dequantise, [*VARIABLES]),
        ModelCheck("signs_int8.tflite", "5", 10, 0.92, SHAPE, max_bytes=2_000_000, int8=True),
    ],
    classes=[[letter] for letter in LETTERS],
    ranked_file="predictions.p",
    for_staff=[
        ForStaff(
            "GAP_ANSWER",
            "Why validation and test disagree",
            4,
            "1 for quoting both accuracies, 2 for the cause with evidence from `likeness`, "
            "1 for a split that would be honest.",
        ),
        ForStaff(
            "comparison.png",
            "Float beside int8",
            2,
            "1 for size, speed and accuracy of all three models, 1 for readable labels with units.",
        ),
        ForStaff(
            "INT8_ANSWER",
            "What int8 gains and costs",
            4,
            "1 for explaining the size from the parameter count, 1 for telling the gain due to "
            "LiteRT from that due to int8, 1 for the change in accuracy, 1 for a reasoned choice.",
        ),
    ],
)
