from droidlab_check import check, expect, plots


@check(points=1)
def missing(student, solution):
    expect(student.missing, solution.missing)


@check(points=1, hidden=True)
def wettest(student, solution):
    expect(student.wettest, solution.wettest)


@check(points=2)
def by_month(student, solution):
    expect(student.by_month, solution.by_month)


@check(points=2)
def means(student, solution):
    expect(student.means, solution.means)


@check(points=2)
def chart(student, solution):
    expect(plots(student.chart)[0].bars, solution.means.to_numpy())
    assert plots(student.chart)[0].ylabel, "Label the y axis."
