import numpy as np

from droidlab_datasets.hands import hand_mask
from droidlab_datasets.prepared import DataRequest, PreparedData

GESTURES = [([1, 1, 1, 1, 1], 0.0), ([1, 1, 1, 1, 1], 0.45), ([0, 1, 1, 0, 0], 0.45)]
"""Flat, spread and V: how far each finger is stretched, and how far apart they are."""


def prepare(request: DataRequest) -> PreparedData:
    rng = np.random.default_rng(list(request.secret))
    return PreparedData(
        handout_files={"hands.p": drawn(600, rng)},
        model_tests={"test": drawn(300, rng)},
        needs_download=False,
    )


def drawn(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    labels = rng.permutation(count) % 3
    images = np.empty((count, 32, 32), np.uint8)
    for image, label in zip(images, labels, strict=True):
        fingers, spread = GESTURES[label]
        hand = hand_mask(fingers, (32, 32), rng, spread, turn=rng.uniform(-0.4, 0.4))
        lit = rng.uniform(10, 70) + rng.uniform(90, 170) * hand + rng.normal(0, 8, hand.shape)
        image[:] = lit.clip(0, 255)
    return images, labels
