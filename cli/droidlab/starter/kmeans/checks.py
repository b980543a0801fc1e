import numpy as np

from droidlab_check import by_hand, check, expect


@check(points=4)
def assign(student, solution, rng):
    points, centres = rng.normal(size=(300, 3)), rng.normal(size=(6, 3))
    expect(student.assign(points, centres), solution.assign(points, centres))


@check(points=6)
def move(student, solution, rng):
    points, centres = rng.normal(size=(30, 3)), rng.normal(size=(4, 3))
    labels = rng.permutation(np.repeat([0, 1, 3], [6, 9, 15]))  # Centre 2 has no points.
    expect(student.move(points, labels, centres), solution.move(points, labels, centres))


by_hand("ANSWER_1", "Why it stops", points=2, rubric="1 for the falling cost, 1 for the rest.")
