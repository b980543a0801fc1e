from droidlab_check import check, expect


@check(points=1)
def scale(student, solution, rng):
    values = rng.uniform(1, 9, 6)
    expect(student.scale(values), solution.scale(values))


@check(points=1)
def shift(student, solution, rng):
    values = rng.uniform(1, 9, 6)
    expect(student.shift(values), solution.shift(values))


@check(points=1)
def total(student, solution, rng):
    values = rng.uniform(1, 9, 6)
    expect(student.total(values), solution.total(values))


@check(points=1)
def dropped(student, solution):
    expect(student.days, solution.days)


@check(points=1)
def doubled(student, solution):
    expect(student.days, solution.days)
