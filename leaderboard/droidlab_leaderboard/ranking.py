"""Places, with ties found exactly."""

from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from droidlab_check.array_type import Array


def exact_score(labels: Array, predictions: Array) -> Fraction:
    """The answer key's balanced accuracy as a fraction. In floats, 0.1 + 0.7 loses to 0.3 + 0.5."""
    sizes = np.bincount(labels)
    hits = np.bincount(labels[labels == predictions], minlength=len(sizes))
    recalls = [Fraction(int(hit), int(size)) for hit, size in zip(hits, sizes, strict=True) if size]
    return sum(recalls, Fraction()) / len(recalls)


def places(scores: Sequence[Fraction] | Sequence[float]) -> list[int]:
    """Each score's place, highest first. Ties share the better place: 1, 2, 2, 4."""
    ordered: list[Fraction | float] = sorted(scores)
    return [1 + len(ordered) - bisect_right(ordered, score) for score in scores]
