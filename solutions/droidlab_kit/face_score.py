"""How unlike a face a picture is, measured with a student's own eigenfaces and functions.

    score = FaceScore(20, average_face, eigenfaces, preprocess, proj2face_space, dist2face_space)
    faces, others = score.of_all(face_pictures), score.of_all(other_pictures)
    threshold, balanced_accuracy = best_threshold(faces, others)

Low scores are faces. For a ROC curve with faces as the positive class, pass minus the scores.
"""

from collections.abc import Callable, Iterable
from numbers import Integral

import cv2
import numpy as np

from droidlab_kit.errors import UserError
from droidlab_kit.saved_work import checked

StudentFunction = Callable[[np.ndarray, np.ndarray], np.ndarray | float]

SIDE = 64
VECTOR = (SIDE * SIDE,)
SCALE = 34_500
"""Scores are scaled by this, so that the best threshold at k = 20 is near 50000."""
BLANK_CONTRAST, BLANK_SCORE = 2.0, 100_000.0
WINDOW_SHARES = (0.89, 0.8, 0.7, 0.6, 0.5)
WINDOW_HANDICAP = 5_000
"""Added to a window's score, since the best of many looks more like a face by luck alone."""
THUMBNAIL = 16


class FaceScore:
    """Call it on a BGR or grey uint8 picture of any size, cropped as tightly as `faces.p`.

    It differs from the handout's distance in three ways. The picture gets the mean face's
    brightness and contrast first. The projection keeps its true length. And it counts not only how
    far the picture is from face space, but also how far from the mean face it lands within it.
    """

    def __init__(
        self,
        k: int,
        average_face: np.ndarray,
        eigenfaces: np.ndarray,
        preprocess: StudentFunction,
        project: StudentFunction,
        distance: StudentFunction,
    ) -> None:
        self._preprocess = checked(preprocess, VECTOR)
        self._project = checked(project, VECTOR)
        self._distance = checked(distance, ())
        self._average = _mean_face(average_face)
        rows = _first_eigenfaces(eigenfaces, k)
        lengths = np.linalg.norm(rows, axis=1)
        self._axes = rows / lengths[:, None]
        # An eigenface's length is proportional to how much real faces vary along it.
        self._stretch = np.sqrt(np.mean(lengths**2)) / lengths
        self._thumbnail = _shrink(self._average.reshape(SIDE, SIDE), THUMBNAIL)

    def __call__(self, picture: np.ndarray) -> float:
        grey = self._preprocess(picture, np.zeros(VECTOR))
        if grey.std() < BLANK_CONTRAST:
            return BLANK_SCORE
        relit = (grey - grey.mean()) * self._average.std() / grey.std() + self._average.mean()
        relit = relit.round().clip(0, 255).astype(np.uint8).reshape(SIDE, SIDE)
        target = self._preprocess(relit, self._average)
        nearest = np.zeros(VECTOR)
        if (self._axes @ target).any():
            # With eigenfaces of length 1 the handout's projection points the right way, and only
            # its length is off.
            direction = self._project(target, self._axes)
            if not direction.any():
                raise UserError(
                    "Your proj2face_space returns only zeros. Check it in the notebook."
                )
            nearest = direction * (target @ direction) / (direction @ direction)
        outside = self._distance(target, nearest)
        inside = np.linalg.norm(self._axes @ nearest * self._stretch)
        return float(SCALE * np.hypot(outside, inside) / (SIDE * self._average.std()))

    def search(self, square: np.ndarray) -> float:
        """The score of a square picture, or of the best window in it: nobody fills a box exactly.

        At each size, the window that correlates best with the mean face is the one scored.
        """
        scores = [self(square)]
        if len(square) < SIDE:
            return scores[0]
        grey = cv2.cvtColor(square, cv2.COLOR_BGR2GRAY) if square.ndim == 3 else square
        for share in WINDOW_SHARES:
            cells = round(THUMBNAIL / share)
            match = cv2.matchTemplate(_shrink(grey, cells), self._thumbnail, cv2.TM_CCOEFF_NORMED)
            x, y = cv2.minMaxLoc(match)[3]
            left, top, side = (round(n * len(grey) / cells) for n in (x, y, THUMBNAIL))
            scores.append(self(grey[top : top + side, left : left + side]) + WINDOW_HANDICAP)
        return min(scores)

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


def _shrink(picture: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)


def _mean_face(average_face: np.ndarray) -> np.ndarray:
    average = np.real(np.asarray(average_face)).astype(np.float64).ravel()
    if average.shape != VECTOR or not (average.std() > 1 and 0 < average.mean() < 255):
        raise UserError(
            "The mean face must be 4096 grey levels on the scale 0 to 255. "
            "Check cal_avgface in the notebook, and choose Run all to save average_face.p again."
        )
    return average


def _first_eigenfaces(eigenfaces: np.ndarray, k: int) -> np.ndarray:
    eigenfaces = np.asarray(eigenfaces)
    advice = "Check cal_eigenfaces in the notebook, and choose Run all to save eigenfaces.p again."
    if eigenfaces.shape[1:] != VECTOR:
        raise UserError(
            f"Eigenfaces must be rows of 4096 values, not of shape {eigenfaces.shape}. {advice}"
        )
    if not isinstance(k, Integral) or not 1 <= k <= len(eigenfaces):
        raise UserError(f"k must be a whole number from 1 to {len(eigenfaces)}, not {k!r}.")
    rows = np.real(eigenfaces[:k]).astype(np.float64)
    if not (np.isfinite(rows).all() and rows.any(axis=1).all()):
        raise UserError(f"One of the first {k} eigenfaces is all zeros or holds NaN. {advice}")
    return rows
