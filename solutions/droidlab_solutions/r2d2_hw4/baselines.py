"""Shortcuts to a mask classifier, above which the accuracy marks start."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from droidlab_check import baseline


@baseline("perceptron.p", "cnn.p", "best.p")
def redness(X_train: np.ndarray, y_train: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    """One threshold on the redness of the lower face."""

    def paleness(images: np.ndarray) -> np.ndarray:
        return np.asarray(images[:, 64:, 32:96].mean(axis=(1, 2)) @ [-1, 0.5, 0.5])

    false_alarms, hits, thresholds = roc_curve(y_train, paleness(X_train))
    return np.asarray(paleness(X_test) >= thresholds[np.argmax(hits - false_alarms)], int)


@baseline("best.p")
def linear(lab: Any) -> Any:
    """The perceptron's predictions."""
    return lab.load("perceptron.p")
