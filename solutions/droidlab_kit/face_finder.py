"""Where the faces in a frame are, masked or not.

The network is YuNet, by Wei Wu, Hanyang Peng and Shiqi Yu, with their own weights: see
yunet/LICENSE. It only finds faces. What they wear is for the student's model to say.
"""

from pathlib import Path

import cv2
import numpy as np

from droidlab_kit.drawing import Box

WEIGHTS = Path(__file__).with_name("yunet") / "yunet.onnx"
LONGEST_SIDE, LARGEST_ZOOM = 768, 1.6
"""Frames are searched at this size: larger is slower, and smaller misses small masked faces."""
POSSIBLE, LIKELY, CERTAIN = 0.4, 0.62, 0.88
CLOSE_UP, CLOSE_UP_FACE = 160, 96
OVERLAP = 0.3
REFRAME = 0, 0.19, 0.03, 0.07
"""Moves each side of a box by this share of its size. YuNet frames a face from the hairline, but
the crops that the mask models learn from start at the brows. The shares were measured on
training photos."""
SMALLEST_FACE = 12
"""The mask models learn from nothing smaller."""


class FaceFinder:
    """Call it on a BGR uint8 frame. `weights` may name another YuNet ONNX file."""

    def __init__(self, weights: str | Path = WEIGHTS) -> None:
        files = np.fromfile(weights, np.uint8), np.empty(0, np.uint8)
        # OpenCV 5 prints a spurious warning here about the target device.
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._wide, self._close = (
            cv2.FaceDetectorYN.create("onnx", *files, (CLOSE_UP, CLOSE_UP), least, OVERLAP)
            for least in (POSSIBLE, POSSIBLE / 2)
        )
        cv2.utils.logging.setLogLevel(level)

    def __call__(self, frame: np.ndarray) -> list[Box]:
        """Boxes that lie inside the frame, the surest first."""
        height, width = frame.shape[:2]
        scale = min(LARGEST_ZOOM, LONGEST_SIDE / max(height, width))
        size = max(1, round(width * scale)), max(1, round(height * scale))
        scaled = cv2.resize(frame, size)
        self._wide.setInputSize(size)
        boxes: list[Box] = []
        for start, extent, confidence in _faces(self._wide, scaled):
            corners = (np.r_[start, start + extent] + np.tile(extent, 2) * REFRAME) / scale
            left, top, right, bottom = map(int, corners.round().clip(0, [width, height] * 2))
            box = left, top, right, bottom
            is_too_small = min(right - left, bottom - top) < SMALLEST_FACE
            if is_too_small or any(_nested(box, surer) for surer in boxes):
                continue
            if confidence < CERTAIN:
                confidence = (confidence + self._look_again(scaled, start, extent)) / 2
            if confidence >= LIKELY:
                boxes.append(box)
        return boxes

    def _look_again(self, frame: np.ndarray, start: np.ndarray, extent: np.ndarray) -> float:
        """The confidence in a mirrored close-up. False detections rarely score well there."""
        # The close-up is cut at twice its size and then halved, since
        # warpAffine does not smooth what it shrinks.
        zoom, (x, y) = 2 * CLOSE_UP_FACE / extent.max(), start + extent / 2
        cut = np.array([[-zoom, 0, CLOSE_UP + zoom * x], [0, zoom, CLOSE_UP - zoom * y]])
        close_up = cv2.resize(cv2.warpAffine(frame, cut, [2 * CLOSE_UP] * 2), [CLOSE_UP] * 2)
        for corner, size, confidence in _faces(self._close, close_up):
            centred = np.abs(corner + size / 2 - CLOSE_UP / 2).max() < CLOSE_UP_FACE / 3
            if centred and size.max() > CLOSE_UP_FACE / 2:
                return confidence
        return 0.0


def _faces(
    network: cv2.FaceDetectorYN, picture: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """Each one's top left corner, its width and height, and the confidence; the surest first."""
    rows = network.detect(picture)[1]
    return [] if rows is None else [(row[:2], row[2:4], float(row[-1])) for row in rows]


def _nested(a: Box, b: Box) -> bool:
    """Whether one lies almost wholly in the other: the same face, found at two sizes."""
    across, down = (max(0, min(a[i + 2], b[i + 2]) - max(a[i], b[i])) for i in (0, 1))
    return across * down > 0.85 * min((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b))
