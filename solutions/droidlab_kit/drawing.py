"""Verdicts, and how they are drawn on a frame."""

from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from droidlab_kit.errors import UserError

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels. Floats are rounded when it is drawn."""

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
    frame = _bgr_copy(frame)
    for box, label, positive, detail in verdicts:
        left, top, right, bottom = _whole_pixels(box)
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


def _bgr_copy(frame: np.ndarray) -> np.ndarray:
    """The frame as a camera gives it, even if it was made grey or scaled to [0, 1] for a model."""
    picture, shape = np.atleast_3d(frame), np.shape(frame)
    if len(shape) not in (2, 3) or picture.shape[2] not in (1, 3, 4):
        given = f"an array of shape {shape}" if shape else repr(frame)
        raise UserError(f"A frame must be one grey or BGR picture, not {given}.")
    if not picture.size:
        raise UserError(
            f"The frame is empty: its shape is {shape}. If it is a crop, cut it as "
            "frame[top:bottom, left:right], with no negative numbers."
        )
    if picture.dtype != np.uint8:
        scale = 255 if picture.max() <= 1 else 1
        picture = (picture * float(scale)).round().clip(0, 255).astype(np.uint8)
    return picture.repeat(3, axis=2) if picture.shape[2] == 1 else picture[..., :3].copy()


def _whole_pixels(box: Box) -> list[int]:
    with suppress(TypeError, ValueError, OverflowError):
        if len(sides := [round(float(side)) for side in box]) == 4:
            return sides
    raise UserError(f"A box must be four numbers, (left, top, right, bottom), not {box!r}.")
