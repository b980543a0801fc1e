"""Places to put a hand: parts of the photos that come with scikit-image, and drawn clutter."""

import cv2
import numpy as np
import skimage.data

TRAINING_PHOTOS = ("astronaut", "brick", "coffee", "grass", "page", "rocket", "clock", "coins")
TEST_PHOTOS = ("camera", "chelsea", "gravel", "text", "immunohistochemistry")


def draw_backgrounds(
    photos: tuple[str, ...], count: int, shape: tuple[int, int], random: np.random.Generator
) -> np.ndarray:
    """(count, height, width, 3) in uint8: half are cut from the photos, and half are drawn."""
    sources = [np.atleast_3d(getattr(skimage.data, name)()) for name in photos]
    return np.array(
        [
            _cut(sources[random.integers(len(sources))], shape, random)
            if number % 2
            else _clutter(shape, random)
            for number in range(count)
        ]
    )


def _cut(photo: np.ndarray, shape: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    photo = np.rot90(photo, random.integers(4))
    zoom = random.uniform(0.3, 1) * min(np.divide(photo.shape[:2], shape))
    height, width = int(shape[0] * zoom), int(shape[1] * zoom)
    top, left = random.integers(0, np.subtract(photo.shape[:2], (height, width)) + 1)
    part = photo[top : top + height, left : left + width] * random.uniform(0.7, 1.15, 3)
    return cv2.resize(part, shape[::-1], interpolation=cv2.INTER_AREA).clip(0, 255).astype(np.uint8)


def _clutter(shape: tuple[int, int], random: np.random.Generator) -> np.ndarray:
    """A wall under uneven light, with boxes, round things and edges in a room's dull colours."""

    def colour() -> list[float]:
        return list(random.uniform(20, 240) + random.normal(0, random.choice([6, 15, 40]), 3))

    picture = np.full((*shape, 3), colour(), np.float32)
    for _ in range(random.integers(0, 25)):
        middle = random.uniform(0, shape[::-1])
        sides = np.exp(random.uniform(0.5, 4.8, 2))
        box = (
            tuple(middle),
            tuple(sides),
            random.choice([random.normal(0, 4), random.uniform(0, 90)]),
        )
        if random.random() < 0.25:
            cv2.ellipse(picture, box, colour(), -1)
        else:
            cv2.fillConvexPoly(picture, cv2.boxPoints(box).astype(np.int32), colour())
    light = cv2.resize(random.uniform(0.7, 1.2, (3, 4)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    return (picture * light[..., None]).clip(0, 255).astype(np.uint8)
