"""What is graded, on which inputs, and for how many points."""

from collections.abc import Iterator

import numpy as np

from droidlab_autograder.assignment import Assignment, ForStaff
from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.release_data import Draw
from droidlab_kit.judging.trials import Call, Trial
from droidlab_kit.judging.values import Values

from .solution import mean_squared_error, standardize


def standardize_trials(draw: Draw) -> Iterator[Trial]:
    calls = []
    for shape in [(12, 3), (30, 5)]:
        table = draw.random.normal(10, 3, shape)
        # What each typical mistake would return, and what to tell a student who makes it.
        mistakes = {
            "You standardized the rows. Work down the columns.": standardize(table.T).T,
            "Each column needs its own mean and deviation.": (table - table.mean()) / table.std(),
        }
        calls.append(Call((table,), Values(standardize(table), 1e-4, mistakes=mistakes)))
    yield Trial(calls)


def error_trials(draw: Draw) -> Iterator[Trial]:
    calls = []
    for count in (7, 40):
        truth, guesses = draw.random.normal(0, 5, (2, count))
        right = np.array(mean_squared_error(truth, guesses))
        mistakes = {"That is the sum of the squares. Take their mean.": right * count}
        calls.append(Call((truth, guesses), Values(right, 1e-4, mistakes=mistakes)))
    yield Trial(calls)


ASSIGNMENT = Assignment(
    "my_assignment",
    "Scales and errors",
    [
        FunctionCheck("standardize", "1", points=3, argument_count=1, trials=standardize_trials),
        FunctionCheck("mean_squared_error", "2", points=2, argument_count=2, trials=error_trials),
    ],
    for_staff=[ForStaff("ANSWER_1", "Why standardize", 1, "1 for a reason and an example.")],
)
