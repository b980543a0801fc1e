"""The shortcut that accuracy marks start from."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from droidlab_check import baseline


@baseline("final.keras")
def base_network(
    build_network: Callable[..., keras.Model],
    train_network: Callable[..., Any],
    X_train: np.ndarray,
    y_train: np.ndarray,
    X_validation: np.ndarray,
    y_validation: np.ndarray,
    EPOCHS: int,
) -> keras.Model:
    """Part 2's base network, not standardised or augmented."""
    keras.utils.set_random_seed(0)
    model = build_network(2, 16, 5, 2)
    images, labels = np.r_[X_train, X_validation], np.r_[y_train, y_validation]
    # For twice the lesson's epochs, so that merely training for longer earns little.
    train_network(model, keras.optimizers.Adam(0.001), images, labels, 2 * EPOCHS)
    return model
