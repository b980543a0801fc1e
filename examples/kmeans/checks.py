from collections.abc import Iterator

import numpy as np

from droidlab_autograder.assignment import Assignment, ForStaff
from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.release_data import Draw
from droidlab_kit.judging.trials import Call, Trial
from droidlab_kit.judging.values import Values

from .solution import assign, move


def assign_trials(draw: Draw) -> Iterator[Trial]:
    points, centres = draw.random.normal(size=(300, 3)), draw.random.normal(size=(6, 3))
    by_blocks = np.abs(points[:, None] - centres).sum(axis=2).argmin(axis=1)
    mistakes = {"That is the city-block distance. Square the differences.": by_blocks}
    yield Trial([Call((points, centres), Values(assign(points, centres), 1e-6, mistakes=mistakes))])


def move_trials(draw: Draw) -> Iterator[Trial]:
    points, centres = draw.random.normal(size=(30, 3)), draw.random.normal(size=(4, 3))
    labels = draw.random.permutation(np.repeat([0, 1, 3], [6, 9, 15]))
    mistakes = {"A centre with no points must stay put.": move(points, labels, 0 * centres)}
    expect = Values(move(points, labels, centres), 1e-4, mistakes=mistakes)
    yield Trial([Call((points, labels, centres), expect, about="no points for centre 2")])


ASSIGNMENT = Assignment(
    "kmeans",
    "k-means",
    [
        FunctionCheck("assign", "1", points=4, argument_count=2, trials=assign_trials),
        FunctionCheck("move", "2", points=6, argument_count=3, trials=move_trials),
    ],
    for_staff=[ForStaff("ANSWER_1", "Why it stops", 2, "1 for the falling cost, 1 for the rest.")],
)
