"""Shortcuts to a mask classifier, above which the accuracy marks start."""

from typing import Any

import numpy as np

from droidlab_autograder.answer_key import balanced_accuracy
from droidlab_check import baseline


@baseline("perceptron.p", "cnn.p", "best.p")
def redness(X_train: np.ndarray, y_train: np.ndarray, X_test: np.ndarray) -> np.ndarray:
    """One threshold on the redness of the lower face."""

    def of(images: np.ndarray) -> np.ndarray:
        return np.asarray(images[:, 64:, 32:96].mean(axis=(1, 2)) @ [1, -0.5, -0.5])

    seen = of(X_train)
    threshold = max(seen, key=lambda level: balanced_accuracy(y_train, seen < level))
    return np.asarray(of(X_test) < threshold, int)


@baseline("best.p")
def linear(lab: Any) -> Any:
    """The perceptron's predictions."""
    return lab.load("perceptron.p")
