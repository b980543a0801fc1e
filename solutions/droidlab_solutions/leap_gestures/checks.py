"""The checks and points of Leap gestures."""

from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from droidlab_check import (
    by_hand,
    check,
    expect,
    model_file,
    numbers,
    once,
    predictions_file,
    settings,
)
from droidlab_check.vision import augmentation
from droidlab_check.vision.cards import LIGHT, MOVES, Cards, Deck
from droidlab_check.vision.differences import explained
from droidlab_check.vision.layers import Layer
from droidlab_check.vision.network import expect_network
from droidlab_check.vision.training import Training, expect_training, skip_after_a_mistake
from droidlab_check.vision.variety import expect_seeded

from .booth import (
    expect_no_memory,
    held_gestures,
    try_booth,
    try_frame,
    try_shutter,
    try_vote,
    waves,
)
from .gestures import CLASSES, SHAPE
from .splits import try_random_split, try_subject_split

SLOW = 30
CNN = (
    Layer("Conv2D", 16, size=5, stride=4, activation="relu"),
    Layer("MaxPooling2D", size=2, stride=2),
    Layer("Conv2D", 32, size=3, activation="relu"),
    Layer("MaxPooling2D", size=2, stride=2),
    Layer("Flatten"),
    Layer("Dense", 64, activation="relu"),
    Layer("Dense", 10, activation="softmax"),
)

settings(
    title="Leap gestures: why 100% was not real",
    classes=[[name] for name in CLASSES],
    ranked_file="predictions.p",
    # The test has twenty recordings at most, which are too few to rank a class by.
    ranked_editions=[1],
)


@check(points=3, section="1.1")
def find_originals(student: Any, solution: Any, rng: Generator) -> None:
    distinct = rng.integers(1, 255, (6, 12, 32), np.uint8).repeat(10, 1).repeat(10, 2)
    distinct[3], distinct[4] = distinct[0, :, ::-1], distinct[1]
    distinct[4, 61, 163] += 1
    # The first list shows every known mistake. The second has a row number too large for uint8.
    for kinds in (
        [0, 1, 0, 2, 3, 0, 4, *rng.integers(5, size=6)],
        [2, *rng.integers(5, size=256), 5, 5],
    ):
        frames = distinct[kinds]
        shapes: Any = {(len(set(kinds)),): "Give a row for every frame, copies included."}
        got, right = student.find_originals(frames), solution.find_originals(frames)
        with explained(partial(_other_originals, got, right)):
            expect(got, right, shapes=shapes)
        expect.unchanged(student, frames=frames)


@check(points=2, section="1.1", question="split_at_random")
def a_random_tenth(student: Any, rng: Generator) -> None:
    try_random_split(student, rng, copies=0)


@check(points=1, question="split_at_random")
def copies_together(student: Any, rng: Generator) -> None:
    try_random_split(student, rng, copies=150)


@check(points=4, section="1.2", seconds=SLOW)
def build_cnn(student: Any, rng: Generator) -> None:
    expect_network(student, student.build_cnn(), CNN, SHAPE, rng)


@check(graded=False, seconds=SLOW)
def train(student: Any) -> None:
    takes = "model images labels validation"
    training = Training(takes, "dict", SHAPE, 10, optimizer="RMSprop", batch=64)
    expect_training(student, "train", training)


@check(points=3, section="2.1", question="split_by_subject")
def whole_subjects(student: Any, rng: Generator) -> None:
    try_subject_split(student, rng, sharing=[])


@check(points=2, question="split_by_subject")
def shared_frames(student: Any, rng: Generator) -> None:
    try_subject_split(student, rng, sharing=[(0, 1), (2, 3), (4, 5)])


@check(points=2, question="split_by_subject")
def chains_of_subjects(student: Any, rng: Generator) -> None:
    try_subject_split(student, rng, sharing=[(0, 1), (1, 2), (3, 4)])


@check(points=1, section="2.2", question="augment", seconds=SLOW)
def flips(student: Any, rng: Generator) -> None:
    augmentation.expect_flips(lambda: _cards(student, rng, MOVES), first=_moved_cards(student, rng))


@check(points=2, question="augment", seconds=SLOW)
def turns(student: Any, rng: Generator) -> None:
    augmentation.expect_turns(cards := _moved_cards(student, rng), degrees=20)
    augmentation.expect_shear(cards, 0)


@check(points=2, question="augment", seconds=SLOW)
def noise(student: Any, rng: Generator) -> None:
    augmentation.expect_no_flat_noise(cards := _cards(student, rng, LIGHT), 0.03)
    augmentation.expect_scale(cards, clipped=True)
    augmentation.expect_noise(cards, 0.03)


@check(points=1, question="augment", seconds=SLOW)
def repeatable_runs(student: Any, rng: Generator) -> None:
    # Several images are used, since two seeds may well give a single one the same flip.
    images = rng.random((24, *SHAPE), np.float32)
    expect_seeded(lambda seed: student.augment(images, seed), "np.random.default_rng(seed)")
    expect.unchanged(student, images=images)


@check(graded=False, seconds=SLOW)
def train_augmented(student: Any) -> None:
    training = Training(
        "model images labels",
        "nothing",
        SHAPE,
        classes=10,
        optimizer="RMSprop",
        batch=64,
        augmented=True,
        stand_ins={"EPOCHS": 2, "augment": _dimmed},
    )
    expect_training(student, "train_augmented", training)


@check(graded=False, seconds=SLOW)
def train_best(student: Any) -> None:
    quick = {"EPOCHS": 1, "augment": _dimmed}
    training = Training("images labels", "model", SHAPE, 10, softmax=False, stand_ins=quick)
    expect_training(student, "train_best", training)


model_file("best.keras", 8, share_of_reference=0.6, shape=SHAPE, section="2.3")
predictions_file("predictions.p", 0, share_of_reference=0.6, section="2.3")


@check(points=2, section="3.1", question="prepare_frame")
def band_and_size(student: Any, solution: Any, rng: Generator) -> None:
    # At the first size, a band at the bottom differs from one that starts at the middle.
    for size in ((480, 512), (480, 640), (288, 512), (640, 360)):
        try_frame(student, solution, waves(rng, size)[..., [1, 1, 1]])


@check(points=1, question="prepare_frame")
def colour_to_grey(student: Any, solution: Any, rng: Generator) -> None:
    frame = waves(rng, SHAPE[:2])
    # scikit-image's weights and the plain mean are right too.
    greys = [frame @ weights for weights in ([0.0721, 0.7154, 0.2125], [1 / 3] * 3)]
    also = [solution.prepare_frame(np.dstack([g.round().astype(np.uint8)] * 3)) for g in greys]
    try_frame(student, solution, frame, also)
    expect.unchanged(student, frame=frame)


@check(points=4, section="3.2", question="vote")
def ten_voters(student: Any, solution: Any, rng: Generator) -> None:
    try_vote(student, solution, held_gestures(rng), marked=slice(9, None))


@check(points=2, question="vote")
def first_nine_frames(student: Any, solution: Any, rng: Generator) -> None:
    expect_no_memory(student.vote, [1] * 10, [2] * 10)
    for predictions in (held_gestures(rng), [4, 4, 4, 7, 4, 4, 4, 7, 7], [0] * 6, [2]):
        try_vote(student, solution, predictions, marked=slice(9))


@check(points=3, section="3.2", question="shutter")
def once_for_each_hold(student: Any, solution: Any, rng: Generator) -> None:
    expect_no_memory(lambda winners: student.shutter(winners, 6), [6], [6, 3])
    for chosen, other in ((6, 0), (0, 6)):
        start = [chosen, chosen, other, chosen, 10, chosen, 3, chosen]
        try_shutter(student, solution, rng, start, chosen)
    try_shutter(student, solution, rng, [3, 10], chosen=6)


@check(points=2, question="shutter")
def frames_with_no_winner(student: Any, solution: Any, rng: Generator) -> None:
    chosen, other = (int(n) for n in rng.choice(range(1, 10), 2, replace=False))
    start = [other, chosen, chosen, -1, chosen, other, chosen, -1, other, -1, chosen]
    try_shutter(student, solution, rng, start, chosen)


@check(graded=False, seconds=SLOW)
def photo_booth(student: Any, solution: Any) -> None:
    skip_after_a_mistake()
    try_booth(student, solution)


by_hand(
    "ANSWER_1",
    "Why the two splits disagree",
    points=4,
    rubric="1 for both figures, 2 for neighbouring frames of one recording on both sides, 1 for "
    "which figure to promise a new user and how sure it is.",
)
by_hand(
    "comparison.png",
    "Augmentation over seeds",
    points=2,
    rubric="1 for both ways of training on all three sets of frames, 1 for at least three seeds.",
)
by_hand(
    "ANSWER_2",
    "What augmentation brought",
    points=4,
    rubric="2 for the changes in points beside the spread over seeds, 1 for claiming none that "
    "the spread could explain, 1 for a difference between people that it cannot imitate.",
)
by_hand(
    "snapshots.png",
    "The photo booth",
    points=3,
    rubric="2 for one snapshot for each hold, 1 for the chosen gesture in each.",
)
by_hand(
    "ANSWER_3",
    "What the vote costs",
    points=2,
    rubric="1 for the delay in frames and seconds, 1 for a steady mistake that no vote corrects.",
)


def _other_originals(result: Any, right: np.ndarray) -> str:
    got = numbers(result)
    row = int((got != right).argmax())
    if row > 255 and got[row] == right[row] % 256:
        return "The row numbers wrap round at 256. Keep them in a wider type than uint8."
    if got[row] == row:
        return f"Frame {row} is a copy of frame {right[row]}. Compare it with every earlier frame."
    if got[row] in range(row) and right[int(got[row])] != right[row]:
        return f"Frames {got[row]:g} and {row} are taken as identical, but some pixels differ."
    return f"Frame {row} is given {got[row]:g}, but the first with its pixels is {right[row]}."


def _cards(student: Any, rng: Generator, deck: Deck) -> Cards:
    return augmentation.augmented_cards(student, student.augment, SHAPE, deck, seeds=rng)


def _moved_cards(student: Any, rng: Generator) -> Cards:
    # `student.augment` is read even if the cards are shared, so the grader sees that it is used.
    draw = partial(augmentation.augmented_cards, student, student.augment, SHAPE, MOVES, seeds=rng)
    return once(student, "moves", draw)


def _dimmed(images: np.ndarray, seed: int) -> np.ndarray:
    """A quick `augment`, which changes an image alike whenever the seed is the same."""
    return np.asarray(images) * np.float32(np.random.default_rng(seed).uniform(0.5, 0.95))
