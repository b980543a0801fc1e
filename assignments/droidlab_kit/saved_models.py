"""Saving and running model files: Keras's `.keras` and LiteRT's `.tflite`."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

_BATCH = 16


def save(model: Any, path: Path) -> None:
    """Without the optimiser's state, which would triple the file's size."""
    optimizer, compiled = getattr(model, "optimizer", None), model.compiled
    model.optimizer, model.compiled = None, False
    try:
        model.save(path)
    finally:
        model.optimizer, model.compiled = optimizer, compiled


def predict(path: str | Path, images: np.ndarray) -> np.ndarray:
    """The model's scores, one row for each of the float images."""
    if Path(path).suffix == ".tflite":
        model = lite_interpreter(path)
        return np.array([_invoke(model, image) for image in images])
    import keras

    model = keras.models.load_model(path, compile=False)
    batches = (images[start : start + _BATCH] for start in range(0, len(images), _BATCH))
    return np.concatenate([model.predict_on_batch(batch) for batch in batches])


def lite_interpreter(path: str | Path) -> Any:
    import tensorflow as tf

    # It warns in favour of the ai-edge-litert package, which Colab does not have.
    with warnings.catch_warnings(action="ignore"):
        interpreter = tf.lite.Interpreter(model_content=Path(path).read_bytes(), num_threads=1)
    interpreter.allocate_tensors()
    return interpreter


def _invoke(interpreter: Any, image: np.ndarray) -> np.ndarray:
    given, taken = interpreter.get_input_details()[0], interpreter.get_output_details()[0]
    scale, zero = given["quantization"]
    if scale:
        bounds = np.iinfo(given["dtype"])
        image = np.clip(np.round(image / scale + zero), bounds.min, bounds.max)
    # A model may have been converted for a fixed batch of several.
    batch = np.repeat(image[None], given["shape"][0], axis=0)
    interpreter.set_tensor(given["index"], batch.astype(given["dtype"]))
    interpreter.invoke()
    scale, zero = taken["quantization"]
    return (interpreter.get_tensor(taken["index"])[0].astype(np.float32) - zero) * (scale or 1)
