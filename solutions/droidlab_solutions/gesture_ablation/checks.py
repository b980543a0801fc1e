"""The ablation assignment's checks and points."""

import io
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from PIL import Image

from droidlab_check import (
    by_hand,
    check,
    expect,
    model_file,
    predictions_file,
    settings,
    setup,
    written,
)
from droidlab_check.vision.charts import expect_chart
from droidlab_check.vision.differences import expect_exact_levels, explained
from droidlab_check.vision.layers import Layer
from droidlab_check.vision.network import expect_network
from droidlab_check.vision.training import Training, expect_training
from droidlab_check.vision.variety import expect_changed, expect_seeded

from .tables import other_labels, other_paths, read_index

SHAPE = (32, 32, 1)
INDEX = "listed.csv"
SLOW = 30
"""Seconds, for answers that may import Keras."""

settings(
    title="Gestures: which choices matter?",
    classes=[["flat"], ["spread"], ["V"]],
    ranked_file="predictions.p",
)


@check(points=3, section="1.1", question="write_index")
def file_column(student: Any, solution: Any, rng: Generator) -> None:
    for rows, right in _indexes(student, solution, rng):
        counts = Counter(path for path, _ in rows)
        with explained(partial(other_paths, set(counts), set(right))):
            expect(set(counts), set(right))
        [(path, count)] = counts.most_common(1)
        assert count == 1, f"{path} is listed {count} times. Give each picture one row."


@check(points=2, question="write_index")
def label_column(student: Any, solution: Any, rng: Generator) -> None:
    for rows, right in _indexes(student, solution, rng):
        labels = {path: label for path, label in rows if path in right}
        assert labels, "The labels cannot be checked until the paths are right."
        with explained(partial(other_labels, labels)):
            expect(labels, {path: right[path] for path in labels})


@check(points=3, section="1.2", question="load_images", seconds=SLOW)
def images(student: Any, solution: Any, rng: Generator) -> None:
    for (got, _), (right, _) in _loaded(student, solution, rng):
        shapes = {
            (len(right), 32, 32): "Add an axis for the one channel: `images[..., None]`.",
            (len(right), 32, 32, 3): "Read each picture as grey, with one channel.",
            (len(right) - 1, *SHAPE): "One row is lost. Is the header skipped twice?",
        }
        # JPEG decoders differ by a grey level or so.
        expect(got, right, mean_error=1.5 / 255, shapes=shapes)
        expect_exact_levels(got)


@check(points=2, question="load_images", seconds=SLOW)
def labels(student: Any, solution: Any, rng: Generator) -> None:
    for (_, got), (_, right) in _loaded(student, solution, rng):
        expect(got, right, shapes={(len(right), 3): "Keep plain class numbers, not one-hot rows."})


@check(points=3, section="2.1", question="build_network", seconds=SLOW)
def one_block(student: Any, solution: Any, rng: Generator) -> None:
    _try_networks(student, solution, rng, [(1, int(rng.choice([5, 7])), 4), (1, 3, 2)])


@check(points=5, question="build_network", seconds=SLOW)
def more_blocks(student: Any, solution: Any, rng: Generator) -> None:
    # With larger kernels, a network that lacks padding would crash and not be diagnosed.
    _try_networks(student, solution, rng, [(2, int(rng.choice([5, 7])), 2), (2, 3, 4), (3, 3, 2)])


@check(graded=False, seconds=SLOW)
def train_network(student: Any) -> None:
    takes = "model optimizer images labels epochs"
    training = Training(takes, "losses", SHAPE, 3, softmax=False, batch=50)
    expect_training(student, "train_network", training)


@check(graded=False, seconds=SLOW)
def plot_losses(student: Any) -> None:
    losses = {
        "Adam (the base)": [1.0, 0.3, 0.1],
        "SGD": [1.1, 1.0, 0.9],
        "RMSprop": [1.0, 0.5, 0.2],
    }
    changed = {name: losses | {name: [1.0, 0.7, 0.6]} for name in losses}
    expect_chart(student, student.plot_losses, losses, changed, ["Adam", "SGD", "RMSprop"], "xy")


@check(points=1, section="2.3", question="summarise")
def means(student: Any, solution: Any, rng: Generator) -> None:
    _try_summaries(student, solution, rng, part=0, tolerance=1e-4)


@check(points=2, question="summarise")
def spreads(student: Any, solution: Any, rng: Generator) -> None:
    _try_summaries(student, solution, rng, part=1, tolerance=1e-3)


@check(points=4, section="3.1", seconds=SLOW)
def standardise(student: Any, solution: Any, rng: Generator) -> None:
    for count in (int(rng.integers(4, 8)), 8):
        pictures = (_pictures(rng, count)[..., None] / 255).astype(np.float32)
        right, also = solution.standardise(pictures), solution.standardise_as_keras(pictures)
        # The tolerance allows `ddof=1`, and a small number added to the divisor.
        expect(student.standardise(pictures), right, tolerance=0.015, also=[also])


@check(graded=False, seconds=SLOW)
def augment(student: Any, rng: Generator) -> None:
    copies = (_pictures(rng, 1)[[0] * 24, ..., None] / 255).astype(np.float32)
    expect_changed(student.augment(copies, rng), copies)
    expect.unchanged(student, images=copies)
    expect_seeded(lambda seed: student.augment(copies, np.random.default_rng(seed)), "random")


@check(graded=False, seconds=SLOW)
def train_final(student: Any) -> None:
    training = Training("images labels", "model", SHAPE, 3, softmax=False)
    expect_training(student, "train_final", training)


model_file("final.keras", points=10, section="3.3", share_of_reference=0.8, shape=SHAPE)
predictions_file("predictions.p", points=0, section="3.3", share_of_reference=0.8)
by_hand(
    "loss.png",
    "Loss curves",
    points=4,
    rubric="2 for a training curve for each optimiser, 1 for labelled axes, 1 for a legend.",
)
by_hand(
    "ANSWER_1",
    "Which choices matter",
    points=6,
    rubric="2 for a difference that outweighs the spread, 2 for one that does not, each with "
    "its figures; 2 for a verdict on one of the write-up's claims that fits the figures.",
)
by_hand(
    "ANSWER_2",
    "Choosing the final model",
    points=5,
    rubric="2 for validation figures behind the choice, 2 for why a whole lighting is held out, "
    "1 for why the best of many test scores flatters.",
)


def _indexes(
    student: Any, solution: Any, rng: Generator
) -> Iterator[tuple[list[tuple[str, float]], dict[str, float]]]:
    """The student's rows and the right labels by path, twice written to the same file."""
    root = f"hands{rng.integers(10, 100)}"
    paths = [
        f"{root}/Set{lighting}/{k:04}/{clip:04}/frame-{frame:04}.jpg"
        for lighting in (1, 2, 3)
        for k in range(9)
        for clip in range(1 + (k % 4 == lighting))
        for frame in rng.choice(4, 1 + (k == lighting), replace=False)
    ]
    strays = {f"{root}/Set{n}/0004/0000/desktop.ini": b"[ViewState]\r\n" for n in (1, 2, 3)}
    setup(files=dict.fromkeys(paths, _jpeg(_pictures(rng, 1)[0])) | strays)
    for sets in ([1, 3], [2]):
        student.write_index(root, sets, INDEX)
        solution.write_index(root, sets, INDEX)
        rows, right = (read_index(written(code, INDEX), root) for code in (student, solution))
        yield rows, dict(right)


def _loaded(student: Any, solution: Any, rng: Generator) -> Iterator[tuple[Any, Any]]:
    """The student's result and the right one, for two indexes that are in no sorted order."""
    files: dict[str, bytes | str] = {}
    indexes = {INDEX: int(rng.integers(10, 15)), "others.csv": 6}
    for lighting, (index, count) in enumerate(indexes.items(), start=1):
        classes = np.roll(np.resize([2, 1, 0], count), rng.integers(count))
        lines = ["file,label\n"]
        for clip, (label, picture) in enumerate(zip(classes, _pictures(rng, count), strict=True)):
            path = f"hands/Set{lighting}/{3 * label + rng.integers(3):04}/{clip:04}/frame-0000.jpg"
            files[path] = _jpeg(picture)
            lines.append(f"{path},{label}\n")
        files[index] = "".join(lines)
    setup(files=files)
    for index in indexes:
        got = expect.parts(student.load_images(index), "images", "labels")
        yield got, solution.load_images(index)


def _try_networks(
    student: Any, solution: Any, rng: Generator, sizes: Sequence[tuple[int, int, int]]
) -> None:
    """Each of `sizes` is a depth, a kernel and a pool."""
    widths = rng.choice(range(5, 10), len(sizes), replace=False).tolist()
    for (depth, kernel, pool), filters in zip(sizes, widths, strict=True):
        values = depth, filters, kernel, pool
        layers = [Layer(**fields) for fields in solution.network_layers(*values)]
        expect_network(student, student.build_network(*values), layers, SHAPE, rng)


def _try_summaries(
    student: Any, solution: Any, rng: Generator, part: int, tolerance: float
) -> None:
    for rows, seeds in ((9, int(rng.integers(4, 7))), (2, 3)):
        setup({"SEEDS": list(range(seeds))})
        scores = rng.uniform(40, 100, (rows, seeds))
        shapes = {
            (seeds,): "Each row is one setting, so work along `axis=1`.",
            (): "Give one number for each row.",
        }
        got = expect.parts(student.summarise(scores), "means", "spreads")
        expect(got[part], solution.summarise(scores)[part], tolerance=tolerance, shapes=shapes)


def _pictures(rng: Generator, count: int) -> np.ndarray:
    """Blotches, each picture with a brightness and a contrast of its own."""
    blotches = rng.uniform(-1, 1, (count, 8, 8)).repeat(4, axis=1).repeat(4, axis=2)
    brightness, contrast = (
        rng.permutation(np.linspace(*ends, count))[:, None, None]
        for ends in ((100, 155), (65, 100))
    )
    return np.asarray(brightness + contrast * blotches).astype(np.uint8)


def _jpeg(picture: np.ndarray) -> bytes:
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()
