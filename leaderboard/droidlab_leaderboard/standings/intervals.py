"""How much a score owes to the choice of test images.

Images of one group, such as the faces in one photo, tend to be right or wrong together. So the
variance is that of sums over groups (a cluster-robust estimate), and not of single images.
"""

import numpy as np
from scipy.special import stdtrit

from droidlab_check.array_type import Array

_UNSEEN_GROUP = 1 / 3
"""How much of a wholly wrong group to allow for. A near-perfect score has almost no variance."""


class Uncertainty:
    """95% statements about balanced accuracy on one test set."""

    def __init__(self, labels: Array, groups: Array) -> None:
        self._labels = labels
        _, self._class, self._sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self._group = np.unique(groups, return_inverse=True)[1]
        self._weight = 1 / (len(self._sizes) * self._sizes[self._class])
        cell = self._group * len(self._sizes) + self._class
        self._share_of_class = np.bincount(cell)[cell] / self._sizes[self._class]
        # This many groups of equal size would be as informative as the real, unequal ones.
        self._effective_groups = 1 / np.sum(np.bincount(self._group, self._weight) ** 2)
        self._t = stdtrit(max(self._effective_groups - 1, 1), 0.975)

    def interval(self, predictions: Array) -> tuple[float, float]:
        """Wilson's interval, for as many independent images as would give this variance."""
        score, variance = self._estimate(predictions == self._labels)
        score = min(score, 1)
        unseen = _UNSEEN_GROUP / self._effective_groups
        count = (score * (1 - score) + unseen) / (variance + unseen / self._effective_groups)
        spread = self._t**2 / min(count, 1 / np.sum(self._weight**2))
        middle = score + spread / 2
        margin = np.sqrt(spread * score * (1 - score) + spread**2 / 4)
        return float((middle - margin) / (1 + spread)), float((middle + margin) / (1 + spread))

    def is_clearly_ahead(self, predictions: Array, rival: Array) -> bool:
        """A paired t-test, so two entries may be told apart though their intervals overlap."""
        lead, variance = self._estimate(
            (predictions == self._labels).astype(float) - (rival == self._labels)
        )
        return bool(lead > self._t * np.sqrt(variance) + 1e-12)

    def _estimate(self, values: Array) -> tuple[float, float]:
        """The mean of each class's mean, and its variance."""
        means = np.bincount(self._class, values) / self._sizes
        # A class that is all one group cannot show its own variance; the other classes stand in.
        is_alone = self._share_of_class == 1
        centre = np.where(is_alone, means.mean(), means[self._class])
        # A group pulls its centre towards itself by this much, which hides part of its deviation.
        pull = np.where(is_alone, 1 / max(len(means), 2), self._share_of_class)
        deviations = np.bincount(self._group, self._weight * (values - centre) / np.sqrt(1 - pull))
        return float(means.mean()), float(np.sum(deviations**2))
