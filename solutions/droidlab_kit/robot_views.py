"""Pictures as a robot's camera gets them: tilted, off-centre, and in poor or coloured light."""

import cv2
import numpy as np
from PIL import Image

MAX_TILT_DEGREES = 30
MAX_SHIFT = 0.15
"""As a share of the picture's side."""
ZOOMS = 0.85, 1.2
BRIGHTNESSES = 0.3, 0.7
"""The mean level that a picture is brought to, so that a dark one never turns black."""
DIMMEST_CHANNEL = 0.6
GREY_SHARE = 1 / 3


def robot_views(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A new random view of each image. Both batches are (n, height, width, 3), in [-1, 1]."""
    views = np.empty(np.shape(images), np.float32)
    for view, image in zip(views, images, strict=True):
        pixels = np.clip(np.asarray(image) * 127.5 + 128, 0, 255).astype(np.uint8)
        view[:] = robot_view(pixels, rng)
    views /= 127.5
    views -= 1
    return views


def from_farther_away(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A copy of a batch of square images, with about half shrunk and set against clutter."""
    result = np.array(images, np.float32)
    side = result.shape[1]
    for index in np.flatnonzero(rng.random(len(result)) < 0.5):
        small = round(side * rng.uniform(0.6, 0.9))
        face = cv2.resize(result[index], (small, small), interpolation=cv2.INTER_AREA)
        result[index] = np.rot90(images[rng.integers(len(images))], rng.integers(1, 4))
        top, left = round((side - small) * rng.uniform(1 / 3, 1)), (side - small) // 2
        result[index, top : top + small, left : left + small] = face
    return result


def robot_view(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random view of one uint8 RGB picture, of the same size."""
    # Pillow gives the same pixels on every processor, which a course's fingerprint relies on.
    return np.array(_relit(_moved(image, rng), rng))


def _moved(image: np.ndarray, rng: np.random.Generator) -> Image.Image:
    height, width = image.shape[:2]
    tilt = np.radians(rng.uniform(-MAX_TILT_DEGREES, MAX_TILT_DEGREES))
    turn = np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
    turn = turn * [np.sign(rng.random() - 0.5), 1] * rng.uniform(*ZOOMS)
    size, margin = np.array([width, height]), max(width, height) // 2
    centre = margin + size * (0.5 + rng.uniform(-MAX_SHIFT, MAX_SHIFT, 2))
    to_source = np.column_stack([turn, centre - turn @ size / 2]).round(4).ravel().tolist()
    padded = Image.fromarray(np.pad(image, [(margin, margin), (margin, margin), (0, 0)], "edge"))
    return padded.transform(
        (width, height), Image.Transform.AFFINE, to_source, Image.Resampling.BILINEAR
    )


def _relit(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    level = np.clip(np.asarray(picture).mean() / 255, 0.1, 0.8)
    gamma = np.log(rng.uniform(*BRIGHTNESSES)) / np.log(level)
    gains = rng.uniform(DIMMEST_CHANNEL, 1, (3, 1))
    levels = 255 * gains / gains.max() * np.linspace(0, 1, 256) ** gamma
    picture = picture.point(levels.round().astype(int).ravel().tolist())
    return picture.convert("L").convert("RGB") if rng.random() < GREY_SHARE else picture
