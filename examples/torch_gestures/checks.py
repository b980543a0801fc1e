from droidlab_check import check, expect, library, model_file, same_weights, settings, tensor

settings(classes=[["flat"], ["spread"], ["V"]])


@check(points=4)
def GestureNet(student, solution, rng):
    theirs, ours = student.GestureNet().eval(), solution.GestureNet().eval()
    same_weights(rng, theirs, ours)
    images = tensor(rng.random((5, 1, 32, 32)))
    expect(theirs(images), ours(images), tolerance=1e-4)
    theirs.train()
    assert (theirs(images) != theirs(images)).any(), "It drops nothing out in training."


def small_model(code):
    """Not the student's network, so that a mistake there costs nothing here."""
    nn = library(code, "torch.nn")
    return nn.Sequential(nn.BatchNorm2d(1, affine=False), nn.Flatten(), nn.Linear(32 * 32, 3))


@check(points=6)
def train_step(student, solution, rng):
    theirs, ours = small_model(student).eval(), small_model(solution).eval()
    same_weights(rng, theirs, ours)
    their_sgd = library(student, "torch.optim").SGD(theirs.parameters(), lr=0.01)
    our_sgd = library(solution, "torch.optim").SGD(ours.parameters(), lr=0.01)
    for _ in range(2):  # Gradients that are never cleared show only in the second step.
        batch = tensor(rng.random((8, 1, 32, 32))), tensor(rng.integers(3, size=8))
        loss = student.train_step(theirs, their_sgd, *batch)
        expect(loss, solution.train_step(ours, our_sgd, *batch), tolerance=1e-4, name="loss")
        expect(theirs[2].weight, ours[2].weight, tolerance=1e-4, name="weights after the step")


@check(points=2)
def predict(student, solution, rng):
    theirs, ours = small_model(student), small_model(solution)
    same_weights(rng, theirs, ours)
    # Far from the running mean, so that the two modes of batch normalisation disagree.
    images = tensor(rng.normal(size=(100, 1, 32, 32)) + rng.normal(0, 3, (100, 1, 1, 1)) + 3)
    expect(student.predict(theirs, images), solution.predict(ours, images))


model_file("weights.pt", points=8, share_of_reference=0.8, shape=(32, 32, 1), network="GestureNet")
