"""Cartoon hands, for samples that need no download."""

from collections.abc import Sequence

import cv2
import numpy as np

_CANVAS = 128
_KNUCKLES = np.array([(-0.13, 0.16), (-0.115, 0.02), (-0.035, 0.0), (0.045, 0.01), (0.12, 0.04)])
_LENGTHS = np.array([0.27, 0.36, 0.40, 0.36, 0.29])
_FAN = np.array([-0.6, -1.0, -0.3, 0.4, 1.1])
_THUMB_ANGLE = -0.7


def hand_mask(
    fingers: Sequence[float],
    shape: tuple[int, int],
    random: np.random.Generator,
    spread: float = 0.3,
    turn: float = 0.0,
) -> np.ndarray:
    """An upright hand's silhouette, float32 in [0, 1], of shape (height, width).

    `fingers` are five extensions from 0 (folded) to 1, thumb first and on the left. `spread` is
    about how far the outer fingers lean and `turn` turns the hand anticlockwise, both in radians.
    The hand fills most of the shorter side. Its place, size and pose vary a little at random.
    """
    height, width = shape
    # The hand is drawn large and shrunk, so that fingers stay apart in a 28-pixel picture.
    zoom = max(1, round(_CANVAS / min(shape)))
    canvas = np.zeros((height * zoom, width * zoom), np.uint8)
    size = min(canvas.shape) * random.uniform(0.88, 1.0)
    centre = np.array(canvas.shape[::-1]) / 2 + random.uniform(-0.04, 0.04, 2) * size
    turn += random.uniform(-0.08, 0.08)
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])

    def stroke(start: np.ndarray, end: np.ndarray, thickness: float) -> None:
        ends = [np.rint(centre + size * rotation @ point).astype(int) for point in (start, end)]
        cv2.line(canvas, ends[0].tolist(), ends[1].tolist(), 255, round(size * thickness))

    stroke(np.array([0, 0.2]), np.array([0, 0.6]), 0.2)
    stroke(np.array([0, 0.11]), np.array([0, 0.17]), 0.32)
    angles = _FAN * spread + random.normal(0, 0.02, 5)
    angles[0] += _THUMB_ANGLE
    lengths = _LENGTHS * np.asarray(fingers) * random.uniform(0.95, 1.05, 5)
    for knuckle, angle, length in zip(_KNUCKLES, angles, lengths, strict=True):
        stroke(knuckle, knuckle + length * np.array([np.sin(angle), -np.cos(angle)]), 0.07)
    small = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
    return small.astype(np.float32) / 255
