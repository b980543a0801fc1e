"""The shortcut that accuracy marks start from."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from droidlab_check import baseline


@baseline("best.keras")
def flips_turns_and_noise(
    build_cnn: Callable[[], keras.Model],
    train_augmented: Callable[..., Any],
    X: np.ndarray,
    labels: np.ndarray,
) -> keras.Model:
    """Section 2.2's model, trained on everyone."""
    keras.utils.set_random_seed(0)
    train_augmented(model := build_cnn(), X, labels)
    return model
