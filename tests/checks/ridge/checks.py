from droidlab_check import check, expect, module, settings

settings(scripts=["regression/__init__.py", "regression/errors.py", "regression/ridge.py"])


def problem(student, solution, rng):
    weights, batch = rng.normal(size=4), (rng.normal(size=(30, 4)), rng.normal(size=30))
    models = (module(code, "regression.ridge").Ridge(weights, 0.3) for code in (student, solution))
    return *models, batch


@check(points=2)
def loss(student, solution, rng):
    theirs, ours, batch = problem(student, solution, rng)
    expect(theirs.loss(*batch), ours.loss(*batch))


@check(points=3)
def gradient(student, solution, rng):
    theirs, ours, batch = problem(student, solution, rng)
    expect(theirs.gradient(*batch), ours.gradient(*batch))
