"""Marks for accuracy, measured against the staff's own model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from droidlab_autograder.assignment import Outcome
from droidlab_autograder.grading import Grading
from droidlab_autograder.release_data import ReleaseData
from droidlab_kit.judging.observation import Miss

LUCK = 0.2
"""The share of the way from chance to the cut-off that earns nothing, since guessing gets there."""


@dataclass(frozen=True)
class AccuracyCheck(ABC):
    name: str
    section: str
    points: float
    share_of_reference: float
    """Full marks take this share of the reference model's lead over chance."""

    @abstractmethod
    def chance(self, data: ReleaseData) -> float: ...

    @abstractmethod
    def measure(self, grading: Grading) -> tuple[float, np.ndarray]:
        """The balanced accuracy, and the predictions that it comes from."""

    def cut_off(self, data: ReleaseData) -> float:
        lead = data.manifest["reference_scores"][self.name] - self.chance(data)
        return round(self.chance(data) + self.share_of_reference * lead, 3)

    def marks(self, grading: Grading, score: float, miss: Miss, tested_on: str) -> Outcome:
        """`miss` is given only if the score falls short."""
        chance, cut_off = self.chance(grading.data), self.cut_off(grading.data)
        floor = chance + LUCK * (cut_off - chance)
        feedback = f"Balanced accuracy on {tested_on}: {score:.4f}."
        if grading.assignment.points[self.name]:
            feedback += f" Marks start at {floor:.3f} and are full from {cut_off:.3f}."
        if score >= cut_off:
            return Outcome(1, feedback)
        share = max(0.0, (score - floor) / (cut_off - floor))
        return Outcome(share, f"{miss.message}\n{feedback}", miss)


def diagnose(
    predictions: np.ndarray, lead: float, classes: Sequence[Sequence[str]], if_guessing: str
) -> Miss:
    """`lead` is the score less chance."""
    commonest = int(np.bincount(predictions).argmax())
    word, share = classes[commonest][0], np.mean(predictions == commonest)
    if share == 1:
        return Miss(f"Every prediction is '{word}'. A constant answer earns nothing.")
    if len(classes) == 2 and lead < -0.1:
        meaning = f"1 means '{classes[1][0]}' and 0 means '{classes[0][0]}'"
        return Miss(f"These predictions look inverted: {meaning}.")
    if share > 0.92:
        return Miss(
            f"Nearly every prediction is '{word}'. Each class counts equally in the score, so "
            "give the rarer class more weight in training."
        )
    if lead < 0.1:
        return Miss(f"These predictions are no better than guessing. {if_guessing}")
    return Miss(
        "The model has learned, but not enough. Study its mistakes on images that it never saw.",
        specific=False,
    )
