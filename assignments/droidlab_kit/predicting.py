"""A saved Keras model's outputs, remembered so that Run all need not work them out again."""

import hashlib
from pathlib import Path

import joblib
import numpy as np


def predict_saved(file: str, images: np.ndarray) -> np.ndarray:
    """What the model in `file` gives for `images`. A change to either runs the model afresh."""
    remembered = joblib.Memory(".predictions", verbose=0).cache(_predict)
    version = hashlib.sha256(Path(file).read_bytes()).hexdigest()
    return np.asarray(remembered(file, version, images))


def _predict(file: str, version: str, images: np.ndarray) -> np.ndarray:
    """`version` is here only as a part of the key."""
    import keras

    model = keras.models.load_model(file, compile=False)
    batches = (images[start : start + 32] for start in range(0, len(images), 32))
    return np.vstack([model.predict_on_batch(batch) for batch in batches])
