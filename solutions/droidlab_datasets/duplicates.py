"""Finding pictures that are copies of one another."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet

Pair = tuple[int, int]
_Corners = tuple[np.ndarray, np.ndarray]
"""A photo's ORB points: positions (n, 2) and descriptors (n, 32)."""

_ROWS_AT_ONCE = 512
_MIN_MATCHING_CORNERS = 25


def look_alikes(images: Sequence[np.ndarray], correlation: float = 0.9) -> Iterator[Pair]:
    """Pairs i < j that show the same frame, whatever its size, compression or exposure."""
    thumbnails = np.array([_thumbnail(image) for image in images])
    for start in range(0, len(images), _ROWS_AT_ONCE):
        alike = thumbnails[start : start + _ROWS_AT_ONCE] @ thumbnails[start:].T > correlation
        for i, j in np.argwhere(np.triu(alike, 1)):
            yield start + int(i), start + int(j)


def overlapping(photos: Sequence[np.ndarray]) -> Iterator[Pair]:
    """Pairs i < j that share part of a scene, such as two different cuts of one press photo."""
    corners = [_corners(photo) for photo in photos]
    for i, j in _likely_pairs(corners):
        if _matching_corners(corners[i], corners[j]) >= _MIN_MATCHING_CORNERS:
            yield i, j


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


def _corners(photo: np.ndarray) -> _Corners:
    scale = 400 / max(photo.shape[:2])
    size = [max(2, round(side * scale)) for side in photo.shape[1::-1]]
    grey = cv2.resize(_grey(photo), size, interpolation=cv2.INTER_AREA)
    points, descriptors = cv2.ORB.create(400).detectAndCompute(grey, None)
    if not points:
        return np.empty((0, 2), np.float32), np.empty((0, 32), np.uint8)
    return np.array([point.pt for point in points], np.float32), descriptors


def _likely_pairs(corners: Sequence[_Corners]) -> list[Pair]:
    """The pairs that share rare pieces of descriptors. To match all pairs takes many minutes."""
    # A descriptor is cut into eight 32-bit pieces, each tagged with its position.
    pieces = [np.unique(found.view("<u4") + (np.arange(8) << 32)) for _, found in corners]
    owners = np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces])
    _, columns, photos_with = np.unique(
        np.concatenate(pieces), return_inverse=True, return_counts=True
    )
    rare = photos_with[columns] <= 16
    has = sparse.csr_array(
        (rare.astype(np.int32), (owners, columns)), shape=(len(pieces), len(photos_with))
    )
    has.eliminate_zeros()
    rows, others = sparse.triu(has @ has.T >= 10, 1).nonzero()
    return sorted(zip(rows.tolist(), others.tolist(), strict=True))


def _matching_corners(first: _Corners, second: _Corners) -> int:
    """How many corners one shift, turn and zoom carries from one photo to the other."""
    matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(first[1], second[1])
    close = [match for match in matches if match.distance < 56]
    if len(close) < _MIN_MATCHING_CORNERS:
        return 0
    _, agreeing = cv2.estimateAffinePartial2D(
        first[0][[match.queryIdx for match in close]],
        second[0][[match.trainIdx for match in close]],
    )
    return int(agreeing.sum())
