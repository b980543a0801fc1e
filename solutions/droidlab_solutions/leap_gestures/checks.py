"""The checks and points. This file goes into autograder.zip."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from droidlab_autograder.assignment import Assignment, ForStaff
from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.models import ModelCheck
from droidlab_autograder.release_data import Draw
from droidlab_autograder.saved_files import PredictionsCheck
from droidlab_kit.judging.augmentation import Augmentation
from droidlab_kit.judging.layers import Layer
from droidlab_kit.judging.network import Network, NetworkProbe
from droidlab_kit.judging.splits import Split, Together
from droidlab_kit.judging.trials import Call, Trial
from droidlab_kit.judging.values import Values

CLASSES = ["palm", "L", "fist", "fist moved", "thumb", "index", "OK", "palm moved", "C", "down"]
SHAPE = (120, 320, 1)
CNN = (
    Layer("Conv2D", 16, size=5, stride=4, activation="relu"),
    Layer("MaxPooling2D", size=2, stride=2),
    Layer("Conv2D", 32, size=3, activation="relu"),
    Layer("MaxPooling2D", size=2, stride=2),
    Layer("Flatten"),
    Layer("Dense", 64, activation="relu"),
    Layer("Dense", 10, activation="softmax"),
)
VARIABLES: dict[str, Callable[[], object]] = {
    "frames": partial(np.zeros, (10, 120, 320), np.uint8),
    "X": partial(np.zeros, (10, *SHAPE), np.float32),
    "labels": partial(np.arange, 10),
}
"""Enough for `X.shape[1:]` or `len(np.unique(labels))`."""

_EXACT = 1e-6
_PARTED_COPIES = "Rows {training} and {validation} are identical frames, but on different sides."


def find_originals(draw: Draw) -> Iterator[Trial]:
    distinct = draw.random.integers(1, 255, (5, 12, 32), np.uint8).repeat(10, 1).repeat(10, 2)
    distinct[3], distinct[4] = distinct[0, :, ::-1], distinct[1]
    distinct[4, 61, 163] += 1
    # The start shows each mistake below, whatever is drawn after it.
    kinds = [0, 1, 0, 2, 3, 0, 4, *draw.random.integers(5, size=6)]
    first = np.array([kinds.index(kind) for kind in kinds])
    before = [max((r for r in range(n) if kinds[r] == k), default=n) for n, k in enumerate(kinds)]
    mistakes = {
        "Frames that differ in one pixel were taken as identical.": np.where(first == 6, 1, first),
        "A frame and its mirror image were taken as identical. Compare the pixels, not their "
        "sum.": np.where(first == 4, 0, first),
        "Distinct frames are numbered 0, 1, 2 and so on. Give the first copy's row.": (
            np.array(kinds)
        ),
        "These are the rows of the last copies; give the first.": (
            np.array([len(kinds) - 1 - kinds[::-1].index(kind) for kind in kinds])
        ),
        "A third copy points to the second. Every copy points to the first.": np.array(before),
        "No copies were found. Compare the pixels, not the objects.": np.arange(len(kinds)),
    }
    hints: dict[tuple[int, ...], str] = {(5,): "Give a row for every frame, copies included."}
    expect = Values(first, _EXACT, mistakes=mistakes, shape_hints=hints)
    yield Trial([Call((distinct[kinds],), expect)], VARIABLES)


def _variables_for(count: int) -> dict[str, Callable[[], object]]:
    """A row for each row to split, since a split may read `len(frames)` or balance `labels`."""
    return {
        "frames": partial(np.zeros, (count, 1, 1), np.uint8),
        "X": partial(np.zeros, (count, 1, 1, 1), np.float32),
        "labels": lambda: np.arange(count) % 10,
        "subjects": lambda: np.arange(count) * 4 // count,
    }


def split_at_random(draw: Draw) -> Iterator[Trial]:
    # So many that tossing a coin for each frame lands within the bounds.
    calls, count = [], int(draw.random.integers(1800, 2200))
    for copies in (0, 150):
        originals = np.arange(count)
        first, second = np.sort(draw.random.choice(originals, (2, copies), replace=False), axis=0)
        originals[second] = first
        rules = (Together(originals, _PARTED_COPIES),)
        calls.append(Call((originals,), Split(len(originals), (0.05, 0.2), rules, shuffled=True)))
    yield Trial(calls, _variables_for(count))


def split_by_subject(draw: Draw) -> Iterator[Trial]:
    """Many calls, since a split that ignores copies often keeps them together by luck."""
    # Sixteen of like size, so that a quarter of the subjects, or of the groups, is in bounds.
    calls, sizes = [], draw.random.integers(18, 23, 16)
    for _ in range(40):
        subjects = np.arange(16).repeat(draw.random.permutation(sizes))
        originals = np.arange(len(subjects))
        a, b, c, d, e = draw.random.permutation(16)[:5]
        for place, pair in enumerate([(a, b), (b, c), (d, e)]):
            first, second = np.searchsorted(subjects, sorted(pair)) + 3 + 5 * place
            originals[second] = first
        rules = (
            Together(subjects, "Subject {key} has frames on both sides."),
            Together(
                originals,
                f"{_PARTED_COPIES} Subjects who share a frame move as one group, with everyone "
                "else that either shares a frame with.",
            ),
        )
        calls.append(Call((subjects, originals), Split(len(subjects), (0.05, 0.5), rules)))
    yield Trial(calls, _variables_for(sizes.sum()))


def build_cnn(draw: Draw) -> Iterator[Trial]:
    probe = NetworkProbe(SHAPE, int(draw.random.integers(2**31)))
    yield Trial([Call((), Network(CNN, probe))], VARIABLES)


def augment(draw: Draw) -> Iterator[Trial]:
    expect = Augmentation(
        SHAPE, flip="horizontal", degrees=20, noise=0.03, takes_images=True, clipped=True
    )
    yield Trial(
        [Call((expect.probe.images(), int(draw.random.integers(2**20))), expect)], VARIABLES
    )


def prepare_frame(draw: Draw) -> Iterator[Trial]:
    """On smooth waves, which can be drawn at any size and so favour no resizer."""
    phase = draw.random.uniform(0, 2 * np.pi)

    def waves(rows: int, columns: int, reach: float, middle: float = 0) -> np.ndarray:
        y = middle + reach * ((np.arange(rows)[:, None, None] + 0.5) / rows - 0.5)
        x = (np.arange(columns)[:, None] + 0.5) / columns
        return 40 * np.sin(5 * x + phase) + 40 * np.sin(9 * y + phase) + np.array([85, 125, 165])

    calls = []
    luma = np.array([[0.114], [0.587], [0.299]]) / 255
    for height, width in ((480, 640), (288, 512), (120, 320)):
        band, whole = waves(120, 320, 3 / 8), height / width
        mistakes = {
            "The values still run from 0 to 255.": band @ luma * 255,
            "The whole frame was squashed. Cut out the middle band first.": (
                waves(120, 320, whole) @ luma
            ),
            "The band comes from the top of the frame, not its middle.": (
                waves(120, 320, 3 / 8, (3 / 8 - whole) / 2) @ luma
            ),
            "The band is 3/8 of the frame's height. It should be 3/8 of its width.": (
                waves(120, 320, 3 / 8 * whole) @ luma
            ),
            "Red and blue are swapped. The camera's frames are BGR.": band @ luma[::-1],
        }
        hints: dict[tuple[int, ...], str] = {
            (120, 320): "Add the channel with `[..., None]`.",
            (120, 320, 3): "Make it grey.",
        } | dict.fromkeys([(320, 120), (320, 120, 1)], "cv2.resize takes (width, height).")
        other_greys = [band @ [[0.0721], [0.7154], [0.2125]] / 255, band.mean(2)[..., None] / 255]
        expect = Values(band @ luma, 2 / 255, True, other_greys, mistakes, hints)
        calls.append(Call((waves(height, width, whole).round().astype(np.uint8),), expect))
    yield Trial(calls, VARIABLES)


def _stream(random: np.random.Generator) -> list[int]:
    """Gestures held for a while, a quarter of them misread. The start is clean."""
    held = random.choice([0, 3, 6, 10], 40).repeat(random.integers(8, 25, 40))
    misread = (random.random(len(held)) < 0.25) & (np.arange(len(held)) >= 8)
    return [int(n) for n in np.where(misread, random.integers(11, size=len(held)), held)]


def _winners(stream: list[int], window: int = 10, needed: int = 6) -> np.ndarray:
    ends = range(1, len(stream) + 1)
    leaders = [Counter(stream[max(0, end - window) : end]).most_common(1)[0] for end in ends]
    return np.array([leader if votes >= needed else -1 for leader, votes in leaders])


def vote(draw: Draw) -> Iterator[Trial]:
    calls = []
    for stream in (_stream(draw.random), _stream(draw.random), [0] * 6, [2]):
        right = _winners(stream)
        mistakes = {
            "The first nine frames are not right. They have fewer voters, and it still takes 6 "
            "votes. Mind that a slice with a negative start counts from the end.": (
                np.where(np.arange(len(stream)) < 9, np.nan, right)
            ),
            "Eleven predictions vote; it should be ten.": _winners(stream, window=11),
            "Nine predictions vote; it should be ten.": _winners(stream, window=9),
            "Every prediction so far votes; only the last ten should.": (
                _winners(stream, window=len(stream))
            ),
            "Each winner comes one frame late. A frame's own prediction votes too.": (
                np.r_[-1, right[:-1]]
            ),
            "It takes 7 votes to win here; 6 are enough.": _winners(stream, needed=7),
            "A class wins with 5 votes, which can be a tie. It takes 6.": _winners(stream, 10, 5),
            "It names a winner where no class has 6 votes. That should be -1.": (
                np.where(right < 0, np.nan, right)
            ),
        }
        mistakes["NO_HAND (10) never wins. It is a class like any other."] = np.where(
            right == 10, -1, right
        )
        hints = dict.fromkeys([(), (len(stream) - 9,)], "Give a winner for every frame.")
        expect = Values(right, _EXACT, mistakes=mistakes, shape_hints=hints)
        about = f"a list of {len(stream)} predictions (no winner is -1, not None)"
        calls.append(Call((stream,), expect, about))
    yield Trial(calls)


def _firings(wins: np.ndarray, decided: np.ndarray) -> np.ndarray:
    fired = np.zeros(len(wins))
    fired[decided] = np.diff(wins[decided], prepend=0) > 0
    return fired


def shutter(draw: Draw) -> Iterator[Trial]:
    calls = []
    for chosen, other in ((6, 0), (0, 10)):
        start = [chosen, chosen, -1, chosen, other, chosen, -1, other, -1, chosen]
        winners = np.r_[start, _winners(_stream(draw.random))]
        wins, decided = winners == chosen, winners >= 0
        right = _firings(wins, decided)
        mistakes = {
            "It fires on every frame that the gesture wins. Fire once for each hold.": wins,
            "It fires again after frames with no winner. Only another class's win makes it "
            "ready.": np.diff(wins, prepend=0) > 0,
            "It fires only once. Make it ready again when another class wins.": (
                np.arange(len(wins)) == 0
            ),
            "It misses a gesture that wins from the first frame. Start ready.": np.r_[0, right[1:]],
            "These are frame numbers. Give True or False for every frame.": np.flatnonzero(right),
            "A win for NO_HAND (10) should make it ready, as any other class's does.": (
                _firings(wins, decided & (winners != 10))
            ),
            "Class 0 is taken for no winner. Only -1 means that.": _firings(wins, winners > 0),
        }
        about = f"{len(winners)} winners that begin {start}, and {chosen} chosen"
        expect = Values(right, _EXACT, mistakes=mistakes)
        calls.append(Call((winners.tolist(), chosen), expect, about))
    yield Trial(calls)


_OFFERED = tuple(VARIABLES)
ASSIGNMENT = Assignment(
    name="leap_gestures",
    title="Leap gestures: why 100% was not real",
    checks=[
        FunctionCheck("find_originals", "1.1", 3, 1, find_originals, _OFFERED),
        FunctionCheck("split_at_random", "1.1", 3, 1, split_at_random, (*_OFFERED, "subjects")),
        FunctionCheck("build_cnn", "1.2", 4, 0, build_cnn, _OFFERED, 30),
        FunctionCheck("split_by_subject", "2.1", 7, 2, split_by_subject, (*_OFFERED, "subjects")),
        FunctionCheck("augment", "2.2", 6, 2, augment, _OFFERED, 30),
        ModelCheck("best.keras", "2.3", 8, 0.6, SHAPE),
        PredictionsCheck("predictions.p", "2.3", 0, 0.6),
        FunctionCheck("prepare_frame", "3.1", 3, 1, prepare_frame, _OFFERED),
        FunctionCheck("vote", "3.2", 6, 1, vote),
        FunctionCheck("shutter", "3.2", 5, 2, shutter),
    ],
    classes=[[name] for name in CLASSES],
    ranked_file="predictions.p",
    for_staff=[
        ForStaff(
            "ANSWER_1",
            "Why the two splits disagree",
            4,
            "1 for both figures, 2 for neighbouring frames of one recording on both sides, 1 for "
            "which figure to promise a new user and how sure it is.",
        ),
        ForStaff(
            "comparison.png",
            "Augmentation over seeds",
            2,
            "1 for both ways of training on all three sets of frames, 1 for at least three seeds.",
        ),
        ForStaff(
            "ANSWER_2",
            "What augmentation brought",
            4,
            "2 for the changes in points beside the spread over seeds, 1 for claiming none that "
            "the spread could explain, 1 for a difference between people that it cannot imitate.",
        ),
        ForStaff(
            "snapshots.png",
            "The photo booth",
            3,
            "2 for one snapshot for each hold, 1 for the chosen gesture in each.",
        ),
        ForStaff(
            "ANSWER_3",
            "What the vote costs",
            2,
            "1 for the delay in frames and seconds, 1 for a steady mistake that no vote mends.",
        ),
    ],
)
