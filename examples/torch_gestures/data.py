import numpy as np

from droidlab_datasets.prepared import DataRequest, PreparedData

SIDE = 32
GESTURES = [
    [(-3, 0), (-1, 0), (1, 0), (3, 0)],
    [(-3, -0.7), (-1, -0.25), (1, 0.25), (3, 0.7)],
    [(-1, -0.3), (1, 0.3)],
]
"""Flat, spread and V. A finger is its knuckle's place across the palm, and its lean in radians."""


def prepare(request: DataRequest) -> PreparedData:
    rng = np.random.default_rng(list(request.secret))
    return PreparedData(
        handout_files={"hands.p": drawn(600, rng)},
        model_tests={"test": drawn(300, rng)},
        needs_download=False,
    )


def drawn(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    labels = rng.permutation(count) % 3
    images = np.empty((count, SIDE, SIDE), np.uint8)
    for image, label in zip(images, labels, strict=True):
        hand = silhouette(GESTURES[label], rng)
        lit = rng.uniform(10, 70) + rng.uniform(90, 170) * hand + rng.normal(0, 8, hand.shape)
        image[:] = lit.clip(0, 255)
    return images, labels


def silhouette(fingers: list[tuple[float, float]], rng: np.random.Generator) -> np.ndarray:
    """A round palm with straight fingers, turned and moved at random."""
    rows, columns = np.indices((SIDE, SIDE))
    right, up = turned(
        columns - rng.uniform(14, 18), rng.uniform(20, 24) - rows, rng.uniform(-0.4, 0.4)
    )
    hand = np.hypot(right, up) < 5.5
    for knuckle, lean in fingers:
        across, along = turned(right - knuckle, up - 3, lean)
        hand |= (np.abs(across) < 1.2) & (along > 0) & (along < rng.uniform(12, 15))
    return hand


def turned(x: np.ndarray, y: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray]:
    return x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)
