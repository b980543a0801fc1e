from droidlab_check import by_hand, check, expect, predictions_file, settings, setup

settings(classes=[["tails"], ["heads"]], ranked_file="best.p")


@check(points=2)
def read_weights(student, rng):
    weights = rng.uniform(1, 9, 7)
    setup(files={"mint/weights.txt": "\n".join(map(str, weights))})
    theirs, mean = expect.parts(student.read_weights("mint/weights.txt"), "weights", "mean")
    expect(theirs, weights, tolerance=1e-6, name="weights")
    expect(mean, weights.mean(), tolerance=1e-6, name="mean")


predictions_file("best.p", points=4, share_of_reference=0.8)
by_hand("WHY", "Why it works", 1, "1 for brightness.")
by_hand("weights.png", "The weights", 1, "1 for <labelled> axes.")
