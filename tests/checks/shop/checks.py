import random

import pandas as pd

from droidlab_check import check, expect, plots


@check(points=1)
def bands(student, solution):
    expect(student.bands, solution.bands)


@check(points=1)
def monthly(student, solution, rng):
    days = pd.date_range("2027-01-01", periods=90)
    table = pd.DataFrame({"day": days, "price": rng.random(90)})
    expect(student.monthly(table), solution.monthly(table))


@check(points=1)
def ranked(student, solution):
    options = {"sorted_by": "price", "any_order": "columns", "ignore_index": True}
    expect(student.ranked, solution.ranked, **options)


@check(points=1)
def dice(student, solution):
    assert isinstance(solution.dice(), random.Random)
    assert isinstance(student.dice(), random.Random), "Return a generator."


@check(points=1)
def throws(student, solution):
    expect(student.throws, solution.throws)


@check(points=1)
def chart(student, solution, rng):
    x, y = rng.random((2, 9))
    student.chart(x, y), solution.chart(x, y)
    expect(theirs := plots(student), plots(solution))
    assert theirs[0].has_curve(x, y)
