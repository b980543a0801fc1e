"""The shortcut that accuracy marks start from."""

from typing import Any

from droidlab_check import baseline


@baseline("robust.keras")
def green_only(cnn: Any) -> Any:
    """Part 1's CNN, which has seen only green."""
    return cnn
