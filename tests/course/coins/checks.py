from droidlab_autograder.assignment import Assignment, ForStaff
from droidlab_autograder.functions import FunctionCheck
from droidlab_autograder.saved_files import PredictionsCheck
from droidlab_kit.judging.parts import calls_for_parts
from droidlab_kit.judging.trials import Trial
from droidlab_kit.judging.values import Values


def trials(draw):
    weights = draw.random.uniform(1, 9, 7)
    parts = {"weights": Values(weights, 1e-6), "mean": Values(weights.mean(), 1e-6)}
    text = "\n".join(map(str, weights)).encode()
    yield Trial(calls_for_parts(("mint/weights.txt",), parts), files={"mint/weights.txt": text})


ASSIGNMENT = Assignment(
    "coins",
    "Coins",
    [FunctionCheck("read_weights", "1", 2, 1, trials), PredictionsCheck("best.p", "2", 4, 0.8)],
    classes=[["tails"], ["heads"]],
    ranked_file="best.p",
    for_staff=[
        ForStaff("WHY", "Why it works", 1, "1 for brightness."),
        ForStaff("weights.png", "The weights", 1, "1 for <labelled> axes."),
    ],
)
