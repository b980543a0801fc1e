"""Where the faces in a frame are, masked or not.

The network is YuNet, by Wei Wu, Hanyang Peng and Shiqi Yu, with their own weights: see
yunet/LICENSE. It only finds faces. What they wear is for the student's model to say.
"""

from pathlib import Path

import cv2
import numpy as np

from droidlab_kit.drawing import Box

WEIGHTS = Path(__file__).with_name("yunet") / "yunet.onnx"
LONGEST_SIDE = 640
"""Larger frames are searched at this size, where a 32 px face of the robot's is still 20 px."""
CONFIDENCE = 0.6
OVERLAP = 0.3
SMALLEST_FACE = 12
"""The mask models learn from nothing smaller."""


class FaceFinder:
    """Call it on a BGR uint8 frame. `weights` may name another YuNet ONNX file."""

    def __init__(self, weights: str | Path = WEIGHTS) -> None:
        network, no_settings = np.fromfile(weights, np.uint8), np.empty(0, np.uint8)
        # OpenCV 5 warns here about a choice of hardware that nobody made.
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._network = cv2.FaceDetectorYN.create(
            "onnx", network, no_settings, (LONGEST_SIDE, LONGEST_SIDE), CONFIDENCE, OVERLAP
        )
        cv2.utils.logging.setLogLevel(level)

    def __call__(self, frame: np.ndarray) -> list[Box]:
        """Boxes that lie inside the frame, the surest first."""
        height, width = frame.shape[:2]
        if min(height, width) < SMALLEST_FACE:
            return []
        scale = min(1, LONGEST_SIDE / max(height, width))
        size = max(1, round(width * scale)), max(1, round(height * scale))
        self._network.setInputSize(size)
        found = self._network.detect(cv2.resize(frame, size))[1]
        if found is None:
            return []
        corners = np.hstack([found[:, :2], found[:, :2] + found[:, 2:4]]) / scale
        boxes = corners.round().clip(0, [width, height] * 2).astype(int).tolist()
        return [
            (left, top, right, bottom)
            for left, top, right, bottom in boxes
            if min(right - left, bottom - top) >= SMALLEST_FACE
        ]
