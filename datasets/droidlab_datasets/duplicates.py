"""Finding pictures that are copies of one another."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

Pair = tuple[int, int]
_ROWS_AT_ONCE = 512


def look_alikes(images: Sequence[np.ndarray], correlation: float = 0.9) -> Iterator[Pair]:
    """Pairs i < j that show the same frame, whatever its size, compression or exposure."""
    thumbnails = np.array([_thumbnail(image) for image in images])
    for start in range(0, len(images), _ROWS_AT_ONCE):
        alike = thumbnails[start : start + _ROWS_AT_ONCE] @ thumbnails[start:].T > correlation
        for i, j in np.argwhere(np.triu(alike, 1)):
            yield start + int(i), start + int(j)


def group_keys(keys: Sequence[bytes], pairs: Iterable[Pair]) -> list[bytes]:
    """For each item, the least key among all that it is linked to by a chain of pairs."""
    linked = DisjointSet(range(len(keys)))
    for i, j in pairs:
        linked.merge(i, j)
    least = {linked[min(group)]: min(keys[i] for i in group) for group in linked.subsets()}
    return [least[linked[i]] for i in range(len(keys))]


def _grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def _thumbnail(image: np.ndarray) -> np.ndarray:
    small = cv2.resize(_grey(image), (16, 16), interpolation=cv2.INTER_AREA).ravel().astype(float)
    small -= small.mean()
    return small / (np.linalg.norm(small) or 1)
