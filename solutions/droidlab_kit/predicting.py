"""A saved Keras model's outputs, remembered so that Run all need not work them out again."""

import hashlib
from pathlib import Path

import joblib
import numpy as np

from droidlab_kit.saved_models import predict


def predict_saved(file: str, images: np.ndarray) -> np.ndarray:
    """What the model in `file` gives for `images`. A change to either runs the model afresh."""
    remembered = joblib.Memory(".predictions", verbose=0).cache(_predict)
    version = hashlib.sha256(Path(file).read_bytes()).hexdigest()
    return np.asarray(remembered(file, version, images))


def _predict(file: str, version: str, images: np.ndarray) -> np.ndarray:
    """`version` is here only as a part of the key."""
    return predict(file, images)
