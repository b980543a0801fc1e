import numpy as np
import pandas as pd

from droidlab_check import (
    Mistake,
    arguments,
    beside,
    by_hand,
    check,
    expect,
    module,
    plots,
    printed,
    settings,
    written,
)

settings(scripts={"shapes/__init__.py": {}, "shapes/circle.py": {}})
HIDDEN_COUNT = 4242


@check(points=3)
def scaler(student, solution, rng):
    table = pd.DataFrame(rng.normal(5, 2, (40, 2)), columns=["x", "y"])
    theirs, ours = student.Scaler().fit(table), solution.Scaler().fit(table)
    expect(theirs.mean_, ours.mean_)
    expect(theirs.transform(table), ours.transform(table))
    with expect.raises(ValueError):
        student.Scaler().transform(table)
    assert beside(student, class_name, theirs) == "Scaler"


def class_name(value):
    return type(value).__name__


@check(points=1)
def countdown(student, solution, rng):
    print("A check may print.")
    start = int(rng.integers(20, 90))
    expect(student.countdown(start, step=7), solution.countdown(start, step=7))
    assert list(student.countdown(0)) == []


@check(points=2)
def squares(student):
    assert student.squares(10) == 385


@check(question="squares", hidden=True)
def larger_squares(student, solution):
    expect(student.squares(HIDDEN_COUNT), solution.squares(HIDDEN_COUNT))


@check(points=1)
def tally(student, solution):
    for text in ("to be or not to be", ""):
        expect(student.tally(text), solution.tally(text))


@check(points=3, question="blend")
def values(student, solution, rng):
    for weight in solution.blend_weights():
        first, second = rng.normal(size=(2, 5))
        np.testing.assert_allclose(
            student.blend(first, second, weight), solution.blend(first, second, weight)
        )


@check(points=1, question="blend")
def leaves_its_arguments(student, rng):
    first, second = rng.normal(size=(2, 5))
    student.blend(first, second, 0.3)
    if not np.array_equal(arguments(student)[0], first):
        raise Mistake("It changed `first`.")


@check(points=1)
def halfway(student, solution, rng):
    first, second = rng.normal(size=(2, 5))
    expect(student.halfway(first, second), solution.halfway(first, second))


@check(points=2, seconds=20)
def report(student, solution, rng):
    values = rng.normal(size=6)
    student.report(values, "values.txt"), solution.report(values, "values.txt")
    expect(printed(student), printed(solution))
    expect(np.loadtxt(written(student, "values.txt").splitlines()), values)
    (theirs,), (ours,) = plots(student), plots(solution)
    expect(theirs.lines, ours.lines)
    assert theirs.xlabel, "Label the x axis."


@check(points=1)
def heaviest(student, solution):
    expect(student.heaviest, solution.heaviest)


@check(points=1)
def best_k(student):
    assert abs(student.best_k - 3) < 0.5, "Look for the elbow again."
    assert student.best_k == 3, "Look for the elbow again."


@check(points=1)
def area(student, solution, rng):
    radius = rng.uniform(3, 9)
    expect(
        module(student, "shapes.circle").area(radius),
        module(solution, "shapes.circle").area(radius),
    )


by_hand("WHY", "Why it works", points=2, rubric="1 for a reason, 1 for an example of 3 rows.")
