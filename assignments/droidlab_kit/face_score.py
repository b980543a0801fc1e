"""How unlike a face a picture is, measured with a student's own eigenfaces and functions.

    score = FaceScore(20, average_face, eigenfaces, preprocess, proj2face_space, dist2face_space)
    faces, others = score.of_all(face_pictures), score.of_all(other_pictures)
    threshold, balanced_accuracy = best_threshold(faces, others)

Low scores are faces. For a ROC curve with faces as the positive class, pass minus the scores.
"""

from collections.abc import Callable, Iterable

import cv2
import numpy as np

from droidlab_kit.errors import UserError

Answer = Callable[[np.ndarray, np.ndarray], np.ndarray | float]

SIDE = 64
SCALE = 34_500
"""Puts the line between faces and other things near 50000 at k = 20."""
BLANK_CONTRAST = 2.0
BLANK_SCORE = 100_000.0


class FaceScore:
    """Call it on a BGR or grey uint8 picture of any size, cropped as tightly as `faces.p`."""

    def __init__(
        self,
        k: int,
        average_face: np.ndarray,
        eigenfaces: np.ndarray,
        preprocess: Answer,
        project: Answer,
        distance: Answer,
    ) -> None:
        self._preprocess, self._project, self._distance = preprocess, project, distance
        self._average = np.real(average_face).astype(np.float64).ravel()
        rows = np.real(eigenfaces[:k]).astype(np.float64)
        lengths = np.linalg.norm(rows, axis=1)
        self._axes = rows / lengths[:, None]
        # An eigenface's length is proportional to how much real faces vary along it.
        self._stretch = np.sqrt(np.mean(lengths**2)) / lengths

    def __call__(self, picture: np.ndarray) -> float:
        grey = np.asarray(self._preprocess(picture, np.zeros_like(self._average)), np.float64)
        if grey.std() < BLANK_CONTRAST:
            return BLANK_SCORE
        relit = (grey - grey.mean()) * self._average.std() / grey.std() + self._average.mean()
        relit = relit.round().clip(0, 255).astype(np.uint8).reshape(SIDE, SIDE)
        target = np.asarray(self._preprocess(relit, self._average), np.float64)
        direction = np.asarray(self._project(target, self._axes))
        nearest = direction * (target @ direction) / (direction @ direction)
        outside = self._distance(target, nearest)
        inside = np.linalg.norm(self._axes @ nearest * self._stretch)
        return float(SCALE * np.hypot(outside, inside) / (SIDE * self._average.std()))

    def of_all(self, pictures: Iterable[np.ndarray]) -> np.ndarray:
        return np.array([self(picture) for picture in pictures])


def best_threshold(face_scores: np.ndarray, other_scores: np.ndarray) -> tuple[float, float]:
    """The threshold with the highest balanced accuracy, and that accuracy."""
    candidates = np.unique(np.concatenate([face_scores, other_scores]))
    accuracies = balanced_accuracy(face_scores, other_scores, candidates)
    return float(candidates[accuracies.argmax()]), float(accuracies.max())


def balanced_accuracy(
    face_scores: np.ndarray, other_scores: np.ndarray, threshold: float | np.ndarray
) -> np.ndarray:
    """The mean of the share of faces accepted and the share of other pictures refused."""
    faces, others = (
        np.searchsorted(np.sort(scores), threshold, side="right") / len(scores)
        for scores in (face_scores, other_scores)
    )
    return (faces + 1 - others) / 2
