"""Verdicts, and how they are drawn on a frame."""

from typing import NamedTuple

import cv2
import numpy as np

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

# The colours are BGR. Colour-blind viewers can tell this blue from this orange.
YES, NO, WHITE = (178, 114, 0), (0, 94, 213), (255, 255, 255)
FONT = cv2.FONT_HERSHEY_SIMPLEX


class Verdict(NamedTuple):
    box: Box
    label: str
    positive: bool
    detail: str = ""
    """Drawn after the label: a score, say."""


def draw(frame: np.ndarray, verdicts: list[Verdict]) -> np.ndarray:
    """A copy of the frame, with each verdict's box and words."""
    frame = frame.copy()
    for (left, top, right, bottom), label, positive, detail in verdicts:
        colour, text = YES if positive else NO, f"{label} {detail}".strip()
        size = float(np.clip((right - left) / 250, 0.45, 0.9))
        (width, height), drop = cv2.getTextSize(text, FONT, size, 1)
        width, height = width + 6, height + drop + 4
        x, y = max(0, min(left, frame.shape[1] - width)), max(top, height)
        cv2.rectangle(frame, (left, top), (right, bottom), colour, 2)
        cv2.rectangle(frame, (x, y - height), (x + width, y), colour, cv2.FILLED)
        cv2.putText(frame, text, (x + 3, y - drop - 1), FONT, size, WHITE, 1, cv2.LINE_AA)
    return frame


def shrink(frame: np.ndarray, longest_side: int) -> np.ndarray:
    scale = longest_side / max(frame.shape[:2])
    size = [max(1, round(side * scale)) for side in frame.shape[1::-1]]
    return cv2.resize(frame, size) if scale < 1 else frame


def letterbox(frame: np.ndarray, width: int, height: int) -> np.ndarray:
    """The frame scaled to fit that size in proportion, on black."""
    if frame.shape[:2] == (height, width):
        return frame
    scale = min(width / frame.shape[1], height / frame.shape[0])
    across, down = (max(1, round(side * scale)) for side in frame.shape[1::-1])
    left, top = (width - across) // 2, (height - down) // 2
    boxed = np.zeros((height, width, 3), np.uint8)
    method = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    boxed[top : top + down, left : left + across] = cv2.resize(
        frame, (across, down), interpolation=method
    )
    return boxed
