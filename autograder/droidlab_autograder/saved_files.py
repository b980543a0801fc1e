"""Judging saved arrays and saved predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from droidlab_autograder.answer_key import AnswerKey
from droidlab_autograder.assignment import Outcome, missed
from droidlab_autograder.release_data import ReleaseData
from droidlab_autograder.scripts import ALREADY_CHARGED
from droidlab_kit.errors import UserError
from droidlab_kit.judging.observation import Expectation, Miss, Observation, without_imaginary_noise
from droidlab_kit.pickles import read_array
from droidlab_kit.predictions import MAX_PREDICTIONS_BYTES, read_predictions

if TYPE_CHECKING:
    from droidlab_autograder.grading import Grading

LUCK = 0.2
"""The share of the way from chance to the cut-off that earns nothing, since guessing gets there."""


@dataclass(frozen=True)
class ArrayCheck:
    name: str
    section: str
    points: float
    max_values: int
    expect: Callable[[ReleaseData], Expectation]
    made_by: tuple[str, ...]
    """The answers that the array is computed with."""
    follows_from_answers: Callable[["Grading", np.ndarray], bool]
    """Whether the array is what the student's recognised mistakes lead to."""

    def run(self, grading: "Grading") -> Outcome:
        content, note = grading.read(self.name)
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
                return Outcome(1, "Correct." + note, distance=distance)
            if array.dtype.kind != "c":
                # Frees a large file's bytes, to make room for rerunning the answers.
                array = array.astype(np.float32)
            verdicts = grading.verdicts
            charged = [n for n in self.made_by if n in verdicts and verdicts[n].recognised]
            if charged and self.follows_from_answers(grading, array):
                return Outcome(1, f"The file {ALREADY_CHARGED.format(' and '.join(charged))}{note}")
            miss = expect.explain(Observation(array))
        advice = "\nAfter changing your code, run the cell that saves the file again."
        return missed(miss, miss.message + advice + note, distance)


@dataclass(frozen=True)
class PredictionsCheck:
    name: str
    section: str
    points: float
    share_of_reference: float
    """Full marks take this share of the reference model's lead over chance."""

    def cut_off(self, key: AnswerKey) -> float:
        lead = key.reference_scores[self.name] - key.chance
        return round(key.chance + self.share_of_reference * lead, 3)

    def run(self, grading: "Grading") -> Outcome:
        key = grading.data.key
        content, note = grading.read(self.name, MAX_PREDICTIONS_BYTES)
        try:
            predictions = read_predictions(content, len(key.labels), key.classes)
        except UserError as error:
            return missed(Miss(f"{self.name}: {error}"))
        grading.predictions[self.name] = predictions
        score, chance, cut_off = key.public_score(predictions), key.chance, self.cut_off(key)
        floor = chance + LUCK * (cut_off - chance)
        feedback = (
            f"Balanced accuracy on the public test images: {score:.4f}. "
            f"Marks start at {floor:.3f} and are full from {cut_off:.3f}.{note}"
        )
        if score >= cut_off:
            return Outcome(1, feedback)
        miss = _diagnose(predictions, score, chance, key.classes)
        share = max(0.0, (score - floor) / (cut_off - floor))
        return Outcome(share, f"{miss.message}\n{feedback}", miss)


def _diagnose(
    predictions: np.ndarray, score: float, chance: float, classes: list[list[str]]
) -> Miss:
    commonest = int(np.bincount(predictions).argmax())
    word, share = classes[commonest][0], np.mean(predictions == commonest)
    if share == 1:
        return Miss(f"Every prediction is '{word}'. A constant answer earns nothing.")
    if len(classes) == 2 and score < 0.4:
        meaning = f"1 means '{classes[1][0]}' and 0 means '{classes[0][0]}'"
        return Miss(f"These predictions look inverted: {meaning}.")
    if share > 0.92:
        return Miss(
            f"Nearly every prediction is '{word}'. Each class counts equally in the score, so "
            "give the rarer class more weight in training."
        )
    if score < chance + 0.1:
        return Miss(
            "These predictions are no better than guessing. Are they in the order of this "
            "handout's test images, and were those preprocessed like the training images?"
        )
    return Miss(
        "The model has learned, but not enough. Check its validation score.", specific=False
    )
