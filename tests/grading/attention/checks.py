from droidlab_check import check, expect, library, same_weights, tensor


@check(points=1)
def Block(student, solution, rng):
    theirs, ours = student.Block(), solution.Block()
    assert isinstance(theirs, library(student, "torch.nn").Module), "It should be a module."
    same_weights(rng, theirs, ours)
    tokens = tensor(rng.normal(size=(2, 5, 8)))
    expect(theirs(tokens), ours(tokens), tolerance=1e-4)


@check(points=1, question="Block")
def forward(student, solution, rng):
    theirs, ours = student.Block(), solution.Block()
    same_weights(rng, theirs, ours, tokens := tensor(rng.normal(size=(2, 5, 8))))
    expect(theirs.forward(tokens), ours.forward(tokens), tolerance=1e-4)


@check(points=1)
def Twins(student, solution, rng):
    theirs, ours = student.Twins(), solution.Twins()
    same_weights(rng, theirs, ours)
    rows = tensor(rng.normal(size=(5, 8)))
    expect(theirs(rows), ours(rows), tolerance=1e-4)
