"""Judging saved arrays and saved predictions."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from droidlab_autograder.accuracy import AccuracyCheck, diagnose
from droidlab_autograder.assignment import Outcome, missed
from droidlab_autograder.grading import Grading
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.scripts import ALREADY_CHARGED
from droidlab_check.errors import UserError
from droidlab_check.pickles import read_array
from droidlab_check.predictions import MAX_PREDICTIONS_BYTES, read_predictions
from droidlab_kit.judging.observation import Expectation, Miss, Observation, without_imaginary_noise

_IF_GUESSING = (
    "Are they in the order of this handout's test images, and were those preprocessed like the "
    "training images?"
)


@dataclass(frozen=True)
class ArrayCheck:
    name: str
    section: str
    points: float
    max_values: int
    expect: Callable[[ReleaseData], Expectation]
    made_by: tuple[str, ...]
    """The answers that the array is computed with."""
    follows_from_answers: Callable[[Grading, np.ndarray], bool]
    """Whether the array is what the student's recognised mistakes lead to."""

    def run(self, grading: Grading) -> Outcome:
        content = grading.read(self.name)
        try:
            array = without_imaginary_noise(read_array(content, self.max_values))
        except UserError as error:
            return missed(Miss(f"{self.name}: {error}"))
        if array.dtype.kind not in "biufc":
            return missed(Miss(f"{self.name} holds text, not numbers."))
        del content
        expect = self.expect(grading.data)
        with np.errstate(all="ignore"):
            if (distance := expect.distance(Observation(array))) <= 1:
                return Outcome(1, "Correct.", distance=distance)
            if array.dtype.kind != "c":
                # Frees a large file's bytes, to make room for rerunning the answers.
                array = array.astype(np.float32)
            verdicts = grading.verdicts
            charged = [n for n in self.made_by if n in verdicts and verdicts[n].recognised]
            if charged and self.follows_from_answers(grading, array):
                return Outcome(1, f"The file {ALREADY_CHARGED.format(' and '.join(charged))}")
            miss = expect.explain(Observation(array))
        advice = "\nAfter changing your code, run the cell that saves the file again."
        return missed(miss, miss.message + advice, distance)


@dataclass(frozen=True)
class PredictionsCheck(AccuracyCheck):
    def chance(self, data: ReleaseData) -> float:
        return data.key.chance

    def measure(self, grading: Grading) -> tuple[float, np.ndarray]:
        key, content = grading.data.key, grading.read(self.name, MAX_PREDICTIONS_BYTES)
        try:
            predictions = read_predictions(content, len(key.labels), key.classes)
        except UserError as error:
            raise UserError(f"{self.name}: {error}") from None
        return key.public_score(predictions), predictions

    def run(self, grading: Grading) -> Outcome:
        score, predictions = self.measure(grading)
        grading.predictions[self.name] = predictions
        limit = grading.assignment.daily_attempts
        if limit and not grading.attempts.admit(self.name, predictions, score, limit):
            return self._held_back(grading, limit)
        grading.scores[self.name] = score
        lead = score - self.chance(grading.data)
        miss = diagnose(predictions, lead, grading.assignment.classes, _IF_GUESSING)
        return self.marks(grading, score, miss, "the public test images")

    def _held_back(self, grading: Grading, limit: int) -> Outcome:
        miss = Miss(
            f"Not scored: predictions are scored {limit} times in 24 hours.\n"
            f"Submit again from {grading.attempts.reopens(limit)}."
        )
        if (score := grading.attempts.last_score(self.name)) is None:
            return missed(miss)
        grading.scores[self.name] = score
        tested_on = "the public test images, of the last file that was scored, whose marks you keep"
        outcome = self.marks(grading, score, miss, tested_on)
        if outcome.miss:
            return outcome
        return replace(outcome, feedback=f"{miss.message}\n{outcome.feedback}")
