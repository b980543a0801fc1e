"""The shortcut that accuracy marks start from."""

from collections.abc import Callable
from typing import Any

import numpy as np

from droidlab_check import baseline


@baseline("signs.keras")
def unaugmented(plain: Any) -> Any:
    """Section 2's network, with no augmentation."""
    return plain


@baseline("signs_int8.tflite")
def unaugmented_in_int8(
    to_int8: Callable[..., bytes], load_rescaled: Callable[..., Any], x_train: np.ndarray
) -> bytes:
    """Section 2's network in int8, with no augmentation."""
    return to_int8(load_rescaled("plain.keras", x_train[:16]), x_train[:300])
