from droidlab_check import by_hand, check, expect


@check(points=3)
def standardize(student, solution, rng):
    table = rng.normal(10, 3, (12, 3))
    expect(student.standardize(table), solution.standardize(table))


@check(points=2)
def mean_squared_error(student, solution, rng):
    truth, guesses = rng.normal(0, 5, (2, 7))
    expect(student.mean_squared_error(truth, guesses), solution.mean_squared_error(truth, guesses))


@check(question="mean_squared_error", hidden=True)
def of_equal_lists(student, rng):
    truth = rng.normal(0, 5, 4)
    expect(student.mean_squared_error(truth, truth), 0.0)


by_hand("ANSWER_1", "Why standardize", points=1, rubric="1 for a reason and an example.")
