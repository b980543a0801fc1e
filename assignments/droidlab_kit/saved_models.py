"""Saving and running model files: Keras's `.keras`, LiteRT's `.tflite` and PyTorch's `.pt`."""

from pathlib import Path
from typing import Any

from droidlab_check.models.keras_files import lite_interpreter, predict

__all__ = ["lite_interpreter", "predict", "save"]


def save(model: Any, path: Path) -> None:
    """Save the model without its optimiser's state, which would triple the file's size."""
    if path.suffix in (".pt", ".pth"):
        import torch

        torch.save(model.state_dict(), path)
        return
    optimizer, compiled = getattr(model, "optimizer", None), model.compiled
    model.optimizer, model.compiled = None, False
    try:
        model.save(path)
    finally:
        model.optimizer, model.compiled = optimizer, compiled
