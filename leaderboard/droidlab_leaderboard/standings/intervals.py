"""How much the scores owe to the choice of test photos."""

import numpy as np

RESAMPLES = 2000
TAIL = 0.025


def resampled_scores(
    labels: np.ndarray, groups: np.ndarray, predictions: np.ndarray, seed: int = 0
) -> np.ndarray:
    """Balanced accuracy of each row of `predictions`, on each of the same RESAMPLES test sets.

    Whole photos are drawn, because faces from one photo tend to be right or wrong together.
    """
    photo = np.unique(groups, return_inverse=True)[1]
    photos = photo.max() + 1
    draws = np.random.default_rng(seed).multinomial(photos, np.ones(photos) / photos, RESAMPLES)
    recall_sum = np.zeros((len(predictions), RESAMPLES))
    classes_drawn = np.zeros(RESAMPLES)
    for label in np.unique(labels):
        members = labels == label
        copies = draws[:, photo[members]].T.astype(float)
        size = copies.sum(axis=0)
        recall_sum += (predictions[:, members] == label) @ copies / np.maximum(size, 1)
        classes_drawn += size > 0
    return recall_sum / classes_drawn


def interval(scores: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(scores, [TAIL, 1 - TAIL])
    return float(low), float(high)


def clearly_ahead(scores: np.ndarray, rival_scores: np.ndarray) -> bool:
    """Whether the interval of the paired difference lies above zero, rounding noise aside."""
    return interval(scores - rival_scores)[0] > 1e-12
